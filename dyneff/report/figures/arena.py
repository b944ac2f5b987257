"""A unit's discs from above, zoomed to where the action is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dyneff.core.world import Array
from dyneff.report.drawing.shapes import Arena, Line, Point, thinned
from dyneff.report.figures.example import BRANCHES, TRUTHS, Example


def arena(unit: Example, discs: Mapping[str, Any]) -> Arena:
    centres, radius, half = discs["centres"], float(discs["radius"]), float(discs["arena"])
    places = {
        (branch, name): np.stack([unit.series[branch, x], unit.series[branch, y]], 1).clip(-2 * half, 2 * half)
        for branch in unit.branches
        for name, (x, y) in centres.items()
    }
    shown = _involved(unit, centres, places, radius)
    seen = np.concatenate([points for (_, name), points in places.items() if name in shown])
    seen = seen[np.isfinite(seen).all(axis=1)]
    low, high = (seen.min(axis=0), seen.max(axis=0)) if len(seen) else (np.full(2, -half), np.full(2, half))
    lines = [
        Line(BRANCHES[b], thinned([Point(*p) for p in points.tolist()]), unit.words[b], name, broad=b in TRUTHS)
        for (b, name), points in places.items()
        if name in shown
    ]
    starts = {name: Point(*points[0].tolist()) for (branch, name), points in places.items() if branch in TRUTHS}
    away = [name for name in starts if name not in shown]
    return Arena(
        unit.title,
        unit.note + (f" Not drawn: {', '.join(away)}." if away else ""),
        radius,
        half,
        [(name, start) for name, start in starts.items() if name in shown and np.isfinite(start[:2]).all()],
        lines,
        (Point(*(low - 1.2 * radius).tolist()), Point(*(high + 1.2 * radius).tolist())),
    )


def _involved(
    unit: Example, centres: Mapping[str, list[str]], places: Mapping[tuple[str, str], Array], radius: float
) -> set[str]:
    """The discs that the edit moves most or the model puts far astray, and those that come near them."""
    moved = {name: unit.gap(*TRUTHS, fields) for name, fields in centres.items()}
    stirred = {name for name, gap in moved.items() if gap >= max(moved.values()) / 2}
    stirred |= {name for name, fields in centres.items() if unit.gap("patched", "edited", fields) > radius}
    return stirred | {
        name
        for (branch, name), points in places.items()
        for other in stirred
        if (np.linalg.norm(points - places[branch, other], axis=1) < 3 * radius).any()
    }
