"""The rules that turn a calibration split into scales and thresholds."""

from collections.abc import Sequence

import numpy as np

from dyneff.core.world import Array, World, difference
from dyneff.units.units import Units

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
    derived = world.derived(states.copy())
    # A field that wraps is spread round its circular mean, however many turns it has made.
    centre = np.zeros(len(world.fields))
    for name, period in world.periods.items():
        place = list(world.fields).index(name)
        centre[place] = np.angle(np.exp(2j * np.pi * states[:, place] / period).mean()) * period / (2 * np.pi)
    states = difference(world, states, centre)
    columns = {**dict(zip(world.fields, states.T, strict=True)), **derived}
    return {name: 1.0 if name in world.indicators else scale(values) for name, values in columns.items()}


def threshold(errors: Array) -> float:
    return max(float(np.percentile(errors, 95)) + 0.25 * _iqr(errors), 0.1)
