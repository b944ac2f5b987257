"""A world and a model, as dyneff sees them. Replace either with your own."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

import dyneff

Array = NDArray[np.float64]


class Spring(dyneff.World):
    """A mass on a damped spring, pushed by a force. Each row of an array is one unit."""

    fields = ("x", "v")
    noise_size = 2

    def __init__(self, damping: float = 0.2, noise: float = 0.01) -> None:
        self.damping, self.noise = damping, noise

    def start(self, scenes: dyneff.Scenes, rng: np.random.Generator) -> Array:
        return rng.uniform(-1, 1, (scenes.count, 2))

    def step(self, state: Array, action: Array | None) -> Array:
        x, v = state.T
        force = 0.0 if action is None else action[:, 0]
        v = v + 0.2 * (force - x - self.damping * v)
        return np.stack([x + 0.2 * v, v], axis=1)

    def observe(self, state: Array, noise: Array) -> Array:
        # dyneff supplies the noise, so that both branches of a unit get the same.
        return state + self.noise * noise


class GRU(nn.Module):
    """Its state is one tensor [unit, width], and all of that is the patch site."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.cell = nn.GRUCell(4, width)
        self.head = nn.Linear(width, 2)

    def initial(self, batch: int) -> Tensor:
        return torch.zeros(batch, self.cell.hidden_size)

    def step(self, state: Tensor, action: Tensor | None, observation: Tensor | None, noise: None) -> Tensor:
        zero = state.new_zeros(len(state), 1)
        # With no observation the model imagines. A flag tells that from a mass at rest.
        seen = [zero, zero, zero] if observation is None else [observation, zero + 1]
        hidden: Tensor = self.cell(torch.cat([*seen, zero if action is None else action], dim=1), state)
        return hidden

    def decode(self, state: Tensor) -> Tensor:
        """[unit, field], in the world's own units."""
        fields: Tensor = self.head(state)
        return fields
