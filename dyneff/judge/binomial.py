"""How many units reach a share: by plain counting, or so that chance alone would seldom give that many."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np

from dyneff.core.world import Array


def probabilities(trials: int, rate: float) -> Array:
    """Of 0 to `trials` successes."""
    successes = np.arange(trials + 1)
    if not 0 < rate < 1:
        return np.asarray(successes == (trials if rate >= 1 else 0), dtype=float)
    log_factorial = np.concatenate([[0.0], np.cumsum(np.log(successes[1:]))])
    logs = log_factorial[-1] - log_factorial - log_factorial[::-1]
    found: Array = np.exp(logs + successes * math.log(rate) + successes[::-1] * math.log1p(-rate))
    return found


def at_least(count: int, trials: int, rate: float) -> float:
    return min(1.0, float(probabilities(trials, rate)[count:].sum()))


@lru_cache(maxsize=4096)
def needed(share: float, units: int, alpha: float | None = None) -> int:
    """The fewest units x that reach a share: with `alpha`, those with P(X ≥ x) ≤ alpha. It may exceed `units`."""
    if alpha is None:
        return math.ceil(Fraction(repr(share)) * units)  # the share is the decimal that was written
    return int((probabilities(units, share)[::-1].cumsum() > alpha).sum())


@lru_cache(maxsize=4096)
def fails_below(share: float, units: int, alpha: float | None = None) -> int:
    """A count x under this misses the share: with `alpha`, P(X ≤ x) ≤ alpha."""
    if alpha is None:
        return needed(share, units)
    return int((probabilities(units, share).cumsum() <= alpha).sum())
