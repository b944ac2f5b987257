"""Running a study's models within an attempt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dyneff.core.decisions import Judgement
from dyneff.core.errors import RefusedError
from dyneff.core.table import Tables
from dyneff.freeze.events import Drew
from dyneff.freeze.identity import units_used
from dyneff.plan.work import panels_used
from dyneff.rules.evidence import Evidence
from dyneff.rules.judge import judge_evidence
from dyneff.runtime.checkpoints import identify, pinned_weights, trained
from dyneff.runtime.execution import Execution, draw_splits
from dyneff.runtime.jobs import Describe
from dyneff.runtime.pictures import trajectories
from dyneff.runtime.pool import Pool
from dyneff.store.parts import Parts
from dyneff.workflow.attempt import Running
from dyneff.workflow.examine import twins
from dyneff.workflow.workspace import Draft


@dataclass(frozen=True)
class Inheritance:
    """What an attempt takes over from earlier ones."""

    parts: Parts | None = None
    drew: Drew | None = None
    """The binding attempt's. A repeat prefers its weights, and a completion must have them and its units."""
    since: str = ""
    """For `--retrain`, the time from which trainings count as new."""


def prepare(pool: Pool, running: Running, draft: Draft, seeds: Mapping[str, int], heir: Inheritance) -> Execution:
    """Draw the units, get the weights, and put both in the ledger."""
    protocol, lock, retrain = pool.context.protocol, draft.lock, running.started.retrain
    drawn = draw_splits(pool, seeds)
    wanted = [
        pinned_weights(pool.context, lock, name, each)
        for name in panels_used(protocol)
        for each in sorted(protocol.panels[name].checkpoints)
    ]
    to_train = [each for each in wanted if not each.path or (retrain and protocol.panels[each.panel].train)]
    bound = {each.tensors for each in heir.drew.checkpoints} if heir.drew and not retrain else set()
    ready = identify(pool, lock, [each for each in wanted if each not in to_train])
    ready += trained(pool, running.study, lock, to_train, drawn.units, bound, heir.since)
    ready.sort(key=lambda each: (each.weights.panel, each.weights.checkpoint))
    checkpoints = [each.checkpoint for each in ready]
    if problems := list(twins(checkpoints)):
        raise draft.source.document.error(problems)
    units = [units_used(protocol, blocks) for blocks in drawn.units.values()]
    if running.started.purpose == "completion" and heir.drew:
        _require_same(
            "weights", [each.tensors for each in checkpoints], [each.tensors for each in heir.drew.checkpoints]
        )
        _require_same("units", [each.digest for each in units], [each.digest for each in heir.drew.units])
    running.drew(units, checkpoints)
    return Execution(pool, drawn, [each.weights for each in ready], heir.parts, lock.digest, running.expose)


def _require_same(what: str, found: Sequence[object], bound: Sequence[object]) -> None:
    if found != bound:
        raise RefusedError(
            f"The binding attempt must be completed on its own {what}, and this machine gives others: "
            "restore runs/ from where it started, or complete it there"
        )


def execute(running: Running, execution: Execution) -> tuple[Tables, Judgement]:
    ((facts, running.libraries),) = execution.pool.map("", [Describe()])
    try:
        tables = execution.run(facts)
        evidence = Evidence(execution.protocol, tables)
        judgement = judge_evidence(evidence)
        return tables | {"trajectories": trajectories(execution, evidence, judgement, facts["fields"])}, judgement
    finally:
        running.rollouts = execution.rollouts
