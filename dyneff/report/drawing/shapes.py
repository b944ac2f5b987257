"""What a figure is made of, in the units of its data. `report.drawing` turns these into SVG.

A pen is a colour, a dash and a marker together, so that nothing is told by colour alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from dyneff.report.drawing.axes import Axis

PENS = 9
OWN, IDLE, CHANCE, TRUE, NATIVE = range(5)
MOST_STEPS = 100

Interval = tuple[float, float]


class Point(NamedTuple):
    x: float
    y: float
    passed: bool | None = None
    """A point that did not pass is hollow."""


class Line(NamedTuple):
    pen: int
    points: Sequence[Point]
    series: str
    member: str = ""
    """Which of a series' lines it is, such as a checkpoint."""
    markers: bool = True
    """If false, only the last point has one."""
    broad: bool = False


class Key(NamedTuple):
    """One entry of a legend."""

    pen: int
    label: str
    line: bool = True
    hollow: bool = False
    broad: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    needed: Sequence[float] = ()
    """The y that must be reached, for each category of x."""
    chosen: float | None = None
    """A value of x to pick out."""
    cloud: Sequence[Point] = ()
    """Units, drawn over the diagonal."""
    note: str = ""


class Mark(NamedTuple):
    pen: int
    value: float
    series: str
    member: str = ""
    passed: bool | None = None
    interval: Interval | None = None


class Row(NamedTuple):
    label: str
    marks: Sequence[Mark]
    text: str = ""
    passed: bool | None = None
    needed: Sequence[float] = ()


@dataclass(frozen=True)
class Strips:
    """Labelled rows over one axis."""

    x: Axis
    rows: Sequence[Row]
    title: str = ""


class Tile(NamedTuple):
    row: str
    column: str
    share: float
    recovery: float | None
    passed: bool
    chosen: bool


@dataclass(frozen=True)
class Grid:
    """A coverage for each row and column, as the depth of a colour and as a number."""

    title: str
    rows: str
    columns: str
    """These two name what they are."""
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Arena:
    """Discs from above, between walls that are `half` from the centre. A line's member is its disc."""

    title: str
    note: str
    radius: float
    half: float
    discs: Sequence[tuple[str, Point]]
    lines: Sequence[Line]
    view: tuple[Point, Point]
    """Opposite corners of what must be seen."""


Panel = Plot | Strips | Grid | Arena


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    panels: Sequence[Panel]
    keys: Sequence[Key] = ()
    layout: Literal["half", "wide", "thirds"] = "half"
    """How much of the page's width it takes. `thirds` takes it all, in three columns."""
    table: Sequence[Sequence[str]] = ()
    """Some of its numbers under their headings, for the page."""


def thinned(points: Sequence[Point]) -> list[Point]:
    """About `MOST_STEPS` of them at most, with the first and the last."""
    return [*points[: -1 : 1 + len(points) // MOST_STEPS], *points[-1:]]
