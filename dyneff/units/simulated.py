"""A simulator as a source of units. They are drawn by rejection, a page at a time.

Each page has its own generator, so asking for more units leaves the earlier ones as they were.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.noise import unit_keys
from dyneff.core.record import derive_seed
from dyneff.core.series import describe
from dyneff.core.world import Array, Branches, Scenes, World, difference, simulate
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Block
from dyneff.units.edits import requests
from dyneff.units.units import Units, branch, matches

PAGE = 128
ROUNDS = 40


@dataclass(frozen=True)
class Simulated:
    world: World
    protocol: Protocol

    def draw(self, block: Block, seed: int) -> Units:
        spec = self.protocol.splits[block.split]
        condition, count = spec.blocks[block.number], spec.units_per_stratum
        parts = []
        for stratum in self.protocol.strata_in(block.split):
            sampler = _Sampler(self.world, self.protocol, block.split, stratum, condition)
            stream = derive_seed(seed, stratum, condition)
            pages = (sampler.page(start, np.random.default_rng([stream, start])) for start in range(0, count, PAGE))
            labels = {"stratum": stratum, "unit": [f"{stratum}-{block.number}-{index}" for index in range(count)]}
            part = table.take(table.stack(pages), np.arange(count))
            parts.append(part | table.broadcast(count, labels) | {"~keys": unit_keys(stream, count)})
        found = table.stack(parts)
        edit, anchor = self.protocol.edits[spec.edits], int(condition["anchor"])
        keys, request, factual, edited = (found.pop(f"~{name}") for name in ("keys", "request", "factual", "edited"))
        actions = found.pop("~actions", None)
        roster = found | table.broadcast(len(keys), {"split": block.split})
        roster["fingerprint"] = _fingerprints(factual[:, : anchor - edit.reveal + 1])
        return Units(block.split, edit, anchor, roster, keys, request, factual, edited, actions)

    def observer(self, units: Units, request: Array | None) -> Callable[[int], Array]:
        if request is None:
            states = units.factual
        elif np.array_equal(request, units.request):
            states = units.edited
        else:
            states = branch(self.world, units.factual[:, : units.anchor + 1], request, units.actions, units.edit_frame)
        return partial(units.observe, self.world, states)

    def gap(self, units: Units) -> float:
        gaps = []
        for states, start in ((units.factual, 0), (units.edited, units.edit_frame)):
            actions = None if units.actions is None else np.concatenate(units.actions[:, start:])
            after = np.asarray(self.world.step(np.concatenate(states[:, start:-1]), actions))
            gaps.append(np.abs(difference(self.world, after, np.concatenate(states[:, start + 1 :]))).max())
        return float(np.max(gaps))


def _fingerprints(histories: Array) -> Array:
    """A unit is its history, whatever is edited. Single precision hides the bits that machines vary."""
    rows = histories.astype("<f4").reshape(len(histories), -1) + 0
    return np.array([hashlib.blake2b(row.tobytes(), digest_size=8).hexdigest() for row in rows], dtype=object)


@dataclass(frozen=True)
class _Sampler:
    world: World
    protocol: Protocol
    split: str
    stratum: str
    condition: dict[str, float]

    def page(self, start: int, rng: Generator) -> table.Table:
        """Features, and arrays under names that start with ~."""
        edit = self.protocol.edits[self.protocol.splits[self.split].edits]
        wanted = requests(edit, self.world.fields, start, PAGE)
        pending, kept = np.arange(PAGE), []
        for attempt in range(ROUNDS):
            slots = np.resize(pending, min(PAGE * 16, max(PAGE, len(pending) * 2**attempt)))
            found = self.candidates(wanted[slots], rng)
            fits = np.ones(len(slots), dtype=bool)
            for where in (self.protocol.strata[self.stratum].where, edit.where, self.condition):
                fits &= matches(found, where, len(slots))
            filled, first = np.unique(slots[fits], return_index=True)
            kept.append(table.take(found, np.flatnonzero(fits)[first]) | {"~slot": filled})
            if not len(pending := np.setdiff1d(pending, filled)):
                page = table.stack(kept)
                return table.take(page, np.argsort(page.pop("~slot")))
        raise InputError(
            f"splits.{self.split}: no scene was found for {len(pending)} of {PAGE} units of the stratum "
            f"{self.stratum} ({describe(self.condition)}): loosen `where`, or use scenes that meet it"
        )

    def candidates(self, request: Array, rng: Generator) -> table.Table:
        world, protocol, count = self.world, self.protocol, len(request)
        anchor = int(self.condition["anchor"])
        frame = anchor - protocol.edits[protocol.splits[self.split].edits].reveal
        steps = anchor + protocol.horizon_of(self.split)
        actions = self.actions(count, steps, rng)
        past, rest = (None, None) if actions is None else (actions[:, :frame].copy(), actions[:, frame:])
        scenes = Scenes(protocol.strata[self.stratum].scenes, count, frame + 1, past, dict(self.condition))
        history = np.asarray(world.sample(scenes, rng), dtype=np.float64)
        if history.shape != (shape := (count, frame + 1, len(world.fields))):
            raise InputError(f"the world's histories have shape {history.shape}: make them {shape}")
        factual = np.concatenate([history[:, :-1], simulate(world, history[:, -1], steps - frame, rest)], axis=1)
        edited = branch(world, factual, request, actions, frame)
        if not (np.isfinite(factual).all() and np.isfinite(edited).all()):
            raise InputError(f"splits.{self.split}: the world gave a state that is not finite: fix its `step`")
        own = world.features(Branches(factual.copy(), edited.copy(), anchor))
        features = {**self.condition, **own, "anchor": anchor, "amplitude": np.abs(request).max(axis=1)}
        arrays = {"~request": request, "~factual": factual, "~edited": edited}
        numbers = {name: values.astype(np.float64) for name, values in table.broadcast(count, features).items()}
        return numbers | arrays | ({} if actions is None else {"~actions": actions})

    def actions(self, count: int, steps: int, rng: Generator) -> Array | None:
        if (source := self.protocol.actions) is None:
            return None
        if source.source == "uniform":
            return rng.uniform(source.low, source.high, (count, steps, len(source.low)))
        actions = np.asarray(self.world.actions(count, steps, rng))
        if actions.shape[:2] != (count, steps):
            raise InputError(f"the world's actions have shape {actions.shape}: make them ({count}, {steps}, ...)")
        return actions
