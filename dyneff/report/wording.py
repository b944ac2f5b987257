"""The words and number formats that all pages share."""

import math
from collections.abc import Sequence

from dyneff.core.decisions import ClaimSummary, Role, Trial
from dyneff.core.series import Choice, describe
from dyneff.core.verdict import Summary, Verdict, words
from dyneff.protocol.claims import Claim, Control
from dyneff.protocol.model import Protocol

COVERAGE = "of the last checkpoint that the claim needs, in its weakest stratum"
STANDINGS = {
    "preregistered": "The rules were frozen before this workspace stored any confirmation score.",
    "self_reported": "The rules were frozen, but the scores rest on the author's word.",
    "post_hoc": "Results had been seen that could have shaped the rules, so this is no confirmatory test.",
    "exploratory": "Nothing here is a confirmatory test.",
}


def when(time: str) -> str:
    """A ledger time, to the second."""
    return f"{time[:10]} {time[11:19]} UTC" if time[10:11] == "T" and time.endswith(("Z", "+00:00")) else time


def number(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "not finite"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e7 else f"{value:.3g}"


def percent(share: float) -> str:
    """To a tenth, and never rounded to all or to none."""
    if not math.isfinite(100 * share):
        return "–"
    share = round(share, 12)
    rounded = min(max(100 * share, 0.1), 99.9) if 0 < share < 1 else 100 * share
    return f"{rounded:.1f}".removesuffix(".0") + "%"


def sentence(text: str) -> str:
    """With a full stop. The first letter is kept, since it may begin a name."""
    return text if text.rstrip().endswith((".", "?", "!")) else text + "."


def duty(control: Control) -> str:
    """What a control must do."""
    if control.metrics and control.fraction:
        return f"must be worse on {' and '.join(control.metrics)} in {percent(control.fraction)} of units"
    if control.to:
        return f"must equal {control.to} within {number(control.tolerance)}"
    return f"must {control.must}"


def choice_name(choice: Choice) -> str:
    named = {"site": choice.site, "carrier": choice.carrier, "rank": choice.rank}
    parts = [f"{key} {value}" for key, value in named.items() if value]
    return ", ".join(parts if choice.beta == 1 else [*parts, f"β {choice.beta:g}"])


def trial_name(trial: Trial) -> str:
    """Blank for a claim's only trial, if it has no patch."""
    parts = [choice_name(trial.choice), describe(trial.where)]
    parts.append(f"fitted on {trial.fitted_on}" if trial.fitted_on else "")
    return ", ".join(filter(None, parts))


def bounds(least: float | None, most: float | None) -> str:
    if least is not None and most is not None:
        return f"{number(least)} to {number(most)}"
    return f"≤ {number(most)}" if least is None else f"≥ {number(least)}"


def limits(protocol: Protocol, claim: Claim) -> dict[tuple[tuple[str, str], ...], list[str]]:
    """Each set of thresholds in words, with the strata that have it."""
    found: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for stratum in protocol.strata_of(claim):
        ranges = protocol.limits(claim, stratum, claim.route).items()
        found.setdefault(tuple((name, bounds(each.min, each.max)) for name, each in ranges), []).append(stratum)
    return found


def error_bound(protocol: Protocol) -> str:
    """What the rules promise about a false "supported", in plain words."""
    if not protocol.confirmatory:
        return ""
    if protocol.confidence == "none":
        return "Plain counts decide, so the chance of passing by luck has no bound."
    return (
        "If a confirmatory claim is false of these checkpoints, luck in the draw of units gets it supported "
        f"at most {percent(1 - protocol.confidence)} of the time."
    )


def place(trial: Trial) -> str:
    """The sentence that starts a caption."""
    return f"With {name}. " if (name := trial_name(trial)) else ""


def summed_over(trial: Trial) -> str:
    """What a figure of sums covers. They are stored for each anchor, and for no finer subset."""
    if set(trial.where) <= {"anchor"}:
        return f"{place(trial)}Over the finite units of all checkpoints."
    subsets = f"every subset that shares an anchor with {describe(trial.where)}"
    return f"{place(trial.changed(where={}))}Over the finite units of all checkpoints, of {subsets}."


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def weaknesses(verdict: Verdict) -> list[str]:
    notes = (*verdict.standing_reasons, *(caveat.text for caveat in verdict.caveats))
    return list(dict.fromkeys(map(sentence, notes)))


def other_verdicts(verdict: Verdict) -> dict[str, Summary]:
    """Those that stand beside the recorded one, by their headings."""
    beside = {"Today's judge": verdict.rejudged, "Original rules": verdict.original}
    return {heading: summary for heading, summary in beside.items() if summary}


def role_of(verdict: Verdict, claim: ClaimSummary) -> Role:
    """A pilot confirms nothing, whatever its protocol calls a claim."""
    return "exploratory" if verdict.version is None else claim.role


def by_role(verdict: Verdict) -> dict[Role, dict[str, ClaimSummary]]:
    """The claims, confirmatory first. A role with none is left out."""
    groups: dict[Role, dict[str, ClaimSummary]] = {"confirmatory": {}, "exploratory": {}}
    for name, claim in verdict.claims.items():
        groups[role_of(verdict, claim)][name] = claim
    return {role: claims for role, claims in groups.items() if claims}


def tally(verdict: Verdict) -> str:
    """The outcome as a sentence about the claims that give it."""
    role, claims = next(iter(by_role(verdict).items()))
    outcomes = [claim.outcome for claim in claims.values()]
    if len(outcomes) == 1:
        return f"The one {role} claim is {words(outcomes[0])}."
    if outcomes == ["not_supported"] * 2:
        return f"Neither {role} claim is supported."
    if set(outcomes) == {"not_supported"}:
        return f"None of the {len(outcomes)} {role} claims is supported."
    if len(set(outcomes)) == 1:
        lead = "Both" if len(outcomes) == 2 else f"All {len(outcomes)}"
        return f"{lead} {role} claims are {words(outcomes[0])}."
    parts = [
        f"{count} {'is' if count == 1 else 'are'} {words(outcome)}"
        for outcome in ("supported", "not_supported", "inconclusive")
        if (count := sum(each == outcome for each in outcomes))
    ]
    return f"Of {len(outcomes)} {role} claims, {joined(parts)}."
