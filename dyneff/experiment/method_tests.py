"""What `check` asks of a user's `patch`, beyond what every call does."""

from dataclasses import replace

import numpy as np

from dyneff.adapters.model import to_array
from dyneff.core.errors import InputError
from dyneff.experiment.intervention import Intervention
from dyneff.methods.calling import call_patch

SEEDS = 12


def check_patch(route: Intervention) -> None:
    label = f"carriers.{route.variant.carrier}: `patch`"
    first, second = (replace(route).patch(route.request) for _ in range(2))
    if not np.isfinite(first).all():
        raise InputError(f"{label} gave values that are not finite")
    if not np.array_equal(first, second):
        raise InputError(f"{label} gave another result the second time: seed its generator")
    if _shares_its_draws(route):
        raise InputError(
            f"{label} makes one random draw for a whole batch, so units are not independent: draw for each"
        )


def _shares_its_draws(route: Intervention) -> bool:
    """Whether copies of one unit get patches that change with the seed, and never differ from one another."""
    given = route.given(route.request, 0, to_array(route.vector))
    rows = np.zeros(len(given.hidden), dtype=int)
    copies = replace(given, **{name: getattr(given, name)[rows] for name in ("hidden", "edit", "state", "factual")})
    patches = np.stack(
        [call_patch(replace(route).method, route.fitted, copies, route.variant.carrier, seed) for seed in range(SEEDS)]
    )
    return len(rows) > 1 and np.allclose(patches, patches[:, :1]) and not np.allclose(patches, patches[:1])
