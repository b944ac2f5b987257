"""A simulator as a source of units."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from dyneff.core import table
from dyneff.core.noise import unit_keys
from dyneff.core.record import derive_seed
from dyneff.core.world import Array, World, short_way
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Block
from dyneff.units.sampler import PAGE, Editor, Sampler
from dyneff.units.units import Units, branch


@dataclass(frozen=True)
class Simulated:
    world: World
    protocol: Protocol
    editors: Mapping[str, Editor] = field(default_factory=dict)
    """The function of each edit that has one."""

    def draw(self, block: Block, seed: int, taken: Set[str] = frozenset()) -> Units:
        """Each page has its own generator, so asking for more units leaves the earlier ones as they were."""
        protocol, spec = self.protocol, self.protocol.splits[block.split]
        condition, count = spec.blocks[block.number], spec.units_per_stratum
        parts, histories = [], set(taken)
        for stratum in protocol.strata_in(block.split):
            sampler = Sampler(
                self.world, protocol, block.split, stratum, condition, self.editors.get(spec.edits), histories
            )
            stream = derive_seed(seed, stratum, condition)
            pages = [
                sampler.page(start, min(PAGE, count - start), np.random.default_rng([stream, start]))
                for start in range(0, count, PAGE)
            ]
            labels = {"stratum": stratum, "unit": [f"{stratum}-{block.number}-{index}" for index in range(count)]}
            parts.append(table.stack(pages) | table.broadcast(count, labels) | {"~keys": unit_keys(stream, count)})
        found = table.stack(parts)
        keys, request, factual, edited = (found.pop(f"~{name}") for name in ("keys", "request", "factual", "edited"))
        actions = found.pop("~actions", None)
        roster = found | table.broadcast(len(keys), {"split": block.split})
        edit, anchor = protocol.edits[spec.edits], int(condition["anchor"])
        return Units(block.split, edit, anchor, roster, keys, request, factual, edited, actions, protocol.lead)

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
            gaps.append(
                np.abs(
                    short_way(
                        after - np.concatenate(states[:, start + 1 :]), list(self.world.fields), self.world.periods
                    )
                ).max()
            )
        return float(np.max(gaps))
