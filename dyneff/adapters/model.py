"""A checkpoint, ready to run: the one place where a model is stepped and decoded."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dyneff.adapters.tree import flatten, float_leaves, map_leaves
from dyneff.core.model import State
from dyneff.core.noise import normal
from dyneff.core.world import Array
from dyneff.units.units import Units


class Frame(NamedTuple):
    """What a model is given to reach one frame. Each tensor's first axis is the unit."""

    action: Tensor | None = None
    observation: Tensor | None = None
    noise: Tensor | None = None


def bind(module: Any) -> Any:
    """The model with its weights folded, if it can do that."""
    return module.bind() if hasattr(module, "bind") else module


def to_array(values: Tensor) -> Array:
    # In two steps, since a device with no float64 fails at one, or gives zeros.
    return values.detach().cpu().to(torch.float64, copy=True).numpy()


@dataclass(frozen=True)
class LoadedModel:
    module: Any
    bound: Any
    learning: list[nn.Parameter]
    """The parameters that training changes."""
    visible: Sequence[int] | None
    device: torch.device
    dtype: torch.dtype
    probe: Tensor | None = None
    """[float leaves + 1, field]. Its last row is the intercept."""

    def with_probe(self, probe: Array | None) -> LoadedModel:
        return self if probe is None else replace(self, probe=self.tensor(probe))

    def tensor(self, values: Array) -> Tensor:
        """Floats in the model's precision. Integers, such as pixels or discrete actions, as they are."""
        dtype = self.dtype if values.dtype.kind == "f" else None
        return torch.tensor(np.ascontiguousarray(values), dtype=dtype).to(self.device)

    def sees(self, units: Units, index: int) -> bool:
        return self.visible is None or index in self.visible or index >= units.edit_frame

    def frame(self, units: Units, index: int, observation: Array | None = None, draw: str = "") -> Frame:
        size = getattr(self.module, "noise_size", 0)
        return Frame(
            self.tensor(units.actions[:, index - 1]) if units.actions is not None and index else None,
            None if observation is None else self.tensor(observation),
            self.tensor(normal(units.keys, f"model {index}{draw}", size)) if size else None,
        )

    def initial(self, count: int) -> State:
        return map_leaves(lambda _, leaf: leaf.to(self.device), self.bound.initial(count))

    def copy(self, state: State) -> State:
        return copy.deepcopy(state)

    def step(self, state: State, frame: Frame) -> State:
        """The model may change `state` in place. Routes share a frame, so it gets a copy of that."""
        return self.bound.step(state, *(None if each is None else each.clone() for each in frame))

    def decode(self, state: State) -> Tensor:
        """[unit, field], which no later step can change."""
        if self.probe is not None:
            return flatten(float_leaves(state)) @ self.probe[:-1] + self.probe[-1]
        decoded: Tensor = self.bound.decode(state).clone()
        return decoded
