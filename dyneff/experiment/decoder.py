"""A panel's `probe`: a linear decoder for a model that has none."""

from collections.abc import Sequence

import numpy as np

from dyneff.adapters.model import to_array
from dyneff.adapters.tree import flatten, float_leaves
from dyneff.core.world import Array
from dyneff.experiment.setting import Setting
from dyneff.methods.linear import SPREAD_FLOOR, solve_ridge
from dyneff.units.units import Units


def fit_probe(setting: Setting, blocks: Sequence[Units], ridge: float) -> Array:
    """From the anchor's and the imagined states of both branches. Only sums are kept, to bound memory."""
    gram = moments = np.zeros(())
    for units in (each for block in blocks for each in block.batches(setting.protocol.batch)):
        history = setting.history(units)
        for start, truth in ((history.anchor, units.factual), (history.shown(units.request), units.edited)):
            for step, state in enumerate(history.states(setting.model.copy(start.after))):
                inputs = to_array(flatten(float_leaves(state)))
                inputs = np.hstack([inputs, np.ones((len(units), 1))])
                gram, moments = gram + inputs.T @ inputs, moments + inputs.T @ truth[:, units.anchor + step]
    count = gram[-1, -1]
    mean, intercept = gram[-1, :-1] / count, moments[-1] / count
    centred = gram[:-1, :-1] - count * np.outer(mean, mean)
    spread = np.sqrt(np.maximum(centred.diagonal() / count, SPREAD_FLOOR**2))[:, None]
    slopes = solve_ridge(
        centred / spread / spread.T, (moments[:-1] - count * np.outer(mean, intercept)) / spread, ridge
    )
    return np.vstack([slopes / spread, intercept - mean @ (slopes / spread)])
