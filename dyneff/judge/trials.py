"""The rules for checkpoints, and for a panel at one rank on one subset."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dyneff.core.decisions import Cell, CheckpointResult, ControlResult, Outcome, RouteResult, Trial
from dyneff.core.series import describe
from dyneff.judge import cells
from dyneff.judge.evidence import Evidence
from dyneff.protocol.claims import Claim, Control
from dyneff.protocol.variants import routes_of, variant_of

MUST = {"pass": "pass", "fail": "fail", "be_worse": "be worse", "equal": "equal"}


class TrialScores:
    """The stored scores of a claim at one rank on one subset, and their judgement."""

    def __init__(
        self,
        evidence: Evidence,
        claim: Claim,
        rank: int | None,
        where: Mapping[str, bool | float],
        fit: Mapping[str, bool | float],
    ) -> None:
        protocol = evidence.protocol
        self.evidence, self.protocol, self.claim = evidence, protocol, claim
        self.rank, self.where, self.fit = rank, where, fit
        self.variants = {name: variant_of(protocol, claim, name, rank, fit) for name in routes_of(protocol, claim)}
        self.strata, self.thresholds = protocol.strata_of(claim), protocol.thresholds_of(claim)
        self.controls = protocol.controls_of(claim)
        self.found = evidence.gather(claim, list(self.variants.values()), where)
        self._paired = {name for control in self.controls for name in control.metrics or ()}

    def rows(self, checkpoint: str, route: str, stratum: str) -> Any:
        """Row numbers of `scores`. Units are in the same order for every route and checkpoint."""
        return self.found.rows[checkpoint, self.variants[route], stratum]

    def sample(self, checkpoint: str, route: str, stratum: str) -> cells.Sample:
        rows, values = self.rows(checkpoint, route, stratum), self.evidence.values
        names = {*self.thresholds[stratum], *self._paired}
        return cells.Sample.of({name: values(name, rows) for name in names}, values("eligible", rows))

    def cells(self, checkpoint: str, route: str) -> tuple[Cell, ...]:
        return tuple(
            cells.judge_cell(name, self.sample(checkpoint, route, name), self.thresholds[name], self.protocol.coverage)
            for name in self.strata
        )

    def control(self, checkpoint: str, control: Control) -> ControlResult:
        own, route = self.claim.route, control.route
        results, numbers = self.cells(checkpoint, route), dict[str, Any]()
        if control.must == "be_worse":
            assert control.metrics and control.fraction
            samples = {name: [self.sample(checkpoint, each, name) for each in (own, route)] for name in self.strata}
            numbers["pairings"] = [
                cells.pair(stratum, metric, ours, theirs, control.fraction)
                for stratum, (ours, theirs) in samples.items()
                for metric in control.metrics
            ]
            held, reason = cells.must_be_worse(numbers["pairings"])
        elif control.must == "equal":
            assert control.to and control.tolerance is not None
            rows = np.concatenate([self.rows(checkpoint, route, stratum) for stratum in self.strata])
            held, reason, gap = cells.must_equal(
                results, self.evidence.values("gap", rows), control.to, control.tolerance
            )
            numbers = {"to": control.to, "gap": gap, "tolerance": control.tolerance}
        else:
            held, reason = (cells.must_pass if control.must == "pass" else cells.must_fail)(results)
        variant = self.variants[route]
        return ControlResult(variant=variant, cells=results, must=control.must, held=held, reason=reason, **numbers)

    def checkpoint(self, checkpoint: str) -> CheckpointResult:
        own = self.cells(checkpoint, self.claim.route)
        controls = tuple(self.control(checkpoint, control) for control in self.controls)
        passed, reason = cells.must_pass(own)
        if passed and (failed := next((control for control in controls if not control.held), None)):
            passed, reason = False, _unmet(failed)
        return CheckpointResult(
            checkpoint=checkpoint,
            variant=self.variants[self.claim.route],
            cells=own,
            passed=passed,
            reason=f"checkpoint {checkpoint}, {reason}",
            controls=controls,
            beside=tuple(
                RouteResult(variant=self.variants[route], cells=self.cells(checkpoint, route))
                for route in self.claim.beside
            ),
        )

    def judge(self) -> Trial:
        panel = self.protocol.panels[self.claim.panel]
        problems = list(dict.fromkeys(self.found.problems))
        complete = not problems
        results = tuple(self.checkpoint(name) for name in sorted(panel.checkpoints)) if complete else ()
        problems += self.evidence.failed_checks(self.claim)
        problems += [
            f"checkpoint {result.checkpoint}, {_unmet(control)}"
            for result in results
            for control in result.controls
            if control.must == "equal" and not control.held
        ]
        passing = sum(result.passed for result in results)
        outcome: Outcome = "supported" if passing >= panel.require else "not_supported"
        reason = f"{passing} of {len(results)} checkpoints pass, {panel.require} needed"
        if problems:
            cause = "an integrity check fails" if complete else "the evidence is incomplete"
            more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
            outcome, reason = "inconclusive", f"{cause}: {problems[0]}{more}"
        elif outcome == "not_supported":
            reason += "; " + next(result.reason for result in results if not result.passed)
        return Trial(
            rank=self.rank,
            where=dict(self.where),
            fitted_on=describe(self.fit),
            outcome=outcome,
            reason=reason,
            passing=passing,
            checkpoints=results,
            problems=tuple(problems),
            complete=complete,
        )


def _unmet(control: ControlResult) -> str:
    rule = f"{control.variant.route} must {MUST[control.must]} {control.to or ''}".strip()
    return f"{rule}, and {'is' if control.must == 'be_worse' else 'does'} not: {control.reason}"
