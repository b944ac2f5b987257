"""Supported claims whose pass does not show that the patch did anything.

Two things say so, whatever the claims are called: a route that should do nothing meets the same
thresholds, or another claim puts the same rollouts to more controls and fails on those alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dyneff.core.decisions import Cell
from dyneff.report.case import Case, route_results
from dyneff.report.figures import axes
from dyneff.report.figures.shapes import IDLE, OWN, Figure, Key, Mark, Row, Strips
from dyneff.report.wording import percent

Cells = list[list[Sequence[Cell]]]
"""[deciding trial][checkpoint][stratum]."""


@dataclass(frozen=True)
class Doubt:
    case: Case
    stricter: Sequence[Case]
    idle: str | None = None
    """The route that passes, though it should do nothing."""
    idle_passing: int = 0
    figure: Figure | None = None


def find_doubts(cases: Sequence[Case]) -> dict[str, Doubt]:
    failed = [case for case in cases if case.result.outcome == "not_supported" and case.deciding]
    failed = [case for case in failed if _passing(_cells(case, case.claim.route)) >= case.result.require]
    doubts = {}
    for case in (case for case in cases if case.result.outcome == "supported" and case.patches):
        stricter = [other for other in failed if _rollouts(other) == _rollouts(case)]
        doubt = _idle(case, stricter)
        if doubt or stricter:
            doubts[case.name] = doubt or Doubt(case, stricter)
    return doubts


def _rollouts(case: Case) -> object:
    trials = [case.result.trials[index] for index in case.deciding]
    judged = [(trial.where, trial.checkpoints[0].variant) for trial in trials]
    return case.claim.panel, case.claim.split, case.protocol.thresholds_of(case.claim), judged


def _cells(case: Case, route: str) -> Cells:
    def of(index: int) -> list[Sequence[Cell]]:
        results = case.result.trials[index].checkpoints
        if route in route_results(results[0]):
            return [route_results(result)[route].cells for result in results]
        return [case.scores(index, [route]).cells(result.checkpoint, route) for result in results]

    return [of(index) for index in case.deciding]


def _passing(cells: Cells) -> int:
    """The fewest checkpoints whose cells pass in every stratum."""
    return min(sum(all(cell.passed for cell in strata) for strata in trial) for trial in cells)


def _idle(case: Case, stricter: Sequence[Case]) -> Doubt | None:
    # An imported table's routes mean nothing to dyneff, but one that must fail is meant to be idle.
    sources = {case.baseline: case} if case.baseline else {}
    if case.protocol.table:
        sources = {each.route: other for other in stricter for each in other.controls if each.must == "fail"}
    beaten = {control.route for control in case.controls if control.must in ("fail", "be_worse")}
    for route, source in sources.items():
        if (
            route not in beaten
            and (passing := _passing(cells := _cells(source, route))) >= case.result.require
        ):
            return Doubt(case, stricter, route, passing, _figure(case, route, cells))
    return None


def _figure(case: Case, idle: str, idle_cells: Cells) -> Figure | None:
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
