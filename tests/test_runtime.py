"""Routes, carriers and gates, on a model whose right answers are known."""

import numpy as np
import pytest
from workspaces import TRAINED, planted

import dyneff

VELOCITIES = ["A.vx", "A.vy", "B.vx", "B.vy"]


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_planted_rank_is_selected(tmp_path, rank):
    verdict = planted(tmp_path, {"edits.push.fields": VELOCITIES[:rank]}).register().verify()
    assert (verdict.claims["rank"].selected, verdict.claims["holds"].selected) == (rank, rank)
    assert (verdict.outcome, verdict.standing, verdict.exit_code) == ("supported", "preregistered", 0)


def test_each_route_lands_where_it_should(tmp_path):
    beside = ["oracle", "wrong_object", "wrong_vector", "wrong_sign", "random_in_carrier"]
    changes = {
        "edits.push.fields": VELOCITIES,
        "claims.rank.rank": 4,
        "claims.holds": None,
        "claims.rank.beside": beside,
    }
    space = planted(tmp_path, changes)
    space.pilot()
    found = {route: rest for route, *rest in space.query("SELECT route, avg(M1), avg(M4) FROM scores GROUP BY 1")}
    expected = dict.fromkeys(["factual", "native", "full_hidden", "oracle", "addressable"], (0, 0))
    expected |= dict.fromkeys(["sham", "no_patch", "wrong_time"], (1, 0))
    expected |= {"wrong_object": (1, 1), "wrong_vector": (1, 1), "wrong_sign": (2, 0)}
    for route, errors in expected.items():
        assert found[route] == pytest.approx(errors, abs=1e-4), route
    # A direction outside the carrier cannot touch a velocity. One inside it does.
    assert found["random"][0] == pytest.approx(1, abs=1e-4)
    assert found["random"][1] > 0.1
    assert found["random_in_carrier"][0] != pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        pytest.param({"panels.p.model.fault": "deaf"}, "full_hidden must equal native", id="ignores-the-patch"),
        pytest.param({"panels.p.model.fault": "lossy"}, "full_hidden must equal native", id="write-drops-a-part"),
        pytest.param({"panels.p.model.fault": "nan"}, "integrity check fails", id="returns-nan"),
        pytest.param({"world.fault": "unlawful"}, "replay", id="truth-does-not-replay"),
    ],
)
def test_a_fault_is_inconclusive_and_is_not_registered(tmp_path, changes, reason):
    space = planted(tmp_path, changes)
    claim = space.pilot().claims["rank"]
    assert (claim.outcome, claim.selected) == ("inconclusive", None)
    assert reason in claim.reason
    with pytest.raises(dyneff.InputError):
        space.register()


@pytest.mark.parametrize("fault", ["deaf", "nan", "huge"])
def test_a_fault_is_not_supported_even_with_no_control(tmp_path, fault):
    space = planted(tmp_path, {"panels.p.model.fault": fault, "claims.rank.controls": []})
    assert space.pilot().claims["rank"].outcome == "not_supported"
    assert space.query("SELECT DISTINCT eligible FROM scores") == [(fault == "deaf",)]


@pytest.mark.parametrize("width", [9, 90], ids=["more-units-than-values", "more-values-than-units"])
def test_basis_and_map_match_their_definitions(width):
    rng = np.random.default_rng(0)
    deltas, values = rng.normal(1, 1, (60, width)), np.c_[rng.normal(3, 2, (60, 4)), np.ones(60)]
    edit, state, method = values[:, :2], values[:, 2:], dyneff.SVD(ridge=5.0)
    fitted = method.fit(dyneff.Examples(deltas, deltas, edit, state, 3, "a", ["u", "v"], ["u", "v", "w"], None))
    _, singular, rows = np.linalg.svd(deltas)
    basis = fitted["basis"]
    np.testing.assert_allclose(np.abs(basis.T @ rows[:3].T), np.eye(3), atol=1e-9)
    np.testing.assert_allclose(fitted["spectrum"], singular**2)
    assert (basis.max(axis=0) > -basis.min(axis=0)).all()
    design = np.c_[(values - values.mean(0)) / np.maximum(values.std(0), 1e-6), np.ones(60)]
    weights = np.linalg.solve(design.T @ design + np.diag([5.0] * 5 + [0]), design.T @ deltas @ basis)
    patches = method.patch(fitted, dyneff.Request(deltas, edit, state, ["u", "v"]))
    np.testing.assert_allclose(patches, design @ weights @ basis.T, atol=1e-10)


