"""Supported claims whose pass does not show that the patch did anything.

Two things say so, whatever the claims are called: a route that should do nothing meets the same
thresholds, or the claim has no negative control and another, which puts the same rollouts to some,
fails on those alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dyneff.core.decisions import Cell
from dyneff.report.views import ClaimView

Cells = list[list[Sequence[Cell]]]
"""[deciding trial][checkpoint][stratum]."""


@dataclass(frozen=True)
class Doubt:
    view: ClaimView
    stricter: Sequence[ClaimView]
    idle: str | None = None
    """The route that passes, though it should do nothing."""
    idle_passing: int = 0
    beaten_in: Sequence[ClaimView] = ()
    """Supported claims in which the same rollouts do better than that route."""
    source: ClaimView | None = None
    """The claim that scored that route."""


def find_doubts(views: Sequence[ClaimView]) -> dict[str, Doubt]:
    supported = [view for view in views if view.result.outcome == "supported" and view.patches]
    failed = [view for view in views if view.fails_on_controls]
    doubts = {}
    for view in supported:
        same = [other for other in (*supported, *failed) if _rollouts(other) == _rollouts(view)]
        stricter = [other for other in same if other in failed]
        if doubt := _idle(view, stricter, [other for other in same if other in supported]):
            doubts[view.name] = doubt
        elif stricter and not view.negatives:
            doubts[view.name] = Doubt(view, stricter)
    return doubts


def _rollouts(view: ClaimView) -> object:
    trials = [view.result.trials[index] for index in view.deciding]
    judged = [(trial.where, trial.checkpoints[0].variant) for trial in trials]
    return view.claim.panel, view.claim.split, view.protocol.thresholds_of(view.claim), judged


def cells_of(view: ClaimView, route: str) -> Cells:
    def of(index: int) -> list[Sequence[Cell]]:
        # Judged afresh, since a control that must fail is held to another count.
        scores = view.scores(index, [route])
        return [scores.cells(checkpoint, route) for checkpoint in scores.checkpoints]

    return [of(index) for index in view.deciding]


def _passing(cells: Cells) -> int:
    """The fewest checkpoints whose cells pass in every stratum."""
    return min(sum(all(cell.passed for cell in strata) for strata in trial) for trial in cells)


def _idle(view: ClaimView, stricter: Sequence[ClaimView], supported: Sequence[ClaimView]) -> Doubt | None:
    """A route that the claim itself had to beat raises no doubt."""
    # An imported table's routes mean nothing to dyneff, but one that must fail is meant to be idle.
    sources = {view.baseline: view} if view.baseline else {}
    if view.protocol.table:
        sources = {each.label: other for other in stricter for each in other.controls if each.must == "fail"}
    for route in (route for route in sources if route not in view.negatives):
        cells = cells_of(sources[route], route)
        if (passing := _passing(cells)) >= view.result.require:
            beaten_in = [other for other in supported if route in other.negatives]
            return Doubt(view, stricter, route, passing, beaten_in, sources[route])
    return None
