"""The features that every unit has, whatever its source, and the rule that an effect must be there to be judged."""

from collections.abc import Mapping, Sequence

import numpy as np

from dyneff.core import table
from dyneff.core.errors import InputError, suggest
from dyneff.core.world import Array, World, outputs_of, read_out, short_way
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import metrics_in

NO_EFFECT = 1e-12
"""An effect this small is rounding."""
_TAKEN = ("unit", "stratum", "split", "fingerprint")


def true_effect(world: World, factual: Array, edited: Array) -> Array:
    """[unit, frame, output], before scaling."""
    return short_way(read_out(world, edited) - read_out(world, factual), outputs_of(world), world.periods)


def size(effect: Array) -> Array:
    found: Array = np.sqrt(np.square(effect).sum(axis=(1, 2)))
    return found


def features(
    own: Mapping[str, object], anchor: int, request: Array, fields: Sequence[str], effect: Array
) -> table.Table:
    """`own` are the world's, which keep their names if dyneff has the same. `effect` is [unit]."""
    if taken := [name for name in own if name in _TAKEN]:
        raise InputError(f"the world's feature \"{taken[0]}\" has the name of one of dyneff's columns: rename it")
    changed = request != 0
    patterns, places = np.unique(changed, axis=0, return_inverse=True)
    names = np.array(["+".join(np.compress(each, fields)) for each in patterns], dtype=object)
    first = request[np.arange(len(request)), changed.argmax(axis=1)]
    numbers = {
        "effect": effect,
        "sign": np.sign(first),
        **own,
        "anchor": anchor,
        "amplitude": np.abs(request).max(axis=1),
    }
    found = {name: values.astype(np.float64) for name, values in table.broadcast(len(request), numbers).items()}
    return {"edited_field": names[places.ravel()]} | found


def has_effect(protocol: Protocol, split: str, effect: Array, names: Sequence[str] | None) -> Array:
    """Which units have a true effect wherever recovery or gain will divide by it.

    `effect` [unit, frame, output] runs from the anchor. `names` are its outputs, or None if these are not judged.
    """
    keep, steps = np.ones(len(effect), dtype=bool), range(1, protocol.horizon_of(split) + 1)
    if any(map(protocol.effect_kind, metrics_in(protocol))):
        keep &= size(effect[:, steps]) > NO_EFFECT
    for claim in protocol.claims.values():
        panel = protocol.panels[claim.panel]
        if names is None or claim.split != split or panel.latent:
            continue
        for metric in filter(protocol.effect_kind, protocol.metrics_of(claim)):
            given = protocol.metrics[metric].arguments if metric in protocol.metrics else {}
            frames = [step + panel.lead for step in given.get("steps", steps)]
            keep &= size(effect[:, frames][:, :, chosen_outputs(names, given.get("fields"))]) > NO_EFFECT
    return keep


def chosen_outputs(names: Sequence[str], wanted: Sequence[str] | None) -> Array:
    """A mask over the outputs."""
    for name in wanted or ():
        if name not in names:
            raise InputError(f'metrics: "{name}" in `fields` is not an output {suggest(name, set(names))}')
    return np.array([not wanted or name in wanted for name in names])
