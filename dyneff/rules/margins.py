"""How near a claim was to another outcome. Nothing here decides anything."""

import math
from collections.abc import Sequence
from itertools import groupby

from dyneff.core.decisions import Cell, CheckpointResult, Margins, Outcome, Trial
from dyneff.rules.quantifiers import decide


def measure(
    trials: Sequence[Trial], deciding: Sequence[int], require: int, needs: Sequence[Margins]
) -> Margins:
    scales = [_scale(trials, require), *(each.scale for each in needs)]
    known = [scale for scale in scales if scale]
    scale = None
    if len(known) == len(scales):
        scale = (
            max(low for low, _ in known),
            min((high for _, high in known if high is not None), default=None),
        )
    return Margins(flip=_flip(trials, deciding, require), scale=scale)


def _flip(trials: Sequence[Trial], deciding: Sequence[int], require: int) -> int | None:
    """For a supported claim, the cheapest way to lose its rank. Otherwise, to win at any rank."""
    if trials[deciding[0]].outcome == "supported":
        return min(_to_lose(trials[index], require) for index in deciding)
    ranks = [list(at_rank) for _, at_rank in groupby(trials, key=lambda trial: trial.rank)]
    sound = [at_rank for at_rank in ranks if not any(trial.problems for trial in at_rank)]
    return min((sum(_to_win(trial, require) for trial in at_rank) for at_rank in sound), default=None)


def _to_lose(trial: Trial, require: int) -> int:
    costs = sorted(min(map(min, _slack(result))) + 1 for result in trial.checkpoints if result.passed)
    return sum(costs[: trial.passing - require + 1])


def _to_win(trial: Trial, require: int) -> int:
    costs = sorted(
        max(1, sum(max(0, -min(slacks)) for slacks in _slack(result)))
        for result in trial.checkpoints
        if not result.passed
    )
    return sum(costs[: max(0, require - trial.passing)])


def _passing_cells(result: CheckpointResult) -> list[Cell]:
    return [*result.cells, *(cell for each in result.controls if each.must == "pass" for cell in each.cells)]


def _slack(result: CheckpointResult) -> list[list[int]]:
    """For each set of rollouts, the units to spare in each count that it must meet."""
    slack = [
        [cell.passing - cell.needed, *([-cell.broken] if cell.broken else [])]
        for cell in _passing_cells(result)
    ]
    for control in result.controls:
        if control.must == "fail":
            short = [cell.needed - cell.passing - cell.broken for cell in control.cells]
            # To lose this control, every stratum must reach coverage. To win it, one must fall short.
            slack.append([(sum(max(0, each) for each in short) or max(short)) - 1])
        for _, pairings in groupby(control.pairings, key=lambda pairing: pairing.stratum):
            slack.append([pairing.worse - pairing.needed for pairing in pairings])
    return slack


def _window(result: CheckpointResult) -> tuple[float, float]:
    """The checkpoint passes at factors in [low, high)."""
    if not all(control.held for control in result.controls if control.must in ("be_worse", "equal")):
        return math.inf, math.inf
    low = max(math.inf if cell.scale_needed is None else cell.scale_needed for cell in _passing_cells(result))
    highs = (
        max(cell.scale_covered or 0 for cell in each.cells) for each in result.controls if each.must == "fail"
    )
    return low, min(highs, default=math.inf)


def _scale(trials: Sequence[Trial], require: int) -> tuple[float, float | None] | None:
    if any(
        cell.scale_covered is None for each in trials for result in each.checkpoints for cell in result.cells
    ):
        return None
    windows = [[_window(result) for result in trial.checkpoints] for trial in trials]

    def at(factor: float) -> tuple[Outcome, int | None]:
        outcomes: list[Outcome] = []
        for trial, spans in zip(trials, windows, strict=True):
            enough = sum(low <= factor < high for low, high in spans) >= require
            outcomes.append("inconclusive" if trial.problems else "supported" if enough else "not_supported")
        outcome, deciding = decide(trials, outcomes)
        return outcome, trials[deciding[0]].rank

    edges = sorted({edge for spans in windows for span in spans for edge in span if 0 < edge < math.inf})
    now = at(1)
    below = (edge for edge in reversed(edges) if edge <= 1 and at(math.nextafter(edge, 0)) != now)
    return next(below, 0.0), next((edge for edge in edges if edge > 1 and at(edge) != now), None)
