"""What a figure is made of. The macros in `figures.html` draw these, and the stylesheet colours them.

A pen is a colour, a dash and a marker together, so that nothing is told by colour alone.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from dyneff.report.figures.axes import Axis

PENS = 7
OWN, IDLE, CHANCE, TRUE, SPARE = range(5)
MOST_PANELS = 12
MOST_ROWS = 40
MOST_STEPS = 100


class Point(NamedTuple):
    x: float
    y: float
    hollow: bool = False


class Line(NamedTuple):
    pen: int
    points: Sequence[Point]
    name: str = ""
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
    kind: ClassVar[str] = "plot"
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    level: float | None = None
    """A value of y that must be met."""
    chosen: float | None = None
    """A value of x to pick out."""
    cloud: Sequence[Point] = ()
    """Units, drawn over the diagonal."""

    def path(self, line: Line) -> str:
        return path((self.x.at(p.x), self.y.down(p.y)) if _known(p) else None for p in line.points)

    def marked(self, line: Line) -> list[Point]:
        known = [point for point in line.points if _known(point)]
        return known if line.markers else known[-1:]

    def dots(self) -> str:
        places = dict.fromkeys((self.x.at(p.x), self.y.down(p.y)) for p in self.cloud)
        return "".join(f"M{10 * x:.0f} {10 * y:.0f}h1" for x, y in places)


class Mark(NamedTuple):
    pen: int
    value: float
    hollow: bool = False


class Row(NamedTuple):
    label: str
    marks: Sequence[Mark]
    text: str = ""
    passed: bool | None = None
    level: float | None = None
    interval: tuple[float, float] | None = None

    def lanes(self) -> list[tuple[Mark, int]]:
        """Each mark with its height. Pens keep apart, so that none hides another."""
        pens = sorted({mark.pen for mark in self.marks})
        step = min(32, 56 // max(len(pens) - 1, 1))
        return [(mark, 50 + step * (2 * pens.index(mark.pen) + 1 - len(pens)) // 2) for mark in self.marks]


@dataclass(frozen=True)
class Strips:
    """Labelled rows over one axis."""

    kind: ClassVar[str] = "strips"
    x: Axis
    rows: Sequence[Row]


class Track(NamedTuple):
    pen: int
    broad: bool
    path: str
    end: tuple[float, float]


@dataclass(frozen=True)
class Arena:
    """Discs from above, in a box of 1000 by 700."""

    kind: ClassVar[str] = "arena"
    title: str
    note: str
    radius: float
    walls: tuple[float, float, float]
    """Left, top and width."""
    discs: Sequence[tuple[str, float, float]]
    tracks: Sequence[Track]


@dataclass(frozen=True)
class Numbers:
    kind: ClassVar[str] = "numbers"
    headings: Sequence[str]
    rows: Sequence[Sequence[str | bool]]
    """A flag is drawn as a tick or a cross."""


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    panels: Sequence[Plot | Strips | Arena | Numbers]
    keys: Sequence[Key] = ()
    layout: str = ""
    """`wide` takes the page's width. `thirds` does too, in three columns."""


def _known(point: Point) -> bool:
    return math.isfinite(point.x) and math.isfinite(point.y)


def path(places: Iterable[tuple[float, float] | None], scale: float = 10) -> str:
    """SVG path data, with a break at each None."""
    parts, lead = [], "M"
    for place in places:
        if place:
            parts.append(f"{lead}{scale * place[0]:.0f} {scale * place[1]:.0f}")
        lead = "L" if place else "M"
    return "".join(parts)
