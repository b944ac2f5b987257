"""Figures of coverage, from the judgement alone: by rank, by subset and by checkpoint."""

from collections.abc import Sequence
from itertools import groupby

from dyneff.core.decisions import Cell, Trial, route_results
from dyneff.core.series import describe
from dyneff.protocol.claims import SmallestOf
from dyneff.report.figures import axes
from dyneff.report.figures.shapes import OWN, Figure, Key, Line, Mark, Plot, Point, Row, Strips
from dyneff.report.views import ClaimView, passing_cells
from dyneff.report.wording import number, percent, place

_AXIS = "units that pass"


def _keys(case: ClaimView, line: bool) -> list[Key]:
    keys = [Key(case.pen(route), route, line) for route in (case.claim.route, *case.rivals)]
    return [*keys, Key(OWN, "hollow: fails", line=False, hollow=True)]


def _level(case: ClaimView) -> str:
    return f"A cell needs {percent(case.protocol.coverage)}."


def _cells(trial: Trial) -> dict[tuple[str, str, str], Cell]:
    return {
        (cell.stratum, route, result.checkpoint): cell
        for result in trial.checkpoints
        for route, each in route_results(result).items()
        for cell in each.cells
    }


def _sweep(
    case: ClaimView, label: str, names: list[str], stops: Sequence[Sequence[Trial]], chosen: int | None
) -> list[Plot]:
    """A plot for each stratum. Where a stop on the axis has several trials, the lowest coverage is drawn."""
    routes = [*reversed(case.rivals), case.claim.route]
    points: dict[tuple[str, str, str], list[Point]] = {}
    for x, trials in enumerate(stops):
        cells = [_cells(trial) for trial in trials]
        for key in (key for key in cells[0] if key[1] in routes):
            here = [each[key] for each in cells]
            point = Point(x, min(cell.coverage for cell in here), not all(cell.passed for cell in here))
            points.setdefault(key, []).append(point)
    under = [f"{min(trial.passing for trial in trials)}/{case.result.checkpoints}" for trials in stops]
    across = axes.categories(f"{label}, and checkpoints that pass", names, under)
    up = axes.shares(_AXIS, [case.protocol.coverage, *(p.y for line in points.values() for p in line)])
    ordered = sorted(points, key=lambda key: routes.index(key[1]))
    return [
        Plot(
            name,
            across,
            up,
            [Line(case.pen(key[1]), points[key], f"{key[1]}, {key[2]}") for key in ordered if key[0] == name],
            level=case.protocol.coverage,
            chosen=chosen,
        )
        for name in case.protocol.strata_of(case.claim)
    ]


def _undone(case: ClaimView, trial: Trial) -> bool:
    return passing_cells(trial, case.claim.route) > trial.passing


def by_rank(case: ClaimView) -> Figure | None:
    if not isinstance(case.claim.rank, SmallestOf):
        return None
    grouped = {rank: list(trials) for rank, trials in groupby(case.result.trials, key=lambda each: each.rank)}
    ranks = [rank for rank, trials in grouped.items() if all(trial.complete for trial in trials)]
    if not ranks:
        return None
    chosen = ranks.index(case.result.selected) if case.result.selected in ranks else None
    caption = f"One line for each checkpoint. {_level(case)} "
    caption += "No rank is selected." if chosen is None else f"Rank {ranks[chosen]}, shaded, is selected."
    if short := [str(rank) for rank in ranks if any(_undone(case, trial) for trial in grouped[rank])]:
        where = f"ranks {', '.join(short[:-1])} and {short[-1]}" if len(short) > 1 else f"rank {short[0]}"
        caption += f" At {where} a checkpoint passes in every stratum but misses a control."
    caption += " Each point is the lowest over the claim's subsets." * bool(case.claim.for_every)
    caption += " Ranks with incomplete evidence are left out." * (len(ranks) < len(grouped))
    plots = _sweep(case, "rank", list(map(str, ranks)), [grouped[rank] for rank in ranks], chosen)
    return Figure("Coverage against rank", caption, plots, _keys(case, line=True))


def by_subset(case: ClaimView) -> Figure | None:
    trials = [case.result.trials[index] for index in case.deciding]
    if len(trials) < 2:
        return None
    name, *more = sorted({name for trial in trials for name in trial.where})
    if not more and len({trial.where[name] for trial in trials}) == len(trials):
        trials.sort(key=lambda trial: trial.where[name])
        values = [trial.where[name] for trial in trials]
        names = [str(value).lower() if isinstance(value, bool) else number(value) for value in values]
        plots = _sweep(case, name, names, [[trial] for trial in trials], None)
        caption = f"One line for each checkpoint. {_level(case)}"
        return Figure(f"Coverage by {name}", caption, plots, _keys(case, line=True))
    rows = [
        Row(
            describe(trial.where) + (f"\nfitted on {trial.fitted_on}" if trial.fitted_on else ""),
            [
                Mark(case.pen(route), cell.coverage, not cell.passed)
                for (_, route, _), cell in _cells(trial).items()
                if route in (case.claim.route, *case.rivals)
            ],
            f"{trial.passing} of {case.result.checkpoints}",
            trial.outcome == "supported",
            case.protocol.coverage,
        )
        for trial in trials
    ]
    caption = f"One mark for each checkpoint and stratum, then the checkpoints that pass. {_level(case)}"
    return Figure("Coverage by subset", caption, [_strips(case, rows)], _keys(case, line=False))


def by_checkpoint(case: ClaimView) -> Figure | None:
    if case.focus is None:
        return None
    trial = case.result.trials[case.focus]
    cells = _cells(trial)
    rows = []
    for result in trial.checkpoints:
        for cell in result.cells:
            shown = {r: cells[cell.stratum, r, result.checkpoint] for r in (*case.rivals, case.claim.route)}
            marks = [Mark(case.pen(route), each.coverage, not each.passed) for route, each in shown.items()]
            label, text = f"{result.checkpoint}, {cell.stratum}", f"{cell.passing:,} of {cell.units:,}"
            rows.append(Row(label, marks, text, cell.passed, case.protocol.coverage, cell.interval))
    caption = f"{place(trial)}The bar is the 95% Wilson interval. {_level(case)}"
    title = "Coverage by checkpoint and stratum"
    return Figure(title, caption, [_strips(case, rows)], _keys(case, line=False))


def _strips(case: ClaimView, rows: list[Row]) -> Strips:
    values = [mark.value for row in rows for mark in row.marks]
    values += [case.protocol.coverage, *(row.interval[0] for row in rows if row.interval)]
    return Strips(axes.shares(_AXIS, values), rows)
