"""Where a route's errors come from: the size of the edit, and the step of the rollout."""

import numpy as np

from dyneff.core.series import Series, describe
from dyneff.core.world import Array
from dyneff.report.figures import axes
from dyneff.report.figures.shapes import MOST_STEPS, Figure, Key, Line, Plot, Point
from dyneff.report.views import ClaimView
from dyneff.report.wording import number, percent, place

MOST_AMPLITUDES = 8


def by_amplitude(case: ClaimView) -> Figure | None:
    by_subset = any(set(where) == {"amplitude"} for where, _ in case.claim.subsets)
    if not case.baseline or "amplitude" not in case.study.tables["scores"]:
        return None
    if by_subset and case.baseline in case.rivals:
        return None
    routes, strata = (case.baseline, case.claim.route), case.protocol.strata_of(case.claim)
    found = {(stratum, route): _passes(case, stratum, route) for stratum in strata for route in routes}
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
    across = axes.categories("size of the edit", ["≤" * binned + number(top) for top in tops])
    up = axes.shares("units that pass", [case.protocol.coverage, *(p.y for ps in points.values() for p in ps)])
    plots = [
        Plot(name, across, up, [Line(case.pen(r), points[name, r]) for r in routes], case.protocol.coverage)
        for name in strata
    ]
    caption = f"All checkpoints{' and subsets' * (len(case.deciding) > 1)} together"
    caption += f", in {len(tops)} bins. " if binned else ". "
    caption += f"Where {case.baseline} reaches {percent(case.protocol.coverage)}, the "
    caption += "thresholds cannot tell an edit of that size from no edit."
    keys = [Key(case.pen(route), route) for route in reversed(routes)]
    return Figure("Coverage by size of edit, beside doing nothing", caption, plots, keys)


def _passes(case: ClaimView, stratum: str, route: str) -> tuple[Array, Array]:
    """The amplitude of each unit of the deciding trials, and whether it passes."""
    amplitudes, passes = [], []
    for index in case.deciding:
        scores = case.scores(index, [case.baseline or ""])
        for checkpoint in case.protocol.panels[case.claim.panel].checkpoints:
            amplitudes.append(scores.evidence.values("amplitude", scores.rows(checkpoint, route, stratum)))
            passes.append(scores.sample(checkpoint, route, stratum).passes(scores.thresholds[stratum]))
    return np.concatenate(amplitudes), np.concatenate(passes)


def by_step(case: ClaimView) -> Figure | None:
    if case.focus is None or not case.study.steps:
        return None
    trial = case.result.trials[case.focus]
    native = [control.route for control in case.controls if control.route == "native"]
    routes = list(dict.fromkeys((case.claim.route, *case.rivals, *native)))
    strata = case.protocol.strata_of(case.claim)
    points = {(name, route): _errors(case, case.focus, name, route) for name in strata for route in routes}
    every = [point for line in points.values() for point in line]
    if not every:
        return None
    across = axes.whole("steps after the anchor", int(max(point.x for point in every)))
    up = axes.linear("RMS scaled error", [0, *(point.y for point in every)])
    plots = [
        Plot(name, across, up, [Line(case.pen(r), points[name, r], markers=False) for r in reversed(routes)])
        for name in strata
    ]
    # Errors by step are stored for each anchor, and for no finer subset.
    exact = set(trial.where) <= {"anchor"}
    caption = place(trial if exact else trial.changed(where={}))
    caption += "Distance from the simulator's truth, over the finite units of all checkpoints"
    caption += "." if exact else f", of every subset that shares an anchor with {describe(trial.where)}."
    keys = [Key(case.pen(route), route) for route in routes]
    return Figure("Error at each step of the rollout", caption, plots, keys)


def _errors(case: ClaimView, index: int, stratum: str, route: str) -> list[Point]:
    steps, scores, claim = case.study.tables["steps"], case.scores(index, [route]), case.claim
    parts = []
    for checkpoint in sorted(case.protocol.panels[claim.panel].checkpoints):
        series = Series(claim.panel, checkpoint, claim.split or "", scores.variants[route])
        rows = case.study.steps.get((*series.columns().values(), stratum), np.empty(0, dtype=int))
        anchors = scores.evidence.values("anchor", scores.rows(checkpoint, route, stratum))
        parts.append(rows[np.isin(steps["anchor"][rows], anchors)])
    rows = np.concatenate(parts)
    squared, units = (np.bincount(steps["step"][rows], steps[name][rows]) for name in ("squared", "units"))
    points = [Point(step, float(np.sqrt(squared[step] / units[step]))) for step in np.flatnonzero(units).tolist()]
    return points[:: 1 + len(points) // MOST_STEPS]
