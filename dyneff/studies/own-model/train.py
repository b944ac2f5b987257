"""Train three GRUs and save their weights. dyneff never runs this script: it reads only the files."""

from pathlib import Path

import numpy as np
import torch
from adapter import GRU, Spring
from torch import Tensor

SEEDS = {"a": 1, "b": 2, "c": 3}
UPDATES, BATCH, SEEN, IMAGINED = 400, 64, 6, 8


def episodes(rng: np.random.Generator) -> tuple[Tensor, ...]:
    """States, observations, and the action that led to each frame, as [frame, episode, value]."""
    world, states = Spring(), [rng.uniform(-1, 1, (BATCH, 2))]
    actions = rng.uniform(-0.5, 0.5, (SEEN + IMAGINED, BATCH, 1))
    actions[0] = 0
    for frame in range(1, SEEN + IMAGINED):
        states.append(world.step(states[-1], actions[frame]))
        if frame < SEEN:
            # A model that never saw a kick would take an edited velocity for sensor noise.
            states[-1][:, 1] += rng.uniform(-1, 1, BATCH) * (rng.random(BATCH) < 0.3)
    truth = np.stack(states)
    observations = world.observe(truth, rng.standard_normal(truth.shape))
    return tuple(torch.tensor(each, dtype=torch.float32) for each in (truth, observations, actions))


def train(seed: int) -> tuple[GRU, float]:
    torch.manual_seed(seed)
    model, rng = GRU(), np.random.default_rng(seed)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, UPDATES)
    for _ in range(UPDATES):
        truth, observations, actions = episodes(rng)
        states = [model.initial(BATCH)]
        for frame, action in enumerate(actions):
            states.append(model.step(states[-1], action, observations[frame] if frame < SEEN else None, None))
        loss = (model.decode(torch.stack(states[1:])) - truth).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return model, loss.item()


if __name__ == "__main__":
    torch.set_num_threads(1)  # the model is too small to gain from more
    (folder := Path(__file__).parent / "weights").mkdir(exist_ok=True)
    for name, seed in SEEDS.items():
        model, loss = train(seed)
        torch.save(model.state_dict(), folder / f"{name}.pt")
        print(f"weights/{name}.pt: loss {loss:.5f}")
