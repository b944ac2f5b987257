"""Makes one route's rollout for a batch of units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.model import to_array
from dyneff.adapters.sites.site import Step, change
from dyneff.core.errors import InputError
from dyneff.core.method import Fitted, Method, Request
from dyneff.core.noise import normal
from dyneff.core.series import Variant
from dyneff.core.world import Array
from dyneff.experiment.setting import Setting
from dyneff.methods.calling import call_patch, call_project
from dyneff.methods.linear import project, span
from dyneff.protocol.plan import Fit, fit_of
from dyneff.routes import NATIVE, ORACLE, ROUTES
from dyneff.units.edits import asked, columns

NORM_LIMIT = 1e6


@dataclass
class Intervention:
    """`routes.py` says which of these moves each route makes. Each gives a rollout [unit, horizon + 1, output]."""

    setting: Setting
    history: History
    variant: Variant
    fits: Mapping[Fit, Fitted]
    written: Tensor | None = None
    """After the rollout: the vector that it put at the site at the anchor, if any."""
    bounded: Array | bool = True
    """After the rollout: for each unit, whether all that it added to the site was finite and within the limit."""

    @cached_property
    def request(self) -> Array:
        units = self.history.units
        return asked(self.variant.route, units.request, units.edit, self.setting.source.world.fields)

    @cached_property
    def method(self) -> Method:
        return self.setting.method(self.variant.carrier)

    @property
    def fitted(self) -> Fitted:
        return self.fits[fit_of(self.variant)]

    @cached_property
    def basis(self) -> Array:
        if "basis" not in self.fitted:
            raise InputError(
                f"carriers.{self.variant.carrier}: `fit` gives no `basis`, which {self.variant.route} needs"
            )
        return span(self.fitted["basis"].astype(np.float64, copy=False))

    @property
    def vector(self) -> Tensor:
        """The factual one, at the anchor."""
        return self.history.anchor.vectors[self.variant.site]

    def difference(self, request: Array) -> Array:
        """[unit, hidden]: what observing an edit does to the site."""
        return to_array(change(self.history.shown(request).vectors[self.variant.site], self.vector))

    def follow(self, patch: Array) -> Array:
        return to_array(self.history.follow(self.variant.site, self.vector + _like(patch, self.vector)))

    def patch(self, request: Array, step: int = 0, vector: Tensor | None = None) -> Array:
        """[unit, hidden]: what the claim's own route adds for a request. `vector` is the site's at a later step."""
        own, carrier, beta = self.variant.base or self.variant.route, self.variant.carrier, self.variant.beta
        if own == NATIVE:
            return self.difference(request)
        if step not in self._steps:
            return np.zeros(self.vector.shape)
        if own == ORACLE and not step:
            return beta * self.project(request, self.difference(request))
        given = self.given(request, step, to_array(self.vector if vector is None else vector))
        return beta * call_patch(self.method, self.fitted, given, carrier, self.history.seed - step)

    def project(self, request: Array, change: Array, step: int = 0, hidden: Array | None = None) -> Array:
        """[unit, hidden]: what the carrier keeps of a change to the factual vector. `hidden` is a later step's."""
        given = self.given(request, step, to_array(self.vector) if hidden is None else hidden)
        fitted = {**self.fitted, "basis": self.basis}
        return call_project(self.method, fitted, given, change, self.variant.carrier, self.history.seed - step)

    def given(self, request: Array, step: int, hidden: Array) -> Request:
        units = self.history.units
        return Request(
            hidden=hidden,
            edit=request[:, columns(self.setting.source.world.fields, units.edit.fields)],
            state=units.factual[:, units.anchor],
            slots=units.edit.fields,
            step=step,
            factual=to_array(self.history.factual_path(self.variant.site)[:, step]) if step else hidden,
            follow=self.follow,
        )

    @property
    def _steps(self) -> tuple[int, ...]:
        if (self.variant.base or self.variant.route) == NATIVE:
            return (0,)
        return self.setting.protocol.carriers[self.variant.carrier].at

    def roll(self) -> Array:
        return to_array(ROUTES[self.variant.route].roll(self))

    def _plus(self, vector: Tensor, patch: Array) -> Tensor:
        with np.errstate(all="ignore"):
            self.bounded = self.bounded & (np.linalg.norm(patch, axis=1) <= NORM_LIMIT)
        return vector + _like(patch, vector)

    def _write(self, step: Step, vector: Tensor) -> object:
        self.written = vector
        return self.history.sites[self.variant.site].write(step, vector)

    def leave(self) -> Tensor:
        return self.history.roll(self.history.model.copy(self.history.anchor.after))

    def show(self, size: float = 1.0) -> Tensor:
        return self.history.roll(self.history.model.copy(self.history.shown(size * self.request).after))

    def swap(self) -> Tensor:
        vector = self.history.shown(self.request).vectors[self.variant.site]
        return self.history.roll(self._write(self.history.anchor, vector))

    def add_nothing(self) -> Tensor:
        return self.history.roll(self._write(self.history.anchor, self.vector))

    def intervene(self, alter: Callable[[Array], Array] | None = None, early: bool = False) -> Tensor:
        """The claim's own route. `alter` replaces each patch, and `early` adds the first a frame before the anchor."""
        history, site = self.history, self.variant.site
        if self.variant.base == NATIVE and not (alter or early):
            return self.show()

        def act(step: int, vector: Tensor) -> Tensor:
            patch = self.patch(self.request, step, vector if step else None)
            if patch.shape != vector.shape:
                raise InputError(
                    f"{self.variant.route} needs a site of the same size one frame earlier: use one `token`"
                )
            return self._plus(vector, alter(patch) if alter else patch)

        start = history.before_anchor if early else history.anchor
        state = self._write(start, act(0, start.vectors[site]))
        if early:
            state = history.model.step(state, history.anchor.frame)
        return history.roll(state, site, {step: partial(act, step) for step in self._steps if step})

    def direction(self, inside: bool, width: int) -> Array:
        """Gaussian draws [unit, width], inside the basis or orthogonal to it, if there is one."""
        draws = normal(self.history.units.keys, self.variant.route, width)
        if not inside and "basis" not in self.fitted:
            return draws
        if not inside and self.basis.shape[1] >= width:
            raise InputError(
                f"carriers.{self.variant.carrier} spans the whole site, which leaves `random` no direction"
            )
        within = project(draws, self.basis)
        return np.asarray(within if inside else draws - within)


def _like(values: Array, vector: Tensor) -> Tensor:
    return torch.tensor(values, dtype=vector.dtype).to(vector.device)
