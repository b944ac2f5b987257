"""What a patch does: its effect over time beside the true one, and how natural the patched state is."""

from collections.abc import Mapping, Sequence

import numpy as np

from dyneff.core import table
from dyneff.core.table import Table
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import NATIVE, OWN, TRUE, Figure, Key, Line, Mark, Plot, Point, Row, Strips, thinned
from dyneff.report.figures.pens import pen_of
from dyneff.report.figures.scores import spread
from dyneff.report.views import ClaimView
from dyneff.report.wording import joined, place, summed_over

MOST_SEPARATE = 2
"""Up to this many panels, each edited field has its own, in its own units."""
MOST_FIELDS = 6
_TRUE = "true effect"

Output = tuple[str, bool]
"""A field, and whether it is the one that was edited."""


def over_time(view: ClaimView) -> Figure | None:
    if view.focus is None or not (sums := _sums(view, view.focus)):
        return None
    own = table.stack(by_route[view.claim.route] for by_route in sums.values())
    fields = sorted(set(own["field"][own["edited"] == 1].tolist()))
    if not fields:
        # What was edited is not decoded, so the output that it changes most stands in.
        field, _ = key = _by_size(view, own)[0]
        groups = [(f"change in {field}", {key: 1.0})]
        what = f"{field}, in the direction of its true change"
    elif len(fields) == 1 or len(fields) * len(sums) <= MOST_SEPARATE:
        groups = [(f"change in {field}", {(field, True): 1.0}) for field in fields]
        what = "the edited field, in the direction of its edit"
    else:
        groups = [("scaled change", {(field, True): view.study.scales.get(field, 1.0) for field in fields})]
        what = "whichever field was edited, in the direction of its edit and divided by its scale"
    curves = {
        (stratum, label): _curves(view, by_route, scales)
        for stratum, by_route in sums.items()
        for label, scales in groups
    }
    plots = [
        _plot(
            view,
            f"Stratum {stratum}" if len(sums) > 1 else "",
            label,
            lines,
            [each for key, each in curves.items() if key[1] == label],
        )
        for (stratum, label), lines in curves.items()
    ]
    caption = f"{summed_over(view.result.trials[view.focus])} The mean change in {what}, against the same rollout "
    caption += "with no edit or patch. A route that works follows the true effect."
    if undrawn := _routes(view)[1]:
        caption += f" Not drawn: {joined(undrawn)}."
    return Figure("The effect over time", caption, plots, _keys(plots), "wide" if len(plots) > 2 else "half")


def by_field(view: ClaimView) -> Figure | None:
    if view.focus is None or not (sums := _sums(view, view.focus)):
        return None
    labels = dict.fromkeys(label for by_route in sums.values() for label in by_route)
    pooled = {label: table.stack(by_route.get(label, {}) for by_route in sums.values()) for label in labels}
    if len(keys := _by_size(view, pooled[view.claim.route])) < 2:
        return None
    plots = []
    for field, edited in sorted(keys[:MOST_FIELDS], key=lambda key: (not key[1], key[0])):
        lines = _curves(view, pooled, {(field, edited): 1.0})
        title = f"{field}, where it was edited" if edited else f"{field}, where it only follows"
        plots.append(_plot(view, title, f"change in {field}", lines, [lines]))
    caption = f"{summed_over(view.result.trials[view.focus])} The mean change over all strata: of an edited field in "
    caption += "the direction of its edit, and of any other in the direction of its true change."
    if len(keys) > MOST_FIELDS:
        caption += f" These are the {MOST_FIELDS} of {len(keys)} with the largest true effect."
    return Figure("The effect on each field", caption, plots, _keys(plots), "thirds" if len(plots) > 2 else "half")


