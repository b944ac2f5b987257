"""How near a claim was to another outcome. Nothing here decides anything.

`flip` is a lower bound on the units, counted on each checkpoint, that would have to cross a threshold or
change a pairing's winner. It supposes that no unit breaks and that a pairing's medians keep their order.
"""

import math
from collections.abc import Sequence
from itertools import groupby

from dyneff.core.decisions import Cell, CheckpointResult, Margins, Outcome, Trial
from dyneff.core.series import Choice
from dyneff.judge.selection import decide


def measure(trials: Sequence[Trial], deciding: Sequence[int], require: int, needs: Sequence[Margins]) -> Margins:
    scales = [_scale(trials, require), *(each.scale for each in needs)]
    known = [scale for scale in scales if scale]
    scale = None
    if len(known) == len(scales):
        scale = (max(low for low, _ in known), min((high for _, high in known if high is not None), default=None))
    return Margins(flip=_flip(trials, deciding, require), scale=scale)


def _flip(trials: Sequence[Trial], deciding: Sequence[int], require: int) -> int | None:
    """For a supported claim, the cheapest way to lose its choice. Otherwise, to win with any."""
    if trials[deciding[0]].outcome == "supported":
        return min(_to_lose(trials[index], require) for index in deciding)
    choices = [list(own) for _, own in groupby(trials, key=lambda trial: trial.choice)]
    sound = [own for own in choices if not any(trial.problems for trial in own)]
    return min((_to_win_all(own, require) for own in sound), default=None)


def _to_lose(trial: Trial, require: int) -> int:
    costs = sorted(_to_fail(result) for result in trial.checkpoints if result.passed)
    return sum(costs[: trial.passing - require + 1])


def _to_win_all(trials: Sequence[Trial], require: int) -> int:
    """Costs add up only over subsets that can share no unit: those with other values of the same features."""
    costs: dict[frozenset[str], dict[frozenset[object], int]] = {}
    for trial in trials:
        failed = sorted(_to_pass(result) for result in trial.checkpoints if not result.passed)
        apart, subset = costs.setdefault(frozenset(trial.where), {}), frozenset(trial.where.items())
        apart[subset] = max(apart.get(subset, 0), sum(failed[: max(0, require - trial.passing)]))
    return max(sum(apart.values()) for apart in costs.values())


def _passing_cells(result: CheckpointResult) -> list[Cell]:
    return [*result.cells, *(cell for each in result.controls if each.must == "pass" for cell in each.cells)]


def _shortfalls(result: CheckpointResult) -> list[list[int]]:
    """For each control that must fail, how far each stratum is from coverage."""
    failing = (control for control in result.controls if control.must == "fail")
    return [[cell.needed - cell.passing - cell.broken for cell in control.cells] for control in failing]


def _to_fail(result: CheckpointResult) -> int:
    # A cell's medians are safe only while more than half of its units pass.
    spare = [cell.passing - max(cell.needed, cell.units // 2 + 1) for cell in _passing_cells(result)]
    spare += [each.worse - each.needed for control in result.controls for each in control.pairings]
    covering = [sum(max(0, short) for short in strata) for strata in _shortfalls(result)]
    return min([max(0, min(spare)) + 1, *covering])


def _to_pass(result: CheckpointResult) -> int:
    lacking = [(cell.stratum, max(cell.needed - cell.passing, cell.broken)) for cell in _passing_cells(result)]
    lacking += [(each.stratum, each.needed - each.worse) for control in result.controls for each in control.pairings]
    # One changed unit may mend every count of its stratum at once.
    by_stratum = {name: max(count for stratum, count in lacking if stratum == name) for name, _ in lacking}
    return max(1, sum(by_stratum.values()), *(1 - max(strata) for strata in _shortfalls(result)))


def _factor(value: float | None) -> float:
    return math.inf if value is None else value


def _window(result: CheckpointResult) -> tuple[float, float]:
    """The checkpoint passes at factors in [low, high)."""
    if not all(control.held for control in result.controls if control.must in ("be_worse", "equal")):
        return math.inf, math.inf
    low = max(_factor(cell.scale_needed) for cell in _passing_cells(result))
    highs = (max(_factor(cell.scale_covered) for cell in each.cells) for each in result.controls if each.must == "fail")
    return low, min(highs, default=math.inf)


def _scale(trials: Sequence[Trial], require: int) -> tuple[float, float | None] | None:
    cells = (cell for each in trials for result in each.checkpoints for cell in result.cells)
    if any(cell.scale_covered is None for cell in cells) or not all(each.controlled for each in trials):
        return None
    windows = [[_window(result) for result in trial.checkpoints] for trial in trials]

    def at(factor: float) -> tuple[Outcome, Choice]:
        outcomes: list[Outcome] = []
        for trial, spans in zip(trials, windows, strict=True):
            enough = sum(low <= factor < high for low, high in spans) >= require
            outcomes.append("inconclusive" if trial.problems else "supported" if enough else "not_supported")
        outcome, deciding = decide(trials, outcomes, require)
        return outcome, trials[deciding[0]].choice

    edges = sorted({edge for spans in windows for span in spans for edge in span if 0 < edge < math.inf})
    now = at(1)
    below = (edge for edge in reversed(edges) if edge <= 1 and at(math.nextafter(edge, 0)) != now)
    return next(below, 0.0), next((edge for edge in edges if edge > 1 and at(edge) != now), None)
