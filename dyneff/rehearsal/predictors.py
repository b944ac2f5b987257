"""Whether each claim can fail and can pass: the real rules, applied to the ideal predictors."""

from collections.abc import Mapping, Sequence

import numpy as np

from dyneff.core import table
from dyneff.core.decisions import Trial
from dyneff.core.record import Record
from dyneff.core.series import Series
from dyneff.core.table import Table
from dyneff.engine.execution import Drawn
from dyneff.engine.jobs import Ideal
from dyneff.engine.pool import Pool
from dyneff.judge.cells import Sample
from dyneff.judge.sources import evidence_of
from dyneff.judge.trials import TrialScores
from dyneff.metrics.ideal import predictor
from dyneff.protocol.claims import Claim
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import routes_of, variant_of


class Baseline(Record):
    """The share of scratch units that each ideal predictor passes."""

    split: str
    stratum: str
    thresholds: str
    """Blank for the protocol's own, or else the first claim that replaces them."""
    amplitude: float | None
    """None for all together."""
    units: int
    ignore: float
    perfect: float


class Predictors:
    def __init__(self, pool: Pool, drawn: Drawn) -> None:
        protocol = pool.context.protocol
        one = {"checkpoints": ["ideal"], "require": 1}
        self.protocol: Protocol = protocol.changed(panels=dict.fromkeys(protocol.panels, one))
        self.checks = table.from_rows([row | {"passed": True} for row in drawn.checks])
        wanted: dict[str, set[str]] = {}
        for claim in protocol.claims.values():
            names = (predictor(route, claim.route, True) for route in routes_of(protocol, claim))
            wanted.setdefault(claim.split or "", {"ignore", "perfect"}).update(names)
        jobs = [Ideal(units, sorted(wanted[split])) for split in wanted for units in drawn.units[split]]
        results = list(zip(jobs, pool.map("Scoring ideal predictors", jobs), strict=True))
        self.rosters = {split: table.stack(units.roster for units in drawn.units[split]) for split in wanted}
        self.scores = {
            split: table.merge(result for job, result in results if job.units.split == split) for split in wanted
        }

    def trials(self, claim: Claim, works: bool) -> list[Trial]:
        """The claim on each subset, if its route were perfect, or did nothing. The model is otherwise perfect."""
        protocol, split = self.protocol, claim.split or ""
        rank, roster = next(iter(protocol.ranks_of(claim)), None), self.rosters[split]
        stand_ins = {route: predictor(route, claim.route, works) for route in routes_of(protocol, claim)}
        rows: dict[Series, Table] = {}
        for _, fit in claim.subsets:
            for route, name in stand_ins.items():
                series = Series(claim.panel, "ideal", split, variant_of(protocol, claim, route, rank, fit))
                pair = {name, predictor(protocol.references.get(route, route), claim.route, works)}
                same = len(pair) == 1 or pair == {"factual", "ignore"}
                labels = {"stratum": roster["stratum"], "unit": roster["unit"], "eligible": True}
                scores = self.scores[split][name] | {"gap": 0.0 if same else np.inf}
                rows[series] = table.broadcast(table.size(roster), series.columns() | labels | scores)
        evidence = evidence_of(protocol, {"scores": table.stack(rows.values()), "units": roster, "checks": self.checks})
        return [TrialScores(evidence, claim, rank, *subset).judge() for subset in claim.subsets]

    def baselines(self) -> list[Baseline]:
        found: dict[object, list[Baseline]] = {}
        for name, claim in self.protocol.claims.items():
            for stratum in self.protocol.strata_of(claim):
                limits, split = self.protocol.thresholds_of(claim)[stratum], claim.split or ""
                if (key := (split, stratum, *sorted(limits.items()))) not in found:
                    found[key] = self._baselines(split, stratum, name if claim.thresholds else "", limits)
        return [row for rows in found.values() for row in rows]

    def _baselines(self, split: str, stratum: str, owner: str, limits: Mapping[str, float]) -> list[Baseline]:
        roster = self.rosters[split]
        inside, passes = roster["stratum"] == stratum, {}
        for name in ("ignore", "perfect"):
            metrics = {metric: self.scores[split][name][metric] for metric in limits}
            passes[name] = Sample.of(metrics, np.ones(len(inside))).passes(limits)
        amplitudes: Sequence[float | None] = [*np.unique(roster["amplitude"][inside]).tolist(), None]
        subsets = {size: inside if size is None else inside & (roster["amplitude"] == size) for size in amplitudes}
        return [
            Baseline(
                split=split,
                stratum=stratum,
                thresholds=owner,
                amplitude=size,
                units=int(rows.sum()),
                ignore=float(passes["ignore"][rows].mean()),
                perfect=float(passes["perfect"][rows].mean()),
            )
            for size, rows in subsets.items()
        ]
