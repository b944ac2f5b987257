"""gymnasium's MuJoCo Reacher and sheeprl's DreamerV3, as dyneff sees them."""

import gymnasium
import hydra
import mujoco
import numpy as np
import torch
from lightning import Fabric
from omegaconf import OmegaConf
from safetensors.torch import load_file
from sheeprl.algos.dreamer_v3.agent import build_agent
from sheeprl.utils.utils import dotdict, symexp
from torch import Tensor, nn

import dyneff

State = dict[str, Tensor]


class Reacher(dyneff.SingleWorld):
    outputs = ("shoulder", "elbow", "shoulder_speed", "elbow_speed")
    fields = ("shoulder", "elbow", "goal_x", "goal_y", "shoulder_speed", "elbow_speed", "goal_vx", "goal_vy")

    def __init__(self) -> None:
        self.env, self.periods = gymnasium.make("Reacher-v5").unwrapped, dict.fromkeys(self.fields[:2], 2 * np.pi)

    def start_one(self, scenes: str, rng: np.random.Generator) -> np.ndarray:
        self.env.np_random = rng
        self.env.reset()
        for action in rng.uniform(-1, 1, (20, 2)):  # the arm is moving by the time that the model first sees it
            self.env.do_simulation(action, self.env.frame_skip)
        return self.env.state_vector()

    def step_one(self, state: np.ndarray, action: np.ndarray) -> np.ndarray:
        mujoco.mj_resetData(self.env.model, self.env.data)  # or the solver starts from the last call's answer
        self.env.set_state(state[:4], state[4:])
        self.env.do_simulation(action, self.env.frame_skip)
        return self.env.state_vector()

    def observe_one(self, state: np.ndarray, noise: np.ndarray) -> np.ndarray:
        self.env.set_state(state[:4], state[4:])
        return self.env._get_obs()

    def readout(self, state: np.ndarray) -> np.ndarray:
        return state[:, [0, 1, 4, 5]]


class Dreamer(nn.Module):
    """sheeprl's tensors are [1, unit, value]. The state's leaves are [unit, value]."""

    def __init__(self, checkpoint: str | None = None) -> None:
        super().__init__()
        with hydra.initialize_config_module("sheeprl.configs", version_base="1.3"):
            config = hydra.compose("config", ["exp=dreamer_v3", "algo=dreamer_v3_XS"])
        config.merge_with(OmegaConf.load("sheeprl.yaml"))
        self.config = dotdict(OmegaConf.to_container(config, resolve=True))
        space = {"state": gymnasium.spaces.Box(-np.inf, np.inf, (10,))}
        weights = None if checkpoint is None else load_file(checkpoint)
        self.model = build_agent(Fabric(accelerator="cpu"), [2], True, self.config, space, weights)[0]

    def initial(self, batch: int) -> State:
        recurrent, sample = self.model.rssm.get_initial_states((1, batch))
        return {"recurrent": recurrent[0], "sample": sample[0].flatten(1)}

    def step(self, state: State, action: Tensor | None, observation: Tensor | None, noise: None) -> State:
        rssm, recurrent, sample = self.model.rssm, state["recurrent"][None], state["sample"][None]
        torque = sample.new_zeros(1, len(state["sample"]), 2) if action is None else action[None]
        if observation is None:
            sample, recurrent = rssm.imagination(sample, recurrent, torque)
        else:
            recurrent = rssm.recurrent_model(torch.cat([sample, torque], dim=2), recurrent)
            _, sample = rssm._representation(recurrent, self.model.encoder({"state": observation[None]}))
        return {"recurrent": recurrent[0], "sample": sample[0].flatten(1)}

    def decode(self, state: State) -> Tensor:
        seen = symexp(self.model.observation_model(torch.cat([state["sample"], state["recurrent"]], dim=1))["state"])
        return torch.cat([torch.atan2(seen[:, 2:4], seen[:, 0:2]), seen[:, 6:8]], dim=1)
