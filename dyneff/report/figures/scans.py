"""Figures that compare candidates and methods."""

from collections.abc import Sequence
from itertools import groupby

from dyneff.core.decisions import Cell, Estimate, Trial
from dyneff.core.series import Choice
from dyneff.judge.selection import coverage
from dyneff.report.claims_table import deciding_cell
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import NATIVE, OWN, Figure, Grid, Mark, Row, Strips, Tile
from dyneff.report.figures.pens import pen_of
from dyneff.report.views import ClaimView, passing_cells, share_needed
from dyneff.report.wording import COVERAGE, choice_name, place

_RECOVERY = "median recovery (0 is no effect, 1 the true one)"


def scan(view: ClaimView) -> Figure | None:
    if not view.claim.scans or not (candidates := _candidates(view)):
        return None
    supported = view.result.outcome == "supported"
    chosen = view.result.trials[view.result.deciding[0]].choice if supported else None
    by_site = "site" in view.claim.selects
    grids: dict[str, list[Tile]] = {}
    for choice in _as_written(view, list(candidates)):
        trials, method = candidates[choice], _method(view, choice)
        recovery = _weakest(view, trials).recovery.get(view.claim.route)
        tile = Tile(
            row=choice.site if by_site else method,
            column=str(choice.rank or "none"),
            share=coverage(trials, view.result.require),
            recovery=recovery.median if recovery else None,
            passed=all(passing_cells(trial, view.claim.route) >= view.result.require for trial in trials),
            chosen=choice == chosen,
        )
        grids.setdefault(method if by_site else "", []).append(tile)
    caption = f"Each tile gives the coverage {COVERAGE}, in bold if that is enough"
    caption += ". " if view.protocol.table else ", and then the median recovery. "
    caption += f"The framed one is selected: {choice_name(chosen)}." if chosen else "None is selected."
    if any(trial.controlled and trial.outcome == "not_supported" for each in candidates.values() for trial in each):
        caption += " A candidate that was tried earlier had the coverage, but missed a control."
    panels = [Grid(title, "site" if by_site else "method", "rank", tiles) for title, tiles in grids.items()]
    return Figure("Every candidate of the scan", caption, panels, layout="wide" if len(panels) > 2 else "half")


def methods(view: ClaimView) -> Figure | None:
    """A scan's methods, each at its best, or the claim's beside those that its controls name."""
    own, rows = view.claim.route, list[tuple[str, int, Trial, str]]()
    if {"carrier", "beta"} & set(view.claim.selects):
        best: dict[str, Trial] = {}
        candidates = _candidates(view)
        for choice in _as_written(view, list(candidates)):
            trial, method = _weakest(view, candidates[choice]), _method(view, choice)
            best[method] = max(best.get(method, trial), trial, key=lambda each: _merit(view, each))
        for method, trial in best.items():
            where = choice_name(Choice(site=trial.site, rank=trial.rank))
            rows.append((f"{method} ({where})" if where else method, OWN, trial, own))
        caption = "Each method at the site and rank where its coverage is highest. Those were picked on the same "
        caption += "units, which flatters them. "
    elif view.focus is not None and (labels := view.scored([each.label for each in view.controls if each.own])):
        trial = view.result.trials[view.focus]
        rows = [(f"{own} ({choice_name(trial.choice)})".removesuffix(" ()"), OWN, trial, own)]
        rows += [(label, pen_of(view, label), trial, label) for label in labels]
        caption = place(trial)
    if len(rows) < 2:
        return None
    cells = [(name, pen, deciding_cell(trial, view.result.require, label)) for name, pen, trial, label in rows]
    panels = [_coverages(cells, share_needed(cells[0][2]))]
    recoveries = [(name, pen, trial.recovery.get(label)) for name, pen, trial, label in rows]
    if any(estimate for _, _, estimate in recoveries):
        panels.insert(0, _recoveries([*recoveries, ("native", NATIVE, rows[0][2].recovery.get("native"))]))
    caption += f"Bars are 95% intervals. Coverage is that {COVERAGE}."
    return Figure("The methods side by side", caption, panels)


def by_route(view: ClaimView) -> Figure | None:
    trial = None if view.focus is None else view.result.trials[view.focus]
    if not trial or view.claim.route not in trial.recovery:
        return None
    labels = [view.claim.route, *view.scored(["native", *view.negatives, *view.claim.beside])]
    if len(labels) < 2:
        return None
    strips = _recoveries([(label, pen_of(view, label), trial.recovery.get(label)) for label in labels])
    caption = f"{place(trial)}Bars are 95% intervals. Each unit counts once, with its median over the checkpoints."
    return Figure("How much of the effect each route recovers", caption, [strips])


def _candidates(view: ClaimView) -> dict[Choice, list[Trial]]:
    grouped = {choice: list(trials) for choice, trials in groupby(view.result.trials, key=lambda each: each.choice)}
    return {choice: trials for choice, trials in grouped.items() if all(trial.complete for trial in trials)}


def _as_written(view: ClaimView, choices: list[Choice]) -> list[Choice]:
    written = {key: view.protocol.options(view.claim, key) for key in ("carrier", "beta", "site")}

    def place_of(choice: Choice) -> list[int]:
        return [*(each.index(getattr(choice, key)) for key, each in written.items() if each), choice.rank or 0]

    return sorted(choices, key=place_of)


def _method(view: ClaimView, choice: Choice) -> str:
    name = choice.carrier or view.claim.route
    return f"{name}, β {choice.beta:g}" if "beta" in view.claim.selects else name


def _merit(view: ClaimView, trial: Trial) -> tuple[float, float]:
    recovery = trial.recovery.get(view.claim.route)
    return coverage([trial], view.result.require), round(recovery.median, 2) if recovery else 0.0


def _weakest(view: ClaimView, subsets: Sequence[Trial]) -> Trial:
    return min(subsets, key=lambda trial: _merit(view, trial))


def _coverages(cells: Sequence[tuple[str, int, Cell]], needed: float) -> Strips:
    rows = [
        Row(
            name,
            [Mark(pen, cell.coverage, name, interval=cell.interval)],
            f"{cell.passing:,} of {cell.units:,}",
            None,
            [needed],
        )
        for name, pen, cell in cells
    ]
    return Strips(axes.shares("units that pass", [0, needed]), rows)


def _recoveries(estimates: Sequence[tuple[str, int, Estimate | None]]) -> Strips:
    rows, values = [], [0.0, 1.0]
    for name, pen, each in estimates:
        if each:
            interval = None if each.low is None or each.high is None else (each.low, each.high)
            rows.append(Row(name, [Mark(pen, each.median, name, interval=interval)], str(each)))
            # One wild route would squeeze all the others into a corner.
            values += [max(value, -2.0) for value in (each.median, *(interval or ()))]
    return Strips(axes.linear(_RECOVERY, values), rows)
