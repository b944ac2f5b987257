"""Drawing a study's splits, so that no history is in two of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dyneff.engine.jobs import Draw
from dyneff.engine.pool import Pool
from dyneff.protocol.plan import blocks_of
from dyneff.protocol.seeds import fixed_seeds
from dyneff.store.spill import Mapped
from dyneff.units.checks import disjoint
from dyneff.units.source import MAY_REPEAT
from dyneff.units.units import Units

ORDER = ("training", "fit", "calibration", "development", "confirmation")
"""Confirmation comes last, so that a pilot and a verification draw the same units for every other split."""


@dataclass(frozen=True)
class Drawn:
    units: dict[str, list[Units]]
    """Each split's blocks."""
    checks: list[dict[str, Any]]
    for_scales: Sequence[Units] = ()
    release: Callable[[], None] = lambda: None
    """Frees the memory that the units take, until they are next read."""


def draw_splits(pool: Pool, seeds: Mapping[str, int]) -> Drawn:
    """A split skips the histories of those before it, so those are drawn too, whether or not they are used."""
    protocol = pool.context.protocol
    names = sorted(protocol.splits, key=lambda name: (ORDER.index(protocol.splits[name].role), name))
    earlier = names[: max(map(names.index, seeds), default=0)]
    given = fixed_seeds(protocol, (name for name in earlier if not protocol.confirms(name)))
    given |= seeds
    draws = [Draw(block, given[name]) for name in names if name in given for block in blocks_of(protocol, name)]
    found: dict[str, list[Units]] = {}
    checks, taken = [], dict[str, str]()
    # All are drawn at once, and the few that meet a history which is taken are drawn again.
    mapped = Mapped(pool.stream("Drawing units", draws))
    for draw, (_, (units, rows)) in zip(draws, sorted(mapped.items), strict=True):
        split = draw.block.split
        own = split if protocol.splits[split].role in MAY_REPEAT else None
        if any(taken.get(history, own) != own for history in units.histories):
            avoided = frozenset(history for history, owner in taken.items() if owner != own)
            ((units, rows),) = pool.map("Drawing units", [Draw(draw.block, draw.seed, avoided)])
        taken |= dict.fromkeys(units.histories, split)
        found.setdefault(split, []).append(units)
        checks += rows if split in seeds else []
    wanted = {name: found[name] for name in sorted(seeds)}
    return Drawn(wanted, checks + disjoint(protocol, wanted), found.get(protocol.scale_split or "", []), mapped.release)
