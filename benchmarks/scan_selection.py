"""What the rules of scan/scan.yaml select from the yardstick's own errors, worked out without dyneff."""

from pathlib import Path

import numpy as np

MOST_ERROR, COVERAGE, REQUIRE = 1.5, 0.6, 2
SEEDS, LAYERS, RANKS = (0, 1, 2), (0, 1, 2, 3), (1, 2, 4, 8)


def selection(file: Path, control_must: str) -> tuple[str, int] | None:
    """The site and rank, where both controls must `pass`, or must `be_worse` in half of the units."""
    errors = dict(np.load(file))

    def share(seed: int, layer: int, rank: int, route: str = "addressable") -> float:
        return float((errors[f"{seed}/{layer}/{rank}/{route}"] <= MOST_ERROR).mean())

    def holds(seed: int, layer: int, rank: int, route: str) -> bool:
        if control_must == "pass":
            return share(seed, layer, rank, route) >= COVERAGE
        own, control = (errors[f"{seed}/{layer}/{rank}/{each}"] for each in ("addressable", route))
        return bool((control > own).mean() >= 0.5 and np.median(control) > np.median(own))

    for rank in RANKS:
        coverage = {layer: sorted(share(seed, layer, rank) for seed in SEEDS)[-REQUIRE] for layer in LAYERS}
        for layer in sorted(LAYERS, key=coverage.__getitem__, reverse=True):
            passing = [seed for seed in SEEDS if share(seed, layer, rank) >= COVERAGE]
            for route in ("wrong_sign", "random"):
                passing = [seed for seed in passing if holds(seed, layer, rank, route)]
            if len(passing) >= REQUIRE:
                return f"L{layer}", rank
    return None