def test_transport_fits_once_for_each_anchor(tmp_path):
    claim = {
        "role": "exploratory",
        "panel": "p",
        "split": "development",
        "route": "addressable",
        "carrier": "c",
        "rank": 2,
    }
    claims = {
        "local": claim | {"for_every": [{"where": {"anchor": each}, "fit": {"anchor": each}} for each in (2, 3)]},
        "moved": claim | {"for_every": [{"where": {"anchor": 3}, "fit": {"anchor": 2}}]},
    }
    anchors = {"splits.fit.anchors": [2, 3], "splits.development.anchors": [2, 3]}
    space = planted(tmp_path, anchors | {"claims": claims, "panels.p.checkpoints.b": None, "panels.p.require": 1})
    assert space.pilot().outcome == "supported"
    assert space.query("SELECT fitted_on, units FROM fits ORDER BY 1") == [("anchor=2", 48), ("anchor=3", 48)]


def test_diagnostics_and_borrowed_bases(tmp_path):
    about = {"panel": "p", "carrier": "c", "split": "development", "rank": 4}
    claim = {
        "role": "exploratory",
        "panel": "p",
        "split": "joint",
        "route": "addressable",
        "carrier": "both",
        "rank": 4,
    }
    joint = {"edits": "joint", "anchors": [2], "units_per_stratum": 32}
    changes = {
        "edits.push.fields": VELOCITIES,
        "edits.joint": {"fields": VELOCITIES, "amplitudes": [0.5, 1], "together": True},
        "splits.joint": joint | {"role": "development", "seed": 5},
        "splits.joint-fit": joint | {"role": "fit", "seed": 6},
        "carriers.both": {"fit": ["fit", "joint-fit"], "basis": {"of": "c"}, "map": {"products": True}},
        "claims": {"joint": claim},
        "diagnostics": {
            "spectrum": {"kind": "spectrum", "panel": "p", "carrier": "c"},
            "sweep": about | {"kind": "sweep", "betas": [0, 0.5, 1]},
            "alignment": about | {"kind": "alignment"},
            "composition": about | {"kind": "composition", "split": "joint"},
            "closure": about | {"kind": "closure"},
        },
    }
    space = planted(tmp_path, changes)
    assert space.pilot().outcome == "supported"

    def column(sql):
        return [row[-1] for row in space.query(sql)]

    assert column("SELECT rank, avg(share) FROM spectrum WHERE rank < 6 GROUP BY 1 ORDER BY 1") == pytest.approx(
        [0.25, 0.5, 0.75, 1, 1]
    )
    assert column("SELECT beta, avg(M1) FROM scores WHERE carrier = 'c' GROUP BY 1 ORDER BY 1") == pytest.approx(
        [1, 0.5, 0], abs=1e-4
    )
    assert column("SELECT min(value) FROM measures WHERE diagnostic = 'alignment'") == pytest.approx([1])
    assert column("SELECT max(value) FROM measures WHERE diagnostic = 'composition'")[0] < 1e-10
    # A velocity edit leaks into position by a tenth at each step.
    closure = column("SELECT step, avg(value) FROM measures WHERE diagnostic = 'closure' GROUP BY 1 ORDER BY 1")
    assert closure == pytest.approx([1 / (1 + (0.1 * step) ** 2) for step in range(4)], abs=1e-4)
    assert column("SELECT DISTINCT units FROM fits WHERE carrier = 'both'") == [80]


def test_a_trained_basis_mends_what_the_fit_got_wrong(tmp_path):
    """So large a ridge halves the patch. Only descent through the rollout can restore it."""
    claim = {"role": "exploratory", "panel": "p", "split": "development", "route": "addressable", "rank": 2}
    weak = {"fit": "fit", "map": {"ridge": 48}}
    changes = {
        "carriers": {
            "svd": weak,
            "trained": weak | {"basis": "trained", "refine": {"updates": 150, "learning_rate": 0.03}},
        },
        "claims": {name: claim | {"carrier": name} for name in ("svd", "trained")},
    }
    claims = planted(tmp_path, changes).pilot().claims
    assert (claims["svd"].outcome, claims["trained"].outcome) == ("not_supported", "supported")


def test_results_do_not_depend_on_jobs(tmp_path):
    one = planted(tmp_path / "one", TRAINED).register()
    two = one.copy(tmp_path / "two")
    two.verify(compute=dyneff.Compute(jobs=2))
    assert one.spawn("verify", "toy", "--jobs", "1").wait() == 0
    assert one.events("ended")[0]["rows"] == two.events("ended")[0]["rows"]


def test_rollouts_counts_what_was_computed(tmp_path):
    space = planted(tmp_path).register()
    stored = 2 * (24 * (5 + 3 * 5) + 20 * (5 + 3))
    assert space.verify().rollouts == stored + 2 * 3 * 2
    assert space.query("SELECT count(*) FROM scores") == [(stored,)]
    assert dyneff.check(space.file, workspace=tmp_path).rollouts == stored
