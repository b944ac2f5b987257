"""The rules that turn a calibration split into scales and thresholds."""

from collections.abc import Sequence

import numpy as np

from dyneff.core.world import Array, World
from dyneff.worlds.units import Units

ROUTES = ("factual", "native", "full_hidden")


def _iqr(values: Array) -> float:
    low, high = np.percentile(values, [25, 75])
    return float(high - low)


def scale(values: Array) -> float:
    mad = float(np.median(np.abs(values - np.median(values))))
    return max(_iqr(values) / 1.349, 1.4826 * mad, 0.01)


def scales(world: World, blocks: Sequence[Units]) -> dict[str, float]:
    """From the edited truth, at the anchor and after it."""
    states = np.concatenate([np.concatenate(units.edited[:, units.anchor :]) for units in blocks])
    columns = {**dict(zip(world.fields, states.T, strict=True)), **world.derived(states.copy())}
    return {name: 1.0 if name in world.indicators else scale(values) for name, values in columns.items()}


def threshold(errors: Array) -> float:
    return max(float(np.percentile(errors, 95)) + 0.25 * _iqr(errors), 0.1)
