"""A claim with its result and its stored rows: what each figure and table is made from."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from dyneff.core import table
from dyneff.core.decisions import CheckpointResult, Trial, route_results
from dyneff.core.series import SERIES_COLUMNS
from dyneff.core.world import Array
from dyneff.judge.evidence import Evidence
from dyneff.judge.sources import evidence_of
from dyneff.judge.trials import TrialScores
from dyneff.protocol.claims import Claim
from dyneff.report.data import ReportData
from dyneff.report.figures.shapes import CHANCE, IDLE, OWN, PENS, TRUE
from dyneff.routes import CARRIER_ROUTES

_UNEDITED = ("factual", "sham", "no_patch")


class StudyView:
    """A data's tables. Each is indexed once, and only if something reads it."""

    def __init__(self, data: ReportData) -> None:
        self.protocol = data.registration.lock.protocol
        self.tables, self.judgement = data.tables, data.judgement

    @cached_property
    def evidence(self) -> Evidence:
        return evidence_of(self.protocol, self.tables)

    @cached_property
    def steps(self) -> dict[tuple[Any, ...], Array]:
        return table.group(self.tables.get("steps", {}), (*SERIES_COLUMNS, "stratum"))

    def select(self, name: str, /, **values: object) -> table.Table:
        """The rows of a table that have these values."""
        rows = self.tables.get(name, {})
        for column, value in values.items() if rows else ():
            rows = table.take(rows, rows[column] == value)
        return rows if table.size(rows) else {}

    def fact(self, name: str) -> Any:
        rows = self.select("facts", name=name)
        return json.loads(rows["value"][0]) if rows else None


class ClaimView:
    def __init__(self, study: StudyView, name: str) -> None:
        self.study, self.protocol, self.name = study, study.protocol, name
        self.claim: Claim = study.protocol.claims[name]
        self.result = study.judgement.claims[name]
        self.controls = study.protocol.controls_of(self.claim)
        self.deciding = [i for i in sorted(self.result.deciding) if self.result.trials[i].complete]
        """The trials at the deciding rank that have all their scores, in the protocol's order."""
        self._scores: dict[tuple[int, tuple[str, ...]], TrialScores] = {}

    @property
    def focus(self) -> int | None:
        """The trial that the claim's reason speaks of, if it has all its scores."""
        return next((index for index in self.result.deciding[:1] if index in self.deciding), None)

    def scores(self, index: int, routes: Sequence[str]) -> TrialScores:
        """A trial's rows for its own route and these, which need not be among its controls."""
        key = index, tuple(routes)
        if key not in self._scores:
            claim = self.claim.changed(controls=[], beside=list(routes))
            subset = claim.subsets[index % len(claim.subsets)]
            rank = self.result.trials[index].rank
            self._scores[key] = TrialScores(self.study.evidence, claim, rank, *subset)
        return self._scores[key]

    @cached_property
    def baseline(self) -> str | None:
        """The route that does nothing, if it was scored on the deciding units."""
        if self.protocol.table or self.claim.route in _UNEDITED or not self.deciding:
            return None
        scored = all(not self.scores(index, ["no_patch"]).found.problems for index in self.deciding)
        return "no_patch" if scored else None

    @property
    def patches(self) -> bool:
        return self.protocol.table is not None or self.claim.route in CARRIER_ROUTES

    @property
    def fails_on_controls(self) -> bool:
        """Whether the claim's own cells would have been enough, in every deciding trial."""
        trials = [self.result.trials[index] for index in self.deciding]
        enough = all(passing_cells(trial, self.claim.route) >= self.result.require for trial in trials)
        return self.result.outcome == "not_supported" and bool(trials) and enough

    @property
    def beyond_the_model(self) -> bool:
        """Whether the model fails here even when it is shown the edit, so that no patch is to blame."""
        if self.protocol.table or self.claim.route == "native" or self.result.outcome != "not_supported":
            return False
        trials = (self.result.trials[index] for index in self.deciding)
        return all(
            "native" in route_results(trial.checkpoints[0]) and passing_cells(trial, "native") < self.result.require
            for trial in trials
            if trial.outcome == "not_supported"
        )

    @cached_property
    def rivals(self) -> list[str]:
        """The claim's routes whose coverage is worth drawing beside its own."""
        routes = [control.route for control in self.controls if control.must == "fail"]
        routes += [control.route for control in self.controls if control.route == self.baseline]
        return [name for name in dict.fromkeys((*routes, *self.claim.beside)) if name != self.claim.route]

    def pen(self, route: str) -> int:
        """The routes that most claims share keep one look throughout the report."""
        if route == self.claim.route:
            return OWN
        fixed = {} if self.protocol.table else {"no_patch": IDLE, "random": CHANCE, "native": TRUE}
        others = [name for name in self.rivals if name not in fixed]
        free = [pen for pen in range(1, PENS) if pen not in fixed.values()]
        return fixed.get(route) or free[(others.index(route) if route in others else 0) % len(free)]


def passing_cells(trial: Trial, route: str) -> int:
    """The checkpoints on which a route's cell passes in every stratum, whatever the controls say."""
    return sum(all(cell.passed for cell in route_results(each)[route].cells) for each in trial.checkpoints)


def telling_checkpoint(trial: Trial) -> CheckpointResult:
    """The first that fails, or else the first."""
    return min(trial.checkpoints, key=lambda result: result.passed)
