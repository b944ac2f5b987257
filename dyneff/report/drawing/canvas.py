"""SVG elements, pens and text.

Every look is a presentation attribute in the light colours, which any program that reads SVG understands.
The page's stylesheet overrides them by class for dark mode.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from dyneff.core.text import visible

Place = tuple[float, float]
FONT = "Liberation Sans,Arial,Helvetica,sans-serif"
SIZE, LEADING = 11, 13
COLOURS = {
    "ink": "#1a1f27",
    "quiet": "#59626f",
    "rule": "#dde1e7",
    "paper": "#fff",
    "yes": "#136c3f",
    "no": "#b3261e",
}


class Pen(NamedTuple):
    colour: str
    dash: str
    marker: str
    """Path data, from the marker's centre."""


PENS = (
    Pen("#1763d1", "none", "m-3.5 0a3.5 3.5 0 107 0 3.5 3.5 0 10-7 0"),
    Pen("#68717e", "5 4", "m-3-3h6v6h-6z"),
    Pen("#c9610a", "1 4", "m0-4 4 7h-8z"),
    Pen("#0c8a60", "none", "m0-4 4 4-4 4-4-4z"),
    Pen("#8b4bc7", "9 4 1 4", "m0 4 4-7h-8z"),
    Pen("#c2367d", "10 5", "m4 0-7 4v-8z"),
    Pen("#857400", "2 6", "m-4 0 7 4v-8z"),
    Pen("#0a7f96", "6 3 1 3 1 3", "m-2-4h4v8h-4z"),
    Pen("#96522d", "3 3", "m-4-2h8v4h-8z"),
)


@dataclass
class Canvas:
    """A drawing from (0, 0) to (width, height), with y downwards."""

    width: float
    height: float
    root: Element = field(default_factory=lambda: Element("g"))

    def add(self, tag: str, parent: Element | None = None, /, **attributes: str | float) -> Element:
        named = {name.rstrip("_").replace("_", "-"): _short(value) for name, value in attributes.items()}
        return SubElement(self.root if parent is None else parent, tag, named)

    def group(self, colour: str | int, **attributes: str | float) -> Element:
        """What is drawn in it with `currentColor` takes this colour, or this pen's."""
        return self.add("g", **_coloured(colour), **attributes)

    def stroke(self, colour: str | int, data: str, width: float = 1, **attributes: str | float) -> None:
        if data:
            self.add("path", d=data, stroke="currentColor", stroke_width=width, **_coloured(colour), **attributes)

    def line(self, pen: int, places: Iterable[Place | None], broad: bool = False) -> None:
        if broad:
            self.stroke(pen, path(places), 6, opacity=".4", stroke_linecap="round", stroke_linejoin="round")
        else:
            self.stroke(pen, path(places), 1.7, stroke_dasharray=PENS[pen].dash, stroke_linecap="round")

    def markers(self, pen: int, places: Iterable[Place], hollow: bool = False) -> None:
        if data := "".join(dict.fromkeys(path([place]) + PENS[pen].marker for place in places)):
            self.stroke(pen, data, 1.3, fill=COLOURS["paper"] if hollow else "currentColor")

    def sign(self, passed: bool, x: float, y: float) -> None:
        """A tick or a cross. It is a path, since many fonts have neither."""
        shape = "m-4 0 3 3 5-7" if passed else "m-3-3 6 6m0-6-6 6"
        self.stroke("yes" if passed else "no", path([(x, y)]) + shape, 1.5)

    def write(
        self, colour: str, texts: Iterable[tuple[float, float, str]], anchor: str = "start", **attributes: str | float
    ) -> None:
        """Each text is centred on its y."""
        if shown := [each for each in texts if each[2]]:
            group = self.group(colour, fill="currentColor", text_anchor=anchor, **attributes)
            for x, y, text in shown:
                self.add("text", group, x=x, y=y + 0.35 * SIZE).text = visible(text)

    def heading(self, title: str, note: str = "", x: float = 0) -> float:
        """Returns the height that it took."""
        bold, plain = wrap(title, (self.width - x) / 1.08, 2), wrap(note, self.width - x, 3)
        lines = [(x, 7 + LEADING * row, text) for row, text in enumerate(bold + plain)]
        self.write("ink", lines[: len(bold)], font_weight="bold")
        self.write("quiet", lines[len(bold) :])
        return LEADING * len(lines)

    def place(self, other: "Canvas", x: float, y: float) -> None:
        self.add("g", transform=f"translate({_short(x)} {_short(y)})").extend(other.root)

    def svg(self, label: str, **attributes: str) -> str:
        width, height = _short(self.width), _short(self.height)
        size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
        labelled = {"role": "img", "aria-label": visible(label), "font-family": FONT, "font-size": str(SIZE)}
        root = Element("svg", attributes | size | {"fill": "none"} | (labelled if label else {"aria-hidden": "true"}))
        root.extend(self.root)
        return tostring(root, encoding="unicode")


def _coloured(colour: str | int) -> dict[str, str]:
    if isinstance(colour, int):
        return {"class_": f"p{colour}", "color": PENS[colour].colour}
    return {"class_": colour, "color": COLOURS[colour]}


def _short(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.1f}".removesuffix(".0")


def path(places: Iterable[Place | None]) -> str:
    """Path data, with a break at each None."""
    parts, lead = [], "M"
    for place in places:
        if place:
            parts.append(f"{lead}{_short(place[0])} {_short(place[1])}")
        lead = "L" if place else "M"
    return "".join(parts)


def rules(pairs: Iterable[Sequence[Place]]) -> str:
    return "".join(map(path, pairs))


def known(*values: float) -> bool:
    return all(map(math.isfinite, values))


def width_of(text: str) -> float:
    """Near enough for Arial and its kin, and rather too wide than too narrow."""
    return SIZE * sum(map(_advance, text))


def _advance(sign: str) -> float:
    if sign in " !'(),-./:;I[]fijlrt|":
        return 0.32
    if sign in "%@MWmw…" or sign > "\u2e7f":
        return 1.0
    return 0.73 if sign.isupper() else 0.57


def wrap(text: str, width: float, most: int = 1) -> list[str]:
    """At most so many lines, broken at spaces where there are any. What is cut off becomes an ellipsis."""
    lines: list[str] = []
    rest = visible(" ".join(text.split()))
    while rest and len(lines) < most:
        used, end = 0.0, 0
        while end < len(rest) and (used := used + width_of(rest[end])) <= width + 0.01:
            end += 1
        if end < len(rest) and len(lines) == most - 1:
            return [*lines, rest[: max(end - 2, 1)].rstrip() + "…"]
        if end < len(rest) and " " in rest[: end + 1]:
            end = rest.rindex(" ", 0, end + 1)
        lines.append(rest[: max(end, 1)])
        rest = rest[max(end, 1) :].lstrip()
    return lines


def fit(text: str, width: float) -> str:
    return "".join(wrap(text, width))
