"""What `check`, `calibrate` and repeated pilots say and reuse, and what a run keeps unspent."""

import pytest
from drifting_study import PATCH, TRIAL, drifting, split

import dyneff
from dyneff import InputError

ROWS = "SELECT * FROM scores ORDER BY ALL"


@pytest.mark.parametrize(
    ("changes", "routes"),
    [
        pytest.param({"thresholds.all.recovery.min": 0.6}, 0, id="a-threshold"),
        pytest.param({"coverage": 0.9, "title": "Another"}, 0, id="coverage-and-title"),
        pytest.param({"claims.trial.beside": ["random"]}, 1, id="one-more-route"),
        pytest.param({"carriers.svd.map": {"ridge": 5}}, 1, id="the-map"),
        pytest.param({"sites.memory.module": "display"}, 1, id="the-site"),
        pytest.param({"splits.development.seed": 7}, 3, id="the-units"),
        pytest.param({"panels.p.checkpoints.a": "b.safetensors"}, 3, id="the-weights"),
        pytest.param({"scales": {"x": 2}}, 3, id="a-scale"),
        pytest.param({"metrics": {"late": {"use": "gain@1", "steps": [4]}}}, 3, id="a-metric"),
    ],
)
def test_a_second_pilot_computes_only_what_changed_and_equals_a_first(tmp_path, changes, routes):
    space, fresh = drifting(tmp_path / "again"), drifting(tmp_path / "fresh", changes)
    space.pilot()
    # Up to 6 more rollouts draw the report's examples.
    assert space.change(changes).pilot().rollouts in {32 * routes, 32 * routes + 6 * bool(routes)}
    fresh.pilot()
    assert space.query(ROWS) == fresh.query(ROWS)


def test_changed_code_is_piloted_afresh(tmp_path):
    drifting(tmp_path).pilot()
    claim = drifting(tmp_path, code="DRIFT = torch.eye(2)").pilot().claims["trial"]
    assert claim.outcome == "not_supported"


BREAKS_ONCE = """
import os
class Fragile(Layers):
    def decode(self, state):
        if len(state["shown"]) == 12 and os.path.exists("break"):
            os.remove("break")
            raise ValueError("the last batch")
        return super().decode(state)
"""
CALIBRATED = {"splits.calibration": split("calibration", 5)}


@pytest.mark.parametrize("command", [dyneff.pilot, dyneff.calibrate])
def test_exploring_goes_on_after_a_crash(tmp_path, command):
    space = drifting(tmp_path, CALIBRATED | {"panels.p.model": "drifting:Fragile", "batch": 20}, BREAKS_ONCE)
    (tmp_path / "break").touch()
    with pytest.raises(dyneff.RunError, match="the last batch"):
        command(space.file, workspace=tmp_path, compute=dyneff.Compute(jobs=1))
    command(space.file, workspace=tmp_path)
    assert space.events("ended")[-1]["rollouts"] in (3 * 12, 3 * 12 + 6)


def test_a_failing_patch_does_not_loosen_its_own_thresholds(tmp_path):
    """Patching `shown` alone does nothing to the future, so full_hidden there has a large M3."""
    changes = CALIBRATED | {"panels.p.site": ["shown"], "claims.trial.site": None, "claims.confirm.site": None}
    found = dyneff.calibrate(drifting(tmp_path, changes).file, workspace=tmp_path)
    assert (found.thresholds, found.warnings) == ({"all": {"M1": 0.1, "M3": 0.1, "M4": 0.1}}, ())


def test_calibrate_says_when_the_model_ignores_the_edit(tmp_path):
    code = """
    class Deaf(Layers):
        def step(self, state, action, observation, noise):
            return super().step(state, action, None if "shown" in state else observation, noise)
    """
    space = drifting(tmp_path, CALIBRATED | {"panels.p.model": "drifting:Deaf"}, code)
    last = str(dyneff.calibrate(space.file, workspace=tmp_path)).splitlines()[-1]
    assert last.startswith("# In all, doing nothing meets these thresholds in 100% of units. The model largely ignores")


@pytest.mark.parametrize(("threshold", "can_fail"), [(0.1, True), (1_000_000, False)])
def test_a_claim_on_factual_can_fail_only_if_some_predictor_loses_it(tmp_path, threshold, can_fail):
    claims = {"good": {"panel": "p", "split": "confirmation", "route": "factual"}}
    space = drifting(tmp_path, {"claims": claims, "thresholds.all": {"M1": threshold}})
    checked = dyneff.check(space.file, workspace=tmp_path)
    assert (checked.claims["good"].can_fail, checked.exit_code) == (can_fail, 0 if can_fail else 2)


def test_a_failed_prerequisite_leaves_the_confirmation_units_unseen(tmp_path):
    changes = {
        "claims.trial": TRIAL | {"beta": 0.1},
        "claims.confirm": PATCH | {"split": "confirmation", "needs": ["trial"]},
    }
    space = drifting(tmp_path, changes).register()
    assert space.verify().claims["confirm"].reason == "needs trial, which is not supported"
    assert (space.events("exposed"), space.events("ended")[0]["complete"]) == ([], True)
    assert dyneff.audit("ball", workspace=tmp_path).outcome == "inconclusive"


def test_a_world_that_breaks_after_freezing_spends_nothing(tmp_path):
    code = """
    import os
    def sample(self, scenes, rng):
        history = dyneff.World.sample(self, scenes, rng)
        history[:, 0] += os.path.exists("unlawful")
        return history
    Ball.sample = sample
    """
    space = drifting(tmp_path, code=code).register()
    (tmp_path / "unlawful").touch()
    with pytest.raises(InputError, match="replays through the simulator with a gap"):
        space.verify()
    assert space.events("exposed") == []


def test_a_figure_whose_job_fails_does_not_cost_the_verdict(tmp_path, capsys):
    code = BREAKS_ONCE.replace("== 12", "== 3").replace('os.remove("break")', "pass")
    space = drifting(tmp_path, {"panels.p.model": "drifting:Fragile"}, code).register()
    (tmp_path / "break").touch()
    assert space.verify().exit_code == 0
    assert "Left out of the report, after a ValueError: the examples of confirm" in capsys.readouterr().err


def test_a_metric_that_is_new_to_one_panel_is_computed_for_it(tmp_path):
    code = "Ball.derived = lambda self, state: {'twice': 2 * state[:, 1]}"
    limits = {"all": {"recovery": {"min": 0.5}, "M2": 0.5}}
    other = {"model": "drifting:Layers", "checkpoints": {"b": "b.safetensors"}, "require": 1}
    changes = {"panels.q": other, "claims.trial.thresholds": limits, "claims.other": TRIAL | {"panel": "q"}}
    space = drifting(tmp_path, changes, code)
    space.pilot()
    assert space.change({"claims.other.thresholds": limits}).pilot().claims["other"].outcome == "supported"
