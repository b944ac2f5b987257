"""Running a study's models within an attempt."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dyneff.attempts.recorder import Running
from dyneff.core import table
from dyneff.core.decisions import Judgement
from dyneff.core.errors import RefusedError
from dyneff.core.files import replacing
from dyneff.core.record import bare, digest
from dyneff.core.table import Tables
from dyneff.engine.checkpoints import identify, pinned_weights, trained
from dyneff.engine.context import engine_digest
from dyneff.engine.drawing import draw_splits
from dyneff.engine.execution import Execution
from dyneff.engine.jobs import Describe
from dyneff.engine.pictures import trajectories
from dyneff.engine.pool import Pool
from dyneff.engine.reuse import Reuse
from dyneff.engine.stages import Stages
from dyneff.judge.claims import judge_evidence
from dyneff.judge.sources import evidence_of
from dyneff.protocol.plan import panels_used
from dyneff.registry.events import Drew
from dyneff.registry.identity import units_used
from dyneff.registry.workspace import Draft
from dyneff.rehearsal.models import failed_checks, inspect_models, twins
from dyneff.store.jobs import JobStore

_IN_KEYS = ("panels", "splits", "strata", "edits", "sites", "carriers", "diagnostics")
_ONLY_JUDGED = (
    *("title", "prior_knowledge", "scope", "cites", "descriptions"),
    *("claims", "controls", "thresholds", "coverage", "confidence", "lasting"),
)


@dataclass(frozen=True)
class EarlierWork:
    """What an attempt takes over from earlier ones."""

    parts: JobStore | None = None
    drew: Drew | None = None
    """The binding attempt's. A repeat prefers its weights, and a completion must have them and its units."""
    since: str = ""
    """For `--retrain`, the time from which trainings count as new."""


@dataclass(frozen=True)
class Prepared:
    execution: Execution
    facts: Mapping[str, Any]
    draft: Draft


def prepare(pool: Pool, running: Running, draft: Draft, seeds: Mapping[str, int], earlier: EarlierWork) -> Prepared:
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
    units = [units_used(lock, blocks) for blocks in drawn.units.values()]
    if running.started.purpose == "completion" and earlier.drew:
        _require_same(
            "weights", [each.tensors for each in checkpoints], [each.tensors for each in earlier.drew.checkpoints]
        )
        _require_same("units", [each.digest for each in units], [each.digest for each in earlier.drew.units])
    running.drew(units, checkpoints)
    ((facts, running.libraries),) = pool.map("", [Describe()])
    running.fields = facts["fields"]
    reuse = Reuse(earlier.parts, lock.digest) if running.started.version else _exploring(pool, running)
    return Prepared(Execution(pool, drawn, [each.weights for each in ready], reuse, running.expose), facts, draft)


def _exploring(pool: Pool, running: Running) -> Reuse:
    """A pilot or a calibration keeps its jobs for the next. The keys of the jobs cover the parts named here."""
    context, folder = (
        pool.context,
        running.study.workspace / "runs" / "_kept" / running.study.name / running.started.purpose,
    )
    rest = context.protocol.model_dump(mode="json", exclude={*_IN_KEYS, *_ONLY_JUDGED})
    salt = digest([rest, context.sources, engine_digest(), context.device, running.libraries])
    return Reuse(JobStore(folder, [folder]), salt)


def _require_same(what: str, found: Sequence[object], bound: Sequence[object]) -> None:
    if found != bound:
        raise RefusedError(
            f"The binding attempt must be completed on its own {what}, and this machine gives others: "
            "restore runs/ from where it started, or complete it there"
        )


def execute(running: Running, prepared: Prepared) -> tuple[Tables, Judgement]:
    execution = prepared.execution
    _self_test(running, prepared)
    try:
        tables = Stages(execution).run(prepared.facts)
        evidence = evidence_of(execution.protocol, tables)
        judgement = judge_evidence(evidence)
        pictures = trajectories(execution, evidence, judgement)
    finally:
        running.rollouts = execution.rollouts
    failures = table.stack([tables.get("failures", {}), pictures.get("failures", {})])
    for figure, error in table.group(failures, ["figure", "error"]):
        print(f"Left out of the report, after a {error}: {figure}", file=sys.stderr)
    _store_fits(running, execution)
    if not running.started.version:
        execution.reuse.drop_unused()
    return tables | pictures | ({"failures": failures} if failures else {}), judgement


def _self_test(running: Running, prepared: Prepared) -> None:
    """Nothing that is known to be wrong may spend a confirmation split. A pilot goes on, and says what is wrong."""
    execution, started = prepared.execution, running.started
    if started.version:
        # `register` has tested pinned weights on the CPU. Those just trained, and other devices, it could not.
        tested = [each for each in execution.weights if each.trained or execution.pool.context.device != "cpu"]
        # What an earlier attempt found may have been on another device or machine.
        execution = replace(execution, reuse=Reuse())
    else:
        tested = list({each.panel: each for each in execution.weights}.values())
    problems = failed_checks(execution.drawn) + inspect_models(execution, tested)[1]
    if problems and started.version:
        raise prepared.draft.source.document.error(problems)
    for warning in prepared.draft.source.document.error(problems).problems:
        print(f"`register` would refuse: {warning}", file=sys.stderr)


def _store_fits(running: Running, execution: Execution) -> None:
    """Each array as `DIGEST/NAME`, by the digest in the table `fits`."""
    arrays: dict[str, Any] = {
        f"{bare(key)}/{name}": values for fitted, key in execution.fits.values() for name, values in fitted.items()
    }
    if arrays:
        with replacing(running.study.runs / running.started.attempt / "fitted.npz") as draft, draft.open("wb") as file:
            np.savez(file, **arrays)
