"""Supported claims whose pass does not show that the patch did anything.

Two things say so, whatever the claims are called: a route that should do nothing meets the same
thresholds, or the claim has no negative control and another, which puts the same rollouts to some,
fails on those alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dyneff.core.decisions import Cell, route_results
from dyneff.report.figures import axes
from dyneff.report.figures.shapes import IDLE, OWN, Figure, Key, Mark, Row, Strips
from dyneff.report.views import ClaimView
from dyneff.report.wording import percent

Cells = list[list[Sequence[Cell]]]
"""[deciding trial][checkpoint][stratum]."""


@dataclass(frozen=True)
class Doubt:
    case: ClaimView
    stricter: Sequence[ClaimView]
    idle: str | None = None
    """The route that passes, though it should do nothing."""
    idle_passing: int = 0
    figure: Figure | None = None


def find_doubts(cases: Sequence[ClaimView]) -> dict[str, Doubt]:
    supported = [case for case in cases if case.result.outcome == "supported" and case.patches]
    failed = [case for case in cases if case.fails_on_controls]
    doubts = {}
    for case in supported:
        same = [other for other in (*supported, *failed) if _rollouts(other) == _rollouts(case)]
        stricter = [other for other in same if other in failed]
        beaten = {route for other in same if other in supported for route in _negatives(other)}
        if doubt := _idle(case, stricter, beaten):
            doubts[case.name] = doubt
        elif stricter and not _negatives(case):
            doubts[case.name] = Doubt(case, stricter)
    return doubts


def _negatives(case: ClaimView) -> set[str]:
    return {control.route for control in case.controls if control.must in ("fail", "be_worse")}


def _rollouts(case: ClaimView) -> object:
    trials = [case.result.trials[index] for index in case.deciding]
    judged = [(trial.where, trial.checkpoints[0].variant) for trial in trials]
    return case.claim.panel, case.claim.split, case.protocol.thresholds_of(case.claim), judged


def _cells(case: ClaimView, route: str) -> Cells:
    def of(index: int) -> list[Sequence[Cell]]:
        results = case.result.trials[index].checkpoints
        if route in route_results(results[0]):
            return [route_results(result)[route].cells for result in results]
        return [case.scores(index, [route]).cells(result.checkpoint, route) for result in results]

    return [of(index) for index in case.deciding]


def _passing(cells: Cells) -> int:
    """The fewest checkpoints whose cells pass in every stratum."""
    return min(sum(all(cell.passed for cell in strata) for strata in trial) for trial in cells)


def _idle(case: ClaimView, stricter: Sequence[ClaimView], beaten: set[str]) -> Doubt | None:
    """A route that the same rollouts beat under some supported claim raises no doubt."""
    # An imported table's routes mean nothing to dyneff, but one that must fail is meant to be idle.
    sources = {case.baseline: case} if case.baseline else {}
    if case.protocol.table:
        sources = {each.route: other for other in stricter for each in other.controls if each.must == "fail"}
    for route in (route for route in sources if route not in beaten):
        cells = _cells(sources[route], route)
        if (passing := _passing(cells)) >= case.result.require:
            return Doubt(case, stricter, route, passing, _figure(case, route, cells))
    return None


def _figure(case: ClaimView, idle: str, idle_cells: Cells) -> Figure | None:
    marks: dict[str, list[Mark]] = {}
    for pen, cells in ((IDLE, idle_cells), (OWN, _cells(case, case.claim.route))):
        for cell in (cell for trial in cells for strata in trial for cell in strata):
            for name, metric in cell.metrics.items():
                if metric.median is not None and metric.threshold > 0:
                    marks.setdefault(name, []).append(Mark(pen, min(metric.median / metric.threshold, 10)))
    if not marks:
        return None
    values = [0, 1, *(mark.value for row in marks.values() for mark in row)]
    across = axes.linear("median error, as a share of its threshold", values, percent)
    subsets = ", subset" * (len(case.deciding) > 1)
    return Figure(
        f"Errors of {case.claim.route} and {idle}",
        f"One mark for each checkpoint{subsets} and stratum. Under 100% is within the threshold. "
        f"The nearer {case.claim.route} is to {idle}, the less it did.",
        [Strips(across, [Row(name, row, level=1) for name, row in marks.items()])],
        [Key(OWN, case.claim.route, line=False), Key(IDLE, idle, line=False)],
    )
