"""A tiny study in a user's own folder. Its model is exact up to sampling noise, and has a rank-1 carrier."""

import json
import secrets
from contextlib import contextmanager
from textwrap import dedent

import torch

from dyneff.engine import worker
from dyneff.engine.context import Context, Weights
from dyneff.engine.jobs import Checkpoint, Draw, Ideal, Inspect
from dyneff.metrics.ideal import Predictor
from dyneff.protocol.plan import blocks_of
from dyneff.registry.identity import source_pins
from dyneff.registry.workspace import read_draft

ADAPTER = """\
import numpy as np
import torch
from torch import nn

import dyneff


class World(dyneff.World):
    fields = ("x", "v")
    noise_size = 2

    def start(self, scenes, rng):
        return rng.uniform(-1, 1, (scenes.count, 2))

    def step(self, state, action):
        v = state[:, 1] + 0.1 * action[:, 0]
        return np.stack([state[:, 0] + 0.1 * v, v], axis=1)

    def observe(self, state, noise):
        return state + 0.001 * noise


class Plain(nn.Module):
    noise_size = 3

    def __init__(self):
        super().__init__()
        self.spread = nn.Parameter(torch.full((3,), 0.002))

    def initial(self, batch):
        return {"mean": torch.zeros(batch, 3), "sample": torch.zeros(batch, 3)}

    def step(self, state, action, observation, noise):
        x, v, spare = state["sample"].unbind(1)
        v = v if action is None else v + 0.1 * action[:, 0]
        x, v = (x + 0.1 * v, v) if observation is None else self.see(x, observation)
        mean = torch.stack([x, v, spare], dim=1)
        return {"mean": mean, "sample": mean + self.spread * noise}

    def see(self, x, observation):
        return observation.unbind(1)


class Decoding(Plain):
    def decode(self, state):
        return state["sample"][:, :2]


class Model(Decoding):
    def redraw(self, state, noise):
        return state | {"sample": state["mean"] + self.spread * noise}
"""

CAMERA = """
class World(World):
    def observe(self, state, noise):
        row = 255 * np.exp(-8 * (np.linspace(-3, 3, 64) - state[:, :1]) ** 2)
        return row[:, None].repeat(4, axis=1).round().astype(np.uint8)

class Model(Model):
    def see(self, x, observation):
        assert observation.dtype == torch.uint8 and observation.shape[1:] == (4, 64)
        row = observation.float().mean(1)
        centre = row @ torch.linspace(-3, 3, 64) / row.sum(1)
        return centre, (centre - x) / 0.1
"""

CONTROLS = [
    {"route": "native", "must": "pass"},
    {"route": "full_hidden", "must": "equal", "to": "native", "tolerance": 1e-6},
    {"route": "no_patch", "must": "equal", "to": "factual", "tolerance": 1e-6},
    {"route": "random", "must": "fail"},
]


def write_study(folder, code="", panel=None, beside=None, **changes):
    """`code` goes at the end of adapter.py. `beside` maps more paths to their text."""
    split = {"edits": "v", "anchors": [3], "units_per_stratum": 24}
    claim = {"panel": "p", "split": "test", "route": "addressable", "carrier": "v", "rank": 1}
    own = {"model": "adapter:Model", "checkpoints": {"a": "a.pt"}, "require": 1, "site": ["mean"]}
    protocol = {
        "format": 1,
        "name": "own",
        "world": "adapter:World",
        "files": ["adapter.py"],
        "actions": {"source": "uniform", "low": [-1], "high": [1]},
        "horizon": 3,
        "strata": {"all": {}},
        "edits": {"v": {"fields": ["v"], "amplitudes": [1]}},
        "splits": {
            "fit": split | {"role": "fit", "seed": 1},
            "test": split | {"role": "confirmation", "seed": 2},
        },
        "panels": {"p": own | (panel or {})},
        "carriers": {"v": {"fit": "fit"}},
        "coverage": 0.8,
        "scales": {"x": 1, "v": 1},
        "thresholds": {"all": {"M1": 0.2, "M3": 0.2, "M4": 0.2}},
        "claims": {"c": claim | {"controls": CONTROLS}},
    }
    files = {"own.json": json.dumps(protocol | changes), "adapter.py": ADAPTER + dedent(code)}
    for name, text in (files | (beside or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    torch.save({"spread": torch.full((3,), 0.002)}, folder / "a.pt")
    return folder


@contextmanager
def in_this_process(folder):
    """Runs jobs as a worker would. An error in a real one would cost the next test a fresh import of torch."""
    draft = read_draft("own.json", folder)
    sources = source_pins(draft.lock)
    context = Context(secrets.token_hex(8), draft.source.protocol, folder, ".", sources, "cpu", None)
    try:
        yield context.protocol, lambda job: worker.execute(context, job)
    finally:
        worker.close()


def problems_of(folder):
    """What the adapter checks find. The model keeps the weights that it was built with."""
    with in_this_process(folder) as (protocol, run):
        units, _ = run(Draw(blocks_of(protocol, "fit")[0], 1))
        weights = Weights("p", "a")
        run(Ideal(Checkpoint(weights, protocol.scales), units, [Predictor("perfect")]))
        return list(run(Inspect(weights, {"v": units[:8]}))["problems"].get("text", ()))
