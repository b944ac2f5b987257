"""The rules for checkpoints, and for a panel with one choice of patch on one subset."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dyneff.core.decisions import Cell, CheckpointResult, ControlResult, Estimate, Outcome, RouteResult, Trial
from dyneff.core.series import Choice, describe
from dyneff.core.world import Array
from dyneff.judge import cells
from dyneff.judge.binomial import fails_below, needed
from dyneff.judge.estimates import over_checkpoints
from dyneff.judge.evidence import Evidence
from dyneff.protocol.claims import Claim, Control
from dyneff.protocol.variants import judged_variants, reference_routes, variant_of
from dyneff.routes import FACTUAL

_UNMET = {
    "pass": "the control {label} must pass, and does not",
    "fail": "the control {label} should fail, and does too well",
    "be_worse": "the control {label} is not worse often enough",
    "equal": "{label} must equal {to}, and does not",
}


class TrialScores:
    """The stored scores of one trial, and their judgement. Routes are known by their labels."""

    def __init__(
        self,
        evidence: Evidence,
        claim: Claim,
        choice: Choice,
        where: Mapping[str, bool | float],
        fit: Mapping[str, bool | float],
        controlled: bool = True,
    ) -> None:
        protocol = evidence.protocol
        self.evidence, self.protocol, self.claim, self.controlled = evidence, protocol, claim, controlled
        self.choice, self.where, self.fit = choice, where, fit
        self.strata, self.checkpoints = protocol.strata_of(claim), sorted(protocol.panels[claim.panel].checkpoints)
        self.controls = protocol.controls_of(claim) if controlled else []
        self._paired = {name for control in protocol.controls_of(claim) for name in control.metrics or ()}
        judged = judged_variants(protocol, claim, choice, fit)
        self.variants = judged if controlled else {claim.route: judged[claim.route]}
        self.found = evidence.gather(claim, list(dict.fromkeys(self.variants.values())), where)
        # What is only shown never decides, so it is left out where its rows are not whole.
        for route in (*claim.beside, *reference_routes(protocol, claim)):
            if route not in self.variants and not self.found.problems:
                variant = variant_of(protocol, claim.route, route, choice, fit)
                if not (shown := evidence.gather(claim, [judged[claim.route], variant], where)).problems:
                    self.variants[route] = variant
                    self.found.rows |= shown.rows

    def rows(self, checkpoint: str, label: str, stratum: str) -> Array:
        """Row numbers of `scores`. Units are in the same order for every route and checkpoint."""
        return self.found.rows[checkpoint, self.variants[label], stratum]

    def sample(self, checkpoint: str, label: str, stratum: str) -> cells.Sample:
        rows, values, route = self.rows(checkpoint, label, stratum), self.evidence.values, self.variants[label].route
        paired = (name for name in self._paired if not (route == FACTUAL and self.protocol.effect_kind(name)))
        names = {*self.protocol.limits(self.claim, stratum, route), *paired}
        return cells.Sample.of({name: values(name, rows) for name in names}, values("eligible", rows))

    def cells(self, checkpoint: str, label: str, to_fail: bool = False) -> tuple[Cell, ...]:
        protocol, alpha, found = self.protocol, self.protocol.alpha(self.claim), []
        for stratum in self.strata:
            sample = self.sample(checkpoint, label, stratum)
            if to_fail:  # any one stratum will do, so each gets a part of alpha
                need = fails_below(protocol.coverage, len(sample.broken), alpha and alpha / len(self.strata))
            else:
                need = needed(protocol.coverage, len(sample.broken), alpha)
            limits = protocol.limits(self.claim, stratum, self.variants[label].route)
            found.append(cells.judge_cell(stratum, sample, limits, need))
        return tuple(found)

    def control(self, checkpoint: str, control: Control) -> ControlResult:
        protocol, claim, label = self.protocol, self.claim, control.label
        results, numbers = self.cells(checkpoint, label, control.must == "fail"), dict[str, Any]()
        if control.must == "be_worse":
            assert control.metrics and control.fraction
            numbers["pairings"] = []
            for stratum in self.strata:
                ours, theirs = (self.sample(checkpoint, each, stratum) for each in (claim.route, label))
                need = needed(control.fraction, len(ours.broken), protocol.alpha(claim))
                numbers["pairings"] += [
                    cells.pair(stratum, metric, ours, theirs, need, protocol.lower_is_worse(claim, stratum, metric))
                    for metric in control.metrics
                ]
            held, reason = cells.must_be_worse(numbers["pairings"])
        elif control.must == "equal":
            assert control.to and control.tolerance is not None
            gaps = self.evidence.values("gap", self._all_rows(checkpoint, label))
            held, reason, gap = cells.must_equal(results, gaps, control.to, control.tolerance)
            numbers = {"to": control.to, "gap": gap, "tolerance": control.tolerance}
        else:
            held, reason = (cells.must_pass if control.must == "pass" else cells.must_fail)(results)
        return ControlResult(
            label=label,
            variant=self.variants[label],
            cells=results,
            must=control.must,
            held=held,
            reason=reason,
            **numbers,
        )

    def checkpoint(self, checkpoint: str) -> CheckpointResult:
        own = self.cells(checkpoint, self.claim.route)
        controls = tuple(self.control(checkpoint, control) for control in self.controls)
        passed, reason = cells.must_pass(own)
        if passed and (failed := next((control for control in controls if not control.held), None)):
            passed, reason = False, _unmet(failed)
        return CheckpointResult(
            checkpoint=checkpoint,
            label=self.claim.route,
            variant=self.variants[self.claim.route],
            cells=own,
            passed=passed,
            reason=f"checkpoint {checkpoint}, {reason}",
            controls=controls,
            beside=tuple(
                RouteResult(label=route, variant=self.variants[route], cells=self.cells(checkpoint, route))
                for route in self.claim.beside
                if route in self.variants
            ),
        )

    def _all_rows(self, checkpoint: str, label: str) -> Array:
        return np.concatenate([self.rows(checkpoint, label, stratum) for stratum in self.strata])

    def estimate(self, label: str, metric: str, worst: float) -> Estimate | None:
        """A metric's median over all strata. A broken rollout counts as `worst`."""
        if label not in self.variants or metric not in self.evidence.scores:
            return None
        rows = np.stack([self._all_rows(checkpoint, label) for checkpoint in self.checkpoints])
        return over_checkpoints(self.evidence.scores[metric][rows], self.evidence.scores["eligible"][rows], worst)

    def _effects(self) -> dict[str, Any]:
        found: dict[str, Any] = {"units": len(self._all_rows(self.checkpoints[0], self.claim.route))}
        if self.protocol.effect_kind("recovery") == "recovery":
            estimates = {label: self.estimate(label, "recovery", -math.inf) for label in self.variants}
            found["recovery"] = {label: each for label, each in estimates.items() if each}
            found["factual_error"] = self.estimate(FACTUAL, "M3", math.inf)
        return found

    def judge(self) -> Trial:
        require = self.protocol.panels[self.claim.panel].require
        problems = list(dict.fromkeys(self.found.problems))
        complete = not problems
        results = tuple(map(self.checkpoint, self.checkpoints)) if complete else ()
        problems += self.evidence.failed_checks(self.claim)
        problems += [
            f"checkpoint {result.checkpoint}, {_unmet(control)}"
            for result in results
            for control in result.controls
            if control.must == "equal" and not control.held
        ]
        passing = sum(result.passed for result in results)
        outcome: Outcome = "supported" if passing >= require else "not_supported"
        reason = f"{passing} of {len(results)} checkpoints pass, {require} needed"
        if problems:
            cause = "an integrity check fails" if complete else "the evidence is incomplete"
            more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
            outcome, reason = "inconclusive", f"{cause}: {problems[0]}{more}"
        elif outcome == "not_supported":
            reason += "; " + next(result.reason for result in results if not result.passed)
        elif not self.controlled:
            outcome, reason = "inconclusive", f"{reason}; its controls were not judged"
        return Trial(
            **self.choice._asdict(),
            controlled=self.controlled,
            where=dict(self.where),
            fitted_on=describe(self.fit),
            outcome=outcome,
            reason=reason,
            passing=passing,
            checkpoints=results,
            problems=tuple(problems),
            complete=complete,
            **(self._effects() if complete else {}),
        )


def _unmet(control: ControlResult) -> str:
    return f"{_UNMET[control.must].format(label=control.label, to=control.to)} ({control.reason})"
