"""One checkpoint and one batch of units, with the history that all their routes share."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
from torch import Tensor

from dyneff.adapters.loop import Frame, advance
from dyneff.adapters.model import LoadedModel, clone, to_array
from dyneff.core.model import State
from dyneff.core.world import Array
from dyneff.units.units import Units, branch

NORM_LIMIT = 1e6


class History:
    def __init__(self, subject: LoadedModel, units: Units) -> None:
        self.subject, self.units = subject, units
        self.peeks = 0
        """How many frames after the anchor have been observed."""
        self._watched: dict[bytes, State] = {}
        self._fork = self._run(subject.initial(len(units)), units.factual, 0, units.edit_frame)
        self.before = self._run(self._fork, units.factual, units.edit_frame, units.anchor)
        """The factual state one frame before the anchor."""
        self.anchor_frame = self.frame(units.anchor, units.factual)
        self.factual = self.finish(self.before)
        self.vector = subject.read(self.factual)

    def frame(self, index: int, states: Array | None = None) -> Frame:
        self.peeks += index > self.units.anchor and states is not None
        return self.subject.frame(self.units, index, states)

    def _run(self, state: State, states: Array, start: int, stop: int) -> State:
        # A frame at a time, so that only one frame of images is ever in memory.
        for index in range(start, stop):
            (state,) = advance(self.subject.model, clone(state), [self.frame(index, states)])
        return state

    def finish(self, before: State) -> State:
        """The state after the factual anchor is observed."""
        return advance(self.subject.model, clone(before), [self.anchor_frame])[0]

    def watch(self, request: Array) -> State:
        """The state at the anchor, after the model has observed the world with this edit made."""
        if (key := request.tobytes()) not in self._watched:
            units, states = self.units, self.units.edited
            if not np.array_equal(request, units.request):
                past = units.factual[:, : units.anchor + 1]
                states = branch(self.subject.world, past, request, units.actions, units.edit_frame)
            self._watched[key] = self._run(self._fork, states, units.edit_frame, units.anchor + 1)
        return self._watched[key]

    def delta(self, request: Array) -> Array:
        """[unit, hidden]: what observing an edit does to the patchable vector."""
        difference: Array = to_array(self.subject.read(self.watch(request))) - to_array(self.vector)
        return difference

    def write(self, vector: Tensor) -> State:
        return self.subject.write(self.factual, vector, self.anchor_frame.noise)

    def add(self, patch: Array) -> State:
        return self.write(self.vector + self.subject.tensor(patch))

    @cached_property
    def future(self) -> list[Frame]:
        return [self.frame(self.units.anchor + step + 1) for step in range(self.units.horizon)]

    def imagine(self, state: State) -> list[State]:
        return self.subject.imagine(state, self.future)

    def roll(self, state: State) -> tuple[Array, Array]:
        """The decoded rollout [unit, horizon + 1, field], and whether each unit's states were all within the limit."""
        decoded, largest = map(to_array, self.subject.roll((state, self.future)))
        return decoded, largest <= NORM_LIMIT**2

    def blinded(self) -> "History":
        """The same, with the edited branch and the factual future blanked out."""
        factual = self.units.factual.copy()
        factual[:, self.units.anchor + 1 :] = np.nan
        blind = copy.copy(self)
        blind.units = replace(self.units, factual=factual, edited=np.full_like(factual, np.nan))
        blind._watched = {}
        return blind
