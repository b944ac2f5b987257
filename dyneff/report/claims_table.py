"""What the claims table holds, whatever its format."""

from typing import NamedTuple

from dyneff.core.decisions import Cell, ClaimResult, ClaimSummary, Judgement, Role
from dyneff.core.verdict import Verdict, words
from dyneff.report.wording import by_role, other_verdicts, weaknesses, when


class Line(NamedTuple):
    name: str
    role: Role
    claim: ClaimSummary
    cell: Cell | None
    """The one that decides whether the claim's own route has coverage."""


class ClaimsTable:
    def __init__(self, verdict: Verdict, judgement: Judgement | None) -> None:
        self.verdict = verdict
        results = judgement.claims if judgement else {}
        self.lines = [
            Line(name, role, claim, deciding_cell(results[name]) if name in results else None)
            for role, claims in by_role(verdict).items()
            for name, claim in claims.items()
        ]

    def columns(self) -> dict[str, dict[str, str]]:
        """The text of each claim, by heading. A column that would be blank is left out."""
        rows = {line.name: self._texts(line) for line in self.lines}
        columns = {heading: {name: row[heading] for name, row in rows.items()} for heading in rows[self.lines[0].name]}
        return {heading: texts for heading, texts in columns.items() if any(texts.values())}

    def _texts(self, line: Line) -> dict[str, str]:
        others = {
            heading: words(other.claims[line.name].outcome) if line.name in other.claims else ""
            for heading, other in other_verdicts(self.verdict).items()
        }
        return {
            "Outcome": words(line.claim.outcome),
            **others,
            "Rank": str(line.claim.selected or ""),
            "Passing": str(line.claim.passing),
            "Coverage": coverage_text(line.cell),
        }

    def legend(self) -> str:
        parts = ["Passing counts checkpoints."]
        if "Coverage" in self.columns():
            parts.append(
                "Coverage is the share of units that pass, with its 95% interval, "
                "in the weakest stratum of the last checkpoint that the claim needs."
            )
        if self.verdict.frozen is None:
            return " ".join([*parts, "A pilot, not registered."])
        return " ".join([*parts, f"Version {self.verdict.version}, frozen {when(self.verdict.frozen)}."])

    def notes(self) -> list[str]:
        return weaknesses(self.verdict)

    def records(self) -> list[dict[str, object]]:
        """For programs: every column is always there, and numbers are whole."""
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
        }


def deciding_cell(result: ClaimResult) -> Cell | None:
    checkpoints = result.trials[result.deciding[0]].checkpoints if result.deciding else ()
    weakest = [min(each.cells, key=lambda cell: cell.coverage) for each in checkpoints]
    return sorted(weakest, key=lambda cell: -cell.coverage)[result.require - 1] if weakest else None


def coverage_text(cell: Cell | None) -> str:
    return f"{cell.coverage:.2f} ({cell.interval[0]:.2f}, {cell.interval[1]:.2f})" if cell else ""
