"""Prints the error rates of docs/error-rates.md: how often the real judge supports a claim that is just false.

python benchmarks/error_rates.py [--trials N]
"""

import argparse
import math
from typing import Any, Literal, NamedTuple

import numpy as np

from dyneff.core import table
from dyneff.core.series import Series, Variant
from dyneff.judge.cells import wilson
from dyneff.judge.claims import judge
from dyneff.protocol.model import Protocol

UNITS, SHARE, CONFIDENCE = 256, 0.8, 0.95
UNDER, OVER = 0.799, 0.801
FORMATS = {"confidence": 2, "counting": 1}


class Truth(NamedTuple):
    """`require` - 1 checkpoints are perfect, which helps a false claim most. The others have these rates."""

    require: int
    checkpoints: int
    rates: tuple[float, ...]
    """For each stratum, the chance that a unit passes or, under `be_worse`, that the control is worse in it."""
    control: Literal["fail", "be_worse"] | None = None
    """If there is one, the patch is perfect and the rates are the control's."""
    shared: bool = False
    """Whether the same units pass on every checkpoint."""


PANELS = ((1, 1), (2, 3), (1, 20))
FALSE_CLAIMS = [
    *(("One stratum", Truth(*panel, (UNDER,))) for panel in PANELS),
    *(("Two strata, one perfect", Truth(*panel, (UNDER, 1))) for panel in PANELS),
    ("Two strata, both under", Truth(2, 3, (UNDER, UNDER))),
    ("The same units pass on each checkpoint", Truth(2, 3, (UNDER,), shared=True)),
    ("`must: fail`, one stratum", Truth(1, 1, (OVER,), "fail")),
    ("`must: fail`, two strata", Truth(2, 3, (OVER, OVER), "fail")),
    ("`must: be_worse`, one stratum", Truth(2, 3, (UNDER,), "be_worse")),
]


def protocol_of(truth: Truth, rule: str) -> Protocol:
    controls: list[dict[str, Any]] = []
    if truth.control == "fail":
        controls = [{"route": "control", "must": "fail"}]
    if truth.control == "be_worse":
        controls = [{"route": "control", "must": "be_worse", "metrics": ["error"], "fraction": SHARE}]
    checkpoints = [f"c{number}" for number in range(truth.checkpoints)]
    return Protocol.model_validate(
        {
            "format": FORMATS[rule],
            "name": "simulated",
            "table": {"units_per_stratum": UNITS},
            "panels": {"panel": {"checkpoints": checkpoints, "require": truth.require}},
            "coverage": SHARE,
            "thresholds": {f"s{number}": {"error": 1} for number in range(len(truth.rates))},
            "claims": {"claim": {"panel": "panel", "route": "patch", "controls": controls}},
        }
    )


def labels(truth: Truth) -> table.Table:
    """All of a score table but its errors, in the order [route, checkpoint, stratum, unit]."""
    return table.stack(
        table.broadcast(
            UNITS,
            Series("", f"c{checkpoint}", "", Variant(route)).columns()
            | {"stratum": f"s{stratum}", "unit": [f"s{stratum}-{unit}" for unit in range(UNITS)], "eligible": True},
        )
        for route in (("patch", "control") if truth.control else ("patch",))
        for checkpoint in range(truth.checkpoints)
        for stratum in range(len(truth.rates))
    )


def errors(truth: Truth, rng: np.random.Generator) -> np.ndarray:
    """The threshold is 1, so 0 and 0.5 pass and 2 fails."""
    rates = np.tile(np.array(truth.rates, dtype=float)[:, None], (truth.checkpoints, 1, UNITS))
    rates[: truth.require - 1] = 0 if truth.control == "fail" else 1
    happens = rng.random(rates.shape[1:] if truth.shared else rates.shape) < rates
    drawn = np.where(happens, 2, 0) if truth.control == "be_worse" else np.where(happens, 0.5, 2)
    return np.ravel([np.full(rates.shape, 0.5), drawn] if truth.control else drawn)


def simulate(truth: Truth, trials: int, seed: int) -> dict[str, int]:
    """For each rule, the trials in which the judge says `supported`. Both rules see the same tables."""
    protocols, rows = {rule: protocol_of(truth, rule) for rule in FORMATS}, labels(truth)
    supported, rng = dict.fromkeys(FORMATS, 0), np.random.default_rng(seed)
    for _ in range(trials):
        tables = {"scores": rows | {"error": errors(truth, rng)}}
        for rule, protocol in protocols.items():
            judgement = judge(protocol, tables)
            # A table that the judge could not read would pass for a low error rate.
            assert judgement.outcome != "inconclusive", judgement.claims["claim"].reason
            supported[rule] += judgement.outcome == "supported"
    return supported


def at_least(count: int, rate: float) -> float:
    return sum(math.comb(UNITS, x) * rate**x * (1 - rate) ** (UNITS - x) for x in range(count, UNITS + 1))


def fewest(share: float, alpha: float) -> int:
    return next(count for count in range(UNITS + 2) if at_least(count, share) <= alpha)


def exact(truth: Truth, rule: str) -> float:
    """The same chance, from the rules as docs/rules.md states them and none of the judge's code."""
    others = truth.checkpoints - truth.require + 1
    alpha, counted = (1 - CONFIDENCE) / others, math.ceil(SHARE * UNITS)
    if truth.control == "fail":
        misses = UNITS - counted + 1 if rule == "counting" else fewest(1 - SHARE, alpha / len(truth.rates))
        one = 1 - math.prod(1 - at_least(misses, 1 - rate) for rate in truth.rates)
    else:
        passes = counted if rule == "counting" else fewest(SHARE, alpha)
        one = math.prod(at_least(passes, rate) for rate in truth.rates)
    return one if truth.shared else 1 - (1 - one) ** others


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="for each row; a quarter of it with 20 checkpoints")
    most = parser.parse_args().trials
    print("| Truth | Checkpoints | Trials | Confidence, simulated | exact | Counting, simulated | exact |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for seed, (words, truth) in enumerate(FALSE_CLAIMS):
        trials = most if truth.checkpoints < 20 else math.ceil(most / 4)
        cells = [words, f"{truth.require} of {truth.checkpoints}", f"{trials:,}"]
        for rule, count in simulate(truth, trials, seed).items():
            low, high = wilson(count, trials)
            cells += [f"{count / trials:.1%} ({100 * low:.1f} to {100 * high:.1f})", f"{exact(truth, rule):.1%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
