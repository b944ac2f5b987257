"""Train three predictors on films of their own. dyneff cannot tell if a model was trained on the judged pairs."""

from pathlib import Path

import numpy as np
import torch
from adapter import Predictor
from record import FRAMES, film

UPDATES, BATCH, SEEN = 400, 64, 6


def train(seed: int) -> tuple[Predictor, float]:
    torch.manual_seed(seed)
    model, rng = Predictor(), np.random.default_rng([1, seed])
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=UPDATES, pct_start=0.1)
    for _ in range(UPDATES):
        pushes = rng.uniform(-1, 1, (BATCH, FRAMES)) * (rng.random((BATCH, FRAMES)) < 0.2)
        pushes[:, SEEN - 2 :] = 0
        images = torch.tensor(film(rng.uniform(-0.7, 0.7, (BATCH, 2)), pushes)[0]).float()
        states = [model.initial(BATCH)]
        for frame in range(FRAMES):
            states.append(model.step(states[-1], None, images[:, frame] if frame < SEEN else None, None))
        imagined = torch.stack([state["embedding"] for state in states[1 + SEEN :]], dim=1)
        target = model.encoder(images[:, SEEN:])
        # The second term keeps the encoder from giving every image the same embedding.
        loss = (imagined - target).square().mean() + 0.1 * target.var().log().square()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return model, loss.item()


if __name__ == "__main__":
    torch.set_num_threads(1)
    (folder := Path(__file__).parent / "weights").mkdir(exist_ok=True)
    for seed, name in enumerate("abc"):
        model, loss = train(seed)
        torch.save(model.state_dict(), folder / f"{name}.pt")
        print(f"weights/{name}.pt: loss {loss:.5f}")
