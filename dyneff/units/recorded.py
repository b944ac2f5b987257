"""`recorded@1`: pairs of factual and edited episodes from a file, as a source of units."""

from collections.abc import Callable, Set
from pathlib import Path

import numpy as np

from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.noise import unit_keys
from dyneff.core.record import derive_seed
from dyneff.core.world import Array, World
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Block
from dyneff.units.edits import columns
from dyneff.units.features import features, has_effect, size
from dyneff.units.pairs import read_pairs
from dyneff.units.source import MAY_REPEAT
from dyneff.units.units import Units, fingerprints, matches


class Recorded:
    def __init__(self, protocol: Protocol, folder: Path) -> None:
        assert protocol.world
        self.protocol, self.label, self.world = protocol, str(protocol.world.arguments["file"]), World()
        slots = dict.fromkeys(name for edit in protocol.edits.values() for name in edit.fields)
        self.world.fields = tuple(protocol.world.arguments.get("fields") or slots)
        self.arrays = read_pairs(folder / self.label, self.label, self.world.fields)
        self.has_states = "states" in self.arrays
        if not self.has_states and (lacking := [name for name, each in protocol.panels.items() if not each.latent]):
            raise InputError(
                f"{self.label} has no `states` to judge by: add them, or give panels.{lacking[0]} `latent`"
            )

    def draw(self, block: Block, seed: int, taken: Set[str] = frozenset()) -> Units:
        protocol, spec = self.protocol, self.protocol.splits[block.split]
        edit, condition = protocol.edit_of(block.split), spec.blocks[block.number]
        anchor, request = int(condition["anchor"]), self._requests(block.split)
        frames = self._frames(block.split, anchor)
        found, usable = self._describe(block.split, anchor, frames, request)
        order, histories, parts = self._shuffled(derive_seed(seed, condition)), set(taken), []
        for stratum in protocol.strata_in(block.split):
            fits = usable.copy()
            for where in (protocol.strata[stratum].where, edit.where, condition):
                fits &= matches(found, where, len(fits))
            pairs = self._choose(block.split, stratum, order[fits[order]], found, histories)
            usable[pairs] = False
            labels = {"stratum": stratum, "unit": [f"{stratum}-{block.number}-{index}" for index in range(len(pairs))]}
            parts.append(table.take(found, pairs) | table.broadcast(len(pairs), labels | {"split": block.split}))
        roster = table.stack(parts)
        pairs = roster["pair"]
        factual = edited = np.empty((len(pairs), frames, 0))
        if self.has_states:
            factual, edited = (
                self.arrays[name][pairs, :frames].astype(np.float64) for name in ("states", "edited_states")
            )
        actions = self.arrays["actions"][pairs, : frames - 1] if "actions" in self.arrays else None
        keys = unit_keys(seed, len(request))[pairs]
        return Units(block.split, edit, anchor, roster, keys, request[pairs], factual, edited, actions, protocol.lead)

    def observer(self, units: Units, request: Array | None) -> Callable[[int], Array]:
        name = "edited_observations" if request is not None and request.any() else "observations"
        return lambda frame: self.arrays[name][units.roster["pair"], frame]

    def gap(self, units: Units) -> None:
        return None

    def _requests(self, split: str) -> Array:
        slots, given = self.protocol.edit_of(split).fields, self.arrays["edit"]
        if given.shape[1] != len(slots):
            raise InputError(f"{self.label} has {given.shape[1]} columns in `edit`, for the fields {', '.join(slots)}")
        request = np.zeros((len(given), len(self.world.fields)))
        request[:, columns(self.world.fields, slots)] = given
        return request

    def _frames(self, split: str, anchor: int) -> int:
        frames = anchor + self.protocol.horizon_of(split) + self.protocol.lead + 1
        latent = any(panel.latent for panel in self.protocol.panels.values())
        wanted = {"observations": frames if latent else anchor + 1, "states": frames, "actions": frames - 1}
        for name, count in wanted.items():
            if name in self.arrays and (held := self.arrays[name].shape[1]) < count:
                raise InputError(
                    f"splits.{split} needs {count} frames of `{name}`, and {self.label} has {held}: "
                    "use an earlier anchor or a shorter horizon"
                )
        return frames

    def _describe(self, split: str, anchor: int, frames: int, request: Array) -> tuple[table.Table, Array]:
        """Every pair's features, and whether this split can use it."""
        protocol, arrays, frame = self.protocol, self.arrays, anchor - self.protocol.edit_of(split).reveal
        factual, edited = (
            arrays[name]
            for name in (("states", "edited_states") if self.has_states else ("observations", "edited_observations"))
        )
        # Frame by frame, since images in float64 would take eight times their memory.
        gaps = ((edited[:, k].astype(np.float64) - factual[:, k]).reshape(len(factual), -1) for k in range(frames))
        effect = np.stack([gap if self.has_states else np.linalg.norm(gap, axis=1, keepdims=True) for gap in gaps], 1)
        parted = int(effect.any(axis=(0, 2)).argmax())
        # Pairs that differ from their first frame on were recorded apart, and show nothing of when they were edited.
        if parted and (parted < frame or (self.has_states and parted > frame)):
            raise InputError(
                f"splits.{split} has the edit at frame {frame}, but the pairs in {self.label} first differ at frame "
                f"{parted}: correct its `anchors`, or the edit's `reveal`"
            )
        found = features({}, anchor, request, self.world.fields, size(effect[:, anchor + 1 : frames - protocol.lead]))
        found |= {
            "pair": np.arange(len(request)),
            "fingerprint": np.concatenate(
                [fingerprints(part) for part in np.array_split(factual[:, : frame + 1], -(-len(factual) // 256))]
            ),
        }
        if "group" in arrays:
            found["group"] = arrays["group"]
        usable = request.any(axis=1) & has_effect(
            protocol, split, effect[:, anchor:], self.world.fields if self.has_states else None
        )
        return found, usable & (arrays["split"] == split) if "split" in arrays else usable

    def _shuffled(self, seed: int) -> Array:
        """The pairs, group by group, so that a fit split uses up as few groups as it can."""
        rng, count = np.random.default_rng(seed), len(self.arrays["edit"])
        groups = table.factorise(self.arrays.get("group", np.arange(count)))[1]
        return np.lexsort((rng.permutation(count), rng.permutation(groups.max() + 1)[groups]))

    def _choose(self, split: str, stratum: str, pairs: Array, found: table.Table, taken: set[str]) -> Array:
        spec, chosen = self.protocol.splits[split], list[int]()
        for pair in pairs.tolist():
            own = [found["fingerprint"][pair], *([f"group {found['group'][pair]}"] if "group" in found else [])]
            if taken.isdisjoint(own):
                chosen.append(pair)
                if spec.role not in MAY_REPEAT:
                    taken.update(own)
                if len(chosen) == spec.units_per_stratum:
                    return np.array(chosen)
        named = f' whose `split` is "{split}"' if "split" in self.arrays else ""
        raise InputError(
            f"splits.{split} asks for {spec.units_per_stratum} units of the stratum {stratum}, but {self.label} ran "
            f"out after {len(chosen)} pairs{named}. No two splits share a history or a group, and a judged split takes "
            "one pair from each: record more, or ask for fewer"
        )
