"""Routes: the ways to make the hidden state at the anchor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from dyneff.adapters.history import History
from dyneff.core.model import State
from dyneff.core.noise import normal
from dyneff.core.series import Variant
from dyneff.core.world import Array
from dyneff.methods.linear import Fitted, features
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Fit, fit_of
from dyneff.units.edits import misdirect


@dataclass(frozen=True)
class Route:
    """A variant on a stage."""

    stage: History
    variant: Variant
    protocol: Protocol
    fits: Mapping[Fit, Fitted]

    @property
    def carrier(self) -> Fitted:
        return self.fits[fit_of(self.protocol, self.variant)].at(self.variant.rank)

    @property
    def request(self) -> Array:
        units = self.stage.units
        return misdirect(self.variant.route, units.request, units.edit, self.stage.subject.world.fields)

    def patch(self, request: Array) -> Array:
        """[unit, hidden]: what the claim's own route adds for a request."""
        own = self.variant.base or self.variant.route
        if own == "addressable":
            products = self.protocol.carriers[self.variant.carrier].map.products
            patch = self.carrier.patch(features(self.stage.units, request, self.stage.subject.world.fields, products))
        else:
            patch = self.stage.delta(request)
            patch = self.carrier.project(patch) if own == "oracle" else patch
        return self.variant.beta * patch

    def state(self) -> State:
        return ROUTES[self.variant.route](self)


def _asked(route: Route) -> State:
    if (route.variant.base or route.variant.route) == "native":
        return route.stage.watch(route.request)
    return route.stage.add(route.patch(route.request))


def _full_hidden(route: Route) -> State:
    stage = route.stage
    return stage.write(stage.subject.read(stage.watch(route.request)))


def _random(route: Route) -> State:
    intended = route.patch(route.request)
    draws = normal(route.stage.units.keys, route.variant.route, intended.shape[1])
    inside = route.carrier.project(draws)
    direction = inside if route.variant.route == "random_in_carrier" else draws - inside
    size = np.linalg.norm(intended, axis=1, keepdims=True) / np.linalg.norm(direction, axis=1, keepdims=True)
    return route.stage.add(size * direction)


def _wrong_time(route: Route) -> State:
    stage, subject = route.stage, route.stage.subject
    early = subject.read(stage.before) + subject.tensor(route.patch(route.request))
    return stage.finish(subject.write(stage.before, early, stage.frame(stage.units.anchor - 1).noise))


ROUTES: dict[str, Callable[[Route], State]] = {
    "factual": lambda route: route.stage.factual,
    "native": _asked,
    "full_hidden": _full_hidden,
    "sham": lambda route: route.stage.watch(np.zeros_like(route.request)),
    "no_patch": lambda route: route.stage.add(np.zeros(route.stage.vector.shape)),
    "oracle": _asked,
    "addressable": _asked,
    "random": _random,
    "random_in_carrier": _random,
    "wrong_object": _asked,
    "wrong_vector": _asked,
    "wrong_sign": _asked,
    "wrong_time": _wrong_time,
}
