"""Train three RSSMs on Pendulum with random torques, and save their weights."""

import argparse
from pathlib import Path

import numpy as np
import torch
from adapter import RSSM, Pendulum
from safetensors.torch import save_file
from torch import Tensor
from torch.distributions import Normal, kl_divergence

SEEDS = {"a": 1, "b": 2, "c": 3}
BATCH, SEEN, IMAGINED = 64, 8, 10
KL_WEIGHT = 1e-4


def collect(count: int) -> tuple[Tensor, Tensor]:
    """Observations, and the torque that led to each frame, as [frame, episode, value]."""
    world, rng = Pendulum(), np.random.default_rng(0)
    torques = rng.uniform(-2, 2, (SEEN + IMAGINED, count, 1))
    torques[0] = 0
    states = [np.stack([world.start_one("default", rng) for _ in range(count)])]
    for frame in range(1, SEEN + IMAGINED):
        states.append(world.step(states[-1], torques[frame]))
        if frame < SEEN:
            # A filter that never saw a kick would trust its prior over an edited observation.
            states[-1][:, 1] += rng.uniform(-2.5, 2.5, count) * (rng.random(count) < 0.2)
    observations = np.stack([world.observe(state, np.empty((count, 0))) for state in states])
    return torch.tensor(observations, dtype=torch.float32), torch.tensor(torques, dtype=torch.float32)


def loss_of(model: RSSM, observations: Tensor, torques: Tensor) -> Tensor:
    """The error of the filtered and the imagined frames, and the posterior's divergence from the prior."""
    state, latents, divergences = model.initial(BATCH), [], []
    for frame, noise in enumerate(torch.randn(len(torques), BATCH, model.noise_size)):
        state = prior = model.step(state, torques[frame], None, noise)
        if frame < SEEN:
            state = model.correct(prior, observations[frame], noise)
            pair = (Normal(each["mean"], each["std"], validate_args=False) for each in (state, prior))
            divergences.append(kl_divergence(*pair).sum(1))
        latents.append(torch.cat([state["belief"], state["sample"]], dim=1))
    error: Tensor = (model.decoder(torch.stack(latents)) - observations).square().mean()
    return error + KL_WEIGHT * torch.stack(divergences).mean()


def train(seed: int, observations: Tensor, torques: Tensor, updates: int) -> tuple[RSSM, float]:
    torch.manual_seed(seed)
    model = RSSM()
    optimiser = torch.optim.Adam(model.parameters(), lr=5e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, updates)
    for _ in range(updates):
        rows = torch.randint(observations.shape[1], (BATCH,))
        loss = loss_of(model, observations[:, rows], torques[:, rows])
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return model, loss.item()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=1800)
    parser.add_argument("--episodes", type=int, default=8192)
    options = parser.parse_args()
    torch.set_num_threads(1)  # trained weights differ with the number of threads
    (folder := Path(__file__).parent / "weights").mkdir(exist_ok=True)
    data = collect(options.episodes)
    for name, seed in SEEDS.items():
        model, loss = train(seed, *data, options.updates)
        save_file(model.state_dict(), folder / f"{name}.safetensors")
        print(f"weights/{name}.safetensors: loss {loss:.5f}")
