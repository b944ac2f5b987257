"""Write the yardstick's own units and weights into the working directory: `python export.py SCRIPT`."""

import runpy
import sys
from pathlib import Path

import numpy as np
import torch


def export(script: dict, folder: Path) -> None:
    """`script` holds the names that scan_yardstick.py defines."""
    sizes = {"fit": script["FIT_UNITS"], "development": script["UNITS"]}
    drawn = [script["units"](count, seed) for seed, count in enumerate(sizes.values(), 1)]
    factual, edited, edit = (torch.cat(parts).numpy() for parts in zip(*drawn, strict=True))
    np.savez(
        folder / "pairs.npz",
        observations=factual,
        edited_observations=edited,
        states=factual,
        edited_states=edited,
        edit=edit,
        split=np.repeat(list(sizes), list(sizes.values())),
    )
    (folder / "weights").mkdir()
    for seed in script["SEEDS"]:
        torch.manual_seed(seed)
        torch.save(script["Predictor"]().state_dict(), folder / f"weights/{seed}.pt")


if __name__ == "__main__":
    export(runpy.run_path(sys.argv[1]), Path.cwd())
