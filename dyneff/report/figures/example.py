"""One unit's four futures: the true ones with and without the edit, and the model's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dyneff.core import table
from dyneff.core.world import Array
from dyneff.report.drawing.shapes import CHANCE, IDLE, OWN, TRUE

BRANCHES = {"factual": CHANCE, "edited": TRUE, "unpatched": IDLE, "patched": OWN}
"""Their pens, in the order of drawing."""
TRUTHS = ("factual", "edited")
_FOLLOWS = {"factual": None, "edited": "factual", "unpatched": "factual", "patched": "edited"}


@dataclass(frozen=True)
class Example:
    title: str
    note: str
    series: dict[tuple[str, str], Array]
    """[step], by branch and field."""
    words: Mapping[str, str]
    """What each branch is called."""

    @property
    def branches(self) -> list[str]:
        return [name for name in BRANCHES if any(branch == name for branch, _ in self.series)]

    def gap(self, first: str, second: str, fields: list[str]) -> float:
        if not all((branch, field) in self.series for branch in (first, second) for field in fields):
            return 0.0
        gaps = np.abs([self.series[first, field] - self.series[second, field] for field in fields])
        return float(gaps[np.isfinite(gaps)].max(initial=0))


def series_of(rows: table.Table, periods: Mapping[str, float]) -> dict[tuple[str, str], Array]:
    """A periodic field runs on without jumps, and starts within half a period of the branch that it should follow."""
    rows = table.take(rows, np.argsort(rows["step"], kind="stable"))
    series = {key: rows["value"][each] for key, each in table.group(rows, ["branch", "field"]).items()}
    for field, period in periods.items():
        for branch, followed in _FOLLOWS.items():
            if (branch, field) in series:
                reference = series.get((followed, field), 0.0)
                series[branch, field] = reference + _unwrapped(series[branch, field] - reference, period)
    return series


def _unwrapped(values: Array, period: float) -> Array:
    known, result = np.isfinite(values), values.astype(float)
    result[known] = np.unwrap([0, *values[known]], period=period)[1:]
    return result
