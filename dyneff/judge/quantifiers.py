"""`smallest_of` over ranks, and `for_every` over subsets."""

from collections.abc import Sequence
from itertools import groupby

from dyneff.core.decisions import WORST_FIRST, Outcome, Trial


def decide(trials: Sequence[Trial], outcomes: Sequence[Outcome]) -> tuple[Outcome, list[int]]:
    """The outcome of trials in ascending rank, and those of the deciding rank, the weakest first.

    That rank is the first which is not `not_supported`, or else the last.
    """
    deciding: list[int] = []
    for _, at_rank in groupby(range(len(trials)), key=lambda index: trials[index].rank):
        deciding = sorted(at_rank, key=lambda k: (WORST_FIRST.index(outcomes[k]), *_strength(trials[k])))
        if outcomes[deciding[0]] != "not_supported":
            break
    return outcomes[deciding[0]], deciding


def _strength(trial: Trial) -> tuple[int, float, float]:
    """Passing checkpoints, then the lowest coverage, then the room that is left under the thresholds."""
    cells = [cell for result in trial.checkpoints for cell in result.cells]
    lowest = min((cell.coverage for cell in cells), default=0.0)
    return trial.passing, lowest, -max((cell.scale_covered or 0.0 for cell in cells), default=0.0)
