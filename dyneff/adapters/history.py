"""One checkpoint on one batch of units: the history that all their routes share, and the rollouts from it."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TypeAlias

import torch
from torch import Tensor

from dyneff.adapters.model import Frame, LoadedModel
from dyneff.adapters.sites.site import Site, Step, take_step
from dyneff.core.errors import InputError
from dyneff.core.model import State
from dyneff.core.world import Array
from dyneff.units.source import Source
from dyneff.units.units import Units

Observer: TypeAlias = Callable[[int], Array]


def batch_seed(units: Units, sample: int = 0) -> int:
    return int.from_bytes(hashlib.blake2b(units.keys.tobytes() + sample.to_bytes(4), digest_size=6).digest())


class History:
    """A state that a method takes is used up. One that it gives in a `Step` must be copied before it is run on."""

    def __init__(
        self,
        model: LoadedModel,
        source: Source,
        units: Units,
        sites: Mapping[str, Site],
        sample: int = 0,
        seed: int | None = None,
    ) -> None:
        self.model, self.source, self.units, self.sites = model, source, units, sites
        self.seed = batch_seed(units, sample) if seed is None else seed
        self._draw, self._factual = f" sample {sample}" if sample else "", source.observer(units, None)
        self._shown: dict[bytes, Step] = {}
        self._paths: dict[str, Tensor] = {}
        self._fork = self._watch(model.initial(len(units), self.seed), self._factual, range(units.edit_frame))
        self.anchor = self._to_anchor(self._factual)

    def frame(self, index: int, observer: Observer | None = None) -> Frame:
        seen = observer(index) if observer and self.model.sees(self.units, index) else None
        return self.model.frame(self.units, index, seen, self._draw, self.seed + 2 * (index + 1))

    def _watch(self, state: State, observer: Observer, frames: Iterable[int]) -> State:
        # A frame at a time, so that only one frame of images is ever in memory.
        for index in frames:
            state = self.model.step(state, self.frame(index, observer))
        return state

    def _to_anchor(self, observer: Observer) -> Step:
        units, before = self.units, self._fork
        if units.edit.reveal:
            before = self._watch(self.model.copy(before), observer, range(units.edit_frame, units.anchor))
        return take_step(self.model, before, self.frame(units.anchor, observer), self.sites)

    @cached_property
    def before_anchor(self) -> Step:
        """Run again from the start, which costs less than every batch keeping one more copy of a large state."""
        index = self.units.anchor - 1
        before = self._watch(self.model.initial(len(self.units), self.seed), self._factual, range(index))
        return take_step(self.model, before, self.frame(index, self._factual), self.sites)

    def shown(self, request: Array) -> Step:
        """The anchor's step, when the model observes the world with this edit made."""
        if (key := request.tobytes()) not in self._shown:
            self._shown[key] = self._to_anchor(self.source.observer(self.units, request))
        return self._shown[key]

    @cached_property
    def future(self) -> list[Frame]:
        return [self.frame(self.units.anchor + step + 1) for step in range(self.units.horizon)]

    def roll(
        self, state: State, site: str = "", acts: Mapping[int, Callable[[Tensor], Tensor]] | None = None
    ) -> Tensor:
        """[unit, horizon + 1, output]. `acts` gives, for some steps after the anchor, the site's new vector."""
        decoded = [self.model.decode(state, self.anchor.frame.seed)]
        for number, frame in enumerate(self.future, 1):
            if acts and number in acts:
                step = take_step(self.model, state, frame, {site: self.sites[site]})
                state = self.sites[site].write(step, acts[number](step.vectors[site]))
            else:
                state = self.model.step(state, frame)
            decoded.append(self.model.decode(state, frame.seed))
        return _over_time(decoded, "what is decoded")

    def observed(self, request: Array | None) -> Tensor:
        """[unit, horizon + 1, output], when the model goes on observing a branch: the truth in latent space."""
        observer = self.source.observer(self.units, request)
        state = self.model.copy((self.anchor if request is None else self.shown(request)).after)
        decoded = [self.model.decode(state)]
        for step in range(self.units.horizon):
            state = self.model.step(state, self.frame(self.units.anchor + step + 1, observer))
            decoded.append(self.model.decode(state))
        return _over_time(decoded, "the latent state")

    def follow(self, site: str, vector: Tensor) -> Tensor:
        """[unit, horizon + 1, hidden]: the site along the rollout in which it holds `vector` at the anchor."""
        state, vectors = self.sites[site].write(self.anchor, vector), [vector]
        for frame in self.future:
            with self.sites[site].reading() as read:
                state = self.model.step(state, frame)
            vectors.append(read(state))
        return _over_time(vectors, "the site")

    def factual_path(self, site: str) -> Tensor:
        if site not in self._paths:
            self._paths[site] = self.follow(site, self.anchor.vectors[site])
        return self._paths[site]


def _over_time(values: list[Tensor], what: str) -> Tensor:
    if other := next((each.shape for each in values if each.shape != values[0].shape), None):
        raise InputError(
            f"{what} has shape {list(values[0].shape)} at the anchor and {list(other)} later: use a part of the state "
            "that does not grow, such as its last token"
        )
    return torch.stack(values, dim=1)
