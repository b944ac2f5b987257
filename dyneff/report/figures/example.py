"""One unit's four futures: the true ones with and without the edit, and the model's."""

from dataclasses import dataclass

import numpy as np

from dyneff.core.world import Array
from dyneff.report.figures.shapes import CHANCE, IDLE, OWN, TRUE

BRANCHES = {"factual": CHANCE, "edited": TRUE, "unpatched": IDLE, "patched": OWN}
"""Their pens, in the order of drawing."""
TRUTHS = ("factual", "edited")


@dataclass(frozen=True)
class Example:
    label: str
    note: str
    series: dict[tuple[str, str], Array]
    """[step], by branch and field."""

    @property
    def branches(self) -> list[str]:
        return [name for name in BRANCHES if any(branch == name for branch, _ in self.series)]

    def gap(self, first: str, second: str, fields: list[str]) -> float:
        if not all((branch, field) in self.series for branch in (first, second) for field in fields):
            return 0.0
        gaps = np.abs([self.series[first, field] - self.series[second, field] for field in fields])
        return float(gaps[np.isfinite(gaps)].max(initial=0))
