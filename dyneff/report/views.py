"""A claim with its result and its stored rows: what each figure and table is made from."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dyneff.core import table
from dyneff.core.decisions import Cell, CheckpointResult, Estimate, Trial, route_results
from dyneff.core.series import Series
from dyneff.core.verdict import Verdict
from dyneff.core.world import Array
from dyneff.judge.evidence import NO_ROWS, Evidence, by_series
from dyneff.judge.sources import evidence_of
from dyneff.judge.trials import TrialScores
from dyneff.protocol.claims import Claim, Control
from dyneff.report.data import ReportData
from dyneff.report.wording import by_role, choice_name
from dyneff.routes import CARRIER_ROUTES, FACTUAL, FULL_HIDDEN, NATIVE, NO_PATCH, ROUTES


class StudyView:
    """A data's tables. Each is indexed once, and only if something reads it."""

    def __init__(self, data: ReportData) -> None:
        self.protocol, self.tables, self.judgement = data.protocol, data.tables, data.judgement
        self._series: dict[str, dict[Series, dict[str, Array]]] = {}

    @cached_property
    def evidence(self) -> Evidence:
        return evidence_of(self.protocol, self.tables)

    def series(self, name: str) -> dict[Series, dict[str, Array]]:
        """A table's row numbers, by series and stratum."""
        if name not in self._series:
            self._series[name] = by_series(self.tables.get(name, {}))
        return self._series[name]

    def select(self, name: str, /, **values: object) -> table.Table:
        """The rows of a table that have these values. Results from before there were sites have no such column."""
        rows = self.tables.get(name, {})
        for column, value in values.items():
            if rows and (column in rows or column != "site"):
                rows = table.take(rows, rows[column] == value)
        return rows if table.size(rows) else {}

    @cached_property
    def outputs(self) -> list[str]:
        return list(self.fact("outputs") or self.fact("fields") or ())

    @cached_property
    def scales(self) -> dict[str, float]:
        return dict(self.fact("scales") or self.protocol.scales)

    def fact(self, name: str) -> Any:
        rows = self.select("facts", name=name)
        return json.loads(rows["value"][0]) if rows else None


