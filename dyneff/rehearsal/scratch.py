"""The units that a rehearsal runs on. A model never sees a confirmation unit here."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dyneff.core.record import derive_seed
from dyneff.engine.drawing import Drawn, draw_splits
from dyneff.engine.pool import Pool
from dyneff.protocol.model import Protocol
from dyneff.units.units import Units


def draw_scratch(pool: Pool) -> Drawn:
    """Every split at its full size, since a small world may run out of histories."""
    protocol, seeds = pool.context.protocol, {}
    for name, split in protocol.splits.items():
        # Recorded pairs are all there is, so any other seed would only draw some confirmation pairs in their place.
        own = protocol.recorded and isinstance(split.seed, int)
        seeds[name] = int(split.seed) if own else derive_seed("scratch", split.seed, name)
    return draw_splits(pool, seeds)


def stand_in_split(protocol: Protocol, split: str) -> str | None:
    """The split whose units are run in this one's place. None if only confirmation pairs would do."""
    if not (protocol.recorded and protocol.confirms(split)):
        return split

    def shape(name: str) -> object:
        return (
            protocol.splits[name].edits,
            protocol.strata_in(name),
            protocol.splits[name].blocks,
            protocol.horizon_of(name),
        )

    alike = [name for name in protocol.splits if not protocol.confirms(name) and shape(name) == shape(split)]
    return min(alike, key=lambda name: protocol.splits[name].role != "development", default=None)


def cut(protocol: Protocol, drawn: Drawn, most: Mapping[str, int]) -> Drawn:
    """At most so many units in each stratum of each block."""

    def first(units: Units, split: str) -> Units:
        strata = units.roster["stratum"]
        kept = units[np.concatenate([np.flatnonzero(strata == name)[: most[split]] for name in dict.fromkeys(strata)])]
        return replace(kept, split=split, roster=kept.roster | {"split": np.full(len(kept), split, dtype=object)})

    units = {
        name: [first(each, name) for each in drawn.units[stand_in_split(protocol, name) or name]]
        for name in drawn.units
    }
    return Drawn(units, drawn.checks, drawn.for_scales)
