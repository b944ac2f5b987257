"""What the rules decide. Each decision carries its reason and its numbers.

A median or a gap that is not finite is None.
"""

from collections.abc import Iterable
from typing import Literal

from dyneff.core.record import Record
from dyneff.core.series import Variant

Outcome = Literal["supported", "not_supported", "inconclusive"]
Role = Literal["confirmatory", "exploratory"]
WORST_FIRST: tuple[Outcome, ...] = ("not_supported", "inconclusive", "supported")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=WORST_FIRST.index)


class MetricResult(Record):
    threshold: float
    median: float | None
    failing: int
    """Units that are over the threshold, or not finite."""


class Cell(Record):
    """One checkpoint, stratum and route."""

    stratum: str
    passed: bool
    reason: str
    units: int
    passing: int
    broken: int
    needed: int
    interval: tuple[float, float]
    """The 95% Wilson interval of the coverage."""
    metrics: dict[str, MetricResult]
    scale_needed: float | None
    """The least factor on all thresholds at which the cell passes. None if there is none."""
    scale_covered: float | None
    """The least factor at which it reaches coverage, counting its broken units as passing."""

    @property
    def coverage(self) -> float:
        return self.passing / self.units if self.units else 0.0


class Pairing(Record):
    """A control against the claim's route, unit by unit, on one stratum and metric."""

    stratum: str
    metric: str
    held: bool
    units: int
    worse: int
    needed: int
    median: float | None
    control_median: float | None


class RouteResult(Record):
    variant: Variant
    cells: tuple[Cell, ...]


class ControlResult(RouteResult):
    must: Literal["pass", "fail", "be_worse", "equal"]
    held: bool
    reason: str
    pairings: tuple[Pairing, ...] = ()
    to: str | None = None
    gap: float | None = None
    tolerance: float | None = None


class CheckpointResult(RouteResult):
    checkpoint: str
    passed: bool
    reason: str
    controls: tuple[ControlResult, ...]
    beside: tuple[RouteResult, ...]
    """Routes that are shown and never judged."""


def route_results(result: CheckpointResult) -> dict[str, RouteResult]:
    return {each.variant.route: each for each in (result, *result.controls, *result.beside)}


class Trial(Record):
    """A claim's panel at one rank, on one subset of the units."""

    rank: int | None
    where: dict[str, bool | float]
    fitted_on: str
    outcome: Outcome
    reason: str
    passing: int
    checkpoints: tuple[CheckpointResult, ...]
    """Empty when the evidence is incomplete."""
    problems: tuple[str, ...]
    """Incomplete evidence and failed integrity checks."""
    complete: bool


class Margins(Record):
    """How near a claim was. These inform and never decide."""

    flip: int | None = None
    """No fewer unit results than this would have to change for another outcome.

    It supposes that no unit breaks, and that paired medians keep their order.
    """
    scale: tuple[float, float | None] | None = None
    """The factors on all thresholds that leave outcome and rank as they are. None above means any."""


class ClaimSummary(Record):
    role: Role
    outcome: Outcome
    selected: int | None
    passing: int
    reason: str


class ClaimResult(ClaimSummary):
    checkpoints: int
    require: int
    trials: tuple[Trial, ...]
    """Every rank and subset. Empty when there was no rank to test."""
    deciding: tuple[int, ...]
    """The trials that give the outcome. The first is the one that `reason` speaks of."""
    margins: Margins

    def summary(self) -> ClaimSummary:
        return ClaimSummary(**{name: getattr(self, name) for name in ClaimSummary.model_fields})


class Judgement(Record):
    outcome: Outcome
    claims: dict[str, ClaimResult]

    @property
    def complete(self) -> bool:
        return all(trial.complete for claim in self.claims.values() for trial in claim.trials)

    def summaries(self) -> dict[str, ClaimSummary]:
        return {name: claim.summary() for name, claim in self.claims.items()}
