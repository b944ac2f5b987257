"""Write pairs.npz: a stand-in for your own recordings, from a line camera that films a swinging light."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
PAIRS, FRAMES, PUSHED = 768, 14, 3


def film(start: Array, pushes: Array) -> tuple[Array, Array]:
    """Images [run, frame, pixel] and states [run, frame, field]. `pushes` [run, frame] is added to the velocity."""
    (x, v), frames = start.T, []
    for push in pushes.T:
        v = v + push
        frames.append(np.stack([x, v], axis=1))
        v = v - 0.4 * x
        x = x + 0.4 * v
    states = np.stack(frames, axis=1)
    return np.exp(-4 * (states[..., :1] - np.linspace(-2.5, 2.5, 16)) ** 2), states


if __name__ == "__main__":
    start, pushes = np.random.default_rng(0).uniform(-0.7, 0.7, (PAIRS, 2)), np.zeros((PAIRS, FRAMES))
    observations, states = film(start, pushes)
    pushes[:, PUSHED] = np.resize([-0.8, -0.4, 0.4, 0.8], PAIRS)
    edited_observations, edited_states = film(start, pushes)
    np.savez(
        Path(__file__).parent / "pairs.npz",
        # [pair, frame, ...]. The two runs of a pair are the same until the edit.
        observations=observations,
        edited_observations=edited_observations,
        # [pair, slot]: the change to each of the edit's fields.
        edit=pushes[:, [PUSHED]],
        # [pair, frame, field]. These are optional, and let a patch depend on the state.
        states=states,
        edited_states=edited_states,
    )
    print(f"pairs.npz: {PAIRS} pairs of {FRAMES} frames")
