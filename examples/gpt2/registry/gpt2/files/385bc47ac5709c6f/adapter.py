"""A counting world and Hugging Face's GPT-2, as dyneff sees them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoTokenizer, GPT2Model, logging

import dyneff

NUMBERS = 200  # GPT-2 has one token for each of " 0" to " 199"
logging.disable_progress_bar()


class Counting(dyneff.World):
    """A stray number and then a count, as in " 158 41 42 43". The stray one makes each history different."""

    fields, outputs = ("count", "stray"), ("count",)

    def start(self, scenes: dyneff.Scenes, rng: np.random.Generator) -> np.ndarray:
        return rng.integers([29, 1], [70, NUMBERS], (scenes.count, 2))

    def step(self, state: np.ndarray, action: None) -> np.ndarray:
        return np.stack([state[:, 0] + 1, np.zeros(len(state))], axis=1)

    def observe(self, state: np.ndarray, noise: np.ndarray) -> np.ndarray:
        count, stray = state.astype(np.int64).T
        return np.where(stray > 0, stray, count)

    def readout(self, state: np.ndarray) -> np.ndarray:
        return state[:, :1]


class Counter(nn.Module):
    """GPT-2 with its own key-value cache. It emits the likeliest of the numbers.

    Without `feedback`, it is fed the count that follows the last one shown, whatever it emitted.
    """

    def __init__(self, checkpoint: str, feedback: bool = True) -> None:
        super().__init__()
        self.gpt, self.feedback = GPT2Model.from_pretrained(checkpoint), feedback
        tokens = AutoTokenizer.from_pretrained(checkpoint)([f" {number}" for number in range(NUMBERS)]).input_ids
        self.register_buffer("tokens", torch.tensor(tokens))

    def initial(self, batch: int) -> dict[str, Any]:
        return {"cache": None}

    def step(self, state: dict[str, Any], action: None, observation: Tensor | None, noise: None) -> dict[str, Any]:
        number = state["next"] if observation is None else observation
        output = self.gpt(self.tokens[number], cache=state["cache"], use_cache=True)
        logits = output.last_hidden_state[:, -1] @ self.gpt.wte(self.tokens[:, 0]).T
        emitted = logits.argmax(dim=1)
        return {"cache": output.cache, "emitted": emitted, "next": emitted if self.feedback else number + 1}

    def decode(self, state: dict[str, Any]) -> Tensor:
        return state["emitted"][:, None].float()
