"""What a metric is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dyneff.core.world import Array, short_way

_NOTHING = np.empty((0, 0, 0))


@dataclass(frozen=True)
class Rollout:
    """One route on a batch. Rollouts are [unit, horizon + 1, output], from the anchor on, in physical units."""

    decoded: Array
    truth: Array
    """The same frames of the simulator: edited, for every route but `factual`."""
    edit: Array
    """[unit, output]: the requested change, and 0 for an output that is not a field."""
    scales: Array
    """[output]."""
    fields: Sequence[str]
    """The name of each output."""
    baseline: Array = field(default_factory=_NOTHING.copy)
    """The route `factual`, decoded."""
    factual_truth: Array = field(default_factory=_NOTHING.copy)
    native: Array = field(default_factory=_NOTHING.copy)
    """The route `native`, decoded, if a metric of the protocol says `against: native`."""
    periods: Mapping[str, float] = field(default_factory=dict)

    def difference(self, value: Array, reference: Array) -> Array:
        """value - reference over the scales, the short way round for outputs that wrap."""
        scaled: Array = short_way(value - reference, self.fields, self.periods) / self.scales
        return scaled

    @cached_property
    def error(self) -> Array:
        return self.difference(self.decoded, self.truth)

    @cached_property
    def effect(self) -> Array:
        """What the route changed."""
        return self.difference(self.decoded, self.baseline)

    @cached_property
    def true_effect(self) -> Array:
        return self.difference(self.truth, self.factual_truth)
