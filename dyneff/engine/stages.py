"""The order of a run: selections first and confirmation last, so that a run which breaks spends as little as it can."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from dyneff.core import table
from dyneff.core.decisions import ClaimResult
from dyneff.core.series import Choice
from dyneff.core.table import Tables
from dyneff.engine.execution import Execution
from dyneff.judge.claims import choices_made, judge_claims
from dyneff.judge.sources import evidence_of
from dyneff.protocol.claims import sources_of
from dyneff.protocol.plan import Work, plan

EFFECT_SUMS = ("effect", "true_effect", "units")


class Stages:
    def __init__(self, execution: Execution) -> None:
        self.execution, self.protocol = execution, execution.protocol
        self.done = Work()
        self.judged: dict[str, ClaimResult] = {}
        self.reached: set[tuple[str, Choice]] = set()

    def run(self, facts: Mapping[str, Any]) -> Tables:
        execution, protocol = self.execution, self.protocol
        execution.prepare_outputs()
        known = [
            {"name": name, "value": json.dumps(value)} for name, value in {**facts, "scales": execution.scales}.items()
        ]
        units = table.stack(each.roster for blocks in execution.drawn.units.values() for each in blocks)
        execution.results.add(
            {"units": units, "checks": table.from_rows(execution.drawn.checks), "facts": table.from_rows(known)}
        )
        early = [name for name in protocol.claims if not protocol.spends([name])]
        late = [name for name in protocol.claims if name not in early]
        selecting = {name for name, claim in protocol.claims.items() if claim.scans}
        selecting |= {source for item in protocol.subjects for source in sources_of(item)}
        gates = {name for name in protocol.with_needs(late) if name in early}
        self.settle(
            early,
            [name for name, each in protocol.diagnostics.items() if not protocol.confirms(each.split)],
            (selecting | gates) & set(early),
        )
        # A claim that is already known to be inconclusive leaves its confirmation units unseen.
        failed = {name for name in gates if self.judged[name].outcome != "supported"}
        hopeful = [name for name in late if failed.isdisjoint(protocol.with_needs([name]))]
        self.settle([*early, *hopeful], list(protocol.diagnostics), selecting & set(hopeful))
        # Each batch gave sums of its own, which together can outweigh the scores.
        effects = {name: table.add_up(rows, EFFECT_SUMS) for name, rows in self.tables(["effects"]).items()}
        return self.tables([name for name in execution.results.names if name not in effects]) | effects

    def tables(self, names: Collection[str]) -> Tables:
        self.execution.drawn.release()
        return {name: rows for name in names if (rows := self.execution.results.table(name))}

    def settle(self, claims: list[str], diagnostics: list[str], watched: set[str]) -> None:
        """Run these, judging the `watched` ones after each round, until nothing is left to run."""
        while True:
            work = plan(self.protocol, choices_made(self.judged), claims, self.reached, diagnostics)
            new, self.done = work.without(self.done), work
            self.execution.perform(new)
            if not (watched := {name for name in watched if not self.settled(name)}):
                return
            before = len(self.reached), len(choices_made(self.judged))
            self.judged |= judge_claims(
                evidence_of(self.protocol, self.tables(("scores", "units", "checks"))), sorted(watched)
            )
            for name in watched:
                self.reached |= {(name, trial.choice) for trial in self.judged[name].trials if trial.controlled}
            if before == (len(self.reached), len(choices_made(self.judged))):
                return

    def settled(self, name: str) -> bool:
        return all(
            each in self.judged and all(trial.complete for trial in self.judged[each].trials)
            for each in self.protocol.with_needs([name])
        )
