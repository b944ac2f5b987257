"""Which figures a report has, and what they are called. The page and the files both ask here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from dyneff.core.decisions import WORST_FIRST
from dyneff.report.doubts import Doubt
from dyneff.report.drawing.shapes import Figure
from dyneff.report.figures import coverage, effects, errors, paired, scans, scores, trajectories
from dyneff.report.figures.diagnostics import diagnostic, spectrum
from dyneff.report.figures.idle import beside_idle
from dyneff.report.views import ClaimView, StudyView

Maker = Callable[[], Figure | None]
"""It gives None unless the claim has the figure's shape."""
Drawing = TypeVar("Drawing")


def _spectrum(view: ClaimView) -> Figure | None:
    if view.claim.selects != ["rank"] or view.protocol.table or not view.result.trials:
        return None
    return spectrum(view.study, view.claim.panel, view.result.trials[0].choice._replace(rank=view.result.selected))


_OF_A_CLAIM: dict[str, Callable[[ClaimView], Figure | None]] = {
    "scan": scans.scan,
    "effect": effects.over_time,
    "recovery": scans.by_route,
    "methods": scans.methods,
    "ranks": coverage.by_rank,
    "coverage": coverage.by_checkpoint,
    "subsets": coverage.by_subset,
    "metrics": scores.by_metric,
    "effect-by-field": effects.by_field,
    "naturalness": effects.naturalness,
    "errors": errors.by_step,
    "edit-sizes": errors.by_amplitude,
    "wins": paired.wins,
    "pairs": paired.clouds,
    "spectrum": _spectrum,
    "typical-unit": trajectories.typical,
    "units": trajectories.examples,
}


def of_claim(view: ClaimView, doubt: Doubt | None) -> dict[str, Maker]:
    makers: dict[str, Maker] = {"doing-nothing": partial(beside_idle, doubt)} if doubt else {}
    return makers | {kind: partial(make, view) for kind, make in _OF_A_CLAIM.items()}


def by_interest(views: Sequence[ClaimView]) -> list[ClaimView]:
    """Claims that give the outcome first. Among them those about a patch, the worst, and those with controls."""

    def place(view: ClaimView) -> tuple[bool, bool, int, bool]:
        outcome = WORST_FIRST.index(view.result.outcome)
        return view.result.role != "confirmatory", not view.patches, outcome, not view.negatives

    return sorted(views, key=place)


def of_diagnostics(study: StudyView) -> dict[str, Maker]:
    return {name: partial(diagnostic, study, name) for name in study.protocol.diagnostics}


@dataclass(frozen=True)
class Drawn(Generic[Drawing]):
    drawings: dict[str, Drawing]
    failures: dict[str, str]
    """Why each of the others could not be drawn."""


def draw_all(makers: dict[str, Maker], draw: Callable[[Figure], Drawing]) -> Drawn[Drawing]:
    drawn = Drawn[Drawing]({}, {})
    for name, make in makers.items():
        try:
            if figure := make():
                drawn.drawings[name] = draw(figure)
        except Exception as error:  # whatever is wrong with a figure, the verdict must still be written
            drawn.failures[name] = f"{type(error).__name__}: {error}"[:200]
    return drawn
