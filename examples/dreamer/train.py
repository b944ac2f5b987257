"""Train DreamerV3's world model with sheeprl's own loss, on plain random-policy episodes of Reacher."""

import argparse
from pathlib import Path

import gymnasium
import numpy as np
import torch
from adapter import Dreamer
from safetensors.torch import save_file
from sheeprl.algos.dreamer_v3.dreamer_v3 import world_model_loss, world_model_loss_kwargs
from torch import Tensor

SEEDS = {"a": 1, "b": 2, "c": 3}
FRAMES, BATCH, WINDOW = 50, 48, 12


def collect(episodes: int) -> dict[str, Tensor]:
    """What sheeprl's replay buffer would hold, as [frame, episode, value]. Nothing disturbs the arm."""
    env = gymnasium.make("Reacher-v5")
    actions = np.random.default_rng(0).uniform(-1, 1, (FRAMES, episodes, 2))
    observations, rewards = np.zeros((FRAMES, episodes, 10)), np.zeros((FRAMES, episodes, 1))
    for episode in range(episodes):
        observations[0, episode], _ = env.reset(seed=episode)
        for frame in range(1, FRAMES):
            observations[frame, episode], rewards[frame, episode], *_ = env.step(actions[frame - 1, episode])
    data = {"state": observations, "actions": actions, "rewards": rewards, "terminated": np.zeros_like(rewards)}
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in data.items()}


def train(seed: int, data: dict[str, Tensor], updates: int) -> tuple[Dreamer, float]:
    torch.manual_seed(seed)
    dreamer = Dreamer()
    settings = world_model_loss_kwargs(dreamer.config)
    optimiser = torch.optim.Adam(dreamer.parameters(), lr=3e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    is_first = torch.zeros(WINDOW, BATCH, 1)
    is_first[0] = 1
    for _ in range(updates):
        # Windows start anywhere, as in sheeprl. From rest, the actions alone would tell the model where the arm is.
        frames = torch.randint(FRAMES - WINDOW + 1, (BATCH,)) + torch.arange(WINDOW)[:, None]
        episodes = torch.randint(data["state"].shape[1], (BATCH,))
        batch = {name: values[frames, episodes] for name, values in data.items()} | {"is_first": is_first}
        loss, _, _, metrics = world_model_loss(dreamer.model, batch, entropies=False, **settings)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(dreamer.parameters(), 10.0)
        optimiser.step()
        schedule.step()
    return dreamer, metrics["Loss/observation_loss"].item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=5000)
    parser.add_argument("--episodes", type=int, default=2048)
    options = parser.parse_args()
    torch.set_num_threads(1)  # trained weights differ with the number of threads
    torch.distributions.Distribution.set_default_validate_args(False)  # as sheeprl's own command does
    Path("weights").mkdir(exist_ok=True)
    data = collect(options.episodes)
    for name, seed in SEEDS.items():
        dreamer, loss = train(seed, data, options.updates)
        save_file(dreamer.model.state_dict(), f"weights/{name}.safetensors")
        print(f"weights/{name}.safetensors: observation loss {loss:.4f}", flush=True)
