"""Axes: values → places from 0 to 1, and round ticks."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dyneff.report.wording import percent

_HUGE = 1e100
"""Values are held within this, so that no difference of two overflows."""


class Tick(NamedTuple):
    value: float
    label: str
    under: str = ""


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[Tick]
    warp: Callable[[float], float] = float
    names: Sequence[str] = ()
    """Of the categories, on an axis that has them."""

    def at(self, value: float) -> float:
        """A value beyond an end is placed on it."""
        low, high = self.warp(self.low), self.warp(self.high)
        return (self.warp(min(max(value, self.low), self.high)) - low) / (high - low)


def _finite(values: Iterable[float]) -> list[float]:
    return [min(max(value, -_HUGE), _HUGE) for value in values if math.isfinite(value)]


def linear(
    label: str, values: Iterable[float], text: Callable[[float], str] = "{:.6g}".format, least_step: float = 0
) -> Axis:
    known = _finite(values) or [0.0]
    low, high = min(known), max(known)
    if high - low <= max(abs(high) * 1e-5, 1 / _HUGE):
        high = low + max(abs(low) / 10, 1.0 if abs(low) < 1 / _HUGE else 0.0)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = max(least_step, next(each * power for each in (1, 2, 5, 10, 20) if (high - low) / each / power < 5.01))
    first = math.floor(low / step + 1e-9)
    last = max(first + 1, math.ceil(high / step - 1e-9))
    ticks = [Tick(index * step, text(index * step)) for index in range(first, last + 1)]
    return Axis(label, first * step, last * step, ticks)


def shares(label: str, values: Iterable[float]) -> Axis:
    """Up to 100%, from a round share just under the least value."""
    return linear(label, [max(0.0, min([*_finite(values), 0.8]) - 0.01), 1.0], percent)


def whole(label: str, last: int) -> Axis:
    """From 0 to exactly the last whole number."""
    ticks = linear(label, [0, last], least_step=1).ticks
    step = int(ticks[1].value)
    step = next((each for each in range(step, last // 7, -1) if last % each == 0), step)
    return Axis(label, 0, max(last, 1), [Tick(each, str(each)) for each in range(0, last + 1, step)])


def logarithmic(label: str, low: float, high: float, base: int = 10) -> Axis:
    low = min(max(low, 1 / _HUGE), _HUGE)
    high = max(min(high, _HUGE), low * base)
    first, last = math.ceil(math.log(low, base) - 1e-9), math.floor(math.log(high, base) + 1e-9)
    powers = range(first, last + 1, 1 + (last - first) // (4 if base == 10 else 8))
    values = [float(base) ** power for power in powers]
    if base == 10 and len(values) < 2:
        near = (each * 10.0**power for power in (first - 1, first) for each in (1, 3))
        values = [value for value in near if low <= value <= high]
    return Axis(label, low, high, [Tick(value, f"{value:.3g}") for value in values], math.log)


def categories(label: str, names: Sequence[str], under: Sequence[str] = ()) -> Axis:
    """Evenly spaced, at 0, 1, 2 and so on. A crowded axis names only some."""
    ticks = [Tick(place, name, under[place] if under else "") for place, name in enumerate(names)]
    room = 36 // (1 + max(len(text) for text in (*names, *under)))
    return Axis(label, -0.5, len(names) - 0.5, ticks[:: math.ceil(len(names) / max(room, 1))], names=names)
