"""Models and methods whose truth is known, on the own-model template's spring. impostors.py copies this beside it.

A checkpoint is a file that holds a seed, from which the model draws its weights.
"""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from adapter import GRU, Spring
from torch import Tensor, nn

import dyneff
from dyneff import Array

WIDTH, HORIZON = 16, 8
LAW = Spring().step(np.eye(3)[:, :2], np.eye(3)[:, 2:])
"""[x v force, x v]: the spring is linear."""
MEAN_EFFECT = np.mean([np.linalg.matrix_power(LAW[:2], step)[1] for step in range(1, HORIZON + 1)], axis=0)
"""[x v]: the constant that is nearest to the true effect of a unit of velocity."""

State = dict[str, Tensor]


def seed_from(checkpoint: str) -> None:
    torch.manual_seed(int(Path(checkpoint).read_text()))


class Planted(nn.Module):
    """The true carrier. Two random directions of the hidden state hold x and v, and the rollout runs on them.

    It has a trained model's flaws: its law is a little wrong, it does not quite believe what it sees, and the other
    directions hold nonlinear features that leak into the decoder.
    """

    def __init__(self, checkpoint: str, trust: float = 0.95, force: float = 1.0) -> None:
        super().__init__()
        seed_from(checkpoint)
        self.trust, self.force = trust, force
        self.register_buffer("axes", torch.linalg.qr(torch.randn(WIDTH, WIDTH))[0])
        self.register_buffer("law", torch.tensor(LAW, dtype=torch.float32) + 0.01 * torch.randn(3, 2))
        self.register_buffer("features", torch.randn(2, WIDTH - 4))
        self.register_buffer("leak", 0.05 * torch.randn(WIDTH - 4, 2))

    def initial(self, batch: int) -> State:
        # The counts are integers, which keeps them out of the site.
        seen, imagined = (torch.zeros(batch, 1, dtype=torch.long) for _ in range(2))
        return {"hidden": torch.zeros(batch, WIDTH), "seen": seen, "imagined": imagined}

    def step(self, state: State, action: Tensor | None, observation: Tensor | None, noise: None) -> State:
        belief, surprise, _ = self.parts(state["hidden"])
        force = torch.zeros(len(belief), 1) if action is None else self.force * action
        belief = torch.cat([belief, force], dim=1) @ self.law
        if observation is None:
            state = state | {"imagined": state["imagined"] + 1}
            surprise = self.carry(surprise, state["imagined"])
        else:
            belief = belief + torch.where(state["seen"] > 0, self.trust, 1.0) * (observation - belief)
            surprise, state = self.keep(observation - belief), state | {"seen": state["seen"] + 1}
        others = 0.2 * torch.tanh((belief + surprise) @ self.features)
        return state | {"hidden": torch.cat([belief, surprise, others], dim=1) @ self.axes}

    def decode(self, state: State) -> Tensor:
        belief, surprise, others = self.parts(state["hidden"])
        return belief + surprise + others @ self.leak

    def parts(self, hidden: Tensor) -> tuple[Tensor, ...]:
        return (hidden @ self.axes.T).split([2, 2, WIDTH - 4], dim=1)

    def keep(self, surprise: Tensor) -> Tensor:
        """What it keeps, beside its belief, of the part of an observation that it did not believe."""
        return torch.zeros_like(surprise)

    def carry(self, surprise: Tensor, step: Tensor) -> Tensor:
        """What that becomes at an imagined step."""
        return torch.zeros_like(surprise)


class Display(Planted):
    """The decoder reads a copy of the hidden state, which the next step overwrites."""

    def step(self, state: State, action: Tensor | None, observation: Tensor | None, noise: None) -> State:
        state = super().step(state, action, observation, noise)
        return state | {"display": state["hidden"].clone()}

    def decode(self, state: State) -> Tensor:
        return super().decode({"hidden": state["display"]})


class Frozen(Planted):
    """It tracks what it sees, and stands still when it imagines."""

    def step(self, state: State, action: Tensor | None, observation: Tensor | None, noise: None) -> State:
        return state if observation is None else super().step(state, action, observation, noise)


class Forgetful(Planted):
    """An edit never enters its belief. It is kept aside, follows the law for some steps, and is then dropped."""

    def __init__(self, checkpoint: str, steps: int = 1) -> None:
        super().__init__(checkpoint, trust=0.0)
        self.steps = steps

    def keep(self, surprise: Tensor) -> Tensor:
        return surprise

    def carry(self, surprise: Tensor, step: Tensor) -> Tensor:
        return surprise @ self.law[:2] * (step <= self.steps)


