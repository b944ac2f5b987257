"""Table studies whose rows differ by panel, site, carrier or beta."""

import pytest
from workspaces import tabled, texts

import dyneff

TWO_PANELS = {
    "panels.q": {"checkpoints": ["a"], "require": 1},
    "claims.other": {"panel": "q", "route": "patched"},
}
SCAN = {
    "role": "exploratory",
    "panel": "p",
    "split": "dev",
    "route": "patched",
    "site": {"best_of": ["L0", "L1"]},
    "carrier": {"best_of": ["svd", "probe"]},
    "beta": {"best_of": [0.5, 2]},
    "controls": [{"route": "unedited", "must": "fail"}],
}
CONFIRM = {
    "panel": "p",
    "split": "test",
    "route": "patched",
    **{key: {"from": "scan"} for key in ("site", "carrier", "beta")},
    "controls": [{"route": "unedited", "must": "fail"}, {"route": "patched", "carrier": "svd", "must": "fail"}],
}
SELECTING = {"claims": {"scan": SCAN, "confirm": CONFIRM}, "table.columns": {"site": "layer"}}
HEADER = "split,route,layer,carrier,beta,error"


def verify(space, header, cells):
    """Each of `cells` stands for five units."""
    rows = [f"all,{unit},{cell}" for cell in cells for unit in range(5)]
    (space.folder / "scores.csv").write_text("\n".join([f"stratum,unit,{header}", *rows]))
    return space.verify(scores="scores.csv")


def scan(confirmed=0.1):
    """Only L1, probe and 2 work together. The baseline has none of the three."""
    errors = {"dev,patched,L1,probe,2": 0.1, "test,patched,L1,probe,2": confirmed}
    cells = [
        f"{split},patched,{site},{carrier},{beta}"
        for split in ("dev", "test")
        for site in ("L0", "L1", "L2")
        for carrier in ("svd", "probe")
        for beta in ("0.5", "2")
    ]
    return [f"{cell},{errors.get(cell, 0.9)}" for cell in (*cells, "dev,unedited,,,", "test,unedited,,,")]


def test_panels_that_share_a_checkpoint_read_their_own_rows(tmp_path):
    space = tabled(tmp_path, TWO_PANELS).register()
    with pytest.raises(dyneff.InputError, match='no column "panel", which must tell apart the panels that share'):
        verify(space, "route,error", ["patched,0.1"])
    with pytest.raises(dyneff.InputError, match="panel is blank"):
        verify(space, "panel,route,error", ["p,patched,0.1", ",patched,0.1"])
    verdict = verify(space, "panel,route,error", ["p,patched,0.1", "q,patched,0.9", "r,patched,0.1"])
    assert [each.outcome for each in verdict.claims.values()] == ["supported", "not_supported"]
    assert "5 rows of panels that no claim uses: r (5)" in texts(verdict, "imported")


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"panels.p.checkpoints": ["a", "b"]}, id="two-checkpoints"),
        pytest.param({"table.columns": {"checkpoint": "model"}}, id="a-column-that-was-named"),
    ],
)
def test_when_the_checkpoint_column_is_needed(tmp_path, changes):
    with pytest.raises(dyneff.InputError, match=r"table\.columns\.checkpoint"):
        verify(tabled(tmp_path, changes).register(), "route,error", ["patched,0.1"])


def test_one_checkpoint_does_not_take_the_rows_of_another(tmp_path):
    assert verify(tabled(tmp_path).register(), "checkpoint,route,error", ["b,patched,0.1"]).outcome == "inconclusive"


@pytest.mark.parametrize(("confirmed", "outcome"), [(0.1, "supported"), (0.9, "not_supported")])
def test_a_scan_selects_and_another_split_confirms(tmp_path, confirmed, outcome):
    verdict = verify(tabled(tmp_path, SELECTING).register(), HEADER, scan(confirmed))
    assert verdict.plain()["claims"]["scan"]["chosen"] == {"site": "L1", "carrier": "probe", "beta": 2}
    assert verdict.outcome == outcome
    assert "40 rows of sites that no claim uses: L2 (40)" in texts(verdict, "imported")
    assert dyneff.audit("toy", workspace=tmp_path).outcome == outcome


def test_a_blank_cannot_select(tmp_path):
    cells = ["dev,patched,,,,0.1", *(cell for cell in scan() if not cell.startswith("dev,patched"))]
    verdict = verify(tabled(tmp_path, SELECTING).register(), HEADER, cells)
    assert [each.outcome for each in verdict.claims.values()] == ["inconclusive"] * 2


def test_a_completion_keeps_the_scores_of_each_site(tmp_path):
    space = tabled(tmp_path, SELECTING).register()
    assert verify(space, HEADER, scan(confirmed=0.9)[:-1]).outcome == "inconclusive"
    assert verify(space, HEADER, scan(confirmed=0.1)).outcome == "not_supported"


def test_text_for_a_beta(tmp_path):
    with pytest.raises(dyneff.InputError, match="beta is 'half', but it must be a number"):
        verify(tabled(tmp_path, SELECTING).register(), HEADER, ["dev,patched,L0,svd,half,0.1"])


def test_columns_that_nothing_names_are_not_read(tmp_path):
    verdict = verify(tabled(tmp_path).register(), "panel,site,carrier,beta,route,error", ["x,x,x,x,patched,0.1"])
    assert verdict.outcome == "supported"
    assert "columns that no claim reads: beta, carrier, panel, site" in texts(verdict, "imported")
