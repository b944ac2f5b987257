"""The checks that every run makes unasked. Each gives a row of the table `checks`."""

from collections.abc import Mapping, Sequence
from typing import Any

from dyneff.core.errors import InputError, suggest
from dyneff.core.world import World, outputs_of
from dyneff.protocol.model import Protocol
from dyneff.units.source import Source
from dyneff.units.units import Units

REPLAY_TOLERANCE = 2e-5


def require_names(world: World, protocol: Protocol) -> None:
    fields = list(getattr(world, "fields", ()))
    if not fields or any(len(set(names)) < len(names) for names in (fields, outputs_of(world))):
        raise InputError(
            "world: give the World `fields`, a list of distinct names, and distinct `outputs` if it has any"
        )
    named = [(f"edits.{name}.fields", edit.fields, fields) for name, edit in protocol.edits.items()]
    named.append(("the world's periods", tuple(world.periods), [*fields, *outputs_of(world)]))
    if problems := [
        f'{label}: "{name}" is not a field of the world {suggest(name, known)}'
        for label, names, known in named
        for name in names
        if name not in known
    ]:
        raise InputError(*problems)


def check_row(name: str, passed: bool, detail: str, split: str) -> dict[str, Any]:
    blank = {"panel": "", "checkpoint": "", "carrier": ""}
    return blank | {"split": split, "name": name, "passed": bool(passed), "detail": detail}


def replay(source: Source, units: Units) -> list[dict[str, Any]]:
    """Each true state follows from the one before it."""
    if (gap := source.gap(units)) is None:
        return []
    detail = f"the truth of {units.split} replays through the simulator with a gap of {gap:.2g}"
    return [check_row("replay", gap <= REPLAY_TOLERANCE, f"{detail} ({REPLAY_TOLERANCE} allowed)", units.split)]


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
