"""Scores → judgement.

Invariants: no input or output, no clock and no randomness; only the protocol and the stored rows are
read; the order of rows and of the protocol's keys changes nothing; what is missing or broken never
counts towards `supported`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from dyneff.core.decisions import Chosen, ClaimResult, Judgement, Margins, Outcome, Trial, worst
from dyneff.core.series import Choice, describe
from dyneff.core.table import Tables
from dyneff.core.verdict import words
from dyneff.judge import margins
from dyneff.judge.evidence import Evidence
from dyneff.judge.selection import decide, try_candidates
from dyneff.judge.sources import evidence_of
from dyneff.protocol.claims import Claim, From
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import candidates
from dyneff.routes import CARRIER_ROUTES, NATIVE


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
            results[name] = _judge_claim(evidence, name, results)
    return {name: results[name] for name in wanted}


def choices_made(results: Mapping[str, ClaimResult]) -> dict[str, Choice]:
    """What `from` may use."""
    return {
        name: claim.trials[claim.deciding[0]].choice for name, claim in results.items() if claim.outcome == "supported"
    }


def _judge_claim(evidence: Evidence, name: str, earlier: Mapping[str, ClaimResult]) -> ClaimResult:
    protocol, claim = evidence.protocol, evidence.protocol.claims[name]
    panel = protocol.panels[claim.panel]
    trials = try_candidates(evidence, claim, candidates(protocol, claim, choices_made(earlier)))
    unmet = [name for name in claim.prerequisites if earlier[name].outcome != "supported"]
    if unmet and protocol.world and protocol.spends([name]) and not all(trial.complete for trial in trials):
        trials = []  # it was not run, so that its units stay unseen
    outcome: Outcome = "inconclusive"
    deciding: Sequence[int] = ()
    if trials:
        outcome, deciding = decide(trials, [trial.outcome for trial in trials], panel.require)
    if unmet:
        outcome, reason = "inconclusive", f"needs {unmet[0]}, which is {words(earlier[unmet[0]].outcome)}"
    else:
        reason = _reason(claim, trials[deciding[0]])
    near = Margins()
    if outcome != "inconclusive":
        before = [earlier[name].margins for name in claim.prerequisites]
        near = margins.measure(trials, deciding, panel.require, before)
    found: dict[str, Any] = {"selected": None}
    if trials:
        found |= _described(protocol, claim, trials[deciding[0]], chose=outcome == "supported" or not claim.selects)
    return ClaimResult(
        role=claim.role,
        outcome=outcome,
        passing=min((trials[index].passing for index in deciding), default=0),
        reason=reason,
        checkpoints=len(panel.checkpoints),
        require=panel.require,
        trials=tuple(trials),
        deciding=tuple(deciding),
        margins=near,
        **found,
    )


def _described(protocol: Protocol, claim: Claim, trial: Trial, chose: bool) -> dict[str, Any]:
    """What a claim's summary takes from its deciding trial."""
    carrier = protocol.carriers.get(trial.carrier)
    found: dict[str, Any] = {
        "units": trial.units or None,
        "recovery": trial.recovery.get(claim.route),
        "native_recovery": trial.recovery.get(NATIVE),
        "factual_error": trial.factual_error,
        "held": bool(carrier and len(carrier.at) > 1 and claim.route in CARRIER_ROUTES),
    }
    if chose:
        found["selected"] = trial.rank
        if trial.choice._replace(rank=None) != Choice():
            found["chosen"] = Chosen(site=trial.site or None, carrier=trial.carrier or None, beta=trial.beta)
    return found


def _reason(claim: Claim, trial: Trial) -> str:
    named = [
        f"{key} {value:g}" if key == "beta" else f"{key} {value}"
        for key, value in trial.choice._asdict().items()
        if value and (key == "rank" or key in claim.selects or isinstance(getattr(claim, key), From))
    ]
    lead = "at"
    if claim.selects and trial.outcome == "supported":
        lead = "selects"
    elif claim.selects and trial.outcome == "not_supported":
        lead = "no candidate passes; the nearest is" if claim.scans else "no rank passes; at"
    place = [f"{lead} {', '.join(named)}"] if named else []
    if trial.where:
        subset = describe(trial.where) + (f" (fitted on {trial.fitted_on})" if trial.fitted_on else "")
        whole = f"on all {len(claim.subsets)} subsets; the weakest is"
        place.append(f"{whole if trial.outcome == 'supported' else 'on'} {subset}")
    return f"{', '.join(place)}: {trial.reason}" if place else trial.reason
