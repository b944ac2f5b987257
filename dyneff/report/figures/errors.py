"""Where a route's errors come from: the size of the edit, and the step of the rollout."""

import numpy as np

from dyneff.core.table import Table
from dyneff.core.world import Array
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import Figure, Key, Line, Plot, Point, thinned
from dyneff.report.figures.pens import pen_of
from dyneff.report.views import ClaimView, share_needed
from dyneff.report.wording import number, summed_over

MOST_AMPLITUDES = 8


def by_amplitude(view: ClaimView) -> Figure | None:
    by_subset = any(set(where) == {"amplitude"} for where, _ in view.claim.subsets)
    if not view.baseline or "amplitude" not in view.study.tables["scores"]:
        return None
    if by_subset and view.baseline in view.rivals:
        return None
    routes, strata = (view.baseline, view.claim.route), view.protocol.strata_of(view.claim)
    found = {(stratum, route): _passes(view, stratum, route) for stratum in strata for route in routes}
    sizes = np.unique(np.concatenate([amplitudes for amplitudes, _ in found.values()]))
    sizes = sizes[np.isfinite(sizes)]
    if len(sizes) < 2:
        return None
    tops = np.array([part[-1] for part in np.array_split(sizes, min(len(sizes), MOST_AMPLITUDES))])
    points = {}
    for key, (amplitudes, passes) in found.items():
        bins = np.searchsorted(tops, amplitudes)
        points[key] = [Point(x, float(passes[bins == x].mean())) for x in range(len(tops)) if x in bins]
    binned = len(tops) < len(sizes)
    across = axes.categories("size of the edit", [f"≤{number(top)}" if binned else number(top) for top in tops])
    needed = {cell.stratum: share_needed(cell) for cell in view.result.trials[view.deciding[0]].checkpoints[0].cells}
    up = axes.shares("units that pass", [*needed.values(), *(p.y for ps in points.values() for p in ps)])
    plots = [
        Plot(name, across, up, [Line(pen_of(view, r), points[name, r], r) for r in routes], [needed[name]] * len(tops))
        for name in strata
    ]
    caption = "All checkpoints and subsets together" if len(view.deciding) > 1 else "All checkpoints together"
    caption += f", in {len(tops)} bins. " if binned else ". "
    caption += f"Where {view.baseline} reaches the solid line, the "
    caption += "thresholds cannot tell an edit of that size from no edit."
    keys = [Key(pen_of(view, route), route) for route in reversed(routes)]
    return Figure("Coverage by size of edit, beside doing nothing", caption, plots, keys)


def _passes(view: ClaimView, stratum: str, route: str) -> tuple[Array, Array]:
    """The amplitude of each unit of the deciding trials, and whether it passes."""
    amplitudes, passes = [], []
    for index in view.deciding:
        scores = view.scores(index, [view.baseline or ""])
        for checkpoint in view.protocol.panels[view.claim.panel].checkpoints:
            amplitudes.append(scores.evidence.values("amplitude", scores.rows(checkpoint, route, stratum)))
            passes.append(
                scores.sample(checkpoint, route, stratum).passes(view.protocol.limits(view.claim, stratum, route))
            )
    return np.concatenate(amplitudes), np.concatenate(passes)


def by_step(view: ClaimView) -> Figure | None:
    """M3, step by step. A claim that is not judged on it gets this only where no effects were stored."""
    if view.focus is None or ("effects" in view.study.tables and "M3" not in view.protocol.metrics_of(view.claim)):
        return None
    routes = [view.claim.route, *view.scored([*view.rivals, "native"])]
    strata = view.protocol.strata_of(view.claim)
    sums = {(name, route): view.summed("steps", view.focus, route, name) for name in strata for route in routes}
    points = {key: _errors(rows) for key, rows in sums.items()}
    if not (every := [point for line in points.values() for point in line]):
        return None
    across = axes.whole(view.steps, int(max(point.x for point in every)))
    up = axes.linear("RMS scaled error", [0, *(point.y for point in every)])
    plots = [
        Plot(name, across, up, [Line(pen_of(view, r), points[name, r], r, markers=False) for r in reversed(routes)])
        for name in strata
    ]
    caption = f"{summed_over(view.result.trials[view.focus])} Distance from the true future."
    return Figure("Error at each step of the rollout", caption, plots, [Key(pen_of(view, r), r) for r in routes])


def _errors(rows: Table) -> list[Point]:
    if not rows:
        return []
    squared, units = (np.bincount(rows["step"], rows[name]) for name in ("squared", "units"))
    steps = np.flatnonzero(units).tolist()
    return thinned([Point(step, float(np.sqrt(squared[step] / units[step]))) for step in steps])
