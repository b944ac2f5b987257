"""A doubted patch beside the route that passes though it should do nothing."""

from dyneff.report.doubts import Doubt, cells_of
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import IDLE, OWN, Figure, Key, Mark, Row, Strips
from dyneff.report.wording import percent


def beside_idle(doubt: Doubt) -> Figure | None:
    if not doubt.idle or not doubt.source:
        return None
    view, own = doubt.view, doubt.view.claim.route
    marks: dict[str, list[Mark]] = {}
    for pen, route, cells in ((IDLE, doubt.idle, cells_of(doubt.source, doubt.idle)), (OWN, own, cells_of(view, own))):
        for cell in (cell for trial in cells for strata in trial for cell in strata):
            for name, metric in cell.metrics.items():
                if metric.median is not None and metric.minimum is None and (most := metric.threshold or 0) > 0:
                    share = min(metric.median / most, 10)
                    marks.setdefault(name, []).append(Mark(pen, share, route, cell.stratum))
    if not marks:
        return None
    values = [0, 1, *(mark.value for row in marks.values() for mark in row)]
    across = axes.linear("median error, as a share of its threshold", values, percent)
    each = "checkpoint, subset" if len(view.deciding) > 1 else "checkpoint"
    return Figure(
        f"Errors of {own} and {doubt.idle}",
        f"One mark for each {each} and stratum. Under 100% is within the threshold. "
        f"The nearer {own} is to {doubt.idle}, the less it did.",
        [Strips(across, [Row(name, row, needed=[1]) for name, row in marks.items()])],
        [Key(OWN, own, line=False), Key(IDLE, doubt.idle, line=False)],
    )
