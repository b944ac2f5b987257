"""An admitted `verify`: which kind of attempt it is, what it takes over, and how it ends."""

import shutil
from dataclasses import dataclass
from typing import Any

from dyneff.attempts.imported import import_scores, store_scores
from dyneff.attempts.recorder import Running, attempt
from dyneff.attempts.refusal import admit
from dyneff.attempts.reproduce import reproduces
from dyneff.core.decisions import Judgement
from dyneff.core.errors import RefusedError
from dyneff.core.table import Tables
from dyneff.engine.compute import Compute
from dyneff.judge.claims import judge
from dyneff.protocol.seeds import registered_seeds
from dyneff.protocol.validate import cross_check
from dyneff.registry.binding import Attempt, Binding, attempts_in, bindings, deciding_attempt
from dyneff.registry.events import Reproduced
from dyneff.registry.study import Study, Version
from dyneff.registry.workspace import Draft, PathLike, draft_of, read_registered
from dyneff.store.jobs import JobStore
from dyneff.verdicts.assemble import Judged, load_judged, other_studies, publish, report_data, shown
from dyneff.verdicts.result import Result


@dataclass(frozen=True)
class Verification:
    study: Study
    version: Version
    draft: Draft
    compute: Compute

    @property
    def attempts(self) -> list[Attempt]:
        return attempts_in(self.study.ledger)

    def run(self, scores: PathLike | None, retrain: bool) -> Result:
        study, version = self.study, self.version
        other_studies(study)
        before = deciding_attempt(self.attempts, version.number)
        # Tampering is refused before any work is spent.
        at_hand = [found] if before and (found := load_judged(study, version, before)) else []
        known = bindings(self.attempts, version.number)
        # A verdict survives a stricter validator, but nothing known to be wrong spends a confirmation split.
        if not known and (problems := list(cross_check(version.lock.protocol))):
            raise self.draft.source.document.error(problems)
        steps: list[tuple[str, Binding | None]] = [("completion", each) for each in known if not each.complete]
        steps += [] if known else [("first", None)]
        # Retrained weights never bind, so the registered ones go first.
        steps += [("repeat", known[0] if known else None)] if retrain or not steps else []
        made = [
            self.imported(purpose, binding, scores)
            if scores is not None
            else self.computed(purpose, binding, retrain and purpose == "repeat")
            for purpose, binding in steps
        ]
        binding = deciding_attempt(self.attempts, version.number)
        assert binding
        self.compare_again(binding, [*at_hand, *made])
        rows = shown(study, version, binding, *at_hand, *made) or made[-1]
        rollouts = sum(each.attempt.result.rollouts for each in made)
        return publish(study, report_data(study, version, binding, rows, rollouts))

    def compare_again(self, binding: Attempt, at_hand: list[Judged]) -> None:
        """Earlier versions' scores may have been restored, or merged in, since the binding attempt ended."""
        rows = next((each for each in at_hand if each.attempt.result.rows == binding.result.rows), None)
        if (
            rows
            and not binding.reproduces
            and reproduces(self.study, self.version, binding, rows.tables, rows.judgement)
        ):
            self.study.ledger.append(Reproduced(attempt=binding.id))

    def about(self, purpose: str, binding: Binding | None) -> dict[str, Any]:
        continues = binding.attempts[0].id if binding and purpose == "completion" else None
        return {
            "purpose": purpose,
            "version": self.version.number,
            "digest": self.version.digest,
            "continues": continues,
        }

    def imported(self, purpose: str, binding: Binding | None, scores: PathLike) -> Judged:
        protocol, found = self.version.lock.protocol, import_scores(self.draft, scores)
        with attempt(self.study, None, None, scores_file=found.file, **self.about(purpose, binding)) as running:
            tables = store_scores(running, protocol, found, binding if purpose == "completion" else None)
            return self.finish(running, tables, judge(protocol, tables))

    def computed(self, purpose: str, binding: Binding | None, retrain: bool) -> Judged:
        from dyneff.attempts.computed import EarlierWork, execute, prepare  # a table study needs none of the runtime

        study, earlier = self.study, self.unfinished(purpose, binding, retrain)
        with (
            self.compute.pool(self.draft) as pool,
            attempt(
                study, self.compute.device, pool.workers, retrain=retrain, **self.about(purpose, binding)
            ) as running,
        ):
            folders = [study.runs / each.id for each in earlier]
            parts = JobStore(study.runs / running.started.attempt, folders)
            since = (earlier or self.attempts[-1:])[0].time if retrain else ""
            earlier_work = EarlierWork(parts, binding.attempts[0].drew if binding else None, since)
            try:
                tables, judgement = execute(running, prepare(pool, running, self.draft, self.seeds(), earlier_work))
            except RefusedError:
                self.readmit()  # which gives the whole diff, if the change is on this machine
                raise
            self.readmit()
            judged = self.finish(running, tables, judgement)
        if judgement.complete or purpose == "repeat":
            for folder in (parts.folder, *(each / "jobs" for each in folders)):
                shutil.rmtree(folder, ignore_errors=True)
        return judged

    def unfinished(self, purpose: str, binding: Binding | None, retrain: bool) -> list[Attempt]:
        """The attempts whose finished jobs this one keeps."""
        own = [each for each in self.attempts if each.started.version == self.version.number]
        if purpose != "repeat":
            unbound = [each for each in own if each.started.purpose == "first" and not (each.exposed or each.finished)]
            return unbound + (binding.attempts if binding else [])
        repeats = [each for each in own if each.started.purpose == "repeat" and each.started.retrain == retrain]
        last = max((place for place, each in enumerate(repeats) if each.finished), default=-1)
        return repeats[last + 1 :]

    def seeds(self) -> dict[str, int]:
        return registered_seeds(self.version.lock.protocol, self.study.first_digest(self.version))

    def readmit(self) -> None:
        """A file that changed during the run gives no verdict."""
        there = self.draft.path.exists()
        admit(
            self.study,
            read_registered(self.draft.relative, self.study.workspace) if there else draft_of(self.study, self.version),
        )

    def finish(self, running: Running, tables: Tables, judgement: Judgement) -> Judged:
        same = None
        if running.started.purpose != "repeat":
            this = next(each for each in self.attempts if each.id == running.started.attempt)
            same = reproduces(self.study, self.version, this, tables, judgement)
        return running.finish(tables, judgement, same)
