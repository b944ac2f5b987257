"""Predictors made from the truth alone, which show whether a claim can fail and can pass."""

from typing import Literal, NamedTuple

import numpy as np

from dyneff.core.table import Table
from dyneff.core.world import Array, read_out
from dyneff.metrics.scoring import Scorer, Truth
from dyneff.protocol.claims import Claim, Control
from dyneff.routes import FACTUAL, NATIVE, ROUTES
from dyneff.units.edits import asked
from dyneff.units.units import Units, branch

Kind = Literal["idle", "perfect", "fading", "reversed"]
"""It does nothing; is right; is right until step 1 and then factual; or has the opposite effect."""


class Predictor(NamedTuple):
    kind: Kind
    route: str = NATIVE
    """The route whose own request, or recasting of the effect, applies."""


def stand_in(claim: Claim, arm: str | Control, kind: Kind) -> Predictor:
    """What takes a route's place when the claim's own is of this kind, and the model is otherwise perfect."""
    route = ROUTES[arm if isinstance(arm, str) else arm.route]
    if route.name == FACTUAL:
        return Predictor(kind if claim.route == FACTUAL else "perfect", FACTUAL)
    if isinstance(arm, Control) and arm.own and arm.must != "equal":
        # Of another patch nothing is known, so it is taken to be whatever suits the claim.
        return Predictor("perfect" if arm.must == "pass" else "reversed")
    if route.recast or route.request:
        return Predictor(kind, route.name)
    if route.ideal == "nothing":
        return Predictor("idle")
    follows = route.ideal == "request" or route.name == claim.route or claim.route == NATIVE
    return Predictor(kind if follows else "perfect")


def score(scorer: Scorer, units: Units, truth: Truth, predictor: Predictor) -> Table:
    decoded = _decoded(scorer, units, truth, predictor)
    # What the model is shown may fade as well, and then a metric against native cannot tell.
    native = decoded if predictor == Predictor("fading") else truth.edited
    return scorer.score(units, scorer.rollout(units, truth, predictor.route, decoded, truth.factual, native))


def _decoded(scorer: Scorer, units: Units, truth: Truth, predictor: Predictor) -> Array:
    kind, route = predictor.kind, ROUTES[predictor.route]
    if route.name == FACTUAL:  # there is no edit to ignore, so the one that knows nothing gives another unit's future
        return np.roll(truth.factual, 1, axis=0) if kind == "idle" else truth.factual
    right = truth.edited
    if route.request:
        right = truth.factual  # unless the world can say what the wrong request would bring
        if units.edit.amplitudes and not scorer.latent:
            request = asked(route.name, units.request, units.edit, scorer.world.fields)
            states = branch(scorer.world, units.factual, request, units.actions, units.edit_frame)
            right = read_out(scorer.world, units.future(states, scorer.lead))
    decoded: Array = {
        "idle": truth.factual,
        "perfect": right,
        "fading": np.concatenate([right[:, :2], truth.factual[:, 2:]], axis=1),
        "reversed": 2 * truth.factual - right,
    }[kind]
    return truth.factual + route.recast(decoded - truth.factual) if route.recast else decoded
