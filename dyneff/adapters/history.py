"""One checkpoint on one batch of units: the history that all their routes share, and the rollouts from it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import torch
from torch import Tensor

from dyneff.adapters.model import Frame, LoadedModel
from dyneff.adapters.sites.site import Site, Step, take_step
from dyneff.core.model import State
from dyneff.core.world import Array
from dyneff.units.source import Source
from dyneff.units.units import Units


class History:
    """A state that a method takes is used up. One that it gives in a `Step` must be copied before it is run on."""

    def __init__(self, model: LoadedModel, source: Source, units: Units, sites: Mapping[str, Site]) -> None:
        self.model, self.source, self.units, self.sites = model, source, units, sites
        self._factual = source.observer(units, None)
        self._shown: dict[bytes, Step] = {}
        self._before: dict[int, State] = {}
        state = model.initial(len(units))
        # A frame at a time, so that only one frame of images is ever in memory.
        for index in range(units.anchor):
            if index in (units.edit_frame, units.anchor - 1):
                self._before[index] = model.copy(state)
            state = model.step(state, self.frame(index, self._factual))
        self._before[units.anchor] = state
        self.anchor = self._factual_step(units.anchor)

    def frame(self, index: int, observer: Callable[[int], Array] | None = None) -> Frame:
        seen = observer(index) if observer and self.model.sees(self.units, index) else None
        return self.model.frame(self.units, index, seen)

    def _factual_step(self, index: int) -> Step:
        return take_step(self.model, self._before[index], self.frame(index, self._factual), self.sites)

    @cached_property
    def before_anchor(self) -> Step:
        return self._factual_step(self.units.anchor - 1)

    def shown(self, request: Array) -> Step:
        """The anchor's step, when the model observes the world with this edit made."""
        if (key := request.tobytes()) not in self._shown:
            units, observer = self.units, self.source.observer(self.units, request)
            state = self._before[units.edit_frame]
            for index in range(units.edit_frame, units.anchor):
                state = self.model.step(self.model.copy(state), self.frame(index, observer))
            self._shown[key] = take_step(self.model, state, self.frame(units.anchor, observer), self.sites)
        return self._shown[key]

    @cached_property
    def future(self) -> list[Frame]:
        return [self.frame(self.units.anchor + step + 1) for step in range(self.units.horizon)]

    def states(self, state: State) -> Iterator[State]:
        """The state, and each imagined one after it. Read each before taking the next."""
        yield state
        for frame in self.future:
            state = self.model.step(state, frame)
            yield state

    def roll(self, state: State) -> Tensor:
        """[unit, horizon + 1, field]."""
        return torch.stack([self.model.decode(each) for each in self.states(state)], dim=1)

    def follow(self, site: str, state: State, vector: Tensor) -> Tensor:
        """[unit, horizon + 1, hidden]: the site along the rollout from a state at which it holds `vector`."""
        vectors = [vector]
        for frame in self.future:
            with self.sites[site].reading() as read:
                state = self.model.step(state, frame)
            vectors.append(read(state))
        return torch.stack(vectors, dim=1)
