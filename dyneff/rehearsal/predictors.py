"""Whether each claim can fail and can pass: the real rules, applied to the ideal predictors."""

from collections.abc import Mapping, Sequence

import numpy as np

from dyneff.core import table
from dyneff.core.decisions import Trial
from dyneff.core.record import Record
from dyneff.core.series import Choice, Series
from dyneff.core.table import Table
from dyneff.engine.drawing import Drawn
from dyneff.engine.execution import Execution
from dyneff.engine.jobs import Ideal
from dyneff.judge.cells import Sample
from dyneff.judge.sources import evidence_of
from dyneff.judge.trials import TrialScores
from dyneff.metrics.ideal import Kind, Predictor, stand_in
from dyneff.protocol.claims import Claim, Control
from dyneff.protocol.model import Protocol
from dyneff.protocol.values import Range
from dyneff.protocol.variants import every_candidate, judged_variants
from dyneff.routes import FACTUAL, NATIVE, ROUTES

IDLE, PERFECT = Predictor("idle"), Predictor("perfect")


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


def _arms(protocol: Protocol, claim: Claim) -> dict[str, str | Control]:
    controls: dict[str, str | Control] = {control.label: control for control in protocol.controls_of(claim)}
    return controls | {claim.route: claim.route}


def _best_chance(protocol: Protocol, claim: Claim) -> Choice:
    """A candidate that is not itself one of the claim's rivals, if it has one."""
    fit = claim.subsets[0][1]
    return max(
        every_candidate(protocol, claim),
        key=lambda choice: len(set(judged_variants(protocol, claim, choice, fit).values())),
    )


def kinds_of(claim: Claim) -> list[Kind]:
    """Only a patch can be asked to last."""
    patches = claim.route != NATIVE and ROUTES[claim.route].ideal != "nothing"
    return ["idle", "perfect", "fading"] if patches else ["idle", "perfect"]


class Predictors:
    def __init__(self, run: Execution, drawn: Drawn) -> None:
        plain, protocol = run.protocol.plain(), run.protocol
        for name, split in plain["splits"].items():
            split["units_per_stratum"] = len(drawn.units[name][0]) // len(protocol.strata_in(name))
        for panel in plain["panels"].values():
            panel |= {"checkpoints": ["ideal"], "require": 1}
        # Plain counts ask whether a predictor truly reaches each share, whatever the number of units.
        self.protocol = Protocol.model_validate(plain | {"confidence": "none"})
        self.chosen = {name: _best_chance(protocol, claim) for name, claim in protocol.claims.items()}
        self.checks = table.from_rows([row | {"passed": True} for row in drawn.checks])
        wanted: dict[tuple[str, str], set[Predictor]] = {}
        for claim in protocol.claims.values():
            found = (stand_in(claim, arm, kind) for arm in _arms(protocol, claim).values() for kind in kinds_of(claim))
            wanted.setdefault((claim.panel, claim.split or ""), {IDLE, PERFECT}).update(found)
        firsts = {each.panel: run.checkpoints[each] for each in reversed(run.weights)}
        jobs = [
            Ideal(firsts[panel], units, sorted(predictors))
            for (panel, split), predictors in wanted.items()
            for block in drawn.units[split]
            for units in block.batches(protocol.batch if protocol.panels[panel].latent else len(block))
        ]
        parts: dict[tuple[str, str, Predictor], list[Table]] = {}
        for job, result in zip(jobs, run.pool.map("Scoring ideal predictors", jobs), strict=True):
            for predictor, scores in result.items():
                parts.setdefault((job.checkpoint.weights.panel, job.units.split, predictor), []).append(scores)
        self.scores = {key: table.stack(each) for key, each in parts.items()}
        self.rosters = {split: table.stack(units.roster for units in drawn.units[split]) for _, split in wanted}

    def trials(self, name: str, kind: Kind) -> list[Trial]:
        """The claim on each subset, if its route were a predictor of this kind. The model is otherwise perfect."""
        protocol, claim = self.protocol, self.protocol.claims[name]
        split, roster, arms = claim.split or "", self.rosters[claim.split or ""], _arms(protocol, claim)
        rows: dict[Series, Table] = {}
        for _, fit in claim.subsets:
            # The claim's own route comes first, in case a control names the very same patch.
            for label, variant in judged_variants(protocol, claim, self.chosen[name], fit).items():
                predictor, series = stand_in(claim, arms[label], kind), Series(claim.panel, "ideal", split, variant)
                pair = {predictor, stand_in(claim, protocol.references.get(variant.route, variant.route), kind)}
                same = len(pair) == 1 or (IDLE in pair and any(each.route == FACTUAL for each in pair))
                labels = {"stratum": roster["stratum"], "unit": roster["unit"], "eligible": True}
                scores = self.scores[claim.panel, split, predictor] | {"gap": 0.0 if same else np.inf}
                rows.setdefault(series, table.broadcast(table.size(roster), series.columns() | labels | scores))
        evidence = evidence_of(protocol, {"scores": table.stack(rows.values()), "units": roster, "checks": self.checks})
        return [TrialScores(evidence, claim, self.chosen[name], *subset).judge() for subset in claim.subsets]

    def wins(self, name: str, kind: Kind) -> bool:
        return all(trial.outcome == "supported" for trial in self.trials(name, kind))

    def baselines(self) -> list[Baseline]:
        found: dict[object, list[Baseline]] = {}
        for name, claim in self.protocol.claims.items():
            for stratum in self.protocol.strata_of(claim):
                limits = self.protocol.limits(claim, stratum, NATIVE)
                if (key := (claim.split, stratum, *sorted(limits.items()))) not in found:
                    found[key] = self._baselines(claim, stratum, name if claim.thresholds else "", limits)
        return [row for rows in found.values() for row in rows]

    def _baselines(self, claim: Claim, stratum: str, owner: str, limits: Mapping[str, Range]) -> list[Baseline]:
        split, passes = claim.split or "", {}
        roster = self.rosters[split]
        inside = roster["stratum"] == stratum
        for predictor in (IDLE, PERFECT):
            metrics = {metric: self.scores[claim.panel, split, predictor][metric] for metric in limits}
            passes[predictor] = Sample.of(metrics, np.ones(len(inside))).passes(limits)
        sizes = np.unique(roster["amplitude"][inside]).tolist() if self.protocol.edit_of(split).amplitudes else []
        amplitudes: Sequence[float | None] = [*sizes, None]
        subsets = {size: inside if size is None else inside & (roster["amplitude"] == size) for size in amplitudes}
        return [
            Baseline(
                split=split,
                stratum=stratum,
                thresholds=owner,
                amplitude=size,
                units=int(rows.sum()),
                ignore=float(passes[IDLE][rows].mean()),
                perfect=float(passes[PERFECT][rows].mean()),
            )
            for size, rows in subsets.items()
        ]
