"""Units: a history, an edit, and the factual and edited futures."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dyneff.core import table
from dyneff.core.errors import InputError, suggest
from dyneff.core.noise import Keys, normal
from dyneff.core.world import Array, World, simulate
from dyneff.protocol.setup import Edit
from dyneff.protocol.values import Range


@dataclass(frozen=True)
class Units:
    """Units of one split at one anchor. Arrays are unit-first, and frames run from 0 to the horizon's end."""

    split: str
    edit: Edit
    anchor: int
    roster: table.Table
    """`unit`, `stratum`, `fingerprint` and the features, among them `anchor` and `amplitude`."""
    keys: Keys
    request: Array
    factual: Array
    edited: Array
    actions: Array | None
    lead: int = 0
    """Frames beyond the horizon, for a panel that decodes the next frame."""

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Array | slice) -> "Units":
        arrays = {name: getattr(self, name)[rows] for name in ("keys", "request", "factual", "edited")}
        return replace(
            self,
            roster={name: values[rows] for name, values in self.roster.items()},
            actions=None if self.actions is None else self.actions[rows],
            **arrays,
        )

    @property
    def edit_frame(self) -> int:
        return self.anchor - self.edit.reveal

    @property
    def horizon(self) -> int:
        return int(self.factual.shape[1]) - 1 - self.anchor - self.lead

    @property
    def histories(self) -> list[str]:
        """What no other split may have too: each unit's fingerprint, and its group if it has one."""
        return [*self.roster["fingerprint"], *(f"group {name}" for name in self.roster.get("group", ()))]

    def future(self, states: Array, lead: int) -> Array:
        """The frames [unit, horizon + 1, ...] that a panel with this `lead` decodes."""
        return states[:, self.anchor + lead : self.anchor + lead + self.horizon + 1]

    def batches(self, size: int) -> list["Units"]:
        return [self[start : start + size] for start in range(0, len(self), size)]

    def observe(self, world: World, states: Array, frame: int) -> Array:
        """Observations of one frame of a branch. Every branch gets the same noise."""
        noise = normal(self.keys, f"observation {frame}", world.noise_size)
        return np.asarray(world.observe(states[:, frame].copy(), noise))


def fingerprints(histories: Array) -> Array:
    """A unit is its history, whatever is edited. Single precision hides the bits that machines vary."""
    rows = histories.astype("<f4").reshape(len(histories), -1) + 0
    return np.array([hashlib.blake2b(row.tobytes(), digest_size=8).hexdigest() for row in rows], dtype=object)


def branch(world: World, factual: Array, request: Array, actions: Array | None, frame: int) -> Array:
    """The branch that leaves `factual` [unit, frame, field] when `request` is added at `frame`."""
    rest = None if actions is None else actions[:, frame:]
    future = simulate(world, factual[:, frame] + request, factual.shape[1] - 1 - frame, rest)
    return np.concatenate([factual[:, :frame], future], axis=1)


def matches(features: Mapping[str, Array], where: Mapping[str, bool | float | Range], count: int) -> Array:
    """Which of `count` units meet every condition."""
    keep = np.ones(count, dtype=bool)
    for name, wanted in where.items():
        if name not in features or features[name].dtype == object:
            known = (key for key, values in features.items() if values.dtype != object and key[0] != "~")
            raise InputError(f'"{name}" is not a unit feature {suggest(name, known)}')
        if isinstance(wanted, Range):
            keep &= features[name] >= (-np.inf if wanted.min is None else wanted.min)
            keep &= features[name] <= (np.inf if wanted.max is None else wanted.max)
        else:
            keep &= features[name] == wanted
    return keep
