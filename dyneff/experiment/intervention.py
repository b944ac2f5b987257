"""Makes one route's rollout for a batch of units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.model import to_array
from dyneff.core.method import Fitted, Request
from dyneff.core.noise import normal
from dyneff.core.series import Variant
from dyneff.core.world import Array
from dyneff.experiment.setting import Setting
from dyneff.methods.linear import project
from dyneff.protocol.plan import Fit, fit_of
from dyneff.routes import NATIVE, ORACLE, ROUTES
from dyneff.units.edits import asked, columns


@dataclass(frozen=True)
class Intervention:
    """`routes.py` says which of these moves each route makes. Each gives a rollout [unit, horizon + 1, field]."""

    setting: Setting
    history: History
    variant: Variant
    fits: Mapping[Fit, Fitted]

    @property
    def request(self) -> Array:
        units = self.history.units
        return asked(self.variant.route, units.request, units.edit, self.setting.source.world.fields)

    @property
    def fitted(self) -> Fitted:
        return self.fits[fit_of(self.variant)]

    @property
    def vector(self) -> Tensor:
        return self.history.anchor.vectors[""]

    def difference(self, request: Array) -> Array:
        """[unit, hidden]: what observing an edit does to the site."""
        found: Array = to_array(self.history.shown(request).vectors[""]) - to_array(self.vector)
        return found

    def patch(self, request: Array) -> Array:
        """[unit, hidden]: what the claim's own route adds for a request."""
        own, units = self.variant.base or self.variant.route, self.history.units
        if own == NATIVE:
            patch = self.difference(request)
        elif own == ORACLE:
            patch = project(self.difference(request), self.fitted["basis"])
        else:
            edit = request[:, columns(self.setting.source.world.fields, units.edit.fields)]
            given = Request(to_array(self.vector), edit, units.factual[:, units.anchor], units.edit.fields)
            patch = self.setting.method(self.variant.carrier).patch(self.fitted, given)
        return self.variant.beta * patch

    def roll(self) -> Array:
        return to_array(ROUTES[self.variant.route].roll(self))

    def _written(self, vector: Tensor) -> Tensor:
        return self.history.roll(self.history.sites[""].write(self.history.anchor, vector))

    def leave(self) -> Tensor:
        return self.history.roll(self.history.model.copy(self.history.anchor.after))

    def show(self, size: float = 1.0) -> Tensor:
        return self.history.roll(self.history.model.copy(self.history.shown(size * self.request).after))

    def swap(self) -> Tensor:
        return self._written(self.history.shown(self.request).vectors[""])

    def add_nothing(self) -> Tensor:
        return self._written(self.vector)

    def intervene(self, alter: Callable[[Array], Array] | None = None, early: bool = False) -> Tensor:
        """The claim's own route. `alter` replaces its patch, and `early` adds that a frame before the anchor."""
        history, model = self.history, self.history.model
        if self.variant.base == NATIVE and not (alter or early):
            return self.show()
        patch = self.patch(self.request)
        added = model.tensor(alter(patch) if alter else patch)
        if not early:
            return self._written(self.vector + added)
        before = history.sites[""].write(history.before_anchor, history.before_anchor.vectors[""] + added)
        return history.roll(model.step(before, history.anchor.frame))

    def direction(self, inside: bool, width: int) -> Array:
        draws = normal(self.history.units.keys, self.variant.route, width)
        within = project(draws, self.fitted["basis"])
        return np.asarray(within if inside else draws - within)
