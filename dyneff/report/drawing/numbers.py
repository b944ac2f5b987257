"""The numbers that a figure draws, one row for each point, under the same headings for every figure."""

import math
import re
from collections.abc import Iterator

from dyneff.report.drawing.shapes import Arena, Figure, Grid, Panel, Plot, Strips
from dyneff.report.formats import csv_table

HEADINGS = ("panel", "series", "member", "x_name", "x", "y_name", "y", "low", "high", "needed", "passed")
Numbers = Iterator[dict[str, object]]


def figure_csv(figure: Figure) -> str:
    rows = ({"panel": panel.title} | row for panel in figure.panels for row in _numbers(panel))
    return csv_table([HEADINGS, *([_cell(row.get(name)) for name in HEADINGS] for row in rows)])


def _cell(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _category(name: str) -> str | float:
    """As text, a negative number would be guarded like a formula."""
    return float(name) if re.fullmatch(r"-\d+(\.\d+)?", name) else name


def _numbers(panel: Panel) -> Numbers:
    if isinstance(panel, Plot):
        return _of_plot(panel)
    if isinstance(panel, Arena):
        return _of_arena(panel)
    if isinstance(panel, Grid):
        return _of_grid(panel)
    return _of_strips(panel)


def _of_plot(plot: Plot) -> Numbers:
    named = {"x_name": plot.x.label, "y_name": plot.y.label}
    for point in plot.cloud:
        yield {**named, "x": point.x, "y": point.y}
    for line in plot.lines:
        for point in line.points:
            x = _category(plot.x.names[int(point.x)]) if plot.x.names else point.x
            needed = plot.needed[int(point.x)] if plot.needed else None
            values = {"x": x, "y": point.y, "needed": needed, "passed": point.passed}
            yield {**named, "series": line.series, "member": line.member, **values}


def _of_arena(arena: Arena) -> Numbers:
    for line in arena.lines:
        named = {"series": line.series, "member": line.member, "x_name": "x", "y_name": "y"}
        yield from ({**named, "x": point.x, "y": point.y} for point in line.points)


def _of_grid(grid: Grid) -> Numbers:
    for tile in grid.tiles:
        named = {"member": tile.row, "x_name": grid.columns, "x": tile.column, "passed": tile.passed}
        yield {**named, "series": grid.rows, "y_name": "coverage", "y": tile.share}
        if tile.recovery is not None:
            yield {**named, "series": grid.rows, "y_name": "median recovery", "y": tile.recovery}


def _of_strips(strips: Strips) -> Numbers:
    for row in strips.rows:
        for mark in row.marks:
            low, high = mark.interval or (None, None)
            needed = row.needed[0] if len(row.needed) == 1 else None
            named = {"series": mark.series, "member": mark.member, "x_name": "row", "y_name": strips.x.label}
            values = {"x": row.label, "y": mark.value, "low": low, "high": high}
            yield {**named, **values, "needed": needed, "passed": mark.passed}
