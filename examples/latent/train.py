"""Train three predictors on films of their own, none of which is in pairs.npz."""

import argparse
from pathlib import Path

import numpy as np
import torch
from adapter import Predictor
from record import FRAMES, draw, film
from safetensors.torch import save_file
from torch import Tensor

SEEDS = {"a": 1, "b": 2, "c": 3}
BATCH, SEEN = 48, 6


def collect(count: int) -> tuple[Tensor, Tensor]:
    """Images, and the force that led to each frame, as [run, frame, ...]."""
    rng = np.random.default_rng(1)
    starts, forces = draw(count, rng)
    # A filter that never saw a push would trust its memory over what it sees.
    pushes = rng.uniform(-0.025, 0.025, (count, FRAMES)) * (rng.random((count, FRAMES)) < 0.2)
    pushes[:, SEEN - 2 :] = 0
    images, _ = film(starts, forces, pushes)
    return torch.tensor(images), torch.tensor(np.pad(forces, [(0, 0), (1, 0), (0, 0)]), dtype=torch.float32)


def loss_of(model: Predictor, images: Tensor, forces: Tensor) -> Tensor:
    """The error of the imagined embeddings, and a term that keeps them from collapsing to a point."""
    embeddings = model.embed(images.flatten(0, 1)).unflatten(0, (BATCH, FRAMES))
    state, imagined = model.initial(BATCH), []
    for frame in range(FRAMES):
        state = model.advance(state["memory"], forces[:, frame], embeddings[:, frame] if frame < SEEN else None)
        imagined.append(state["embedding"])
    error = (torch.stack(imagined, dim=1) - embeddings)[:, SEEN:].square().mean()
    covariance = embeddings.flatten(0, 1).T.cov()
    return error + 0.1 * (covariance.trace() - covariance.logdet() - len(covariance))  # least at the identity


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=1500)
    parser.add_argument("--runs", type=int, default=2048)
    options = parser.parse_args()
    torch.set_num_threads(1)  # trained weights differ with the number of threads
    Path("weights").mkdir(exist_ok=True)
    images, forces = collect(options.runs)
    for name, seed in SEEDS.items():
        torch.manual_seed(seed)
        model = Predictor()
        optimiser = torch.optim.Adam(model.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=options.updates, pct_start=0.05)
        for rows in torch.randint(options.runs, (options.updates, BATCH)):
            loss = loss_of(model, images[rows], forces[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        save_file(model.state_dict(), f"weights/{name}.safetensors")
        print(f"weights/{name}.safetensors: loss {loss.item():.4f}", flush=True)
