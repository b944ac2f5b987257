"""A unit's discs from above, zoomed to where the action is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dyneff.core.world import Array
from dyneff.report.figures.example import BRANCHES, TRUTHS, Example
from dyneff.report.figures.shapes import MOST_STEPS, Arena, Track, path

_BOX = np.array([1000, 700])


def arena(unit: Example, discs: Mapping[str, Any]) -> Arena:
    centres, radius, half = discs["centres"], float(discs["radius"]), float(discs["arena"])
    places = {
        (branch, name): np.stack([unit.series[branch, x], -unit.series[branch, y]], 1).clip(-2 * half, 2 * half)
        for branch in unit.branches
        for name, (x, y) in centres.items()
    }
    shown = _involved(unit, centres, places, radius)
    seen = np.concatenate([points for (_, name), points in places.items() if name in shown])
    seen = seen[np.isfinite(seen).all(axis=1)]
    low, high = (seen.min(axis=0), seen.max(axis=0)) if len(seen) else (np.full(2, -half), np.full(2, half))
    scale = float((_BOX / (high - low + 2.4 * radius)).min())

    def put(points: Array) -> Array:
        placed: Array = np.round((points - (low + high) / 2) * scale + _BOX / 2)
        return placed

    tracks = []
    for (branch, _), points in places.items():
        known = [(x, y) if np.isfinite(x + y) else None for x, y in put(points).tolist()]
        if ends := [point for point in known if point]:
            thinned = [*known[: -1 : 1 + len(known) // MOST_STEPS], known[-1]]
            tracks.append(Track(BRANCHES[branch], branch in TRUTHS, path(thinned, 1), ends[-1]))
    starts = {name: put(points[0]) for (branch, name), points in places.items() if branch in TRUTHS}
    reach = _BOX / 2 + radius * scale
    inside = {name: at for name, at in starts.items() if (np.abs(at - _BOX / 2) < reach).all()}
    away = [name for name in starts if name not in inside]
    left, top = put(np.full(2, -half)).tolist()
    return Arena(
        unit.label,
        unit.note + (f"; {', '.join(away)} out of view" if away else ""),
        round(radius * scale),
        (left, top, round(2 * half * scale)),
        [(name, float(x), float(y)) for name, (x, y) in inside.items()],
        tracks,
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