def naturalness(view: ClaimView) -> Figure | None:
    if view.focus is None or not view.sizes:
        return None
    scores, own = view.scores(view.focus), view.claim.route
    lengths, distances = [], []
    for checkpoint in scores.checkpoints:
        rows = np.concatenate([scores.rows(checkpoint, own, stratum) for stratum in scores.strata])
        length, patched, native = (
            scores.evidence.values(name, rows) for name in ("patch_length", "patch_distance", "native_distance")
        )
        lengths.append(Row(checkpoint, [spread(length, OWN, own), Mark(NATIVE, 1.0, "native")]))
        distances.append(Row(checkpoint, [spread(patched, OWN, own), spread(native, NATIVE, "native")]))
    named = {
        "patch_length": ("the patch's length, over that of the true hidden difference", lengths),
        "patch_distance": ("mean distance to the nearest natural states", distances),
    }
    panels = [
        Strips(axes.linear(label, [0, *(v for r in rows for m in r.marks for v in m.interval or [m.value])]), rows)
        for name, (label, rows) in named.items()
        if name in view.sizes
    ]
    caption = f"{place(view.result.trials[view.focus])}The median over units, with a bar over the middle 80% of them. "
    caption += "These inform and never decide."
    keys = [Key(OWN, own, line=False), Key(NATIVE, "native", line=False)]
    return Figure("How natural the patch is", caption, panels, keys) if panels else None


def _routes(view: ClaimView) -> tuple[list[str], list[str]]:
    """Those that are drawn beside the claim's own, and those for which no pen is left."""
    labels, by_pen = view.scored(["native", *view.negatives, *view.claim.beside]), dict[int, str]()
    for label in labels:
        by_pen.setdefault(pen_of(view, label), label)
    return list(by_pen.values()), [label for label in labels if label not in by_pen.values()]


def _sums(view: ClaimView, index: int) -> dict[str, dict[str, Table]]:
    """By stratum and route."""
    others, _ = _routes(view)
    found = {
        stratum: {label: view.summed("effects", index, label, stratum) for label in (view.claim.route, *others)}
        for stratum in view.protocol.strata_of(view.claim)
    }
    return {stratum: by_route for stratum, by_route in found.items() if by_route[view.claim.route]}


def _by_size(view: ClaimView, rows: Table) -> list[Output]:
    """Those with a true effect, the largest first."""
    sizes = {
        (field, bool(edited)): float(np.abs(rows["true_effect"][each] / rows["units"][each]).max())
        / view.study.scales.get(field, 1.0)
        for (field, edited), each in table.group(rows, ["field", "edited"]).items()
    }
    return sorted((key for key in sizes if sizes[key] > 0), key=lambda key: -sizes[key]) or list(sizes)


def _curves(view: ClaimView, by_route: Mapping[str, Table], scales: Mapping[Output, float]) -> list[Line]:
    """In the order of drawing. `scales` picks the outputs that are averaged."""
    lines = [Line(TRUE, _mean(by_route[view.claim.route], "true_effect", scales), _TRUE, markers=False, broad=True)]
    for label, rows in reversed(list(by_route.items())):
        if rows:
            name = f"{view.treatment} ({label})" if label == view.claim.route and view.patches else label
            lines.append(Line(pen_of(view, label), _mean(rows, "effect", scales), name, markers=False))
    return lines


def _mean(rows: Table, column: str, scales: Mapping[Output, float]) -> list[Point]:
    steps = int(rows["step"].max()) + 1
    total, units = np.zeros(steps), np.zeros(steps)
    for (field, edited), scale in scales.items():
        picked = np.flatnonzero((rows["edited"] == edited) & (rows["field"] == field))
        # In the order of their values, so that the order of the stored rows cannot move a sum.
        picked = picked[np.argsort(rows[column][picked])]
        with np.errstate(over="ignore", invalid="ignore"):
            total += np.bincount(rows["step"][picked], rows[column][picked] / scale, steps)
        units += np.bincount(rows["step"][picked], rows["units"][picked], steps)
    return thinned([Point(step, float(total[step] / units[step])) for step in np.flatnonzero(units).tolist()])


def _plot(view: ClaimView, title: str, label: str, lines: Sequence[Line], sharing: Sequence[Sequence[Line]]) -> Plot:
    """`sharing` are the lines of all panels that have the same axes."""
    points = [point for each in sharing for line in each for point in line.points]
    across = axes.whole(view.steps, int(max((point.x for point in points), default=1)))
    return Plot(title, across, axes.linear(label, [0, *(point.y for point in points)]), lines)


def _keys(plots: Sequence[Plot]) -> list[Key]:
    true, *others = plots[0].lines
    return [Key(line.pen, line.series, broad=line.broad) for line in (true, *reversed(others))]
