"""gymnasium's Pendulum and torchrl's RSSM, as dyneff sees them."""

import numpy as np
import torch
from gymnasium.envs.classic_control import PendulumEnv
from torch import Tensor, nn
from torchrl.data import Unbounded
from torchrl.modules import MLP, RSSMPosterior, RSSMPrior

import dyneff

State = dict[str, Tensor]
SPEED = 4.0  # brings angular velocity near the range of the cosine and the sine


class Pendulum(dyneff.SingleWorld):
    fields = ("angle", "angular_velocity")

    def __init__(self) -> None:
        self.env, self.periods = PendulumEnv(), {"angle": 2 * np.pi}

    def start_one(self, scenes: str, rng: np.random.Generator) -> np.ndarray:
        self.env.np_random = rng
        self.env.reset()
        return self.env.state

    def step_one(self, state: np.ndarray, action: np.ndarray | None) -> np.ndarray:
        self.env.state = state
        self.env.step(action)
        return self.env.state

    def observe_one(self, state: np.ndarray, noise: np.ndarray) -> np.ndarray:
        self.env.state = state
        return np.asarray(self.env._get_obs() / [1, 1, SPEED])


class RSSM(nn.Module):
    def __init__(self, belief: int = 64, latent: int = 8) -> None:
        super().__init__()
        self.noise_size, self.sizes = latent, {"belief": belief, "sample": latent}
        self.prior = RSSMPrior(Unbounded(1), belief, belief, latent, action_dim=1)
        self.posterior = RSSMPosterior(belief, latent, rnn_hidden_dim=belief, obs_embed_dim=belief)
        self.encoder = MLP(3, belief, num_cells=[belief], activation_class=nn.ELU)
        self.decoder = MLP(belief + latent, 3, num_cells=[belief], activation_class=nn.ELU)

    def initial(self, batch: int) -> State:
        return {name: torch.zeros(batch, size) for name, size in self.sizes.items()}

    def step(self, state: State, action: Tensor | None, observation: Tensor | None, noise: Tensor) -> State:
        torque = noise.new_zeros(len(noise), 1) if action is None else action
        mean, std, sample, belief = self.prior(state["sample"], state["belief"], torque, noise)
        state = {"belief": belief, "mean": mean, "std": std, "sample": sample}
        return state if observation is None else self.correct(state, observation, noise)

    def correct(self, state: State, observation: Tensor, noise: Tensor) -> State:
        mean, std, sample = self.posterior(state["belief"], self.encoder(observation), noise)
        return state | {"mean": mean, "std": std, "sample": sample}

    def redraw(self, state: State, noise: Tensor) -> State:
        # Only the sample is read downstream, so a patch of its distribution would otherwise do nothing.
        return state | {"sample": state["mean"] + noise * state["std"]}

    def decode(self, state: State) -> Tensor:
        cos, sin, speed = self.decoder(state["belief"], state["sample"]).unbind(1)
        return torch.stack([sin.atan2(cos), SPEED * speed], dim=1)