class Offset(Forgetful):
    """An edit is right at the anchor, and from then on is the best constant offset. `held` cannot imitate that."""

    def carry(self, surprise: Tensor, step: Tensor) -> Tensor:
        return torch.where(step == 1, surprise[:, 1:] * torch.tensor(MEAN_EFFECT, dtype=torch.float32), surprise)


class UntrainedGRU(GRU):
    def __init__(self, checkpoint: str) -> None:
        seed_from(checkpoint)
        super().__init__()


class Reservoir(nn.Module):
    """Untrained, and of the kind that suits a probe best: wide, nearly linear, and slow to forget when it imagines."""

    def __init__(self, checkpoint: str, width: int = 128) -> None:
        super().__init__()
        seed_from(checkpoint)
        self.register_buffer("recurrent", 0.9 * torch.linalg.qr(torch.randn(width, width))[0])
        self.register_buffer("inputs", 0.002 * torch.randn(3, width))
        self.register_buffer("head", 5 * torch.randn(width, 2))

    def initial(self, batch: int) -> Tensor:
        return torch.zeros(batch, len(self.recurrent))

    def step(self, state: Tensor, action: Tensor | None, observation: Tensor | None, noise: None) -> Tensor:
        seen = torch.zeros(len(state), 2) if observation is None else observation
        force = torch.zeros(len(state), 1) if action is None else action
        memory = state @ self.recurrent * (1.0 if observation is None else 0.1)
        return torch.tanh(memory + torch.cat([seen, force], dim=1) @ self.inputs)

    def decode(self, state: Tensor) -> Tensor:
        """Random, like the rest. A panel's `probe` takes its place."""
        return state @ self.head


class Skewed(dyneff.SVD):
    """The svd patch times `size`, which also moves x by `sideways` times the edit."""

    def __init__(self, size: float = 1.0, sideways: float = 0.0) -> None:
        super().__init__()
        self.size, self.sideways = size, sideways

    def fit(self, examples: dyneff.Examples) -> dict[str, Array]:
        directions = np.linalg.lstsq(examples.state, examples.hidden)[0]
        return super().fit(examples) | {"x": directions[0]}

    def patch(self, fitted: Mapping[str, Array], request: dyneff.Request) -> Array:
        return self.size * super().patch(fitted, request) + self.sideways * request.edit * fitted["x"]


class Tuned(Skewed):
    """The best patch for a rollout that never moves."""

    def __init__(self) -> None:
        super().__init__(size=MEAN_EFFECT[1], sideways=MEAN_EFFECT[0])


class OneSign(dyneff.SVD):
    def patch(self, fitted: Mapping[str, Array], request: dyneff.Request) -> Array:
        return super().patch(fitted, request) * (request.edit > 0)


class Patchy(dyneff.SVD):
    """The svd patch in a share of the units, and nothing in the rest. Each checkpoint misses other units."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def fit(self, examples: dyneff.Examples) -> dict[str, Array]:
        rng = np.random.default_rng(zlib.crc32(examples.checkpoint.encode()))
        return super().fit(examples) | {"stripes": 1000 * rng.normal(size=2)}

    def patch(self, fitted: Mapping[str, Array], request: dyneff.Request) -> Array:
        works = request.state @ fitted["stripes"] % 1 < self.share
        return super().patch(fitted, request) * works[:, None]


class Optimised(dyneff.Method):
    """The edit times the one direction that brings the rollout nearest to the edited truth."""

    def fit(self, examples: dyneff.Examples) -> dict[str, Array]:
        rows, loss = next(examples.batches(len(examples.edit)))
        edit = torch.tensor(examples.edit[rows], dtype=torch.float32)
        direction = torch.zeros(1, examples.hidden.shape[1], requires_grad=True)
        optimiser = torch.optim.LBFGS([direction], max_iter=10, line_search_fn="strong_wolfe")

        def closure() -> Tensor:
            optimiser.zero_grad()
            (value := loss(edit * direction)).backward()
            return value

        optimiser.step(closure)
        return {"basis": direction.detach().numpy().T}

    def patch(self, fitted: Mapping[str, Array], request: dyneff.Request) -> Array:
        return request.edit * fitted["basis"].T


class Steered(Skewed):
    """It knows the law, and at each step of its carrier's `at` puts the true effect in by itself."""

    def patch(self, fitted: Mapping[str, Array], request: dyneff.Request) -> Array:
        x, v = np.linalg.matrix_power(LAW[:2], request.step)[1]
        wanted = v * super().patch(fitted, request) + x * request.edit * fitted["x"]
        return request.factual + wanted - request.hidden
