"""Scores → judgement.

Invariants: no input or output, no clock and no randomness; only the protocol and the stored rows are
read; the order of rows and of the protocol's keys changes nothing; what is missing or broken never
counts towards `supported`.
"""

from collections.abc import Mapping, Sequence

from dyneff.core.decisions import ClaimResult, Judgement, Margins, Outcome, Trial, worst
from dyneff.core.series import describe
from dyneff.core.table import Tables
from dyneff.core.verdict import words
from dyneff.judge import margins
from dyneff.judge.evidence import Evidence
from dyneff.judge.quantifiers import decide
from dyneff.judge.sources import evidence_of
from dyneff.judge.trials import TrialScores
from dyneff.protocol.claims import Claim, RankFrom, SmallestOf
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import claim_ranks


def judge(protocol: Protocol, tables: Tables) -> Judgement:
    return judge_evidence(evidence_of(protocol, tables))


def judge_evidence(evidence: Evidence) -> Judgement:
    protocol = evidence.protocol
    claims = judge_claims(evidence, list(protocol.claims))
    counted = protocol.confirmatory or list(claims)
    return Judgement(outcome=worst(claims[name].outcome for name in counted), claims=claims)


def judge_claims(evidence: Evidence, names: list[str]) -> dict[str, ClaimResult]:
    """These claims and those that they need, in the protocol's order."""
    protocol, results = evidence.protocol, dict[str, ClaimResult]()
    wanted = protocol.with_needs(names)
    for name in protocol.claim_order:
        if name in wanted:
            results[name] = _judge_claim(evidence, protocol.claims[name], results)
    return {name: results[name] for name in wanted}


def selected_ranks(results: Mapping[str, ClaimResult]) -> dict[str, int]:
    """The ranks that `from` may use."""
    return {name: claim.selected for name, claim in results.items() if claim.selected}


def _judge_claim(evidence: Evidence, claim: Claim, earlier: Mapping[str, ClaimResult]) -> ClaimResult:
    panel = evidence.protocol.panels[claim.panel]
    ranks = claim_ranks(claim, selected_ranks(earlier))
    trials = [TrialScores(evidence, claim, rank, *subset).judge() for rank in ranks for subset in claim.subsets]
    outcome: Outcome = "inconclusive"
    deciding: Sequence[int] = ()
    if trials:
        outcome, deciding = decide(trials, [trial.outcome for trial in trials])
    unmet = [name for name in claim.prerequisites if earlier[name].outcome != "supported"]
    if unmet:
        outcome, reason = "inconclusive", f"needs {unmet[0]}, which is {words(earlier[unmet[0]].outcome)}"
    else:
        reason = _reason(claim, trials[deciding[0]])
    near = Margins()
    if outcome != "inconclusive":
        before = [earlier[name].margins for name in claim.prerequisites]
        near = margins.measure(trials, deciding, panel.require, before)
    chose = outcome == "supported" or not isinstance(claim.rank, SmallestOf)
    return ClaimResult(
        role=claim.role,
        outcome=outcome,
        selected=trials[deciding[0]].rank if trials and chose else None,
        passing=min((trials[index].passing for index in deciding), default=0),
        reason=reason,
        checkpoints=len(panel.checkpoints),
        require=panel.require,
        trials=tuple(trials),
        deciding=tuple(deciding),
        margins=near,
    )


def _reason(claim: Claim, trial: Trial) -> str:
    place = []
    if isinstance(claim.rank, SmallestOf):
        lead = {"supported": "selects", "not_supported": "no rank passes; at", "inconclusive": "at"}
        place.append(f"{lead[trial.outcome]} rank {trial.rank}")
    elif isinstance(claim.rank, RankFrom | int):
        place.append(f"at rank {trial.rank}")
    if trial.where:
        subset = describe(trial.where) + (f" (fitted on {trial.fitted_on})" if trial.fitted_on else "")
        whole = f"on all {len(claim.subsets)} subsets; the weakest is"
        place.append(f"{whole if trial.outcome == 'supported' else 'on'} {subset}")
    return ", ".join(place) + ": " * bool(place) + trial.reason
