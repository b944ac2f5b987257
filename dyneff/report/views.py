"""A claim with its result and its stored rows: what each figure and table is made from."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from dyneff.core import table
from dyneff.core.decisions import Cell, CheckpointResult, Trial, route_results
from dyneff.core.series import SERIES_COLUMNS
from dyneff.core.verdict import Verdict
from dyneff.core.world import Array
from dyneff.judge.evidence import Evidence
from dyneff.judge.sources import evidence_of
from dyneff.judge.trials import TrialScores
from dyneff.protocol.claims import Claim, SmallestOf
from dyneff.report.data import ReportData
from dyneff.report.wording import by_role
from dyneff.routes import CARRIER_ROUTES

_UNEDITED = ("factual", "sham", "no_patch")


class StudyView:
    """A data's tables. Each is indexed once, and only if something reads it."""

    def __init__(self, data: ReportData) -> None:
        self.protocol = data.protocol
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
    def treatment(self) -> str:
        """What the claim's route does to the model, for a legend."""
        if self.patches:
            return "patched"
        return "left alone" if self.claim.route in _UNEDITED else "shown the edit"

    @property
    def selects_rank(self) -> bool:
        return isinstance(self.claim.rank, SmallestOf)

    @property
    def fails_on_controls(self) -> bool:
        """Whether the claim's own cells would have been enough, in every deciding trial."""
        trials = [self.result.trials[index] for index in self.deciding]
        enough = all(passing_cells(trial, self.claim.route) >= self.result.require for trial in trials)
        return self.result.outcome == "not_supported" and bool(trials) and enough

    @property
    def beyond_the_model(self) -> bool:
        """Whether the model fails even when it is shown the edit, and by at least half as much as the patch does."""
        if self.protocol.table or self.claim.route == "native" or self.result.outcome != "not_supported":
            return False
        trials = [trial for index in self.deciding if (trial := self.result.trials[index]).outcome == "not_supported"]
        return bool(trials) and all(
            "native" in route_results(trial.checkpoints[0])
            and passing_cells(trial, "native") < self.result.require
            and 0 < _shortfall(trial, self.claim.route) <= 2 * _shortfall(trial, "native")
            for trial in trials
        )

    @property
    def negatives(self) -> list[str]:
        """The routes that the claim's own must beat."""
        return list(dict.fromkeys(each.route for each in self.controls if each.must in ("fail", "be_worse")))

    @cached_property
    def rivals(self) -> list[str]:
        """The claim's routes whose coverage is worth drawing beside its own."""
        routes = [control.route for control in self.controls if control.must == "fail"]
        routes += [control.route for control in self.controls if control.route == self.baseline]
        return [name for name in dict.fromkeys((*routes, *self.claim.beside)) if name != self.claim.route]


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


def _shortfall(trial: Trial, route: str) -> int:
    """The units that a route lacks, over all its cells."""
    cells = (cell for each in trial.checkpoints for cell in route_results(each)[route].cells)
    return sum(max(0, cell.needed - cell.passing) for cell in cells)
