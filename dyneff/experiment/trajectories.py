"""The futures of a few units, for the report to draw."""

from collections.abc import Mapping

import numpy as np

from dyneff.core import table
from dyneff.core.method import Fitted
from dyneff.core.series import Variant
from dyneff.core.table import Table
from dyneff.core.world import Array
from dyneff.experiment.rollouts import Batch
from dyneff.experiment.setting import Setting
from dyneff.metrics.errors import future_error
from dyneff.protocol.plan import Fit
from dyneff.routes import FACTUAL
from dyneff.units.units import Units

MOST_OUTPUTS = 16


def trajectories(
    setting: Setting, units: Units, fits: Mapping[Fit, Fitted], variant: Variant, rows: Array, scored: Array
) -> Table:
    """`rows` are some of a batch's units, and `scored` the M3 that was stored for each."""
    batch, places = Batch(setting, units[rows], fits, [variant]), np.arange(len(rows))
    again = future_error(batch.rollout(variant.route, batch.shared(variant).decoded))
    if not np.allclose(again, scored, rtol=1e-3, atol=1e-5, equal_nan=True):
        # What a model draws from a global generator depends on the whole batch.
        batch, places = Batch(setting, units, fits, [variant]), rows
    branches = {
        "factual": batch.truth.factual,
        "edited": batch.truth.edited,
        "patched": batch.shared(variant).decoded,
        "unpatched": batch.shared(Variant(FACTUAL)).decoded,
    }
    names = np.array(batch.truth.names, dtype=object)
    if setting.scorer.latent:
        names = np.array(
            [f"{name}[{place - batch.truth.names.index(name)}]" for place, name in enumerate(names)], dtype=object
        )
    parts = []
    for place in places:
        request, fields = batch.units.request[place], setting.source.world.fields
        edit = ", ".join(f"{fields[k]} {request[k]:+.3g}" for k in np.flatnonzero(request).tolist())
        changed = np.abs(branches["edited"][place] - branches["factual"][place]).max(axis=0)
        shown = np.sort(np.argsort(-changed, kind="stable")[:MOST_OUTPUTS])
        steps, outputs = np.indices((units.horizon + 1, len(shown))).reshape(2, -1)
        labels = {
            "unit": batch.units.roster["unit"][place],
            "edit": edit,
            "step": steps,
            "field": names[shown][outputs],
        }
        parts += [
            table.broadcast(len(steps), labels | {"branch": name, "value": values[place][:, shown].ravel()})
            for name, values in branches.items()
        ]
    return table.stack(parts)
