"""The methods of the study `compact`, on a planted model.

Its state is the world's 8 values. An edit changes one velocity by 1, and so one position by 0.1 at each step.
"""

import math
import shutil

import pytest
from workspaces import ROOT, planted

EVERY_STEP = {"fit": "fit", "at": [0, 1, 2, 3]}
CARRIERS = {
    "fixed": EVERY_STEP | {"method": "cuts:Fixed"},
    "moved": EVERY_STEP | {"method": "cuts:Moved"},
    "compressed": {"fit": "fit", "method": "cuts:Compressed"},
}
CLAIM = {"panel": "p", "split": "confirmation", "route": "addressable", "rank": 2}
SCAN = {"role": "exploratory", "panel": "p", "split": "development", "carrier": "compressed"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compact")
    shutil.copy(ROOT / "dyneff/studies/compact/cuts.py", folder)
    ranks = {"smallest_of": [2, 7, 8, 9]}
    changes = {
        "files": ["planted.py", "cuts.py"],
        "carriers": CARRIERS,
        "thresholds": {"all": {"M3": 0.01}},
        "edits.none": {"fields": ["A.vx", "B.vx"], "amplitudes": [1e-6]},
        "splits.unedited": {"role": "development", "edits": "none", "anchors": [2], "units_per_stratum": 24, "seed": 5},
        "claims": {
            "fixed": CLAIM | {"carrier": "fixed"},
            "moved": CLAIM | {"carrier": "moved"},
            "edited": SCAN | {"route": "oracle", "rank": ranks},
            "unedited": SCAN | {"route": "oracle", "rank": ranks, "split": "unedited", "beside": ["addressable"]},
        },
        "diagnostics": {
            name: {"kind": "closure", "panel": "p", "split": "development", "carrier": name, "rank": 2}
            for name in ("fixed", "moved")
        },
    }
    space = planted(folder, changes).register()
    return space, space.verify().claims


@pytest.mark.parametrize(
    ("name", "outcome", "recovery"),
    [
        pytest.param("fixed", "not_supported", 1 - math.sqrt(0.14 / 3.14), id="the-fixed-carrier-loses-the-position"),
        pytest.param("moved", "supported", 1, id="the-moved-carrier-loses-nothing"),
    ],
)
def test_closure_keeps_the_part_of_the_effect_that_is_in_the_carrier(study, name, outcome, recovery):
    claim = study[1][name]
    assert (claim.outcome, claim.held) == (outcome, True)
    assert claim.recovery.median == pytest.approx(recovery, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "shares"), [("fixed", [1, 1 / 1.01, 1 / 1.04, 1 / 1.09]), ("moved", [1, 1, 1, 1])], ids=["fixed", "moved"]
)
def test_the_diagnostic_measures_the_uncut_effect_in_the_methods_own_subspace(study, name, shares):
    rows = study[0].query(f"select median(value) from measures where diagnostic = '{name}' group by step order by step")
    assert [row[0] for row in rows] == pytest.approx(shares, abs=1e-5)


@pytest.mark.parametrize("name", ["edited", "unedited"])
def test_compression_needs_every_dimension_of_the_state_and_no_more(study, name):
    """Rank 2 would do if only the edit's change were cut, and not the whole state."""
    claim = study[1][name]
    assert (claim.outcome, claim.selected, claim.held) == ("supported", 8, False)


def test_a_negligible_edit_stands_for_the_compressed_factual_state(study):
    medians = "select median(M3) from scores where split = 'unedited' and rank = 2 group by route order by route"
    (factual,), (nudged,) = study[0].query(medians)
    assert factual > 0.1
    assert nudged == pytest.approx(factual, abs=1e-5)
