"""`recovery` and `gain`: how much of the true change in the future a route reproduces.

Doing nothing scores 0 on both and a perfect patch 1, so neither needs calibrating.
"""

from collections.abc import Sequence

import numpy as np

from dyneff.core.rollout import Rollout
from dyneff.core.world import Array, short_way
from dyneff.units.features import NO_EFFECT, chosen_outputs, size


def _effects(
    rollout: Rollout, steps: Sequence[int] | None, fields: Sequence[str] | None, against: str
) -> tuple[Array, Array]:
    """The route's effect and the one that is wanted, which is NaN for a unit that has none."""
    made, wanted = rollout.effect, rollout.true_effect
    if against == "native":
        wanted = rollout.difference(rollout.native, rollout.baseline)
    if rollout.periods:  # half a turn one way is half a turn the other
        made = wanted + short_way((made - wanted) * rollout.scales, rollout.fields, rollout.periods) / rollout.scales
    times = slice(1, None) if steps is None else list(steps)
    outputs = slice(None) if fields is None else chosen_outputs(rollout.fields, fields)
    made, wanted = made[:, times][:, :, outputs], wanted[:, times][:, :, outputs]
    return made, np.where(size(wanted * rollout.scales[outputs])[:, None, None] > NO_EFFECT, wanted, np.nan)


def recovery(
    rollout: Rollout, steps: Sequence[int] | None = None, fields: Sequence[str] | None = None, against: str = "truth"
) -> Array:
    made, wanted = _effects(rollout, steps, fields, against)
    found: Array = 1 - size(made - wanted) / size(wanted)
    return found


def gain(
    rollout: Rollout, steps: Sequence[int] | None = None, fields: Sequence[str] | None = None, against: str = "truth"
) -> Array:
    made, wanted = _effects(rollout, steps, fields, against)
    found: Array = (made * wanted).sum(axis=(1, 2)) / np.square(size(wanted))
    return found
