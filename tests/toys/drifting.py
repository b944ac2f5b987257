"""A ball that drifts, and exact models of it in the shapes that real models have."""

import random

import numpy as np
import torch
from torch import nn

import dyneff

DRIFT = torch.tensor([[1, 0.5], [0, 1]])


class Ball(dyneff.World):
    fields = ("x", "v")

    def start(self, scenes, rng):
        return rng.uniform(-1, 1, (scenes.count, 2))

    def step(self, state, action):
        v = state[:, 1] + (0 if action is None else action[:, 0])
        return np.stack([state[:, 0] + 0.5 * v, v], axis=1)

    def observe(self, state, noise):
        return state


class Layers(nn.Module):
    """`memory` feeds the next step, `display` only the decoder, and `spare` nothing. Each holds the state's code."""

    def __init__(self, width=6):
        super().__init__()
        self.code = nn.Parameter(torch.eye(width, 2))
        self.memory, self.display, self.spare = nn.Identity(), nn.Identity(), nn.Identity()

    def initial(self, batch):
        return {"memory": torch.zeros(batch, len(self.code))}

    def step(self, state, action, observation, noise):
        fields = state["memory"] @ self.code @ DRIFT.T if observation is None else observation
        memory = self.memory(fields @ self.code.T)
        self.spare(memory)
        return {"memory": memory, "shown": self.display(memory)}

    def decode(self, state):
        return state["shown"] @ self.code


class Cache:
    """Grows, is changed in place, and is no nest of tensors."""

    def __init__(self):
        self.tokens = []


class NextFrame(Layers):
    """Attends to its last token, and gives the frame after it, given the action that leads there."""

    def initial(self, batch):
        return Cache()

    def step(self, cache, action, observation, noise):
        token = (cache.prediction if observation is None else observation) @ self.code.T
        # [time, unit, width], in a tuple, and the first of two calls is a decoy.
        self.memory((torch.ones(1, *token.shape), None))
        cache.tokens.append(self.memory((torch.stack([*cache.tokens, token]), None))[0][-1])
        fields = cache.tokens[-1] @ self.code
        cache.prediction = (fields + (0 if action is None else action * torch.tensor([0, 1]))) @ DRIFT.T
        return cache

    def decode(self, cache):
        return cache.prediction


class Sampling(Layers):
    """Draws from all three global generators after `memory`, and shows the draws as an error in x."""

    def __init__(self, spread=0.01):
        super().__init__()
        self.spread = spread

    def step(self, state, action, observation, noise):
        state = super().step(state, action, observation, noise)
        count = len(state["memory"])
        draws = torch.randn(count) + torch.tensor(np.random.normal(size=count) + [random.gauss() for _ in range(count)])
        sample = state["memory"] + self.spread * draws.float()[:, None] * self.code[:, 0]
        return {"memory": state["memory"], "shown": sample}


class Slopes(dyneff.Method):
    """A user's method: least squares from the edit to the difference, times `size`."""

    def __init__(self, size=1.0):
        self.size = size

    def fit(self, examples):
        return {"slopes": np.linalg.lstsq(examples.edit, examples.difference)[0]}

    def patch(self, fitted, request):
        return self.size * request.edit @ fitted["slopes"]
