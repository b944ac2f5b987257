"""Quick, seeded versions of the benchmarks in docs/error-rates.md."""

import math
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from workspaces import ROOT

from dyneff.judge.claims import judge

rates, impostors = (
    SimpleNamespace(**runpy.run_path(str(ROOT / f"benchmarks/{name}.py"))) for name in ("error_rates", "impostors")
)
FALSE_CLAIMS = [
    pytest.param(truth, seed, id=f"{words}, {truth.require} of {truth.checkpoints}")
    for seed, (words, truth) in enumerate(rates.FALSE_CLAIMS)
]


@pytest.mark.parametrize(("truth", "seed"), FALSE_CLAIMS)
def test_simulated_error_rates_agree_with_exact_ones_under_five_percent(truth, seed):
    trials = 60 if truth.checkpoints < 20 else 10
    assert rates.exact(truth, "confidence") <= 0.05
    assert rates.exact(truth, "counting") > 0.4
    for rule, count in rates.simulate(truth, trials, seed).items():
        rate = rates.exact(truth, rule)
        assert abs(count - trials * rate) <= 3 * math.sqrt(trials * rate * (1 - rate)) + 0.5


@pytest.mark.parametrize(("require", "checkpoints", "needed"), [(1, 1, 216), (2, 3, 218), (1, 20, 223)])
def test_the_judge_draws_the_line_where_the_exact_tail_does(require, checkpoints, needed):
    """So few trials as above would miss a line that is off by one."""
    assert rates.fewest(0.8, 0.05 / (checkpoints - require + 1)) == needed
    truth = rates.Truth(require, checkpoints, (1,))
    for passing, outcome in [(needed, "supported"), (needed - 1, "not_supported")]:
        errors = ([0.5] * passing + [2.0] * (256 - passing)) * checkpoints
        scores = rates.labels(truth) | {"error": np.array(errors)}
        assert judge(rates.protocol_of(truth, "confidence"), {"scores": scores}).outcome == outcome


STOPPED_BY = {
    "decoder": "0 of 64 units pass",
    "one-step": "0 of 64 units pass",
    "seven-steps": "at_end fails in 64",
    "offset": "at_end fails in 64",
    "quarter": "0 of 64 units pass",
    "overshoot": "at_anchor fails in 64",
    "disturbs": "at_anchor fails in 64",
    "one-sign": "32 of 64 units pass",
    "ignores": "0 of 64 units pass",
    "untrained": "0 of 64 units pass",
    "reservoir": "at_end fails in 64",
    "optimised": "the control native must pass",
    "frozen": "0 of 64 units pass",
    "tuned": "at_anchor fails in 64",
    "steered": "the control native must pass",
    "patchy": "2 needed",
    "lucky": "0 of 20 checkpoints pass, 1 needed",
}


@pytest.mark.parametrize("name", impostors.IMPOSTORS)
def test_the_template_supports_no_impostor(name):
    found = impostors.judge(impostors.IMPOSTORS[name], "template", quick=True)
    assert (found.outcome, found.refusal) == ("not supported", "")
    assert STOPPED_BY[name] in found.reason


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_template_supports_the_true_carrier(seed):
    found = impostors.judge(impostors.TRUE_CARRIER, "template", seed, quick=True)
    assert (found.outcome, found.refusal) == ("supported", "")


@pytest.mark.parametrize(("name", "rules"), [("reservoir", "calibrated"), ("disturbs", "published")])
def test_impostors_get_past_the_papers_rules(name, rules):
    found = impostors.judge(impostors.IMPOSTORS[name], rules, quick=True)
    assert (found.outcome, found.refusal) == ("supported", "")
    assert found.recovery > 0.5
