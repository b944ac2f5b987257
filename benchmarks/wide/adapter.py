"""A ball that is seen in images, and a model with random weights and a very wide state."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

import dyneff

PIXELS = np.linspace(-2, 2, 32)


class Ball(dyneff.World):
    fields = ("x", "y", "vx", "vy")

    def start(self, scenes, rng):
        return rng.uniform(-1, 1, (scenes.count, 4))

    def step(self, state, action):
        return np.hstack([state[:, :2] + 0.1 * state[:, 2:], state[:, 2:]])

    def observe(self, state, noise):
        x, y = (np.exp(-4 * (state[:, [axis]] - PIXELS) ** 2) for axis in (0, 1))
        return x[:, :, None] * y[:, None]


class Wide(nn.Module):
    """Its checkpoint is a file that holds a seed."""

    def __init__(self, checkpoint, width):
        super().__init__()
        torch.manual_seed(int(Path(checkpoint).read_text()))
        self.encoder = nn.Sequential(nn.Flatten(), nn.Linear(len(PIXELS) ** 2, 16), nn.Tanh(), nn.Linear(16, width))
        self.head = nn.Linear(width, 4)

    def initial(self, batch):
        return torch.zeros(batch, self.head.in_features)

    def step(self, state, action, observation, noise):
        return torch.tanh(state if observation is None else state + self.encoder(observation))

    def decode(self, state):
        return self.head(state)
