"""Figures of coverage, from the judgement alone: by rank, by subset and by checkpoint."""

from collections.abc import Sequence
from itertools import groupby

from dyneff.core.decisions import Cell, Trial, route_results
from dyneff.core.series import describe
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import OWN, Figure, Key, Line, Mark, Plot, Point, Row, Strips
from dyneff.report.figures.pens import pen_of
from dyneff.report.views import ClaimView, passing_cells, share_needed
from dyneff.report.wording import joined, number, place

_AXIS = "units that pass"


def _keys(view: ClaimView, line: bool) -> list[Key]:
    keys = [Key(pen_of(view, route), route, line) for route in (view.claim.route, *view.rivals)]
    return [*keys, Key(OWN, "hollow: fails", line=False, hollow=True)]


def _level(trials: Sequence[Trial]) -> str:
    counts = {(cell.needed, cell.units) for trial in trials for cell in trial.checkpoints[0].cells}
    if len(counts) > 1:
        return "The solid line is the share that a cell needs."
    ((needed, units),) = counts
    return f"The solid line is what a cell needs: {needed:,} of {units:,} units."


def _mark(view: ClaimView, key: tuple[str, str, str], cell: Cell) -> Mark:
    stratum, route, checkpoint = key
    return Mark(pen_of(view, route), cell.coverage, route, f"{checkpoint}, {stratum}", cell.passed)


def _cells(trial: Trial) -> dict[tuple[str, str, str], Cell]:
    return {
        (cell.stratum, route, result.checkpoint): cell
        for result in trial.checkpoints
        for route, each in route_results(result).items()
        for cell in each.cells
    }


def _sweep(
    view: ClaimView, label: str, names: list[str], stops: Sequence[Sequence[Trial]], chosen: int | None
) -> list[Plot]:
    """A plot for each stratum. Where a stop on the axis has several trials, the lowest coverage is drawn."""
    routes = [*reversed(view.rivals), view.claim.route]
    points: dict[tuple[str, str, str], list[Point]] = {}
    levels: dict[str, dict[int, float]] = {}
    for x, trials in enumerate(stops):
        cells = [_cells(trial) for trial in trials]
        for key in (key for key in cells[0] if key[1] in routes):
            here = [each[key] for each in cells if key in each]
            point = Point(x, min(cell.coverage for cell in here), all(cell.passed for cell in here))
            if key[1] == view.claim.route:
                levels.setdefault(key[0], {})[x] = max(map(share_needed, here))
            points.setdefault(key, []).append(point)
    under = [f"{min(trial.passing for trial in trials)}/{view.result.checkpoints}" for trials in stops]
    across = axes.categories(f"{label}, and checkpoints that pass", names, under)
    shares = [share for each in levels.values() for share in each.values()]
    up = axes.shares(_AXIS, [*shares, *(p.y for line in points.values() for p in line)])
    ordered = sorted(points, key=lambda key: routes.index(key[1]))
    return [
        Plot(
            name,
            across,
            up,
            [Line(pen_of(view, key[1]), points[key], key[1], key[2]) for key in ordered if key[0] == name],
            needed=list(levels[name].values()),
            chosen=chosen,
        )
        for name in view.protocol.strata_of(view.claim)
    ]


def _undone(view: ClaimView, trial: Trial) -> bool:
    return passing_cells(trial, view.claim.route) > trial.passing


def by_rank(view: ClaimView) -> Figure | None:
    if view.claim.selects != ["rank"]:
        return None
    grouped = {rank: list(trials) for rank, trials in groupby(view.result.trials, key=lambda each: each.rank)}
    ranks = [rank for rank, trials in grouped.items() if all(trial.complete for trial in trials)]
    if not ranks:
        return None
    chosen = ranks.index(view.result.selected) if view.result.selected in ranks else None
    caption = f"One line for each checkpoint. {_level(grouped[ranks[0]])} "
    caption += "No rank is selected." if chosen is None else f"Rank {ranks[chosen]}, shaded, is selected."
    if short := [str(rank) for rank in ranks if any(_undone(view, trial) for trial in grouped[rank])]:
        where = f"ranks {joined(short)}" if len(short) > 1 else f"rank {short[0]}"
        caption += f" At {where} a checkpoint passes in every stratum but misses a control."
    if view.claim.for_every:
        caption += " Each point is the lowest over the claim's subsets."
    if len(ranks) < len(grouped):
        caption += " Ranks with incomplete evidence are left out."
    plots = _sweep(view, "rank", list(map(str, ranks)), [grouped[rank] for rank in ranks], chosen)
    return Figure("Coverage against rank", caption, plots, _keys(view, line=True))


def by_subset(view: ClaimView) -> Figure | None:
    trials = [view.result.trials[index] for index in view.deciding]
    if len(trials) < 2:
        return None
    name, *more = sorted({name for trial in trials for name in trial.where})
    if not more and len({trial.where[name] for trial in trials}) == len(trials):
        trials.sort(key=lambda trial: trial.where[name])
        values = [trial.where[name] for trial in trials]
        names = [str(value).lower() if isinstance(value, bool) else number(value) for value in values]
        plots = _sweep(view, name, names, [[trial] for trial in trials], None)
        caption = f"One line for each checkpoint. {_level(trials)}"
        return Figure(f"Coverage by {name}", caption, plots, _keys(view, line=True))
    routes = (view.claim.route, *view.rivals)
    rows = [
        Row(
            describe(trial.where) + (f"; fitted on {trial.fitted_on}" if trial.fitted_on else ""),
            [_mark(view, key, cell) for key, cell in _cells(trial).items() if key[1] in routes],
            f"{trial.passing} of {view.result.checkpoints}",
            trial.outcome == "supported",
            sorted({share_needed(cell) for cell in trial.checkpoints[0].cells}),
        )
        for trial in trials
    ]
    caption = f"One mark for each checkpoint and stratum, then the checkpoints that pass. {_level(trials)}"
    return Figure("Coverage by subset", caption, [_strips(rows)], _keys(view, line=False))


def by_checkpoint(view: ClaimView) -> Figure | None:
    if view.focus is None:
        return None
    trial = view.result.trials[view.focus]
    cells = _cells(trial)
    rows = []
    for result in trial.checkpoints:
        for cell in result.cells:
            keys = [(cell.stratum, route, result.checkpoint) for route in (view.claim.route, *view.rivals)]
            marks = [_mark(view, key, cells[key])._replace(interval=cells[key].interval) for key in keys]
            label = f"{result.checkpoint}, {cell.stratum}" if len(result.cells) > 1 else result.checkpoint
            text = f"{cell.passing:,} of {cell.units:,}"
            rows.append(Row(label, marks, text, cell.passed, [share_needed(cell)]))
    caption = f"{place(trial)}Bars are 95% Wilson intervals. {_level([trial])}"
    title = "Coverage by checkpoint and stratum"
    return Figure(title, caption, [_strips(rows)], _keys(view, line=False))


def _strips(rows: list[Row]) -> Strips:
    values = [mark.interval[0] if mark.interval else mark.value for row in rows for mark in row.marks]
    values += [share for row in rows for share in row.needed]
    return Strips(axes.shares(_AXIS, values), rows)
