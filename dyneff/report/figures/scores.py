"""How each judged metric is spread over the units, against its threshold."""

import numpy as np

from dyneff.core.world import Array
from dyneff.judge.cells import median_of
from dyneff.judge.trials import TrialScores
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import Figure, Key, Mark, Row, Strips
from dyneff.report.figures.pens import pen_of
from dyneff.report.views import ClaimView
from dyneff.report.wording import place


def by_metric(view: ClaimView) -> Figure | None:
    if view.focus is None:
        return None
    labels = [view.claim.route, *view.rivals]
    scores = view.scores(view.focus, view.rivals)
    limits = {stratum: view.protocol.limits(view.claim, stratum, view.claim.route) for stratum in scores.strata}
    panels = []
    for metric in sorted({name for each in limits.values() for name in each}):
        rows = [
            Row(
                stratum,
                [_mark(scores, metric, stratum, label, pen_of(view, label)) for label in labels],
                needed=[end for end in (each[metric].min, each[metric].max) if end is not None],
            )
            for stratum, each in limits.items()
            if metric in each
        ]
        values = [value for row in rows for mark in row.marks for value in mark.interval or ()]
        panels.append(Strips(axes.linear(metric, [*values, *(end for row in rows for end in row.needed)]), rows))
    caption = f"{place(view.result.trials[view.focus])}The median over the sound units of all checkpoints, with a bar "
    caption += "over the middle 80% of them. A solid line is a threshold."
    keys = [Key(pen_of(view, label), label, line=False) for label in labels]
    return Figure(
        "Each judged metric against its threshold", caption, panels, keys, "wide" if len(panels) > 2 else "half"
    )


def _mark(scores: TrialScores, metric: str, stratum: str, label: str, pen: int) -> Mark:
    rows = np.concatenate([scores.rows(checkpoint, label, stratum) for checkpoint in scores.checkpoints])
    return spread(scores.evidence.values(metric, rows[scores.evidence.values("eligible", rows) == 1]), pen, label)


def spread(values: Array, pen: int, series: str) -> Mark:
    """The median of the finite values, with the middle 80% of them."""
    if not len(ordered := np.sort(values[np.isfinite(values)])):
        return Mark(pen, np.nan, series)
    tenth = len(ordered) // 10
    return Mark(pen, median_of(ordered), series, interval=(float(ordered[tenth]), float(ordered[-1 - tenth])))
