"""Dividing the scoring jobs that would leave workers idle. No route depends on another, so no result changes."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

LEAST_GAIN = 0.03
MOST_DIVISIONS = 256


class Cost(NamedTuple):
    """In steps of one unit."""

    shared: int
    """The history and the baseline, which each part of a job runs again."""
    each_route: int
    routes: int


def _last_to_end(costs: Sequence[Cost], parts: Sequence[int], workers: int) -> tuple[int, int]:
    """When the work ends, if each part in turn goes to the first free worker, and which job ends it."""
    free, last = [0] * workers, (0, 0)
    for number, (cost, count) in enumerate(zip(costs, parts, strict=True)):
        for part in range(count):
            end = free[0] + cost.shared + cost.each_route * len(range(part, cost.routes, count))
            heapq.heapreplace(free, end)
            last = max(last, (end, number))
    return last


def parts_of(costs: Sequence[Cost], workers: int) -> list[int]:
    """How many parts to make of each job."""
    parts = [1] * len(costs)
    best, (soonest, last) = list(parts), _last_to_end(costs, parts, workers)
    # Among equal jobs one division gains nothing until the others follow, so go on past those that do not help.
    for _ in range(min(2 * workers, MOST_DIVISIONS)):
        if not costs or parts[last] == costs[last].routes:
            break
        parts[last] += 1
        end, last = _last_to_end(costs, parts, workers)
        if end < (1 - LEAST_GAIN) * soonest:
            best, soonest = list(parts), end
    return best
