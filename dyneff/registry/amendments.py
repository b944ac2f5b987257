"""All that a study's confirmatory claims rest on, so that an amendment can be told to have touched it or not."""

from typing import Any

from dyneff.registry.lock import Lock, weight_pin
from dyneff.protocol.model import Protocol


def confirmatory_rules(lock: Lock) -> dict[str, Any]:
    """By claim. Pinned code is left out: a change to it is judged by whether it reproduces the scores."""
    protocol = lock.protocol
    return {name: _claim(lock, name) for name in protocol.with_needs(protocol.confirmatory)}


def _claim(lock: Lock, name: str) -> dict[str, Any]:
    protocol, claim = lock.protocol, lock.protocol.claims[name]
    panel, limits = protocol.panels[claim.panel], protocol.thresholds_of(claim)
    rules = claim.model_dump(mode="json", exclude={"asks", "beside"}) | {
        "controls": [control.plain() for control in protocol.controls_of(claim)],
        "thresholds": {stratum: limits[stratum] for stratum in protocol.strata_of(claim)},
        "coverage": protocol.coverage,
        "panel": panel.model_dump(mode="json", exclude={"weights", "checkpoints"}),
        "checkpoints": {
            each: lock.files.get(weight_pin(protocol, claim.panel, each) or "") for each in panel.checkpoints
        },
    }
    if table := protocol.table:
        return rules | {"units": [table.cell_size(claim.split), lock.files.get(table.units or "")]}
    return rules | {
        "world": protocol.model_dump(mode="json", include={"world", "visible", "actions", "scales"}),
        "metrics": {key: each.plain() for key, each in protocol.metrics.items() if key in protocol.metrics_of(claim)},
        "carriers": [protocol.carriers[each].plain() for each in protocol.carriers_of(claim)],
        "splits": {split: split_definition(protocol, split) for split in protocol.splits_of(claim)},
    }


def split_definition(protocol: Protocol, name: str) -> dict[str, Any]:
    """A split with all that it names written out."""
    split = protocol.splits[name]
    return split.plain() | {
        "edits": protocol.edits[split.edits].plain(),
        "strata": {stratum: protocol.strata[stratum].plain() for stratum in protocol.strata_in(name)},
        "horizon": protocol.horizon_of(name),
    }
