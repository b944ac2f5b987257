"""Rolling a batch of units out along its routes, and turning that into rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dyneff.adapters.history import History
from dyneff.adapters.model import to_array
from dyneff.core import table
from dyneff.core.series import Series, Variant
from dyneff.core.table import Table, Tables
from dyneff.core.world import Array
from dyneff.engine.cache import WorkerCache
from dyneff.engine.context import Weights
from dyneff.experiment.intervention import Route
from dyneff.methods.linear import Fitted
from dyneff.metrics.scoring import truth_of
from dyneff.protocol.plan import Fit
from dyneff.units.checks import check_row


@dataclass(frozen=True)
class Batch:
    cache: WorkerCache
    weights: Weights
    stage: History
    fits: Mapping[Fit, Fitted]

    def route(self, variant: Variant) -> Route:
        return Route(self.stage, variant, self.cache.protocol, self.fits)

    def roll(self, variant: Variant) -> tuple[Array, Array]:
        """The decoded rollout [unit, horizon + 1, field], and each unit's eligibility."""
        self.stage.peeks = 0
        decoded, bounded = self.stage.roll(self.route(variant).state())
        autonomous = not self.stage.peeks and decoded.shape[1] == self.stage.units.horizon + 1
        return decoded, bounded & autonomous

    def score(self, variants: Sequence[Variant]) -> Tables:
        units, scorer, references = self.stage.units, self.cache.scorer, self.cache.protocol.references
        labels = {name: units.roster[name] for name in ("stratum", "unit", "amplitude")} | {"anchor": units.anchor}
        compared = {references[each.route] for each in variants if each.route in references}
        kept = {route: self.roll(Variant(route)) for route in compared}
        scores, steps = [], []
        for variant in variants:
            decoded, eligible = kept.get(variant.route) or self.roll(variant)
            gap = np.full(len(units), np.nan)
            if variant.route in references:
                with np.errstate(invalid="ignore"):
                    gap = np.abs(decoded - kept[references[variant.route]][0]).max(axis=(1, 2))
            series = Series(self.weights.panel, self.weights.checkpoint, units.split, variant).columns()
            results = scorer.score(units, variant.route, decoded) | {"eligible": eligible, "gap": gap}
            scores.append(table.broadcast(len(units), series | labels | results))
            steps += self._steps(series, scorer.errors(decoded, truth_of(units, variant.route))[eligible], eligible)
        return {"scores": table.stack(scores), "steps": table.stack(steps), "checks": self._blind(variants)}

    def _steps(self, series: Mapping[str, object], errors: Array, kept: Array) -> list[Table]:
        """Sums, because they add up over batches."""
        units, squared = self.stage.units, np.square(errors).mean(axis=2)
        strata, count = units.roster["stratum"][kept], units.horizon + 1
        rows = {name: squared[strata == name] for name in sorted(set(strata))}
        labels = {**series, "anchor": units.anchor, "step": np.arange(count)}
        return [
            table.broadcast(count, labels | {"stratum": name, "squared": own.sum(axis=0), "units": len(own)})
            for name, own in rows.items()
        ]

    def _blind(self, variants: Sequence[Variant]) -> Table:
        rows, units, blinded = [], self.stage.units, self.stage.blinded()
        scope = {"panel": self.weights.panel, "checkpoint": self.weights.checkpoint}
        for variant in {each.carrier: each for each in variants if each.route == "addressable"}.values():
            route = self.route(variant)
            patches = route.patch(units.request), replace(route, stage=blinded).patch(units.request)
            same = np.array_equal(*patches, equal_nan=True)
            detail = f"addressable gives {'the same' if same else 'another'} patch with the edited branch blanked out"
            rows.append(check_row("blind", same, detail, units.split, carrier=variant.carrier, **scope))
        return table.from_rows(rows)

    def measure(self, name: str, variant: Variant) -> Table:
        with np.errstate(invalid="ignore", divide="ignore"):
            values = _MEASURES[self.cache.protocol.diagnostics[name].kind](self.route(variant))
        units, steps = self.stage.units, values.shape[1]
        labels = {"diagnostic": name, "panel": self.weights.panel, "checkpoint": self.weights.checkpoint}
        rows = {key: units.roster[key].repeat(steps) for key in ("stratum", "unit")}
        return table.broadcast(
            values.size, labels | rows | {"step": np.tile(np.arange(steps), len(units)), "value": values.ravel()}
        )

    def trajectories(self, variant: Variant) -> dict[str, Array]:
        """Each branch [unit, horizon + 1, field] of the picture of what happened."""
        units = self.stage.units
        return {
            "factual": truth_of(units, "factual"),
            "edited": truth_of(units, "native"),
            "patched": self.roll(variant)[0],
            "unpatched": self.roll(Variant("no_patch"))[0],
        }


def _alignment(route: Route) -> Array:
    patch, delta = route.patch(route.request), route.stage.delta(route.request)
    cosine: Array = (patch * delta).sum(axis=1) / np.linalg.norm(patch, axis=1) / np.linalg.norm(delta, axis=1)
    return cosine[:, None]


def _composition(route: Route) -> Array:
    """The gap between a patch and the sum of its single-field patches, less the surplus zero-edit patches."""
    request = route.request
    zero = route.patch(np.zeros_like(request))
    parts = sum(route.patch(request * only) - zero for only in np.eye(request.shape[1])[request.any(axis=0)])
    gap: Array = np.abs(route.patch(request) - zero - parts).max(axis=1, keepdims=True)
    return gap


def _closure(route: Route) -> Array:
    stage, read = route.stage, route.stage.subject.read
    pairs = zip(stage.imagine(route.state()), stage.imagine(stage.factual), strict=True)
    effect = np.stack([to_array(read(patched)) - to_array(read(factual)) for patched, factual in pairs], axis=1)
    share: Array = np.square(effect @ route.carrier.basis).sum(axis=2) / np.square(effect).sum(axis=2)
    return share


_MEASURES: dict[str, Callable[[Route], Array]] = {
    "alignment": _alignment,
    "composition": _composition,
    "closure": _closure,
}
