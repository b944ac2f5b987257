"""What dyneff asks of a simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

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


@dataclass(frozen=True)
class Rollout:
    """What a metric function scores."""

    decoded: Array
    """[unit, horizon + 1, field], from the anchor on, in physical units."""
    truth: Array
    """The same frames of the simulator."""
    edit: Array
    """[unit, field]: the requested change."""
    scales: Array
    """[field]."""
    fields: Sequence[str]


class World:
    """A deterministic simulator over batches. A state is a row of float64 values, one for each field."""

    fields: Sequence[str]
    """Fields named `GROUP.NAME` form groups, such as the objects that `wrong_object` swaps."""
    periods: Mapping[str, float] = {}
    """Fields that wrap round, such as angles, with their period."""
    noise_size: int = 0
    """How many standard normal draws `observe` needs for each state."""
    indicators: Sequence[str] = ()
    """The derived features that are 0 or 1."""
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

    def actions(self, count: int, steps: int, rng: Generator) -> Array:
        """Actions [unit, step, action], for a protocol that says `actions: {source: world}`."""
        raise NotImplementedError("`actions: {source: world}` needs a World with `actions`")

    def features(self, branches: Branches) -> Mapping[str, Array]:
        """Numbers or flags [unit] for `where` to test."""
        return {}

    def derived(self, state: Array) -> Mapping[str, Array]:
        """M2's features [unit] of states [unit, field]."""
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


def difference(world: World, value: Array, reference: Array) -> Array:
    """value - reference over [..., field], the short way round for fields that wrap."""
    gap: Array = value - reference
    for name, period in world.periods.items():
        column = gap[..., list(world.fields).index(name)]
        column -= period * np.round(column / period)
    return gap
