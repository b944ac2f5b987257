"""What the claims table holds, whatever its format."""

from typing import NamedTuple

from dyneff.core.decisions import Cell, ClaimResult, ClaimSummary, Estimate, Judgement, Role, Trial, route_results
from dyneff.core.verdict import Verdict, words
from dyneff.report.wording import COVERAGE, by_role, number, other_verdicts, weaknesses, when


class Line(NamedTuple):
    name: str
    role: Role
    claim: ClaimSummary
    cell: Cell | None
    """The one that decides whether the claim's own route has coverage."""
    effect: ClaimSummary
    """Where the units and recoveries are to be found."""


class ClaimsTable:
    def __init__(self, verdict: Verdict, judgement: Judgement | None) -> None:
        self.verdict = verdict
        results = judgement.claims if judgement else {}
        self.lines = [
            Line(name, role, claim, _cell(results.get(name)), measured(claim, results.get(name)))
            for role, claims in by_role(verdict).items()
            for name, claim in claims.items()
        ]

    def columns(self) -> dict[str, dict[str, str]]:
        """The text of each claim, by heading. A column that would be blank is left out."""
        rows = {line.name: self._texts(line) for line in self.lines}
        columns = {heading: {name: row[heading] for name, row in rows.items()} for heading in rows[self.lines[0].name]}
        return {heading: texts for heading, texts in columns.items() if any(texts.values())}

    def _texts(self, line: Line) -> dict[str, str]:
        effect = line.effect
        others = {
            heading: words(other.claims[line.name].outcome) if line.name in other.claims else ""
            for heading, other in other_verdicts(self.verdict).items()
        }
        return {
            "Outcome": words(line.claim.outcome),
            **others,
            "Rank": str(line.claim.selected or ""),
            "Passing": str(line.claim.passing),
            "Units": f"{effect.units:,}" if effect.units else "",
            "Recovery": _estimate_text(effect.recovery),
            "Native": f"{effect.native_recovery.median:z.2f}" if effect.native_recovery else "",
            "Error": number(effect.factual_error.median) if effect.factual_error else "",
            "Coverage": "" if any(each.effect.recovery for each in self.lines) else _coverage_text(line.cell),
        }

    def legend(self) -> str:
        parts = ["Passing counts checkpoints."]
        if "Coverage" in self.columns():
            parts.append(f"Coverage, with its 95% interval, is the share of passing units {COVERAGE}.")
        if "Recovery" in self.columns():
            parts.append(
                "Recovery, with its 95% interval, is the median over units: 0 for no effect, and 1 for the true one. "
                "Native is the same when the model is shown the edit, and Error its median scaled error with no edit."
            )
        if self.verdict.frozen is None:
            return " ".join([*parts, "A pilot, not registered."])
        return " ".join([*parts, f"Version {self.verdict.version}, frozen {when(self.verdict.frozen)}."])

    def notes(self) -> list[str]:
        held = [line.name for line in self.lines if line.claim.held]
        notes = weaknesses(self.verdict)
        return [*notes, f"Held, which is to say patched at several steps: {', '.join(held)}."] if held else notes

    def records(self) -> list[dict[str, object]]:
        """For programs: every column is always there, and no number is rounded."""
        return [self._record(line) for line in self.lines]

    def _record(self, line: Line) -> dict[str, object]:
        verdict, claim, cell = self.verdict, line.claim, line.cell
        today = verdict.rejudged.claims.get(line.name) if verdict.rejudged else None
        return {
            "claim": line.name,
            "role": line.role,
            "outcome": claim.outcome,
            "selected": claim.selected,
            "passing": claim.passing,
            "reason": claim.reason,
            "study": verdict.study,
            "version": verdict.version,
            "study_outcome": verdict.outcome,
            "standing": verdict.standing,
            "digest": verdict.digest,
            "rejudged": today and today.outcome,
            "coverage": cell and cell.coverage,
            "coverage_low": cell and cell.interval[0],
            "coverage_high": cell and cell.interval[1],
            "units": line.effect.units,
            **_estimate_columns("recovery", line.effect.recovery),
            **_estimate_columns("native_recovery", line.effect.native_recovery),
            **_estimate_columns("factual_error", line.effect.factual_error),
            **{key: claim.chosen and getattr(claim.chosen, key) for key in ("site", "carrier", "beta")},
            "lasting": claim.lasting,
            "held": claim.held,
        }


def measured(recorded: ClaimSummary, judged: ClaimResult | None) -> ClaimSummary:
    """A ledger from before effects were measured has none, though a repeat of it does."""
    return judged if judged and recorded.units is None else recorded


def deciding_cell(trial: Trial, require: int, label: str) -> Cell:
    cells = (route_results(each)[label].cells for each in trial.checkpoints)
    weakest = [min(strata, key=lambda cell: cell.coverage) for strata in cells]
    return sorted(weakest, key=lambda cell: cell.coverage)[-require]


def _cell(result: ClaimResult | None) -> Cell | None:
    if not result or not result.deciding or not (trial := result.trials[result.deciding[0]]).checkpoints:
        return None
    return deciding_cell(trial, result.require, trial.checkpoints[0].label)


def _coverage_text(cell: Cell | None) -> str:
    return f"{cell.coverage:.2f} ({cell.interval[0]:.2f}, {cell.interval[1]:.2f})" if cell else ""


def _estimate_text(estimate: Estimate | None) -> str:
    return str(estimate).replace(" to ", ", ") if estimate else ""


def _estimate_columns(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    values = (estimate.median, estimate.low, estimate.high) if estimate else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
