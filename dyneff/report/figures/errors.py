"""Where a route's errors come from: the size of the edit, and the step of the rollout."""

import numpy as np

from dyneff.core.series import Series, describe
from dyneff.core.world import Array
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import Figure, Key, Line, Plot, Point, thinned
from dyneff.report.figures.pens import pen_of
from dyneff.report.views import ClaimView
from dyneff.report.wording import number, percent, place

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
    up = axes.shares("units that pass", [view.protocol.coverage, *(p.y for ps in points.values() for p in ps)])
    needed = [view.protocol.coverage] * len(tops)
    plots = [
        Plot(name, across, up, [Line(pen_of(view, r), points[name, r], r) for r in routes], needed) for name in strata
    ]
    caption = "All checkpoints and subsets together" if len(view.deciding) > 1 else "All checkpoints together"
    caption += f", in {len(tops)} bins. " if binned else ". "
    caption += f"Where {view.baseline} reaches {percent(view.protocol.coverage)}, the "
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
            passes.append(scores.sample(checkpoint, route, stratum).passes(scores.thresholds[stratum]))
    return np.concatenate(amplitudes), np.concatenate(passes)


def by_step(view: ClaimView) -> Figure | None:
    if view.focus is None or not view.study.steps:
        return None
    trial = view.result.trials[view.focus]
    native = [control.route for control in view.controls if control.route == "native"]
    routes = list(dict.fromkeys((view.claim.route, *view.rivals, *native)))
    strata = view.protocol.strata_of(view.claim)
    points = {(name, route): _errors(view, view.focus, name, route) for name in strata for route in routes}
    every = [point for line in points.values() for point in line]
    if not every:
        return None
    across = axes.whole("steps after the anchor", int(max(point.x for point in every)))
    up = axes.linear("RMS scaled error", [0, *(point.y for point in every)])
    plots = [
        Plot(name, across, up, [Line(pen_of(view, r), points[name, r], r, markers=False) for r in reversed(routes)])
        for name in strata
    ]
    # Errors by step are stored for each anchor, and for no finer subset.
    exact = set(trial.where) <= {"anchor"}
    caption = place(trial if exact else trial.changed(where={}))
    caption += "Distance from the simulator's truth, over the finite units of all checkpoints"
    caption += "." if exact else f", of every subset that shares an anchor with {describe(trial.where)}."
    keys = [Key(pen_of(view, route), route) for route in routes]
    return Figure("Error at each step of the rollout", caption, plots, keys)


def _errors(view: ClaimView, index: int, stratum: str, route: str) -> list[Point]:
    steps, scores, claim = view.study.tables["steps"], view.scores(index, [route]), view.claim
    parts = []
    for checkpoint in sorted(view.protocol.panels[claim.panel].checkpoints):
        series = Series(claim.panel, checkpoint, claim.split or "", scores.variants[route])
        rows = view.study.steps.get((*series.columns().values(), stratum), np.empty(0, dtype=int))
        anchors = scores.evidence.values("anchor", scores.rows(checkpoint, route, stratum))
        parts.append(rows[np.isin(steps["anchor"][rows], anchors)])
    rows = np.concatenate(parts)
    squared, units = (np.bincount(steps["step"][rows], steps[name][rows]) for name in ("squared", "units"))
    points = [Point(step, float(np.sqrt(squared[step] / units[step]))) for step in np.flatnonzero(units).tolist()]
    return thinned(points)
