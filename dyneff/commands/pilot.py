"""`pilot`: run a protocol before it is frozen, without its confirmation splits."""

from collections.abc import Iterator
from contextlib import contextmanager

from dyneff.attempts.imported import import_scores
from dyneff.attempts.recorder import Running, attempt
from dyneff.core.errors import InputError
from dyneff.core.files import write_file
from dyneff.engine.compute import LOCAL, Compute
from dyneff.judge.claims import judge
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import splits_used
from dyneff.protocol.seeds import fixed_seeds
from dyneff.registry.score_marks import scores_used
from dyneff.registry.study import Study
from dyneff.registry.workspace import Draft, PathLike, command, read_draft, turn
from dyneff.verdicts.assemble import Judged, publish
from dyneff.verdicts.pilots import Pilot, lock_path, piloted
from dyneff.verdicts.result import Result


@command
def pilot(
    file: PathLike, *, scores: PathLike | None = None, workspace: PathLike = ".", compute: Compute = LOCAL
) -> Result:
    """An exploratory verdict. The ledger records the units and checkpoints that it used."""
    draft = read_draft(file, workspace)
    protocol = piloted(draft.source.protocol)
    if protocol.table and scores is None:
        raise InputError(f"{protocol.name} is a table study: give scores to try it on with --scores FILE")
    if protocol.world and scores is not None:
        raise InputError(f"--scores is for table studies, and {protocol.name} runs its own models")
    draft.require_files()
    with turn(draft.workspace, protocol.name) as study:
        rows = (
            _computed(study, draft, protocol, compute) if scores is None else _imported(study, draft, protocol, scores)
        )
        data = Pilot(study, rows.attempt).data_of(draft.lock, rows.tables, rows.judgement, rows.attempt.result.rollouts)
        return publish(study, data, "pilot")


@contextmanager
def _recorded(study: Study, draft: Draft, device: str | None, workers: int | None, **about: str) -> Iterator[Running]:
    with attempt(study, device, workers, purpose="pilot", version=None, digest=draft.lock.digest, **about) as running:
        write_file(lock_path(study, running.started.attempt), draft.lock.text())
        yield running


def _imported(study: Study, draft: Draft, protocol: Protocol, scores: PathLike) -> Judged:
    found = import_scores(draft, scores, protocol)
    with _recorded(study, draft, None, None, scores_file=found.file) as running:
        running.notes = found.notes
        running.drew(scores_used(protocol, found.tables["scores"], found.file, "development"), [])
        return running.finish(found.tables, judge(protocol, found.tables))


def _computed(study: Study, draft: Draft, protocol: Protocol, compute: Compute) -> Judged:
    # A table study needs none of these.
    from dyneff.attempts.computed import EarlierWork, execute, prepare

    with compute.pool(draft, protocol) as pool, _recorded(study, draft, compute.device, pool.workers) as running:
        prepared = prepare(pool, running, draft, fixed_seeds(protocol, splits_used(protocol)), EarlierWork())
        return running.finish(*execute(running, prepared))
