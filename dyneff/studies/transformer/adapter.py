"""A world and a transformer, as dyneff sees them. Replace either with your own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import GPT2Config, GPT2Model

import dyneff

Array = NDArray[np.float64]


class Ball(dyneff.World):
    """A ball that drifts across a plane. Each row of an array is one unit."""

    fields = ("x", "y", "vx", "vy")

    def start(self, scenes: dyneff.Scenes, rng: np.random.Generator) -> Array:
        return rng.uniform(-1, 1, (scenes.count, 4))

    def step(self, state: Array, action: Array | None) -> Array:
        position, velocity = state[:, :2], state[:, 2:]
        return np.hstack([position + 0.1 * velocity, velocity])

    def observe(self, state: Array, noise: Array) -> Array:
        return state


class Transformer(nn.Module):
    """Each token is one frame, and its output is the next frame. The state holds the key-value cache."""

    def __init__(self, width: int = 32, layers: int = 2) -> None:
        super().__init__()
        config = GPT2Config(vocab_size=1, bos_token_id=0, eos_token_id=0, n_embd=width, n_layer=layers, n_head=4)
        self.gpt = GPT2Model(config)
        self.embed, self.head = nn.Linear(4, width), nn.Linear(width, 4)

    def forward(self, frames: Tensor, cache: Any = None) -> tuple[Tensor, Any]:
        """The frames [unit, time, field] that follow `frames`, and the longer cache."""
        output = self.gpt(inputs_embeds=self.embed(frames), cache=cache, use_cache=True)
        return self.head(output.last_hidden_state), output.cache

    def initial(self, batch: int) -> dict[str, Any]:
        return {"cache": None}

    def step(self, state: dict[str, Any], action: None, observation: Tensor | None, noise: None) -> dict[str, Any]:
        # With no observation the model is fed its own prediction.
        frame = state["predicted"] if observation is None else observation
        predicted, cache = self(frame[:, None], state["cache"])
        return {"predicted": predicted[:, 0], "cache": cache}

    def decode(self, state: dict[str, Any]) -> Tensor:
        """[unit, field]: the frame after the one just consumed, which is why the panel says `lead: 1`."""
        predicted: Tensor = state["predicted"]
        return predicted
