"""A linear world, and a model that holds its state in a known subspace.

An edit of k fields moves the hidden state within exactly k directions, so the answer is known.
"""

import os
import signal
from pathlib import Path

import numpy as np
import torch

import dyneff

FIELDS = [f"{disc}.{name}" for disc in "AB" for name in ("x", "y", "vx", "vy")]
DRIFT = np.eye(8) + 0.1 * np.kron(np.eye(2), np.eye(4, k=2))


class Drift(dyneff.World):
    fields = FIELDS

    def __init__(self, fault=None):
        self.fault = fault

    def sample(self, scenes, rng):
        history = super().sample(scenes, np.random.default_rng(0) if self.fault == "same-units" else rng)
        if self.fault == "unlawful":
            history[:, 0] += 0.01
        return history

    def start(self, scenes, rng):
        return rng.uniform(-1, 1, (scenes.count, 8))

    def step(self, state, action):
        return state @ DRIFT.T

    def observe(self, state, noise):
        return state


def trip():
    """Act on the orders that a test left beside this file. Each is obeyed once."""
    for name in ("raise", "die", "edit", "hang"):
        try:
            Path(__file__).with_name(f"{name}.order").unlink()
        except FileNotFoundError:
            continue
        if name == "raise":
            raise ValueError("as ordered in /home/someone/secret/data.npy")
        if name == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "edit":
            Path(__file__).write_text(Path(__file__).read_text() + "# edited\n")
        if name == "hang":
            Path(__file__).with_name("hanging").touch()
            signal.pause()


class Planted(torch.nn.Module):
    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault
        self.embedding = torch.nn.Parameter(torch.linalg.qr(torch.randn(12, 8))[0].contiguous())

    def initial(self, batch):
        return torch.zeros(batch, 12)

    def step(self, state, action, observation, noise):
        if observation is None:
            observation = self.decode(state) @ torch.tensor(DRIFT.T, dtype=torch.float32)
        return observation @ self.embedding.T

    def decode(self, state):
        return state @ self.embedding * {"nan": torch.nan, "huge": 1e7}.get(self.fault, 1)

    def read(self, state):
        return state

    def write(self, state, vector):
        if len(state) == 20:  # a batch of the confirmation split
            trip()
        if self.fault == "lossy":
            return torch.cat([vector[:, :6], state[:, 6:]], 1)
        return state if self.fault == "deaf" else vector

    def loss(self, filtered, imagined, truth):
        return (imagined - truth[:, filtered.shape[1] - 1 :]).square().mean()
