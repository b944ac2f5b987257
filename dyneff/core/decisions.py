"""What the rules decide. Each decision carries its reason and its numbers.

A median or a gap that is not finite is None.
"""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from dyneff.core.record import Record, added
from dyneff.core.series import Choice, Variant
from dyneff.core.text import counted

Outcome = Literal["supported", "not_supported", "inconclusive"]
Role = Literal["confirmatory", "exploratory"]
WORST_FIRST: tuple[Outcome, ...] = ("not_supported", "inconclusive", "supported")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=WORST_FIRST.index)


class Estimate(Record):
    """A median over units, with a 95% interval that assumes no distribution. An end is None if it is unbounded."""

    median: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return f"{self.median:z.2f} (no interval)"
        return f"{self.median:z.2f} ({self.low:z.2f} to {self.high:z.2f})"


class MetricResult(Record):
    threshold: float | None
    """The greatest passing value."""
    minimum: float | None = None
    median: float | None
    failing: int
    """Units that are outside the threshold, or not finite."""


class Cell(Record):
    """One checkpoint, stratum and route."""

    stratum: str
    passed: bool
    reason: str
    units: int
    passing: int
    broken: int
    needed: int
    """The passing units that reach coverage. A control that must fail has to stay below this."""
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
    label: str
    """The route, and whatever a control names of its own: `addressable (carrier probe)`."""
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
    found: dict[str, RouteResult] = {}
    for each in (result, *result.controls, *result.beside):
        # A route may serve two controls. Where it must fail, its cells have that rule's `needed`.
        if each.label not in found or getattr(each, "must", None) == "fail":
            found[each.label] = each
    return found


class Trial(Record):
    """A claim's panel with one choice of patch, on one subset of the units."""

    rank: int | None
    site: str = ""
    carrier: str = ""
    beta: float = 1.0
    controlled: bool = True
    """False for a candidate of `best_of` whose controls could not change the selection, and were not judged."""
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
    units: int = 0
    """In all strata together, on each checkpoint."""
    recovery: dict[str, Estimate] = Field(default_factory=dict)
    """By label, and for `native`. Each unit counts once, with its median over the checkpoints."""
    factual_error: Estimate | None = None
    """M3 of the route `factual`: how good the baseline is."""

    @property
    def choice(self) -> Choice:
        return Choice(self.site, self.carrier, self.beta, self.rank)


class Margins(Record):
    """How near a claim was. These inform and never decide."""

    flip: int | None = None
    """No fewer unit results than this would have to change for another outcome.

    It supposes that no unit breaks, and that paired medians keep their order.
    """
    scale: tuple[float, float | None] | None = None
    """The factors on all thresholds that leave outcome and rank as they are. None above means any."""


class Chosen(Record):
    site: str | None
    carrier: str | None
    beta: float


class ClaimSummary(Record):
    role: Role
    outcome: Outcome
    selected: int | None
    passing: int
    reason: str
    chosen: Chosen | None = added(None, "The site, carrier and beta that were selected or given.")
    units: int | None = added(None, "The units of the trial that `reason` speaks of.")
    recovery: Estimate | None = added(None, "The median recovery of the claim's route on them.")
    native_recovery: Estimate | None = added(None, "The same when the model is shown the edit.")
    factual_error: Estimate | None = added(None, "The median M3 of the factual rollout.")
    lasting: bool = added(True, "False if a patch whose effect ends after one step would win the claim.")
    held: bool = added(False, "True if the patch is applied at more than one step.")

    @property
    def effect(self) -> str:
        """The size of the evidence and of the effect, in words."""
        parts = [counted(self.units, "unit")] if self.units else []
        if self.recovery:
            parts.append(f"recovery {self.recovery}")
        if self.held:
            parts.append("held (patched at several steps)")
        return ", ".join(parts)


class ClaimResult(ClaimSummary):
    checkpoints: int
    require: int
    trials: tuple[Trial, ...]
    """Every candidate and subset, in the order tried. Empty when there was nothing to test."""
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
