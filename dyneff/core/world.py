"""What dyneff asks of a simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dyneff.core.errors import InputError

Array = NDArray[Any]


@dataclass(frozen=True)
class Scenes:
    """What `sample` is asked for."""

    name: str
    """The stratum's `scenes`."""
    count: int
    frames: int
    """The length of each history. Its last frame is the one that is edited."""
    actions: Array | None
    """[unit, frames - 1, action]. Action t leads from frame t to frame t + 1."""
    condition: Mapping[str, float]
    """The split's condition: the anchor, and whatever else it names."""


@dataclass(frozen=True)
class Branches:
    """Both branches [unit, frame, field] of some units, from frame 0 to the end of the horizon."""

    factual: Array
    edited: Array
    anchor: int


class World:
    """A deterministic simulator over batches. A state is a row of float64 values, one for each field."""

    fields: Sequence[str]
    """Fields named `GROUP.NAME` form groups, such as the objects that `wrong_object` swaps."""
    outputs: Sequence[str] | None = None
    """The names of what is decoded and judged, where that is not the fields. It needs `readout`."""
    periods: Mapping[str, float] = {}
    """Fields and outputs that wrap round, such as angles, with their period."""
    noise_size: int = 0
    """How many standard normal draws `observe` needs for each state."""
    indicators: Sequence[str] = ()
    """The derived features that are 0 or 1."""
    descriptions: Mapping[str, str] = {}
    """Words for its scenes, fields and features, for the report."""
    discs: Mapping[str, Any] | None = None
    """To be drawn as discs: `radius`, `arena` (half its width) and `centres` (name: [x field, y field])."""

    def start(self, scenes: Scenes, rng: Generator) -> Array:
        """First states [unit, field]. Implement this, or `sample`."""
        raise NotImplementedError("a World needs `start` or `sample`")

    def sample(self, scenes: Scenes, rng: Generator) -> Array:
        """Histories [unit, frame, field]."""
        return simulate(self, self.start(scenes, rng), scenes.frames - 1, scenes.actions)

    def step(self, state: Array, action: Array | None) -> Array:
        """The states [unit, field] one frame later."""
        raise NotImplementedError("a World needs `step`")

    def observe(self, state: Array, noise: Array) -> Array:
        """What the model sees of states [unit, field], given noise [unit, noise_size]. Any shape."""
        raise NotImplementedError("a World needs `observe`")

    def readout(self, state: Array) -> Array:
        """The outputs [unit, output] of states [unit, field]."""
        return state

    def act(self, state: Array, rng: Generator) -> Array:
        """Actions [unit, action] in states [unit, field], for a protocol that says `actions: {source: policy}`."""
        raise NotImplementedError("`actions: {source: policy}` needs a World with `act`")

    def actions(self, count: int, steps: int, rng: Generator) -> Array:
        """Actions [unit, step, action], for a protocol that says `actions: {source: world}`."""
        raise NotImplementedError("`actions: {source: world}` needs a World with `actions`")

    def features(self, branches: Branches) -> Mapping[str, Array]:
        """Numbers or flags [unit] for `where` to test."""
        return {}

    def derived(self, state: Array) -> Mapping[str, Array]:
        """M2's features [unit] of outputs [unit, output]."""
        return {}

    def violations(self, decoded: Array) -> Array | None:
        """M5's terms [unit, term] for decoded rollouts [unit, time, field]. None if there is no M5."""
        return None


class SingleWorld(World):
    """A simulator that handles one state at a time."""

    def start_one(self, scenes: str, rng: Generator) -> Any:
        raise NotImplementedError("a SingleWorld needs `start_one`")

    def step_one(self, state: Array, action: Array | None) -> Any:
        raise NotImplementedError("a SingleWorld needs `step_one`")

    def observe_one(self, state: Array, noise: Array) -> Any:
        raise NotImplementedError("a SingleWorld needs `observe_one`")

    # np.array copies each result at once: simulators often return their own buffer.
    def start(self, scenes: Scenes, rng: Generator) -> Array:
        return np.stack([np.array(self.start_one(scenes.name, rng)) for _ in range(scenes.count)])

    def step(self, state: Array, action: Array | None) -> Array:
        actions = [None] * len(state) if action is None else action
        return np.stack([np.array(self.step_one(*pair)) for pair in zip(state, actions, strict=True)])

    def observe(self, state: Array, noise: Array) -> Array:
        return np.stack([np.array(self.observe_one(*pair)) for pair in zip(state, noise, strict=True)])


def simulate(world: World, state: Array, steps: int, actions: Array | None) -> Array:
    """[unit, steps + 1, field], starting with `state`. Copies go in, so `step` may work in place."""
    states = [np.asarray(state, dtype=np.float64)]
    for step in range(steps):
        action = None if actions is None else actions[:, step].copy()
        states.append(np.array(world.step(states[-1].copy(), action), dtype=np.float64))
    return np.stack(states, axis=1)


def outputs_of(world: World) -> list[str]:
    return list(world.outputs or world.fields)


def read_out(world: World, states: Array) -> Array:
    """The outputs [unit, frame, output] of states [unit, frame, field]."""
    if not world.outputs:
        return states
    found = np.asarray(world.readout(states.reshape(-1, states.shape[2]).copy()), dtype=np.float64)
    if found.shape != (shape := (states.shape[0] * states.shape[1], len(world.outputs))):
        raise InputError(f"the world's `readout` gave shape {found.shape}: make it {shape}, a column for each output")
    return found.reshape(*states.shape[:2], -1)


def short_way(gap: Array, names: Sequence[str], periods: Mapping[str, float]) -> Array:
    """Takes differences [..., name] the short way round, in place, for the names that wrap."""
    for name, period in periods.items():
        if name in names:
            column = gap[..., names.index(name)]
            column -= period * np.round(column / period)
    return gap
