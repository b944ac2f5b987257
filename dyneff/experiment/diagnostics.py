"""The diagnostics that are not scores. Each gives [unit, step]."""

from collections.abc import Callable

import numpy as np

from dyneff.adapters.model import to_array
from dyneff.core import table
from dyneff.core.world import Array
from dyneff.experiment.intervention import Intervention


def measure(name: str, route: Intervention) -> table.Table:
    with np.errstate(invalid="ignore", divide="ignore"):
        values = _MEASURES[route.setting.protocol.diagnostics[name].kind](route)
    units, steps = route.history.units, values.shape[1]
    labels = {"diagnostic": name, "panel": route.setting.panel, "checkpoint": route.setting.checkpoint}
    rows = {key: units.roster[key].repeat(steps) for key in ("stratum", "unit")}
    return table.broadcast(
        values.size, labels | rows | {"step": np.tile(np.arange(steps), len(units)), "value": values.ravel()}
    )


def _alignment(route: Intervention) -> Array:
    patch, delta = route.patch(route.request), route.difference(route.request)
    cosine: Array = (patch * delta).sum(axis=1) / np.linalg.norm(patch, axis=1) / np.linalg.norm(delta, axis=1)
    return cosine[:, None]


def _composition(route: Intervention) -> Array:
    """The gap between a patch and the sum of its single-field patches, less the surplus zero-edit patches."""
    request = route.request
    zero = route.patch(np.zeros_like(request))
    parts = sum(route.patch(request * only) - zero for only in np.eye(request.shape[1])[request.any(axis=0)])
    gap: Array = np.abs(route.patch(request) - zero - parts).max(axis=1, keepdims=True)
    return gap


def _closure(route: Intervention) -> Array:
    """Of the patch at the anchor alone, whatever the method would do later."""
    path = route.follow(route.patch(route.request))
    effect = path - to_array(route.history.factual_path(route.variant.site))
    kept = [route.project(route.request, effect[:, 0])]
    kept += [route.project(route.request, effect[:, step], step, path[:, step]) for step in range(1, path.shape[1])]
    share: Array = np.square(np.stack(kept, axis=1)).sum(axis=2) / np.square(effect).sum(axis=2)
    return share


_MEASURES: dict[str, Callable[[Intervention], Array]] = {
    "alignment": _alignment,
    "composition": _composition,
    "closure": _closure,
}
