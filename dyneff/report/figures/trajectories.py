"""What happened to single units: their fields over time, or their discs in the arena."""

from dataclasses import replace
from typing import Any

import numpy as np

from dyneff.core import table
from dyneff.core.world import Array
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import Figure, Key, Line, Panel, Plot, Point, thinned
from dyneff.report.figures.arena import arena
from dyneff.report.figures.example import BRANCHES, TRUTHS, Example, series_of
from dyneff.report.views import ClaimView
from dyneff.report.wording import joined, number, place

MOST_FIELDS = 3
_DISCS = " Discs have their true size and place at the anchor, and each track ends in a marker."


def examples(view: ClaimView) -> Figure | None:
    if not (units := list(_units(view).values())):
        return None
    caption = _caption(view)
    panels: list[Panel]
    if discs := _discs(view, units):
        panels = [arena(unit, discs) for unit in units]
        caption += _DISCS
    else:
        shown = [_most_changed(view, unit) for unit in units]
        panels = [
            _plot(view, unit, field, titled=depth == 0)
            for depth, fields in enumerate(zip(*shown, strict=True))
            for unit, field in zip(units, fields, strict=True)
        ]
        if (count := len(_fields(view, units[0]))) > MOST_FIELDS:
            caption += f" Of {count} stored fields, each unit shows the {MOST_FIELDS} that its edit changes most."
    return Figure("What happened to the best, median and worst unit", caption, panels, _keys(units[0]), "thirds")


def typical(view: ClaimView) -> Figure | None:
    """The median unit alone, small enough for the top of the page."""
    if not (unit := _units(view).get("median")):
        return None
    fields, caption = _most_changed(view, unit), _caption(view)
    panels: list[Panel] = [_plot(view, unit, field, titled=depth == 0) for depth, field in enumerate(fields[:2])]
    if discs := _discs(view, [unit]):
        panels = [arena(unit, discs), _plot(view, unit, fields[0], titled=False)]
        caption += _DISCS
    panels[1:] = [replace(panel, title=panel.y.label) for panel in panels[1:] if isinstance(panel, Plot)]
    return Figure("What happened to a typical unit", caption, panels, _keys(unit))


def _units(view: ClaimView) -> dict[str, Example]:
    rows = view.study.select("trajectories", claim=view.name)
    if not rows or not view.result.deciding:
        return {}
    labels = table.group(rows, ["label"])
    names = [name for name in ("best", "median", "worst") if (name,) in labels]
    return {name: _unit(view, table.take(rows, labels[name,])) for name in names}


def _unit(view: ClaimView, rows: table.Table) -> Example:
    series = series_of(rows, view.study.fact("periods") or {})
    words = {
        "edited": "true future with the edit",
        "patched": f"model, {view.treatment}",
        "factual": "true future without it",
        "unpatched": "model, left alone",
    }
    title = f"{rows['label'][0].capitalize()} unit, {_metric(rows)} {number(rows['score'][0])}"
    edit = rows["edit"][0] if "edit" in rows else _edit_shown(series)
    note = f"Stratum {rows['stratum'][0]}, unit {rows['unit'][0]}."
    return Example(title, f"Edit: {edit}. {note}" if edit else note, series, words)


def _discs(view: ClaimView, units: list[Example]) -> Any:
    """How the world is drawn as discs, if it is, and if their centres are among the stored outputs."""
    discs = view.study.fact("discs")
    centres = {field for pair in discs["centres"].values() for field in pair} if discs else set()
    return discs if all(centres <= {field for _, field in unit.series} for unit in units) else None


def _metric(rows: table.Table) -> str:
    return str(rows["metric"][0]) if "metric" in rows else "M3"


def _edit_shown(series: dict[tuple[str, str], Array]) -> str:
    """Rows that do not name their edit still show it: the two true futures differ by it at the anchor."""
    fields = [field for branch, field in series if branch == "edited" and ("factual", field) in series]
    changes = {field: float(series["edited", field][0]) - float(series["factual", field][0]) for field in fields}
    return joined([f"{field} {change:+.3g}" for field, change in changes.items() if 1e-9 < abs(change) < np.inf])


def _caption(view: ClaimView) -> str:
    rows = view.study.select("trajectories", claim=view.name)
    caption = f"{place(view.result.trials[view.result.deciding[0]])}Checkpoint {rows['checkpoint'][0]}. "
    caption += f"Units of all strata are ordered by {_metric(rows)}, broken ones last."
    if periodic := sorted(view.study.fact("periods") or {}):
        caption += f" Unwrapped, so that a whole turn makes no jump: {joined(periodic)}."
    return caption


def _keys(unit: Example) -> list[Key]:
    return [Key(BRANCHES[b], text, broad=b in TRUTHS) for b, text in unit.words.items() if b in unit.branches]


def _fields(view: ClaimView, unit: Example) -> list[str]:
    stored = {field for _, field in unit.series}
    return [name for name in view.study.outputs if name in stored] or sorted(stored)


def _most_changed(view: ClaimView, unit: Example) -> list[str]:
    """Fields that differ at the anchor, which were edited, come before those that only follow."""

    def change(name: str) -> tuple[bool, float]:
        first = [unit.series[branch, name][0] for branch in TRUTHS if (branch, name) in unit.series]
        return not np.allclose(first[:1], first[1:]), unit.gap(*TRUTHS, [name]) / view.study.scales.get(name, 1)

    return sorted(_fields(view, unit), key=change, reverse=True)[:MOST_FIELDS]


def _plot(view: ClaimView, unit: Example, field: str, titled: bool) -> Plot:
    series = {b: unit.series[b, field].tolist() for b in unit.branches if (b, field) in unit.series}
    lines = [
        Line(BRANCHES[b], thinned([Point(*p) for p in enumerate(values)]), unit.words[b], "", False, b in TRUTHS)
        for b, values in series.items()
    ]
    across = axes.whole(view.steps, max(map(len, series.values()), default=1) - 1)
    up = axes.linear(field, [value for values in series.values() for value in values])
    return Plot(unit.title, across, up, lines, note=unit.note if titled else "")
