"""A verdict's standing, from the workspace's locks and ledgers alone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from dyneff.core.verdict import Standing, words
from dyneff.protocol.model import Protocol
from dyneff.registry.amendments import touched_claims
from dyneff.registry.binding import Attempt, attempts_in, bindings, deciding_attempt
from dyneff.registry.events import Checkpoint, Trained, UnitsUsed
from dyneff.registry.study import Study, Version

_WORK = {"pilot": "a pilot", "calibration": "a calibration"}


def standing(study: Study, version: Version, others: Sequence[Study]) -> tuple[Standing, list[str]]:
    """The first standing that applies to a version that has been run, and why."""
    protocol, attempts = version.lock.protocol, attempts_in(study.ledger)
    if not protocol.confirmatory:
        return "exploratory", ["The study has no confirmatory claim."]
    own = [attempt for binding in bindings(attempts, version.number) for attempt in binding.attempts]
    # Other studies count if they came before any of this one's confirmation scores were stored.
    cutoff = max((study.ledger.time(each.exposed or each.entry) for each in own), default="")
    reasons = [
        *(list(_amended(study, version, attempts)) or _unreproduced(version, attempts)),
        *_units_seen(study, protocol, own, others, cutoff),
        *_tried_before(protocol, own, others, cutoff),
    ]
    if reasons:
        return "post_hoc", list(dict.fromkeys(reasons))
    if protocol.table:
        return "self_reported", ["The scores were imported, so dyneff cannot know what was seen before freezing."]
    return "preregistered", []


def is_late(attempts: Sequence[Attempt], version: int) -> bool:
    """Whether a confirmation score was stored under an earlier version."""
    return any(each.exposed and 0 < (each.started.version or 0) < version for each in attempts)


def _amended(study: Study, version: Version, attempts: Sequence[Attempt]) -> Iterator[str]:
    for before, after in pairwise(study.versions[: version.number]):
        if not is_late(attempts, after.number):
            continue
        if touched := touched_claims(before.lock, after.lock):
            yield (
                f"Version {after.number} was frozen after confirmation scores were stored, and added, removed or "
                f"changed what these claims rest on: {', '.join(touched)}."
            )


def _unreproduced(version: Version, attempts: list[Attempt]) -> list[str]:
    last = deciding_attempt(attempts, version.number)
    text = f"Version {version.number} was not shown to reproduce the confirmation scores stored before it."
    return [text] if last and last.result.reproduces is False else []


def _confirmation_marks(protocol: Protocol, own: Sequence[Attempt]) -> set[str]:
    splits = {protocol.claims[name].split for name in protocol.confirmatory}
    used = (units for each in own if each.drew for units in each.drew.units)
    return {mark for units in used if protocol.table or units.split in splits for mark in units.marks}


def _uses(study: Study) -> Iterator[tuple[str, str, UnitsUsed]]:
    """When units were seen, and by what kind of work."""
    for name, event in study.ledger.of(Trained):
        yield from ((study.ledger.time(name), "the training", units) for units in event.units)
    for attempt in attempts_in(study.ledger):
        for units in attempt.drew.units if attempt.drew else ():
            if attempt.exposed or units.role != "confirmation":
                yield attempt.time, _WORK.get(attempt.started.purpose, "a run"), units


def _units_seen(
    study: Study, protocol: Protocol, own: Sequence[Attempt], others: Sequence[Study], cutoff: str
) -> Iterator[str]:
    marks = _confirmation_marks(protocol, own)
    for each in (study, *others):
        for time, work, units in _uses(each):
            # This study's own confirmations are governed by the rules on amendments and repeats.
            if (
                time < cutoff
                and marks.intersection(units.marks)
                and (each is not study or units.role != "confirmation")
            ):
                yield f'Its confirmation units had been seen by {work} of {each.name}, as "{units.split}".'


def _tested(protocol: Protocol, attempts: Sequence[Attempt]) -> Iterator[tuple[Checkpoint, set[str]]]:
    """Each checkpoint that is put to a confirmatory test, and the fields that the test edits."""
    checkpoints = {each for attempt in attempts if attempt.drew for each in attempt.drew.checkpoints}
    for claim in (protocol.claims[name] for name in protocol.confirmatory if protocol.world):
        fields = set(protocol.edits[protocol.splits[claim.split or ""].edits].fields)
        yield from ((each, fields) for each in sorted(checkpoints, key=lambda c: c.id) if each.panel == claim.panel)


def _tried_before(protocol: Protocol, own: Sequence[Attempt], others: Sequence[Study], cutoff: str) -> Iterator[str]:
    ours = list(_tested(protocol, own))
    for other in others:
        attempts = attempts_in(other.ledger)
        for version in other.versions:
            exposed = [a for a in attempts if a.started.version == version.number and a.exposed and a.time < cutoff]
            last = deciding_attempt(attempts, version.number)
            if last and last.result.outcome == "supported":
                continue
            for theirs, fields in _tested(version.lock.protocol, exposed):
                renamed = fields - protocol.scales.keys()  # a field that is gone may be ours under its old name
                alike = (each for each, edited in ours if each.same(theirs) and (edited & fields or renamed))
                if mine := next(alike, None):
                    end = f"ended {words(last.result.outcome or '')}" if last else "was never finished"
                    yield (
                        f"The study {other.name} had put checkpoint {mine.id} to a confirmatory test of the "
                        f"same edits, and {end}."
                    )
                    break
