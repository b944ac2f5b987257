"""The chance that a claim passes, if units pass independently at a known rate."""

import math

import numpy as np

from dyneff.judge.cells import needed

ASSUMPTIONS = (
    "Units pass independently at the same true rate in every stratum, subset and checkpoint; "
    "no unit is broken; every control and needed claim holds; the rank is given."
)


def at_least(count: int, trials: int, rate: float) -> float:
    """The upper tail of the binomial distribution."""
    if not 0 < rate < 1:
        return float(rate >= 1)
    successes = np.arange(trials + 1)
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(successes[1:]))])
    logs = log_factorial[-1] - log_factorial - log_factorial[::-1]
    logs += successes * math.log(rate) + successes[::-1] * math.log1p(-rate)
    return min(1.0, float(np.exp(logs[count:]).sum()))


def chance(subsets: list[list[int]], coverage: float, require: int, checkpoints: int, rate: float) -> float:
    """`subsets` gives the units in each stratum of each subset."""
    total = 1.0
    for strata in subsets:
        one = math.prod(at_least(needed(coverage, units), units, rate) if units else 0.0 for units in strata)
        total *= at_least(require, checkpoints, one)
    return total
