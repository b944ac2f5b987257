"""All that a study's confirmatory claims rest on, so that an amendment can be told to have touched it or not.

Only what does not matter is listed here, so a key that the protocol gains counts until it is added.
"""

from collections.abc import Iterator
from typing import Any

from dyneff.core.record import digest
from dyneff.registry.lock import Lock
from dyneff.registry.pins import weight_pin

WORDING = {"title", "prior_knowledge", "scope", "descriptions", "cites"}
_NEVER_JUDGED = {"name", "diagnostics"}
_HELD_TO_THE_SCORES = {"files", "batch"}
"""A change to these is judged by whether it reproduces the stored scores."""
_WRITTEN_OUT = {"claims", "panels", "controls", "thresholds"}
"""Each claim takes its own part of these."""
_UNORDERED = {"controls", "needs", "metrics", "for_every"}


def touched_claims(before: Lock, after: Lock) -> list[str]:
    """The confirmatory claims, and those that they need, that were added, removed or changed."""
    old, new = _confirmatory_rules(before), _confirmatory_rules(after)
    return sorted(name for name in old | new if old.get(name) != new.get(name))


def _confirmatory_rules(lock: Lock) -> dict[str, Any]:
    return {name: _rests_on(lock, name) for name in lock.protocol.with_needs(lock.protocol.confirmatory)}


def _rests_on(lock: Lock, name: str) -> Any:
    protocol, claim = lock.protocol, lock.protocol.claims[name]
    panel, limits = protocol.panels[claim.panel], protocol.thresholds_of(claim)
    rules: dict[str, Any] = _without(protocol.plain(), WORDING | _NEVER_JUDGED | _HELD_TO_THE_SCORES | _WRITTEN_OUT)
    rules |= {
        "claim": _without(claim.plain(), {"asks", "beside", "controls", "thresholds"} | WORDING),
        "controls": [control.plain() for control in protocol.controls_of(claim)],
        "thresholds": {stratum: limits[stratum] for stratum in protocol.strata_of(claim)},
        "panel": _without(panel.plain(), {"weights", "checkpoints"}),
        "weights": {each: lock.files.get(weight_pin(protocol, claim.panel, each) or "") for each in panel.checkpoints},
    }
    splits = [] if protocol.table else protocol.splits_of(claim)
    used = {
        "splits": splits,
        "edits": [protocol.splits[split].edits for split in splits],
        "strata": [stratum for split in splits for stratum in protocol.strata_in(split)],
        "carriers": [] if protocol.table else protocol.carriers_of(claim),
        "metrics": protocol.metrics_of(claim),
    }
    for section, names in used.items():
        rules[section] = {key: value for key, value in rules[section].items() if key in names}
    sites = rules.pop("sites", {})
    rules["sites"] = {key: sites[key] for key in _texts(rules) if key in sites}
    if table := protocol.table:
        own = {"units_per_stratum": table.cell_size(claim.split), "units": lock.files.get(table.units or "")}
        rules["table"] = _without(table.plain(), {"columns"}) | own
    return _canonical(rules)


def _canonical(value: Any, key: str = "") -> Any:
    """Without the order of lists whose order means nothing, and without the file that a piece of code is in."""
    if isinstance(value, dict):
        # A factory's arguments are its own affair, whatever they are called.
        if isinstance(use := value.get("use"), str):
            return value | {"use": use[use.index(":") :] if ":" in use else use}
        return {name: _canonical(item, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [_canonical(item) for item in value]
        return sorted({digest(item) for item in items}) if key in _UNORDERED else items
    return value


def _without(plain: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in plain.items() if key not in keys}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
