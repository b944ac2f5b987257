"""Rolling a batch of units out along its routes, and turning that into rows."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from torch import Tensor

from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.method import Fitted
from dyneff.core.rollout import Rollout
from dyneff.core.series import Series, Variant
from dyneff.core.table import Table, Tables
from dyneff.core.world import Array, short_way
from dyneff.experiment import naturalness
from dyneff.experiment.courses import Courses
from dyneff.experiment.intervention import NORM_LIMIT, Intervention
from dyneff.experiment.setting import Setting
from dyneff.metrics.scoring import Truth
from dyneff.protocol.demands import site_demands
from dyneff.protocol.plan import Fit
from dyneff.routes import FACTUAL, NATIVE, ROUTES
from dyneff.units.units import Units


class Rolled(NamedTuple):
    decoded: Array
    """[unit, horizon + 1, output]: the mean of the panel's samples."""
    eligible: Array
    written: Tensor | None


class Batch:
    def __init__(
        self, setting: Setting, units: Units, fits: Mapping[Fit, Fitted], variants: Collection[Variant] | None = None
    ) -> None:
        """Without `variants`, it is ready for any route that the protocol may ask of these units."""
        self.setting, self.units, self.fits = setting, units, dict(fits)
        protocol = setting.protocol
        self.sites = sorted(site_demands(protocol, setting.panel, protocol.splits[units.split].edits))
        sites = self.sites
        if variants is not None:
            references = [self._reference(each) for each in variants if each.route in protocol.references]
            sites = sorted({each.site for each in (*variants, *references) if _at_site(each)})
        self.histories = [setting.history(units, sites, sample) for sample in range(setting.model.panel.samples)]
        self._kept: dict[Variant, Rolled] = {}

    @cached_property
    def truth(self) -> Truth:
        return self.setting.truth(self.histories[0])

    def route(self, variant: Variant, sample: int = 0) -> Intervention:
        return Intervention(self.setting, self.histories[sample], variant, self.fits)

    def shared(self, variant: Variant) -> Rolled:
        """A rollout that others are measured against."""
        if variant not in self._kept:
            self._kept[variant] = self.roll(variant)
        return self._kept[variant]

    def _apart(self, decoded: Array, reference: Array) -> Array:
        periods = {} if self.setting.scorer.latent else self.setting.source.world.periods
        with np.errstate(invalid="ignore"):
            return short_way(decoded - reference, self.truth.names, periods)

    def roll(self, variant: Variant) -> Rolled:
        if variant in self._kept:
            return self._kept[variant]
        if recast := ROUTES[variant.route].recast:
            own, baseline = self.shared(_base(variant)), self.shared(Variant(FACTUAL))
            decoded = baseline.decoded + recast(self._apart(own.decoded, baseline.decoded))
            return Rolled(decoded, own.eligible & baseline.eligible, None)
        routes = [self.route(variant, sample) for sample in range(len(self.histories))]
        first, *others = samples = [route.roll() for route in routes]
        if first.shape[2:] != self.truth.factual.shape[2:]:
            raise InputError(
                f"`decode` gave shape {first.shape[::2]}: give a column for each of {len(self.truth.names)} outputs"
            )
        eligible = np.ones(len(first), dtype=bool)
        with np.errstate(all="ignore"):
            for route, each in zip(routes, samples, strict=True):
                eligible &= route.bounded & (np.square(each).sum(axis=2).max(axis=1) <= NORM_LIMIT**2)
        # From the first, so that the mean of an angle goes the short way.
        mean = first + sum(self._apart(each, first) for each in others) / len(samples) if others else first
        return Rolled(mean, eligible, routes[0].written)

    def rollout(self, route: str, decoded: Array) -> Rollout:
        scorer = self.setting.scorer
        wants_native = any(given.get("against") == NATIVE for _, given in scorer.effects.values())
        native = None
        if wants_native:
            native = self.shared(Variant(NATIVE)).decoded if self.units.edit.seen else np.full_like(decoded, np.nan)
        return scorer.rollout(self.units, self.truth, route, decoded, self.shared(Variant(FACTUAL)).decoded, native)

    def score(self, variants: Sequence[Variant]) -> Tables:
        setting, units, references = self.setting, self.units, self.setting.protocol.references
        labels = {name: units.roster[name] for name in ("stratum", "unit", "amplitude")} | {"anchor": units.anchor}
        courses = Courses(units, self.rollout(NATIVE, self.truth.edited))
        natural = cache(lambda site: naturalness.NaturalStates(self.histories[0], site))
        needed = {_base(each) for each in variants if ROUTES[each.route].recast}
        needed |= {self._reference(each) for each in variants if each.route in references}
        results = []
        for variant in variants:
            decoded, eligible, written = self.shared(variant) if variant in needed else self.roll(variant)
            found: Table = {"eligible": eligible, "gap": np.full(len(units), np.nan)}
            if variant.route in references:
                with np.errstate(invalid="ignore"):
                    found["gap"] = np.abs(decoded - self.shared(self._reference(variant)).decoded).max(axis=(1, 2))
            figures = dict.fromkeys(naturalness.COLUMNS, np.full(len(units), np.nan))
            if written is not None and not variant.base and ROUTES[variant.route].ideal != "nothing":
                figures = natural(variant.site).figures(written)
            rollout = self.rollout(variant.route, decoded)
            found = figures | found | setting.scorer.score(units, rollout)
            series = Series(setting.panel, setting.checkpoint, units.split, variant).columns()
            scores = table.broadcast(len(units), series | labels | found)
            results.append({"scores": scores} | courses.of(series, rollout, eligible, variant.route != FACTUAL))
        return table.merge(results)

    def _reference(self, variant: Variant) -> Variant:
        """What a route must equal."""
        protocol = self.setting.protocol
        to = protocol.references[variant.route]
        if not ROUTES[to].at_site:
            return Variant(to)
        return Variant(
            to, site=variant.site if _at_site(variant) else min(self.sites, default=min(protocol.sites, default=""))
        )


def _at_site(variant: Variant) -> bool:
    return bool(variant.carrier) or any(ROUTES[name].at_site for name in (variant.route, variant.base) if name)


def _base(variant: Variant) -> Variant:
    """The claim's own route, of which this is a control."""
    return variant._replace(route=variant.base, base="")
