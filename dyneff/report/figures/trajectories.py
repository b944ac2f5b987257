"""What happened to the best, the median and the worst unit: discs in their arena, or fields over time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dyneff.core import table
from dyneff.core.world import Array
from dyneff.report.case import Case
from dyneff.report.figures import axes
from dyneff.report.figures.errors import MOST_STEPS
from dyneff.report.figures.shapes import (
    CHANCE,
    IDLE,
    OWN,
    TRUE,
    Arena,
    Figure,
    Key,
    Line,
    Plot,
    Point,
    Track,
    path,
)
from dyneff.report.wording import number, place

MOST_FIELDS = 3
_BOX = np.array([1000, 700])
_PENS = {"factual": CHANCE, "edited": TRUE, "unpatched": IDLE, "patched": OWN}
_TRUTHS = ("factual", "edited")


@dataclass(frozen=True)
class _Unit:
    label: str
    note: str
    series: dict[tuple[str, str], Array]
    """[step], by branch and field."""

    @property
    def branches(self) -> list[str]:
        return [name for name in _PENS if any(branch == name for branch, _ in self.series)]

    def gap(self, first: str, second: str, fields: list[str]) -> float:
        if not all((branch, field) in self.series for branch in (first, second) for field in fields):
            return 0.0
        gaps = np.abs([self.series[first, field] - self.series[second, field] for field in fields])
        return float(gaps[np.isfinite(gaps)].max(initial=0))


def trajectories(case: Case) -> Figure | None:
    rows = case.study.select("trajectories", claim=case.name)
    if not rows or not case.result.deciding:
        return None
    labels = table.group(rows, ["label"])
    units = [
        _unit(table.take(rows, labels[name,])) for name in ("best", "median", "worst") if (name,) in labels
    ]
    caption = f"{place(case.result.trials[case.result.deciding[0]])}Checkpoint {rows['checkpoint'][0]}, the "
    caption += (
        "first by id. Units of all strata are ordered by M3, the error of the future, broken ones last. "
    )
    panels: list[Arena] | list[Plot]
    if discs := case.study.fact("discs"):
        panels = [_arena(unit, discs) for unit in units]
        caption += (
            "Discs are drawn to scale where they truly are at the anchor, and each track ends in a marker."
        )
    else:
        fields = case.study.fact("fields") or sorted(set(rows["field"].tolist()))
        shown = [_most_changed(case, unit, fields) for unit in units]
        panels = [_plot(*pair) for row in zip(*shown, strict=True) for pair in zip(units, row, strict=True)]
        if len(fields) > MOST_FIELDS:
            caption += (
                f"Of {len(fields)} fields, each unit shows the {MOST_FIELDS} that its edit changes most."
            )
    words = {
        "edited": "true future with the edit",
        "patched": f"model, {case.claim.route}",
        "factual": "true future without it",
        "unpatched": "model, unpatched",
    }
    keys = [Key(_PENS[b], text, broad=b in _TRUTHS) for b, text in words.items() if b in units[0].branches]
    return Figure("What happened: the best, median and worst unit", caption, panels, keys, "thirds")


def _unit(rows: table.Table) -> _Unit:
    rows = table.take(rows, np.argsort(rows["step"], kind="stable"))
    series = {key: rows["value"][each] for key, each in table.group(rows, ["branch", "field"]).items()}
    label = f"{rows['label'][0].capitalize()}, M3 {number(rows['score'][0])}"
    return _Unit(label, f"{rows['stratum'][0]}, unit {rows['unit'][0]}", series)


def _most_changed(case: Case, unit: _Unit, fields: list[str]) -> list[str]:
    change = {name: unit.gap(*_TRUTHS, [name]) / case.protocol.scales.get(name, 1) for name in fields}
    if len(fields) <= MOST_FIELDS:
        return fields
    return sorted(fields, key=lambda name: -change[name])[:MOST_FIELDS]


def _plot(unit: _Unit, field: str) -> Plot:
    series = {b: unit.series[b, field].tolist() for b in unit.branches if (b, field) in unit.series}
    steps = max(map(len, series.values()), default=1)
    lines = [
        Line(
            _PENS[b],
            [Point(*p) for p in enumerate(values)][:: 1 + steps // MOST_STEPS],
            "",
            False,
            b in _TRUTHS,
        )
        for b, values in series.items()
    ]
    up = axes.linear(field, [value for values in series.values() for value in values])
    return Plot(f"{unit.label} ({unit.note})", axes.whole("steps after the anchor", steps - 1), up, lines)


def _arena(unit: _Unit, discs: Mapping[str, Any]) -> Arena:
    centres, radius, half = discs["centres"], float(discs["radius"]), float(discs["arena"])
    places = {
        (branch, name): np.clip(
            np.stack([unit.series[branch, x], -unit.series[branch, y]], 1), -2 * half, 2 * half
        )
        for branch in unit.branches
        for name, (x, y) in centres.items()
    }
    # A disc is worth the room if the edit moves it, or if the model wrongly does.
    stir = {
        name: max(unit.gap(b, "edited", xy) for b in ("factual", "patched")) for name, xy in centres.items()
    }
    seen = np.concatenate(
        [each for (_, name), each in places.items() if stir[name] >= max(stir.values()) / 2]
    )
    seen = seen[np.isfinite(seen).all(axis=1)]
    low, high = (seen.min(axis=0), seen.max(axis=0)) if len(seen) else (np.full(2, -half), np.full(2, half))
    scale = float((_BOX / (high - low + 2.4 * radius)).min())

    def put(points: Array) -> Array:
        placed: Array = np.round((points - (low + high) / 2) * scale + _BOX / 2)
        return placed

    tracks = []
    for (branch, _), points in places.items():
        known = [(x, y) if np.isfinite(x + y) else None for x, y in put(points).tolist()]
        if ends := [point for point in known if point]:
            thinned = [*known[: -1 : 1 + len(known) // MOST_STEPS], known[-1]]
            tracks.append(Track(_PENS[branch], branch in _TRUTHS, path(thinned, 1), ends[-1]))
    starts = {name: put(each[0]) for (branch, name), each in places.items() if branch in _TRUTHS}
    inside = {
        name: at for name, at in starts.items() if (np.abs(at - _BOX / 2) < _BOX / 2 + radius * scale).all()
    }
    away = [name for name in starts if name not in inside]
    left, top = put(np.full(2, -half)).tolist()
    return Arena(
        unit.label,
        unit.note + (f"; {', '.join(away)} out of view" if away else ""),
        round(radius * scale),
        (left, top, round(2 * half * scale)),
        [(name, float(x), float(y)) for name, (x, y) in inside.items()],
        tracks,
    )
