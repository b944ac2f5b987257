"""A run's stages: fit and score all that has a rank, select ranks, and go on until nothing is left."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dyneff.core import table
from dyneff.core.method import Fitted
from dyneff.core.record import bare, digest
from dyneff.core.series import Variant
from dyneff.core.table import Tables
from dyneff.core.world import Array
from dyneff.engine import jobs
from dyneff.engine.context import Weights
from dyneff.engine.pool import Pool
from dyneff.judge.claims import judge_claims, selected_ranks
from dyneff.judge.sources import evidence_of
from dyneff.protocol.claims import RankFrom
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Fit, Work, blocks_of, fit_of, plan
from dyneff.store.jobs import JobStore
from dyneff.units import checks as integrity
from dyneff.units.units import Units


@dataclass(frozen=True)
class Drawn:
    units: dict[str, list[Units]]
    """Each split's blocks."""
    checks: list[dict[str, Any]]


def draw_splits(pool: Pool, seeds: Mapping[str, int]) -> Drawn:
    protocol = pool.context.protocol
    draws = [jobs.Draw(block, seed) for split, seed in sorted(seeds.items()) for block in blocks_of(protocol, split)]
    drawn = Drawn({}, [])
    for units, checks in pool.map("Drawing units", draws):
        drawn.units.setdefault(units.split, []).append(units)
        drawn.checks.extend(checks)
    drawn.checks.extend(integrity.disjoint(protocol, drawn.units))
    return drawn


@dataclass
class Execution:
    pool: Pool
    drawn: Drawn
    weights: Sequence[Weights]
    parts: JobStore | None = None
    """Where finished jobs are kept, and found again."""
    salt: str = ""
    """The digest of the lock, which every job's key includes."""
    expose: Callable[[], None] = lambda: None
    """Called before each confirmation score is stored."""
    rollouts: int = 0
    results: list[Tables] = field(default_factory=list)
    probes: dict[Weights, Array] = field(default_factory=dict)
    spectra: set[tuple[Any, ...]] = field(default_factory=set)
    fits: dict[Weights, dict[Fit, Fitted]] = field(default_factory=dict)

    @property
    def protocol(self) -> Protocol:
        return self.pool.context.protocol

    def run(self, facts: Mapping[str, Any]) -> Tables:
        protocol, done, selected = self.protocol, Work(), dict[str, int]()
        sources = sorted({each.rank.source for each in protocol.subjects if isinstance(each.rank, RankFrom)})
        units = table.stack(each.roster for blocks in self.drawn.units.values() for each in blocks)
        known = table.from_rows([{"name": name, "value": json.dumps(value)} for name, value in facts.items()])
        self.results.append({"units": units, "checks": table.from_rows(self.drawn.checks), "facts": known})
        self.fit_probes()
        while True:
            # Rank selection comes first, so that a run which breaks in it has spent no confirmation unit.
            waiting = [name for name in sources if name not in selected]
            work = plan(protocol, selected, protocol.with_needs(sources) if waiting else None)
            self.perform(work.without(done))
            done = work
            self.results = [table.merge(self.results)]
            if not waiting:
                return self.results[0]
            found = selected_ranks(judge_claims(evidence_of(protocol, self.results[0]), waiting))
            if not found.keys() - selected.keys():
                sources = []
            selected |= found

    def perform(self, work: Work) -> None:
        self.fit_carriers(work)
        self.score(work)

    def _cached(
        self, label: str, batch: Sequence[tuple[Any, jobs.Job[Tables]]], sizes: Sequence[float] | None = None
    ) -> list[Tables]:
        """The results of (description, job) pairs, in order. Only those not kept already are computed."""
        keys = [bare(digest([self.salt, about]))[:32] for about, _ in batch]
        found = {number: self.parts.load(key) for number, key in enumerate(keys) if self.parts and key in self.parts}
        todo = [number for number in range(len(batch)) if number not in found]
        stream = self.pool.stream(label, [batch[number][1] for number in todo], sizes and [sizes[n] for n in todo])
        for place, result in stream:
            number, job = todo[place], batch[todo[place]][1]
            if isinstance(job, jobs.Score) and self.protocol.confirms(job.inputs.units.split):
                self.expose()
            if self.parts:
                self.parts.save(keys[number], result)
            found[number] = result
            self.rollouts += table.size(result.get("scores", {}))
        return [found[number] for number in range(len(batch))]

    def fit_probes(self) -> None:
        panels = self.protocol.panels
        probed = [(each, probe) for each in self.weights if (probe := panels[each.panel].probe)]
        batch = [(["probe", _key(each)], jobs.FitProbe(each, self.drawn.units[probe.fit])) for each, probe in probed]
        for (each, _), result in zip(probed, self._cached("Fitting probes", batch), strict=True):
            self.probes[each] = result["~"]["probe"]

    def fit_carriers(self, work: Work) -> None:
        batch = []
        for weights in self.weights:
            fits = sorted(work.fits.get(weights.panel, ()))
            # Fits by SVD share their differences. Each trained one is a long job of its own.
            slow = [fit for fit in fits if self.protocol.carriers[fit.carrier].basis == "trained"]
            groups = [[fit for fit in fits if fit not in slow], *([fit] for fit in slow)]
            for group in filter(None, groups):
                carriers = {name for fit in group for name in self.protocol.with_owner(fit.carrier)}
                splits = {split for name in carriers for split in self.protocol.carriers[name].fit}
                drawn = {split: self.drawn.units[split] for split in splits}
                job = jobs.FitCarriers(weights, self.probes.get(weights), group, drawn, work.selections)
                batch.append((["fit", _key(weights), group], job))
        for (_, job), result in zip(batch, self._cached("Fitting carriers", batch), strict=True):
            own = self.fits.setdefault(job.weights, {})
            own.update({fit: result.pop(f"~{number}") for number, fit in enumerate(job.fits)})
            # A carrier has one spectrum, though it is fitted again for a rank that is selected later.
            spectrum = result.pop("spectrum", {})
            for key, rows in table.group(spectrum, ("panel", "checkpoint", "carrier", "fitted_on")).items():
                if key not in self.spectra:
                    self.spectra.add(key)
                    self.results.append({"spectrum": table.take(spectrum, rows)})
            self.results.append(result)

    def inputs(self, weights: Weights, units: Units, variants: Iterable[Variant]) -> jobs.Inputs:
        fits = {fit_of(variant) for variant in variants if variant.carrier}
        return jobs.Inputs(weights, self.probes.get(weights), units, {fit: self.fits[weights][fit] for fit in fits})

    def score(self, work: Work) -> None:
        batch = []
        for weights in self.weights:
            blocks = (block for panel, block in work.variants | work.measures if panel == weights.panel)
            for block in sorted(blocks):
                variants = sorted(work.variants.get((weights.panel, block), ()))
                measures = work.measures.get((weights.panel, block), {})
                whole = self.drawn.units[block.split][block.number]
                for number, units in enumerate(whole.batches(self.protocol.batch)):
                    inputs = self.inputs(weights, units, [*variants, *measures.values()])
                    about = ["score", _key(weights), block, number, variants, measures]
                    batch.append((about, jobs.Score(inputs, variants, measures)))
        sizes = [len(job.inputs.units) * (len(job.variants) + 1) for _, job in batch]
        self.results += self._cached("Scoring", batch, sizes)


def _key(weights: Weights) -> list[str]:
    return [weights.panel, weights.checkpoint, weights.digest or ""]
