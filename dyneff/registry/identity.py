"""What makes two checkpoints, or two sets of units, the same across studies."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from dyneff.core.record import bare, digest
from dyneff.registry.events import UnitsUsed
from dyneff.registry.lock import Lock
from dyneff.registry.pins import weight_pin
from dyneff.units.units import Units


def source_pins(lock: Lock) -> dict[str, str]:
    protocol = lock.protocol
    weights = {
        weight_pin(protocol, name, each) for name, panel in protocol.panels.items() for each in panel.checkpoints
    }
    return {name: value for name, value in lock.files.items() if name not in weights}


def recipe_digest(lock: Lock, panel: str, checkpoint: str, code: bool = True) -> str | None:
    """Of all that the trained weights depend on, with or without the pinned code."""
    protocol, spec = lock.protocol, lock.protocol.panels[panel]
    if not (spec.train and spec.model and protocol.world):
        return None
    split = protocol.splits[spec.train.split]
    return digest(
        {
            "seed": checkpoint,
            "model": spec.model.plain(),
            "recipe": spec.train.plain() | {"split": None},
            "units": split.plain() | {"edits": protocol.edits[split.edits].plain(), "strata": None},
            "strata": {name: protocol.strata[name].plain() for name in protocol.strata_in(spec.train.split)},
            "horizon": protocol.horizon_of(spec.train.split),
            "world": protocol.model_dump(mode="json", include={"world", "visible", "actions"}),
            "code": source_pins(lock) if code and not (spec.model.built_in and protocol.world.built_in) else {},
        }
    )


def units_used(lock: Lock, blocks: Sequence[Units]) -> UnitsUsed:
    """The marks are, in each block and stratum, the random stream, the first unit and the lowest fingerprints.

    The stream survives a change of edit or of `where`. Two samples of one fixed pool likely share the lowest.
    Recorded pairs are few enough to be drawn again, so each pair and each group has a mark.
    """
    protocol = lock.protocol
    world = protocol.world.use if protocol.world else ""
    split, marks = blocks[0].split, set()
    for units in blocks:
        for stratum in protocol.strata_in(split):
            inside = units.roster["stratum"] == stratum
            own, stream = units.roster["fingerprint"][inside], str(units.keys[inside][0])
            if protocol.world and protocol.recorded:
                file = lock.files[PurePath(str(protocol.world.arguments["file"])).as_posix()]
                groups = units.roster["group"][inside] if "group" in units.roster else ()
                marks |= {*own, *(bare(digest([file, str(group)]))[:16] for group in groups)}
            else:
                marks |= {bare(digest([world, protocol.strata[stratum].scenes, stream]))[:16], own[0], *sorted(own)[:2]}
    prints = np.concatenate([units.roster["fingerprint"] for units in blocks])
    return UnitsUsed(
        split=split,
        role=protocol.splits[split].role,
        count=len(prints),
        digest="sha256:" + hashlib.sha256("".join(prints).encode()).hexdigest(),
        marks=tuple(sorted(marks)),
    )