class ClaimView:
    """Routes are known by their labels."""

    def __init__(self, study: StudyView, name: str) -> None:
        self.study, self.protocol, self.name = study, study.protocol, name
        self.claim: Claim = study.protocol.claims[name]
        self.result = study.judgement.claims[name]
        self.controls = study.protocol.controls_of(self.claim)
        self.deciding = [i for i in sorted(self.result.deciding) if self.result.trials[i].complete]
        """The trials of the deciding candidate that have all their scores, in the protocol's order."""
        self._scores: dict[tuple[int, tuple[str, ...]], TrialScores] = {}

    @property
    def focus(self) -> int | None:
        """The trial that the claim's reason speaks of, if it has all its scores."""
        return next((index for index in self.result.deciding[:1] if index in self.deciding), None)

    def controls_in(self, trial: Trial) -> list[Control]:
        return self.controls if trial.controlled else []

    def scores(self, index: int, labels: Sequence[str] = ()) -> TrialScores:
        """A trial's rows for its own route and these. One that is no control is left out if it was not scored."""
        key, trial = (index, tuple(labels)), self.result.trials[index]
        if key not in self._scores:
            controls = {each.label: each.plain() for each in self.controls_in(trial) if each.label in labels}
            claim = self.claim.changed(
                controls=list(controls.values()), beside=[label for label in labels if label not in controls]
            )
            subset = claim.subsets[index % len(claim.subsets)]
            self._scores[key] = TrialScores(self.study.evidence, claim, trial.choice, *subset)
        return self._scores[key]

    def summed(self, name: str, index: int, label: str, stratum: str) -> table.Table:
        """A route's rows on all checkpoints, from a table of sums. Those are kept by anchor, and by no finer subset."""
        scores, rows = self.scores(index, [label]), self.study.tables.get(name, {})
        if not rows or label not in scores.variants:
            return {}
        keys = (
            Series(self.claim.panel, each, self.claim.split or "", scores.variants[label])
            for each in scores.checkpoints
        )
        found = np.concatenate([self.study.series(name).get(key, {}).get(stratum, NO_ROWS) for key in keys])
        anchors = scores.evidence.values("anchor", scores.rows(scores.checkpoints[0], label, stratum))
        found = found[np.isin(rows["anchor"][found], anchors)]
        return table.take(rows, found) if len(found) else {}

    @cached_property
    def baseline(self) -> str | None:
        """The route that does nothing, if it was scored on the deciding units."""
        if self.protocol.table or ROUTES[self.claim.route].ideal == "nothing" or not self.deciding:
            return None
        return NO_PATCH if all(NO_PATCH in self.scores(i, [NO_PATCH]).variants for i in self.deciding) else None

    @property
    def patches(self) -> bool:
        return self.protocol.table is not None or self.claim.route in CARRIER_ROUTES

    @property
    def treatment(self) -> str:
        """What the claim's route does to the model, for a legend."""
        if self.patches or self.claim.route == FULL_HIDDEN:
            return "patched at several steps" if self.result.held else "patched"
        return "shown the edit" if self.claim.route == NATIVE else f"route {self.claim.route}"

    @property
    def steps(self) -> str:
        """The label of an axis of time."""
        ahead = self.protocol.panels[self.claim.panel].lead
        return "steps after the first prediction" if ahead else "steps after the anchor"

    @property
    def picked(self) -> str:
        """The patch in words, if this claim or an earlier one selected more of it than its rank."""
        given = (self.claim.site, self.claim.carrier, self.claim.beta)
        if not self.result.chosen or all(isinstance(each, str | float | int | None) for each in given):
            return ""
        return choice_name(self.result.trials[self.result.deciding[0]].choice)

    @cached_property
    def sizes(self) -> dict[str, Estimate]:
        """How long the patch is, and how far from natural states it leads, where that was stored."""
        if self.focus is None or self.protocol.table or not self.patches:
            return {}
        scores, names = self.scores(self.focus), ("patch_length", "patch_distance", "native_distance")
        return {name: each for name in names if (each := scores.estimate(self.claim.route, name, np.nan))}

    @property
    def fails_on_controls(self) -> bool:
        """Whether the claim's own cells would have been enough, in every deciding trial."""
        trials = [self.result.trials[index] for index in self.deciding]
        enough = all(passing_cells(trial, self.claim.route) >= self.result.require for trial in trials)
        return self.result.outcome == "not_supported" and bool(trials) and enough

    @cached_property
    def beyond_the_model(self) -> bool:
        """Whether the model fails even when it is shown the edit, and by at least half as much as the patch does."""
        if self.protocol.table or self.claim.route in (NATIVE, FACTUAL) or self.result.outcome != "not_supported":
            return False
        failed = [index for index in self.deciding if self.result.trials[index].outcome == "not_supported"]
        return bool(failed) and all(self._native_fails_too(self.scores(index)) for index in failed)

    def _native_fails_too(self, scores: TrialScores) -> bool:
        if NATIVE not in scores.variants:
            return False
        own, native = (
            [scores.cells(each, route) for each in scores.checkpoints] for route in (self.claim.route, NATIVE)
        )
        passing = sum(all(cell.passed for cell in cells) for cells in native)
        return passing < self.result.require and 0 < _shortfall(own) <= 2 * _shortfall(native)

    @property
    def negatives(self) -> list[str]:
        """The routes that the claim's own must beat."""
        return list(dict.fromkeys(each.label for each in self.controls if each.must in ("fail", "be_worse")))

    @cached_property
    def rivals(self) -> list[str]:
        """The claim's routes whose coverage is worth drawing beside its own."""
        routes = [control.label for control in self.controls if control.must == "fail"]
        routes += [control.label for control in self.controls if control.label == self.baseline]
        return self.scored([*routes, *self.claim.beside])

    def scored(self, labels: Sequence[str]) -> list[str]:
        """Those of the claim's other routes that the deciding trials have results for."""
        trials = [self.result.trials[index] for index in self.deciding]
        found = [{*route_results(trial.checkpoints[0]), *trial.recovery} for trial in trials]
        return [
            name for name in dict.fromkeys(labels) if name != self.claim.route and all(name in each for each in found)
        ]


def claim_views(study: StudyView, verdict: Verdict) -> list[ClaimView]:
    """Confirmatory claims first."""
    order = [name for claims in by_role(verdict).values() for name in claims]
    judged = study.judgement.claims
    return [ClaimView(study, name) for name in dict.fromkeys([*order, *judged]) if name in judged]


def passing_cells(trial: Trial, route: str) -> int:
    """The checkpoints on which a route's cell passes in every stratum, whatever the controls say."""
    return sum(all(cell.passed for cell in route_results(each)[route].cells) for each in trial.checkpoints)


def share_needed(cell: Cell) -> float:
    return cell.needed / cell.units


def telling_checkpoint(trial: Trial) -> CheckpointResult:
    """The first that fails, or else the first."""
    return min(trial.checkpoints, key=lambda result: result.passed)


def _shortfall(checkpoints: Sequence[Sequence[Cell]]) -> int:
    """The units that a route lacks, over all its cells."""
    return sum(max(0, cell.needed - cell.passing) for cells in checkpoints for cell in cells)
