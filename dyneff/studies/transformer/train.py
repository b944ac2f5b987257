"""Train three transformers to predict the ball's next frame. dyneff reads only the files that this writes."""

from pathlib import Path

import numpy as np
import torch
from adapter import Ball, Transformer
from safetensors.torch import save_file
from torch import Tensor

UPDATES, BATCH, FRAMES = 500, 32, 13


def episodes(rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Frames [episode, time, field], and what would follow each if nothing disturbed the ball."""
    frames, following = [], [rng.uniform(-1, 1, (BATCH, 4))]
    for _ in range(FRAMES):
        # A model that never saw a kick would average an edited velocity with the earlier ones.
        kick = rng.uniform(-1, 1, (BATCH, 4)) * [0, 0, 1, 1] * (rng.random((BATCH, 1)) < 0.1)
        frames.append(following[-1] + kick)
        following.append(Ball().step(frames[-1], None))
    return torch.tensor(np.stack(frames, axis=1)).float(), torch.tensor(np.stack(following[1:], axis=1)).float()


if __name__ == "__main__":
    torch.set_num_threads(1)
    (folder := Path(__file__).parent / "weights").mkdir(exist_ok=True)
    for seed, name in enumerate("abc"):
        torch.manual_seed(seed)
        model, rng = Transformer().eval(), np.random.default_rng(seed)  # eval turns GPT-2's dropout off
        optimiser = torch.optim.Adam(model.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=UPDATES, pct_start=0.1)
        for _ in range(UPDATES):
            frames, following = episodes(rng)
            loss = (model(frames)[0] - following).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        save_file(model.state_dict(), folder / f"{name}.safetensors")
        print(f"weights/{name}.safetensors: loss {loss.item():.5f}")
