"""After a late amendment: are the confirmation scores still those that were stored before it?

Without this, a new title would buy a second roll of the dice, and a "code fix" could be anything.
"""

import ast
from contextlib import suppress

import numpy as np

from dyneff.core import table
from dyneff.core.decisions import Judgement
from dyneff.core.record import digest_bytes
from dyneff.core.table import Tables, digest_tables
from dyneff.core.verdict import same_decision
from dyneff.core.world import Array
from dyneff.judge.evidence import Evidence
from dyneff.judge.sources import evidence_of
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import judged_variants
from dyneff.registry.amendments import touched_claims
from dyneff.registry.binding import Attempt, Binding, attempts_in, earlier_bindings
from dyneff.registry.identity import source_pins
from dyneff.registry.lock import compare
from dyneff.registry.standing import TOLERANCE
from dyneff.registry.study import Study, Version
from dyneff.store.jobs import JobStore
from dyneff.verdicts.results import load_results


def reproduces(study: Study, version: Version, new: Attempt, tables: Tables, judgement: Judgement) -> bool | None:
    """None if there is nothing to reproduce.

    An attempt that has ended is judged again only by rows that the ledger vouches for, so that removing the
    scores which it did not reproduce gains nothing.
    """
    protocol, earlier = version.lock.protocol, earlier_bindings(attempts_in(study.ledger), version.number)
    if not (protocol.confirmatory and earlier):
        return None
    evidence = evidence_of(protocol, tables)
    for binding in earlier:
        old, then = binding.last, study.versions[(binding.attempts[0].started.version or 0) - 1]
        if old and old.result.rows == digest_tables(tables):
            continue
        comparable = binding.complete and not touched_claims(then.lock, version.lock)
        if (old and comparable and not _same_outcomes(protocol, old, judgement)) or (new.ended and not old):
            return False
        if stored := _stored(study, binding):
            if not _same_scores(evidence, evidence_of(protocol, stored), judgement):
                return False
        elif new.ended or not (
            _same_inputs(old or binding.attempts[0], new, version) and _same_code(study, then, version)
        ):
            return False
    return True


def _stored(study: Study, binding: Binding) -> Tables | None:
    if binding.last:
        return load_results(study, binding.last)
    parts = JobStore(study.runs, [study.runs / each.id for each in binding.attempts])
    scores = table.stack(parts.load(key).get("scores", {}) for key in parts.paths)
    return {"scores": scores} if scores else None


def _same_outcomes(protocol: Protocol, old: Attempt, judgement: Judgement) -> bool:
    pairs = ((old.result.claims.get(name), judgement.claims[name]) for name in protocol.confirmatory)
    return all(then and same_decision(then, now) for then, now in pairs)


def _same_inputs(old: Attempt, new: Attempt, version: Version) -> bool:
    """With the old scores gone, only the same weights, score file and code will do."""
    panels = {version.lock.protocol.claims[name].panel for name in version.lock.protocol.confirmatory}
    then, now = (
        {c.tensors for c in each.drew.checkpoints if c.panel in panels} if each.drew else set() for each in (old, new)
    )
    return (then, old.started.scores_file) == (now, new.started.scores_file)


def _same_code(study: Study, before: Version, after: Version) -> bool:
    """But for comments, layout and the names of files."""
    old, new = (_meanings(study, each) for each in (before, after))

    def file_of(use: object) -> str:
        return str(use).partition(":")[0].replace(".", "/") + ".py"

    moved = [each for each in compare(before.lock, after.lock) if each.path.endswith(".use")]
    return (
        sorted(old.values()) == sorted(new.values())
        and all(old[name] == new[name] for name in old.keys() & new.keys())
        and all(old.get(file_of(each.registered), 0) == new.get(file_of(each.found)) for each in moved)
    )


def _meanings(study: Study, version: Version) -> dict[str, str]:
    """Each pinned file's syntax tree if it is Python and its registered copy is here, and otherwise its digest."""
    found = source_pins(version.lock)
    for name, pinned in found.items():
        with suppress(OSError, SyntaxError, ValueError):
            if name.endswith(".py") and digest_bytes(code := study.copy_path(name, pinned).read_bytes()) == pinned:
                found[name] = ast.dump(ast.parse(code))
    return found


def _same_scores(new: Evidence, old: Evidence, judgement: Judgement) -> bool:
    protocol = new.protocol
    for name in protocol.with_needs(protocol.confirmatory):
        claim = protocol.claims[name]
        variants = {
            variant
            for trial in judgement.claims[name].trials
            for _, fit in claim.subsets
            for label, variant in judged_variants(protocol, claim, trial.choice, fit).items()
            if trial.controlled or label == claim.route
        }
        features = claim.features if protocol.table else set()
        for checkpoint in protocol.panels[claim.panel].checkpoints:
            for variant in variants:
                rows = new.stored(claim, checkpoint, variant)
                for stratum, then in old.stored(claim, checkpoint, variant).items():
                    keys = ["unit", *sorted(features & old.scores.keys())]
                    if stratum not in rows or not _contains(
                        new, rows[stratum], old, then, keys, protocol.metrics_of(claim)
                    ):
                        return False
    return True


def _contains(new: Evidence, rows: Array, old: Evidence, then: Array, keys: list[str], metrics: list[str]) -> bool:
    """Whether each old row is among the new ones, with the same scores."""
    places = dict(zip(zip(*(new.scores[key][rows].tolist() for key in keys), strict=True), rows, strict=True))
    matched = np.array(
        [places.get(key, -1) for key in zip(*(old.scores[key][then].tolist() for key in keys), strict=True)]
    )
    return bool((matched >= 0).all()) and all(
        np.allclose(new.values(name, matched), old.values(name, then), rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
        for name in (*metrics, "eligible")
    )
