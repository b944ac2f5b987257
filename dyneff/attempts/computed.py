"""Running a study's models within an attempt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dyneff.attempts.recorder import Running
from dyneff.core.decisions import Judgement
from dyneff.core.errors import RefusedError
from dyneff.core.table import Tables
from dyneff.engine.checkpoints import identify, pinned_weights, trained
from dyneff.engine.execution import Execution, draw_splits
from dyneff.engine.jobs import Describe
from dyneff.engine.pictures import trajectories
from dyneff.engine.pool import Pool
from dyneff.judge.claims import judge_evidence
from dyneff.judge.sources import evidence_of
from dyneff.protocol.plan import panels_used
from dyneff.registry.events import Drew
from dyneff.registry.identity import units_used
from dyneff.registry.workspace import Draft
from dyneff.rehearsal.rehearse import twins
from dyneff.store.jobs import JobStore


@dataclass(frozen=True)
class EarlierWork:
    """What an attempt takes over from earlier ones."""

    parts: JobStore | None = None
    drew: Drew | None = None
    """The binding attempt's. A repeat prefers its weights, and a completion must have them and its units."""
    since: str = ""
    """For `--retrain`, the time from which trainings count as new."""


def prepare(pool: Pool, running: Running, draft: Draft, seeds: Mapping[str, int], earlier: EarlierWork) -> Execution:
    """Draw the units, get the weights, and put both in the ledger."""
    protocol, lock, retrain = pool.context.protocol, draft.lock, running.started.retrain
    drawn = draw_splits(pool, seeds)
    wanted = [
        pinned_weights(pool.context, lock, name, each)
        for name in panels_used(protocol)
        for each in sorted(protocol.panels[name].checkpoints)
    ]
    to_train = [each for each in wanted if not each.path or (retrain and protocol.panels[each.panel].train)]
    bound = {each.tensors for each in earlier.drew.checkpoints} if earlier.drew and not retrain else set()
    ready = identify(pool, lock, [each for each in wanted if each not in to_train])
    ready += trained(pool, running.study, lock, to_train, drawn.units, bound, earlier.since)
    ready.sort(key=lambda each: (each.weights.panel, each.weights.checkpoint))
    checkpoints = [each.checkpoint for each in ready]
    if problems := list(twins(checkpoints)):
        raise draft.source.document.error(problems)
    units = [units_used(protocol, blocks) for blocks in drawn.units.values()]
    if running.started.purpose == "completion" and earlier.drew:
        _require_same(
            "weights", [each.tensors for each in checkpoints], [each.tensors for each in earlier.drew.checkpoints]
        )
        _require_same("units", [each.digest for each in units], [each.digest for each in earlier.drew.units])
    running.drew(units, checkpoints)
    return Execution(pool, drawn, [each.weights for each in ready], earlier.parts, lock.digest, running.expose)


def _require_same(what: str, found: Sequence[object], bound: Sequence[object]) -> None:
    if found != bound:
        raise RefusedError(
            f"The binding attempt must be completed on its own {what}, and this machine gives others: "
            "restore runs/ from where it started, or complete it there"
        )


def execute(running: Running, execution: Execution) -> tuple[Tables, Judgement]:
    ((facts, running.libraries),) = execution.pool.map("", [Describe()])
    running.fields = facts["fields"]
    try:
        tables = execution.run(facts)
        evidence = evidence_of(execution.protocol, tables)
        judgement = judge_evidence(evidence)
        return tables | {"trajectories": trajectories(execution, evidence, judgement, facts["fields"])}, judgement
    finally:
        running.rollouts = execution.rollouts
