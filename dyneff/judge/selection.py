"""Choosing among a claim's candidates, each of which must hold on every subset."""

import math
from collections.abc import Sequence
from itertools import groupby

from dyneff.core.decisions import WORST_FIRST, Outcome, Trial
from dyneff.core.series import Choice
from dyneff.judge.evidence import Evidence
from dyneff.judge.trials import TrialScores
from dyneff.protocol.claims import Claim


def try_candidates(evidence: Evidence, claim: Claim, candidates: Sequence[Choice]) -> list[Trial]:
    """Each candidate's trials, in the order in which they are tried."""

    def trials(choice: Choice, controlled: bool) -> list[Trial]:
        return [TrialScores(evidence, claim, choice, *subset, controlled).judge() for subset in claim.subsets]

    if not claim.scans:
        return [trial for choice in candidates for trial in trials(choice, True)]
    require = evidence.protocol.panels[claim.panel].require
    alone = [trials(choice, False) for choice in candidates]
    alone.sort(key=lambda found: (found[0].rank or 0, -coverage(found, require)))
    tried, taken = [], False
    for found in alone:
        # Controls can only take passing checkpoints away, so they cannot save a candidate that fails alone.
        if not taken and all(trial.outcome != "not_supported" for trial in found):
            found = trials(found[0].choice, True)
            taken = all(trial.outcome != "not_supported" for trial in found)
        tried += found
    return tried


def coverage(trials: Sequence[Trial], require: int) -> float:
    """That of the k-th best checkpoint in its weakest stratum and subset. Missing scores go first, and so decide."""
    if not all(trial.complete for trial in trials):
        return math.inf
    weakest = ([min(cell.coverage for cell in result.cells) for result in trial.checkpoints] for trial in trials)
    return min(sorted(shares)[-require] for shares in weakest)


def decide(trials: Sequence[Trial], outcomes: Sequence[Outcome], require: int) -> tuple[Outcome, list[int]]:
    """The outcome of trials in the order tried, and those of the deciding candidate, the weakest first.

    That is the first which is not `not_supported`. If all are, it is the last rank, or under `best_of` the nearest.
    """
    lost = []
    for _, group in groupby(range(len(trials)), key=lambda index: trials[index].choice):
        deciding = sorted(group, key=lambda k: (WORST_FIRST.index(outcomes[k]), *_strength(trials[k])))
        if outcomes[deciding[0]] != "not_supported":
            return outcomes[deciding[0]], deciding
        lost.append(deciding)
    if len({trial.choice._replace(rank=None) for trial in trials}) == 1:
        return "not_supported", lost[-1]

    def nearness(deciding: list[int]) -> tuple[float, float]:
        weakest = trials[deciding[0]]
        recovery = weakest.recovery.get(weakest.checkpoints[0].label)
        return coverage([weakest], require), recovery.median if recovery else -math.inf

    return "not_supported", max(lost, key=nearness)


def _strength(trial: Trial) -> tuple[int, float, float]:
    """Passing checkpoints, then the lowest coverage, then the room that is left under the thresholds."""
    cells = [cell for result in trial.checkpoints for cell in result.cells]
    lowest = min((cell.coverage for cell in cells), default=0.0)
    return trial.passing, lowest, -max((cell.scale_covered or 0.0 for cell in cells), default=0.0)
