"""After a late amendment: are the confirmation scores still those that were stored before it?

Without this, a new title would buy a second roll of the dice, and a "code fix" could be anything.
"""

import numpy as np

from dyneff.core import table
from dyneff.core.decisions import Judgement
from dyneff.core.table import Tables
from dyneff.core.world import Array
from dyneff.judge.evidence import Evidence
from dyneff.judge.sources import evidence_of
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import routes_of, variant_of
from dyneff.registry.binding import Attempt, Binding, attempts_in, bindings
from dyneff.registry.identity import source_pins
from dyneff.registry.standing import is_late
from dyneff.registry.study import Study, Version
from dyneff.store.jobs import JobStore
from dyneff.verdicts.results import load_results

TOLERANCE = 1e-4
"""What a change of machine or of batch size may move a score by."""


def reproduces(study: Study, version: Version, new: Attempt, tables: Tables, judgement: Judgement) -> bool | None:
    attempts, protocol = attempts_in(study.ledger), version.lock.protocol
    if not (protocol.confirmatory and is_late(attempts, version.number)):
        return None
    evidence = evidence_of(protocol, tables)
    for earlier in study.versions[: version.number - 1]:
        for binding in bindings(attempts, earlier.number):
            if binding.last and binding.complete and not _same_outcomes(protocol, binding.last, judgement):
                return False
            if stored := _stored(study, binding):
                if not _same_scores(evidence, evidence_of(protocol, stored), judgement):
                    return False
            elif not _same_inputs(binding, earlier, new, version):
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
    return all(then and (then.outcome, then.selected) == (now.outcome, now.selected) for then, now in pairs)


def _same_inputs(binding: Binding, earlier: Version, new: Attempt, version: Version) -> bool:
    """With the old scores gone, only the same code, weights and score file will do."""
    old = binding.last or binding.attempts[0]
    panels = {version.lock.protocol.claims[name].panel for name in version.lock.protocol.confirmatory}
    then, now = (
        {c.tensors for c in each.drew.checkpoints if c.panel in panels} if each.drew else set() for each in (old, new)
    )
    return (source_pins(earlier.lock), then, old.started.scores_file) == (
        source_pins(version.lock),
        now,
        new.started.scores_file,
    )


def _same_scores(new: Evidence, old: Evidence, judgement: Judgement) -> bool:
    protocol = new.protocol
    for name in protocol.with_needs(protocol.confirmatory):
        claim = protocol.claims[name]
        variants = {
            variant_of(protocol, claim, route, trial.rank, fit)
            for trial in judgement.claims[name].trials
            for _, fit in claim.subsets
            for route in routes_of(protocol, claim)
            if route not in claim.beside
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
