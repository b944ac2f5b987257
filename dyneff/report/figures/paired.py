"""The claim's route against each control that must be worse, unit by unit."""

import numpy as np

from dyneff.core.decisions import Pairing
from dyneff.core.world import Array
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import OWN, Figure, Key, Mark, Plot, Point, Row, Strips
from dyneff.report.views import ClaimView, telling_checkpoint
from dyneff.report.wording import percent, place

MOST_DOTS = 256
MOST_CLOUDS = 12


def wins(view: ClaimView) -> Figure | None:
    if view.focus is None:
        return None
    trial = view.result.trials[view.focus]
    grouped: dict[tuple[int, str, str], list[tuple[str, Pairing]]] = {}
    for result in trial.checkpoints:
        for index, control in enumerate(result.controls):
            for pairing in control.pairings:
                key = index, control.label, pairing.metric
                grouped.setdefault(key, []).append((f"{result.checkpoint}, {pairing.stratum}", pairing))
    rows = [
        Row(
            f"{route}, {metric}",
            [Mark(OWN, each.worse / each.units, route, member, each.held) for member, each in pairings],
            f"{sum(each.held for _, each in pairings)} of {len(pairings)} hold",
            all(each.held for _, each in pairings),
            sorted({each.needed / each.units for _, each in pairings}),
        )
        for (index, route, metric), pairings in grouped.items()
    ]
    if not rows:
        return None
    values = [value for row in rows for value in (*row.needed, *(mark.value for mark in row.marks))]
    return Figure(
        "How often each control is worse",
        f"{place(trial)}One mark for each checkpoint and stratum. The upright line is the share needed.",
        [Strips(axes.shares(f"units in which the control is worse than {view.claim.route}", values), rows)],
        [Key(OWN, "holds", line=False), Key(OWN, "does not hold", line=False, hollow=True)],
    )


def clouds(view: ClaimView) -> Figure | None:
    if view.focus is None:
        return None
    trial = view.result.trials[view.focus]
    controls = view.controls_in(trial)
    if not (pairs := list(dict.fromkeys((each.label, name) for each in controls for name in each.metrics or ()))):
        return None
    checkpoint = telling_checkpoint(trial).checkpoint
    scores = view.scores(view.focus, list(dict.fromkeys(route for route, _ in pairs)))

    def values(route: str, metric: str) -> Array:
        rows = np.concatenate([scores.rows(checkpoint, route, stratum) for stratum in scores.strata])
        eligible = scores.evidence.values("eligible", rows) == 1
        return np.where(eligible, scores.evidence.values(metric, rows), np.nan)

    plots, units = [], 0
    for route, metric in pairs[:MOST_CLOUDS]:
        both = np.stack([values(view.claim.route, metric), values(route, metric)])
        units = both.shape[1]
        both = both[:, np.isfinite(both).all(axis=0)]
        lower = view.protocol.lower_is_worse(view.claim, scores.strata[0], metric)
        worse = int((both[1] < both[0] if lower else both[1] > both[0]).sum())
        title = f"{metric}: worse ({'below' if lower else 'above'}) in {percent(worse / units)}"
        plots.append(_cloud(title, view.claim.route, route, _thin(both)))
    caption = f"{place(trial)}Checkpoint {checkpoint}, all strata. Each dot is a unit. The title says on which "
    caption += (
        "side of the diagonal the control is worse. Broken units are not drawn, and far outliers sit on the edge."
    )
    if len(pairs) > MOST_CLOUDS:
        caption += f" These are the first {MOST_CLOUDS} of {len(pairs)} comparisons."
    if units > MOST_DOTS:
        caption += f" Thinned to {MOST_DOTS} of {units:,} units, evenly spaced in order of the difference."
    return Figure("Each unit against its controls", caption, plots, layout="wide" if len(plots) > 2 else "half")


def _thin(both: Array) -> Array:
    """Spacing by the difference keeps the share of dots on each side of the diagonal."""
    order = np.argsort(both[1] / 2 - both[0] / 2, kind="stable")
    if len(order) > MOST_DOTS:
        order = order[(2 * np.arange(MOST_DOTS) + 1) * len(order) // (2 * MOST_DOTS)]
    return both[:, order]


def _cloud(title: str, own: str, control: str, both: Array) -> Plot:
    ordered = np.sort(both.ravel()) if both.size else np.zeros(1)
    trim = len(ordered) // 100
    low, high = float(ordered[trim]), float(ordered[-1 - trim])
    across, up = (
        axes.logarithmic(name, low / 1.2, high * 1.2) if 0 < 20 * low < high else axes.linear(name, [low, high])
        for name in (own, control)
    )
    return Plot(title, across, up, cloud=[Point(x, y) for x, y in both.T.tolist()])
