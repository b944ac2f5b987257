"""M1 to M5 and a protocol's own metrics, over batches of decoded rollouts."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.table import Table
from dyneff.core.world import Array, Rollout, World, difference
from dyneff.units.units import Units

DECLARED_EDIT_TOLERANCE = 1e-8


def available(world: World, units: Units) -> list[str]:
    """The built-in metrics that a world can have."""
    has_derived = bool(world.derived(units.factual[:, 0].copy()))
    has_laws = world.violations(units.factual.copy()) is not None
    return ["M1", *["M2"] * has_derived, "M3", "M4", *["M5"] * has_laws]


def truth_of(units: Units, route: str) -> Array:
    """[unit, horizon + 1, field]: what a route is scored against."""
    return (units.factual if route == "factual" else units.edited)[:, units.anchor :]


def _rms(values: Array, axis: int | tuple[int, ...]) -> Array:
    root: Array = np.sqrt(np.mean(values * values, axis=axis))
    return root


@dataclass(frozen=True)
class Scorer:
    world: World
    scales: Mapping[str, float]
    wanted: Collection[str]
    """M2 and M5 are computed only if they are here. M1, M3 and M4 always are."""
    own: Mapping[str, Callable[[Rollout], Array]]

    @property
    def field_scales(self) -> Array:
        return np.array([self.scales[name] for name in self.world.fields])

    def errors(self, decoded: Array, truth: Array) -> Array:
        """Scaled errors [..., field]."""
        with np.errstate(all="ignore"):
            scaled: Array = difference(self.world, decoded, truth) / self.field_scales
        return scaled

    def score(self, units: Units, route: str, decoded: Array) -> Table:
        """Each metric [unit] of `decoded` [unit, horizon + 1, field]. NaN where it is not finite."""
        truth, finite = truth_of(units, route), np.asarray(np.isfinite(decoded).all(axis=(1, 2)))
        # Simulators and users' metrics are never handed a NaN.
        decoded = np.where(finite[:, None, None], decoded, truth)
        error, edited = self.errors(decoded, truth), units.request != 0
        with np.errstate(all="ignore"):
            scores = {
                "M1": np.where(edited, np.abs(error[:, 0]), 0).max(axis=1),
                "M3": _rms(error[:, 1:], (1, 2)),
                "M4": np.where(edited, 0, np.abs(error[:, 0])).max(axis=1),
            }
            if "M2" in self.wanted:
                scores["M2"] = self.derived_error(decoded[:, 0], truth[:, 0])
            if "M5" in self.wanted:
                scores["M5"] = self.physics_error(units, decoded)
        for name, metric in self.own.items():
            rollout = Rollout(decoded.copy(), truth.copy(), units.request.copy(), self.field_scales, self.world.fields)
            scores[name] = np.asarray(metric(rollout), dtype=np.float64)
            if scores[name].shape != finite.shape:
                raise InputError(f"metrics.{name} gave shape {scores[name].shape}: give one value for each unit")
        return {name: np.where(finite, scores[name], np.nan) for name in sorted(scores)}

    def derived_error(self, decoded: Array, truth: Array) -> Array:
        ours, true = self.world.derived(decoded.copy()), self.world.derived(truth.copy())
        return _rms(np.stack([(ours[name] - true[name]) / self.scales[name] for name in true]), 0)

    def physics_error(self, units: Units, decoded: Array) -> Array:
        before = decoded[:, :-1].reshape(-1, decoded.shape[2]).copy()
        actions = None if units.actions is None else np.concatenate(units.actions[:, units.anchor :])
        replayed = np.asarray(self.world.step(before, actions)).reshape(decoded[:, 1:].shape)
        made = (units.edited - units.factual)[:, units.edit_frame]
        terms = [
            _rms(self.errors(decoded[:, 1:], replayed), 2),
            np.abs(made - units.request) / DECLARED_EDIT_TOLERANCE,
            np.asarray(self.world.violations(decoded.copy())),
        ]
        largest: Array = np.concatenate(terms, axis=1).max(axis=1).clip(min=0)
        return largest
