"""Medians with intervals. They inform and never decide."""

import math

import numpy as np

from dyneff.core.decisions import Estimate
from dyneff.core.world import Array
from dyneff.judge.binomial import fails_below
from dyneff.judge.cells import finite, median_of


def estimate(values: Array) -> Estimate | None:
    """Of values [unit], leaving NaN out. The interval is between two of them, so it holds for any distribution."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered) or not math.isfinite(median := median_of(ordered)):
        return None
    if not (outside := fails_below(0.5, len(ordered), 0.025)):
        return Estimate(median=median, low=None, high=None)
    return Estimate(median=median, low=finite(float(ordered[outside - 1])), high=finite(float(ordered[-outside])))


def over_checkpoints(values: Array, eligible: Array, worst: float) -> Estimate | None:
    """Of values [checkpoint, unit]. Checkpoints share their units, so each unit counts once, with its median."""
    ordered = np.sort(np.where(eligible == 1, values, worst), axis=0)
    return estimate(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)
