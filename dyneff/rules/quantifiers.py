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
        deciding = sorted(
            at_rank, key=lambda index: (WORST_FIRST.index(outcomes[index]), trials[index].passing)
        )
        if outcomes[deciding[0]] != "not_supported":
            break
    return outcomes[deciding[0]], deciding
