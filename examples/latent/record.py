"""Film pairs of runs of gymnasium's mountain car, the same but for one push, and write pairs.npz."""

import os

import gymnasium
import numpy as np

FRAMES, PUSHED, REPEAT = 14, 3, 5
PAIRS, PUSHES = 768, (-0.02, -0.01, 0.01, 0.02)


def film(starts: np.ndarray, forces: np.ndarray, pushes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Images [run, frame, 20, 32] and states [run, frame, 2]. `pushes` [run, frame] is added to the velocity."""
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    env = gymnasium.make("MountainCarContinuous-v0", render_mode="rgb_array").unwrapped
    env.screen_width, env.screen_height = 160, 96
    images, states = np.zeros((*pushes.shape, 20, 32), np.uint8), np.zeros((*pushes.shape, 2))
    for run, start in enumerate(starts):
        env.state = start
        for frame in range(FRAMES):
            if frame > 0:
                for _ in range(REPEAT):
                    env.step(forces[run, frame - 1])
            states[run, frame] = env.state = env.state + np.array([0, pushes[run, frame]])
            valley = env.render()[16:, :128, 0].reshape(20, 4, 32, 4).mean(axis=(1, 3))
            images[run, frame] = 17 * np.round(valley / 17)  # 16 greys keep the file small
    return images, states


def draw(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Starts near the bottom of the valley, and the force that leads from each frame to the next."""
    return rng.uniform([-0.7, -0.01], [-0.35, 0.01], (count, 2)), rng.uniform(-0.4, 0.4, (count, FRAMES - 1, 1))


if __name__ == "__main__":
    starts, forces = draw(PAIRS, np.random.default_rng(0))
    pushes = np.zeros((PAIRS, FRAMES))
    observations, states = film(starts, forces, pushes)
    pushes[:, PUSHED] = np.resize(PUSHES, PAIRS)
    edited_observations, edited_states = film(starts, forces, pushes)
    np.savez_compressed(
        "pairs.npz",
        observations=observations,
        edited_observations=edited_observations,
        states=states,
        edited_states=edited_states,
        actions=forces,
        edit=pushes[:, [PUSHED]],
    )
