"""Every metric of a protocol, over batches of decoded rollouts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.rollout import Rollout
from dyneff.core.table import Table
from dyneff.core.world import Array, World, outputs_of, read_out
from dyneff.metrics import effects, errors
from dyneff.routes import FACTUAL
from dyneff.units.units import Units

Metric: TypeAlias = Callable[[Rollout], Array]
EFFECTS: dict[str, Callable[..., Array]] = {"recovery": effects.recovery, "gain": effects.gain}
DECLARED_EDIT_TOLERANCE = 1e-8


class Truth(NamedTuple):
    """Both true futures [unit, horizon + 1, output]."""

    factual: Array
    edited: Array
    names: Sequence[str]
    """Of each output. In latent space, all the values of a leaf have its name."""


def lacking(world: World, units: Units) -> dict[str, str]:
    """The built-in metrics that a world cannot have, and what each needs."""
    needs, sample = {}, read_out(world, units.factual[:2])
    if not set(units.edit.fields) <= set(outputs_of(world)):
        needs["M1"] = "the edited fields among the world's `outputs`"
    if not world.derived(sample[:, 0].copy()):
        needs["M2"] = "a World with `derived`"
    if outputs_of(world) != list(world.fields) or world.violations(sample.copy()) is None:
        needs["M5"] = "a World with `violations`, whose outputs are its fields"
    return needs


@dataclass(frozen=True)
class Scorer:
    world: World
    scales: Mapping[str, float]
    wanted: Collection[str]
    """M2 and M5 are computed only if they are here. The other built-in ones are wherever they can be."""
    own: Mapping[str, Metric] = field(default_factory=dict)
    effects: Mapping[str, tuple[str, Mapping[str, Any]]] = field(default_factory=dict)
    """The protocol's `recovery@1` and `gain@1`: each one's kind and arguments."""
    lead: int = 0
    latent: bool = False

    def truth(self, units: Units) -> Truth:
        factual, edited = (
            read_out(self.world, units.future(each, self.lead)) for each in (units.factual, units.edited)
        )
        return Truth(factual, edited, outputs_of(self.world))

    def rollout(
        self, units: Units, truth: Truth, route: str, decoded: Array, baseline: Array, native: Array | None
    ) -> Rollout:
        edit = np.zeros((len(units), len(truth.names)))
        for place, name in enumerate(() if self.latent else self.world.fields):
            if name in truth.names:
                edit[:, truth.names.index(name)] = units.request[:, place]
        scales = np.array([self.scales[name] for name in truth.names])
        against = truth.factual if route == FACTUAL else truth.edited
        periods = {} if self.latent else self.world.periods
        found = Rollout(decoded, against, edit, scales, truth.names, baseline, truth.factual, periods=periods)
        return found if native is None else replace(found, native=native)

    def score(self, units: Units, rollout: Rollout) -> Table:
        """Each metric [unit]. NaN where the rollout is not finite."""
        finite, sound = (np.asarray(np.isfinite(each).all(axis=(1, 2))) for each in (rollout.decoded, rollout.baseline))
        safe = rollout
        if not (finite.all() and sound.all()):  # simulators and users' metrics are never handed a NaN
            decoded = np.where(finite[:, None, None], rollout.decoded, rollout.truth)
            rollout = replace(rollout, decoded=decoded)
            safe = replace(rollout, baseline=np.where(sound[:, None, None], rollout.baseline, rollout.factual_truth))
        with np.errstate(all="ignore"):
            scores = {name: metric(rollout) for name, metric in self._built_in(units, rollout).items()}
        for name, metric in self.own.items():
            arrays = ("decoded", "truth", "edit", "scales", "baseline", "factual_truth", "native")
            values = np.asarray(
                metric(replace(safe, **{key: getattr(safe, key).copy() for key in arrays})), dtype=np.float64
            )
            if values.shape != finite.shape:
                raise InputError(f"metrics.{name} gave shape {values.shape}: give one value for each unit")
            scores[name] = np.where(sound, values, np.nan)
        return {name: np.where(finite, scores[name], np.nan) for name in sorted(scores)}

    def _built_in(self, units: Units, rollout: Rollout) -> dict[str, Metric]:
        named = {name.lower() for name in (*self.own, *self.effects)}
        metrics: dict[str, Metric] = {name: each for name, each in EFFECTS.items() if name not in named}
        for name, (kind, arguments) in self.effects.items():
            # Panels may differ in their outputs. One that a claim judges is known to have all the fields.
            if set(arguments.get("fields", ())) <= set(rollout.fields) or name in self.wanted:
                metrics[name] = partial(EFFECTS[kind], **arguments)
        metrics["M3"] = errors.future_error
        if self.latent:
            return metrics
        metrics["M4"] = errors.unedited_error
        if set(units.edit.fields) <= set(rollout.fields):
            metrics["M1"] = errors.edited_error
        if "M2" in self.wanted:
            metrics["M2"] = self.derived_error
        if "M5" in self.wanted:
            metrics["M5"] = partial(self.physics_error, units)
        return metrics

    def derived_error(self, rollout: Rollout) -> Array:
        ours, true = (self.world.derived(each[:, 0].copy()) for each in (rollout.decoded, rollout.truth))
        return errors.rms(np.stack([(ours[name] - true[name]) / self.scales[name] for name in true]), 0)

    def physics_error(self, units: Units, rollout: Rollout) -> Array:
        decoded = rollout.decoded
        actions = (
            None
            if units.actions is None
            else np.concatenate(units.future(units.actions, self.lead)[:, : units.horizon])
        )
        stepped = np.asarray(self.world.step(decoded[:, :-1].reshape(-1, decoded.shape[2]).copy(), actions))
        made = (units.edited - units.factual)[:, units.edit_frame]
        terms = [
            errors.rms(rollout.difference(decoded[:, 1:], stepped.reshape(decoded[:, 1:].shape)), 2),
            np.abs(made - units.request) / DECLARED_EDIT_TOLERANCE,
            np.asarray(self.world.violations(decoded.copy())),
        ]
        largest: Array = np.concatenate(terms, axis=1).max(axis=1).clip(min=0)
        return largest
