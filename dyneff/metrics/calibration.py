"""The rules that give scales and thresholds."""

from collections.abc import Mapping, Sequence

import numpy as np

from dyneff.core.errors import InputError, suggest
from dyneff.core.world import Array, World, outputs_of, read_out, short_way
from dyneff.metrics.scoring import lacking
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import metrics_in
from dyneff.units.units import Units


def _iqr(values: Array) -> float:
    low, high = np.percentile(values, [25, 75])
    return float(high - low)


def scale(values: Array) -> float:
    mad = float(np.median(np.abs(values - np.median(values))))
    return max(_iqr(values) / 1.349, 1.4826 * mad, 0.01)


def scales(world: World, blocks: Sequence[Units]) -> dict[str, float]:
    """From the edited truth, at the anchor and after it."""
    names = outputs_of(world)
    states = np.concatenate([np.concatenate(read_out(world, units.edited[:, units.anchor :])) for units in blocks])
    derived = world.derived(states.copy())
    # An output that wraps is spread round its circular mean, however many turns it has made.
    centre = np.zeros(len(names))
    for place, name in enumerate(names):
        if period := world.periods.get(name):
            centre[place] = np.angle(np.exp(2j * np.pi * states[:, place] / period).mean()) * period / (2 * np.pi)
    columns = {**dict(zip(names, short_way(states - centre, names, world.periods).T, strict=True)), **derived}
    return {name: 1.0 if name in world.indicators else scale(values) for name, values in columns.items()}


def latent_scales(truth: Array, names: Sequence[str]) -> dict[str, float]:
    """One for each leaf, from the spread of all its values [..., output] round their own medians."""
    values = truth.reshape(-1, len(names))
    centred = values - np.median(values, axis=0)
    return {name: scale(centred[:, np.array(names) == name]) for name in dict.fromkeys(names)}


def threshold(errors: Array) -> float:
    return max(float(np.percentile(errors, 95)) + 0.25 * _iqr(errors), 0.1)


def complete_scales(
    protocol: Protocol, world: World, judged: Mapping[str, Units], blocks: Sequence[Units]
) -> dict[str, float]:
    """The protocol's scales, and those that it leaves out, from `blocks`. Raises if a metric cannot be computed.

    `judged` has some units of each split that a claim is judged on.
    """
    claims = [claim for claim in protocol.claims.values() if not protocol.panels[claim.panel].latent]
    if not claims:
        return dict(protocol.scales)
    problems = [
        f"the metric {name} needs {needs}: add that, or remove the metric"
        for claim in claims
        for name, needs in lacking(world, judged[claim.split or ""]).items()
        if name in protocol.metrics_of(claim)
    ]
    if problems:
        raise InputError(*dict.fromkeys(problems))
    known = scales(world, [judged[claims[0].split or ""]]).keys()
    names = known if "M2" in metrics_in(protocol) else outputs_of(world)
    if not (absent := [name for name in names if name not in protocol.scales]):
        return dict(protocol.scales)
    leaves = {leaf for panel in protocol.panels.values() for leaf in panel.latent or ()}
    if unknown := [name for name in protocol.scales if name not in known and name not in leaves]:
        raise InputError(f'scales: "{unknown[0]}" is not an output {suggest(unknown[0], absent)}')
    if not blocks:
        raise InputError(f"scales: has none for {', '.join(absent)}: add them, or a `fit` split to derive them from")
    return scales(world, blocks) | protocol.scales
