"""What tells one set of rollouts from another."""

from collections.abc import Mapping
from typing import NamedTuple


class Variant(NamedTuple):
    """One way to roll a unit out. Each field is a column of `scores`, and is blank where it has no effect."""

    route: str
    base: str = ""
    carrier: str = ""
    fitted_on: str = ""
    rank: int = 0
    beta: float = 1.0
    site: str = ""
    """Blank for the panel's own site, too."""


class Choice(NamedTuple):
    """What a claim's patch is made of. A claim that selects has several to try."""

    site: str = ""
    carrier: str = ""
    beta: float = 1.0
    rank: int | None = None


class Series(NamedTuple):
    """The rollouts of one variant on one checkpoint and split."""

    panel: str
    checkpoint: str
    split: str
    variant: Variant

    def columns(self) -> dict[str, object]:
        return dict(zip(SERIES_COLUMNS, (*self[:3], *self.variant), strict=True))


SERIES_COLUMNS = ("panel", "checkpoint", "split", *Variant._fields)
SCORE_COLUMNS = (*SERIES_COLUMNS, "stratum", "unit", "anchor", "eligible", "gap")
"""The columns of `scores` that are not metrics."""


def describe(subset: Mapping[str, object]) -> str:
    """A subset of units in words, as in `anchor=7, phase=-1`. Blank for all units."""
    return ", ".join(f"{name}={_word(value)}" for name, value in sorted(subset.items()))


def _word(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")
