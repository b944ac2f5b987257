"""A checkpoint, ready to run: the one place where a model is stepped and decoded."""

from __future__ import annotations

import copy
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dyneff.adapters.tree import flatten, float_leaves, map_leaves, named_leaves
from dyneff.core.errors import InputError
from dyneff.core.model import State
from dyneff.core.noise import normal
from dyneff.core.world import Array
from dyneff.protocol.setup import Panel
from dyneff.units.units import Units


class Frame(NamedTuple):
    """What a model is given to reach one frame. Each tensor's first axis is the unit."""

    action: Tensor | None = None
    observation: Tensor | None = None
    noise: Tensor | None = None
    seed: int = 0
    """For the global generators, so that all routes share what is drawn from them."""

    @property
    def inputs(self) -> tuple[Tensor | None, ...]:
        return self.action, self.observation, self.noise


def bind(module: Any) -> Any:
    """The model with its weights folded, if it can do that."""
    return module.bind() if hasattr(module, "bind") else module


def to_array(values: Tensor) -> Array:
    # In two steps, since a device with no float64 fails at one, or gives zeros.
    return values.detach().cpu().to(torch.float64, copy=True).numpy()


def seed_generators(seed: int, device: torch.device) -> None:
    """The global ones, from which most models sample."""
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)  # torch.manual_seed visits every kind of device, and is slow
    else:
        torch.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


@dataclass(frozen=True)
class LoadedModel:
    module: Any
    bound: Any
    learning: list[nn.Parameter]
    """The parameters that training changes."""
    panel: Panel
    visible: Sequence[int] | None
    device: torch.device
    dtype: torch.dtype
    probe: Mapping[str, Tensor] | None = None
    """`centre` [value], `slopes` [value, output] and `intercept` [output], over all float leaves."""

    def with_probe(self, probe: Mapping[str, Array]) -> LoadedModel:
        tensors = {name: torch.tensor(each, dtype=torch.float32).to(self.device) for name, each in probe.items()}
        return replace(self, probe=tensors or None)

    def tensor(self, values: Array) -> Tensor:
        """Floats in the model's precision. Integers, such as pixels or discrete actions, as they are."""
        dtype = self.dtype if values.dtype.kind == "f" else None
        return torch.tensor(np.ascontiguousarray(values), dtype=dtype).to(self.device)

    def sees(self, units: Units, index: int) -> bool:
        return self.visible is None or index in self.visible or index >= units.edit_frame

    def frame(self, units: Units, index: int, observation: Array | None = None, draw: str = "", seed: int = 0) -> Frame:
        """Its action is the one that leads to the frame which `decode` will give. `draw` names the noise."""
        size, decoded = getattr(self.module, "noise_size", 0), index + self.panel.lead
        return Frame(
            self.tensor(units.actions[:, decoded - 1]) if units.actions is not None and decoded else None,
            None if observation is None else self.tensor(observation),
            self.tensor(normal(units.keys, f"model {index}{draw}", size)) if size else None,
            seed,
        )

    def initial(self, count: int, seed: int = 0) -> State:
        seed_generators(seed, self.device)
        return map_leaves(lambda _, leaf: leaf.to(self.device), self.bound.initial(count))

    @cached_property
    def _own_parts(self) -> dict[int, Any]:
        return {id(part): part for part in (*self.module.modules(), *self.module.parameters())}

    def copy(self, state: State) -> State:
        """A state may refer to the model, which is not copied with it."""
        try:
            return copy.deepcopy(state, dict(self._own_parts))
        except (TypeError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"the model's state cannot be deep-copied, and routes fork from it: {cause}") from None

    def step(self, state: State, frame: Frame) -> State:
        """The model may change `state` in place. Routes share a frame, so it gets a copy of that."""
        seed_generators(frame.seed, self.device)
        return self.bound.step(state, *(None if each is None else each.clone() for each in frame.inputs))

    def decode(self, state: State, seed: int = 0) -> Tensor:
        """[unit, output], which no later step can change. A probe that is not yet fitted gives what it will read."""
        if self.panel.latent:
            return flatten(named_leaves(state, self.panel.latent, "latent"))
        if not self.panel.probe:
            seed_generators(seed + 1, self.device)
            decoded: Tensor = self.bound.decode(state).clone()
            return decoded
        values = flatten(float_leaves(state))
        if self.probe is None:
            return values
        return (values.float() - self.probe["centre"]) @ self.probe["slopes"] + self.probe["intercept"]
