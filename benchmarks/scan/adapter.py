"""The yardstick's transformer and its error, as dyneff sees them."""

import numpy as np
from torch import nn
from transformers import GPT2Config, GPT2Model


class Predictor(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = {"n_positions": 32, "n_embd": 128, "n_layer": 4, "n_head": 4}
        self.gpt = GPT2Model(GPT2Config(vocab_size=1, bos_token_id=0, eos_token_id=0, **sizes))
        self.embed, self.head = nn.Linear(4, 128), nn.Linear(128, 4)

    def initial(self, batch):
        return {"cache": None}

    def step(self, state, action, observation, noise):
        frame = state["predicted"] if observation is None else observation
        output = self.gpt(inputs_embeds=self.embed(frame[:, None]), cache=state["cache"], use_cache=True)
        return {"predicted": self.head(output.last_hidden_state[:, -1]), "cache": output.cache}

    def decode(self, state):
        return state["predicted"]


def error(rollout):
    """Over all twelve predicted frames, unscaled."""
    return np.sqrt(np.square(rollout.decoded - rollout.truth).mean(axis=(1, 2)))
