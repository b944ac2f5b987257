"""The checks that every run makes unasked. Each gives a row of the table `checks`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dyneff.core.world import Array, World, difference
from dyneff.methods.linear import features
from dyneff.protocol.model import Protocol
from dyneff.units.units import Units

REPLAY_TOLERANCE = 2e-5


def check_row(name: str, passed: bool, detail: str, split: str, **scope: str) -> dict[str, Any]:
    blank = {"panel": "", "checkpoint": "", "carrier": ""}
    return blank | scope | {"split": split, "name": name, "passed": bool(passed), "detail": detail}


def replay(world: World, units: Units) -> dict[str, Any]:
    """Each true state follows from the one before it."""

    def gap(states: Array, start: int) -> float:
        before = np.concatenate(states[:, start:-1])
        actions = None if units.actions is None else np.concatenate(units.actions[:, start:])
        after = np.asarray(world.step(before, actions))
        return float(np.abs(difference(world, after, np.concatenate(states[:, start + 1 :]))).max())

    largest = float(np.max([gap(units.factual, 0), gap(units.edited, units.edit_frame)]))
    detail = f"the truth of {units.split} replays through the simulator with a gap of {largest:.2g}"
    return check_row("replay", largest <= REPLAY_TOLERANCE, f"{detail} ({REPLAY_TOLERANCE} allowed)", units.split)


def order(world: World, units: Units) -> dict[str, Any]:
    """What the map is told, slot by slot and by name, is what the simulator was given."""
    told = features(units, units.request, world.fields, products=False)
    made = dict(zip(world.fields, (units.edited - units.factual)[:, units.edit_frame].T, strict=True))
    slots = np.stack([made.pop(name) for name in units.edit.fields], axis=1)
    same = np.allclose(told, np.hstack([slots, units.factual[:, units.anchor]]), rtol=1e-9, atol=1e-9)
    same = same and not any(change.any() for change in made.values())
    verb = "keep" if same else "do not keep"
    return check_row("order", same, f"fields {verb} their order through the map and the simulator", units.split)


def disjoint(protocol: Protocol, drawn: Mapping[str, Sequence[Units]]) -> list[dict[str, Any]]:
    """No judged unit was trained on or fitted on, and no confirmation unit is in any other kind of split."""
    prints = {
        name: {each for units in blocks for each in units.roster["fingerprint"]} for name, blocks in drawn.items()
    }
    roles, rows = {name: protocol.splits[name].role for name in drawn}, []
    for name in (name for name in drawn if roles[name] in ("development", "confirmation")):
        others = [other for other in sorted(drawn) if roles[other] not in (roles[name], "confirmation")]
        shared = [f"{count} with {other}" for other in others if (count := len(prints[name] & prints[other]))]
        detail = f"{name} shares units: {', '.join(shared)}" if shared else f"{name} shares no unit with the others"
        rows.append(check_row("disjoint", not shared, detail, name))
    return rows
