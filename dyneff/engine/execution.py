"""Doing planned work on a study's checkpoints: fitting, scoring and measuring, each only once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.method import Fitted
from dyneff.core.series import Variant
from dyneff.core.table import Tables
from dyneff.engine import jobs
from dyneff.engine.context import Weights
from dyneff.engine.drawing import Drawn
from dyneff.engine.pool import Pool
from dyneff.engine.reuse import Reuse, about_units, digest_arrays
from dyneff.engine.sharing import Cost, parts_of
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Fit, Work, fit_of
from dyneff.protocol.variants import metrics_in
from dyneff.store.spill import Collected
from dyneff.units.units import Units

SPECTRUM_RANKS = 64
Scoring: TypeAlias = tuple[str, dict[str, Variant], Weights, Units]
"""The key of a checkpoint and a batch, their variants by key, and the two themselves."""


@dataclass
class Execution:
    pool: Pool
    drawn: Drawn
    weights: Sequence[Weights]
    reuse: Reuse = field(default_factory=Reuse)
    expose: Callable[[], None] = lambda: None
    """Called before each confirmation score is stored."""
    rehearsing: bool = False
    """Whether methods are tested too, and a figure that fails is an error."""
    rollouts: int = 0
    results: Collected = field(default_factory=Collected)
    scales: dict[str, float] = field(default_factory=dict)
    checkpoints: dict[Weights, jobs.Checkpoint] = field(default_factory=dict)
    fits: dict[tuple[Weights, Fit], tuple[Fitted, str]] = field(default_factory=dict)
    """The arrays, and their digest."""

    @property
    def protocol(self) -> Protocol:
        return self.pool.context.protocol

    def about(self, weights: Weights) -> list[Any]:
        """All that a checkpoint's outputs depend on."""
        panel = self.protocol.panels[weights.panel].model_dump(mode="json", exclude={"checkpoints", "require"})
        found = [weights.panel, weights.checkpoint, weights.digest, panel]
        if checkpoint := self.checkpoints.get(weights):
            found += [dict(checkpoint.scales), digest_arrays(checkpoint.probe)]
        return found

    def about_variant(self, weights: Weights, variant: Variant) -> list[Any]:
        protocol = self.protocol
        parts = (protocol.carriers.get(variant.carrier), protocol.sites.get(variant.site))
        fitted = self.fits[weights, fit_of(variant)][1] if variant.carrier else None
        return [variant, fitted, protocol.references.get(variant.route), *(each and each.plain() for each in parts)]

    def prepare_outputs(self) -> None:
        """The scales, and each checkpoint's probe or latent scales."""
        protocol, drawn = self.protocol, self.drawn
        judged = {name: blocks[0][:2] for name, blocks in drawn.units.items()}
        (self.scales,) = self.pool.map("", [jobs.CompleteScales(judged, drawn.for_scales)])
        self.checkpoints = {each: jobs.Checkpoint(each, self.scales) for each in self.weights}
        batch: dict[Weights, tuple[Any, jobs.Job[Tables]]] = {}
        for weights, checkpoint in self.checkpoints.items():
            panel = protocol.panels[weights.panel]
            if panel.probe:
                blocks = drawn.units[panel.probe.fit]
                batch[weights] = ["probe", self.about(weights), about_units(blocks)], jobs.FitProbe(checkpoint, blocks)
            elif absent := [leaf for leaf in panel.latent or () if leaf not in self.scales]:
                if not drawn.for_scales:
                    raise InputError(f"scales: has none for {', '.join(absent)}: add them, or a `fit` split")
                about = ["scales", self.about(weights), about_units(drawn.for_scales)]
                batch[weights] = about, jobs.LatentScales(checkpoint, drawn.for_scales)
        for weights, found in zip(
            batch, self.reuse.run(self.pool, "Fitting probes", list(batch.values())), strict=True
        ):
            scales = {name: float(value) for name, value in found.get("scales", {}).items()} | self.scales
            self.checkpoints[weights] = jobs.Checkpoint(weights, scales, found.get("probe", {}))

    def perform(self, work: Work) -> None:
        self.fit_carriers(work)
        self.score(work, self.weights)
        self.measure(work, self.weights)

    def _fit_splits(self, fits: Iterable[Fit]) -> dict[str, list[Units]]:
        carriers = (self.protocol.carriers[name] for fit in fits for name in self.protocol.with_owner(fit.carrier))
        return {split: self.drawn.units[split] for carrier in carriers for split in carrier.fit}

    def fit_carriers(self, work: Work) -> None:
        protocol, batch, keys = self.protocol, [], {}
        units = {
            name: about_units(blocks) for name, blocks in self._fit_splits(set().union(*work.fits.values())).items()
        }
        for weights in self.weights:
            missing = []
            for fit in sorted(work.fits.get(weights.panel, ())):
                specs = [protocol.carriers[name].plain() for name in protocol.with_owner(fit.carrier)]
                site = protocol.sites[fit.site].plain() if fit.site else None
                about = [
                    "fit",
                    self.about(weights),
                    fit,
                    specs,
                    site,
                    [units[name] for name in self._fit_splits([fit])],
                ]
                keys[weights, fit] = self.reuse.key(about)
                if kept := self.reuse.load(keys[weights, fit]):
                    self._keep_fit(weights, fit, kept.get("arrays", {}), int(kept["fit"]["units"]))
                else:
                    missing.append(fit)
            # Most fits are quick, and share their examples. Each trained one is a long job of its own.
            slow = [fit for fit in missing if protocol.carriers[fit.carrier].basis == "trained" and not self.rehearsing]
            for group in filter(None, [[fit for fit in missing if fit not in slow], *([fit] for fit in slow)]):
                drawn = self._fit_splits(group)
                batch.append(
                    jobs.FitCarriers(self.checkpoints[weights], group, drawn, work.selections, self.rehearsing)
                )
        for number, found in self.pool.stream("Fitting carriers", batch):
            weights = batch[number].checkpoint.weights
            for fit, (fitted, count) in zip(batch[number].fits, found, strict=True):
                self.reuse.save(keys[weights, fit], {"arrays": dict(fitted), "fit": {"units": np.array(count)}})
                self._keep_fit(weights, fit, fitted, count)

    def _keep_fit(self, weights: Weights, fit: Fit, fitted: Fitted, count: int) -> None:
        owner = {"panel": weights.panel, "checkpoint": weights.checkpoint, **fit._asdict()}
        # A carrier has one spectrum, whatever ranks it is fitted at.
        first = not any(each == weights and other._replace(rank=fit.rank) == fit for each, other in self.fits)
        if first and (moments := fitted.get("spectrum")) is not None and moments.ndim == 1:
            with np.errstate(invalid="ignore"):
                share = (moments.cumsum() / moments.sum())[:SPECTRUM_RANKS]
            rows = owner | {"rank": np.arange(len(share)) + 1, "share": share}
            self.results.add({"spectrum": table.broadcast(len(share), rows)})
        self.fits[weights, fit] = fitted, digest_arrays(fitted)
        self.results.add({"fits": table.from_rows([owner | {"units": count, "digest": self.fits[weights, fit][1]}])})

    def inputs(self, weights: Weights, units: Units, variants: Iterable[Variant]) -> jobs.Inputs:
        fits = {fit_of(variant) for variant in variants if variant.carrier}
        return jobs.Inputs(self.checkpoints[weights], units, {fit: self.fits[weights, fit][0] for fit in fits})

    def _batches(self, wanted: dict[Any, Any], checkpoints: Sequence[Weights]) -> Iterator[tuple[Weights, Units, Any]]:
        for weights in checkpoints:
            for (panel, block), asked in sorted(wanted.items()):
                for units in (
                    self.drawn.units[block.split][block.number].batches(self.protocol.batch)
                    if panel == weights.panel
                    else ()
                ):
                    yield weights, units, asked

    def score(self, work: Work, checkpoints: Sequence[Weights]) -> None:
        todo: list[Scoring] = []
        for weights, units, variants in self._batches(work.variants, checkpoints):
            optional = sorted(metrics_in(self.protocol, weights.panel) & {"M2", "M5", *self.protocol.metrics})
            batch = self.reuse.key(["score", self.about(weights), about_units([units]), optional])
            wanted = {self.reuse.key(self.about_variant(weights, each)): each for each in sorted(variants)}
            kept, left = self.reuse.load_scores(batch, wanted)
            self.results.add(*kept)
            if left:
                todo.append((batch, left, weights, units))
        todo = _shared_out(todo, self.pool.workers)
        scanned = {(claim.panel, claim.split) for claim in self.protocol.claims.values() if claim.scans}
        scoring = [
            jobs.Score(
                self.inputs(weights, units, left.values()),
                list(left.values()),
                self.rehearsing,
                keep_as=batch if (weights.panel, units.split) in scanned else "",
            )
            for batch, left, weights, units in todo
        ]
        sizes = [len(units) * (len(left) + 1) for _, left, _, units in todo]
        for number, result in self.pool.stream("Scoring", scoring, sizes):
            batch, left, weights, units = todo[number]
            if self.protocol.confirms(units.split):
                self.expose()
            self.reuse.save_scores(batch, list(left), result)
            self.results.add(result)
            self.rollouts += table.size(result["scores"]) * self.protocol.panels[weights.panel].samples

    def measure(self, work: Work, checkpoints: Sequence[Weights]) -> None:
        batch, splits = [], []
        for weights, units, measures in self._batches(work.measures, checkpoints):
            kinds = {
                name: [self.protocol.diagnostics[name].kind, self.about_variant(weights, each)]
                for name, each in measures.items()
            }
            job = jobs.Measure(self.inputs(weights, units, measures.values()), measures)
            batch.append(
                (
                    ["measure", self.about(weights), about_units([units]), kinds],
                    self.dispensable(job, ", ".join(measures)),
                )
            )
            splits.append(units.split)

        def before_saving(number: int) -> None:
            if self.protocol.confirms(splits[number]):
                self.expose()

        self.results.add(*self.reuse.run(self.pool, "Measuring", batch, before_saving))

    def dispensable(self, job: jobs.Job[Tables], what: str) -> jobs.Job[Tables]:
        return job if self.rehearsing else jobs.Dispensable(job, what)


def _shared_out(todo: list[Scoring], workers: int) -> list[Scoring]:
    costs = [
        Cost(len(units) * (units.anchor + units.horizon + 2), len(units) * (units.horizon + 1), len(variants))
        for _, variants, _, units in todo
    ]
    return [
        (batch, dict(list(variants.items())[part::parts]), weights, units)
        for (batch, variants, weights, units), parts in zip(todo, parts_of(costs, workers), strict=True)
        for part in range(parts)
    ]
