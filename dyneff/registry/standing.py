"""A verdict's standing: how far its rules can be taken to have come before its scores. It is decided here alone.

It is worked out afresh each time from what the ledgers record, and is never stored.
"""

from collections.abc import Iterator, Sequence

from dyneff.core.verdict import Standing, words
from dyneff.protocol.model import Protocol
from dyneff.registry.amendments import touched_claims
from dyneff.registry.binding import Attempt, attempts_in, bindings, deciding_attempt, earlier_bindings
from dyneff.registry.events import Checkpoint, Trained, UnitsUsed
from dyneff.registry.lock import Lock
from dyneff.registry.run_folders import is_running, lost_runs
from dyneff.registry.study import Study, Version

TOLERANCE = 1e-4
"""What a change of machine or of batch size may move a score by."""
_PURPOSES = {"pilot": "a pilot", "calibration": "a calibration"}
Work = tuple[Study, Sequence[Attempt]]
"""A study, and those of its attempts that count."""


def standing(
    study: Study, version: Version, others: Sequence[Study], ledgers_alone: bool = False
) -> tuple[Standing, list[str]]:
    """The first standing that applies to a version that has been run, and why.

    `ledgers_alone` gives what a clone or a bundle would, which sees no run folder and no running study.
    """
    protocol, attempts = version.lock.protocol, attempts_in(study.ledger)
    if not protocol.confirmatory:
        return "exploratory", ["The study has no confirmatory claim."]
    own = [attempt for binding in bindings(attempts, version.number) for attempt in binding.attempts]
    cutoff = _settled_at(study, version, attempts, own)
    elsewhere: list[Work] = [(each, attempts_in(each.ledger)) for each in others]
    lost, unread = ([], []) if ledgers_alone else lost_runs(study, others, before=cutoff)
    running = [] if ledgers_alone else [each for each in others if is_running(each)]
    reasons = [
        *_amended(study, version, attempts),
        *_units_seen(study, protocol, own, [(study, attempts), *elsewhere, *lost], cutoff),
        *_tried_before(protocol, own, [*elsewhere, *lost], cutoff, running),
        *(f"{name} holds earlier scores that no ledger knows: bring back its entries." for name in unread),
    ]
    if reasons:
        return "post_hoc", list(dict.fromkeys(reasons))
    if protocol.table:
        return "self_reported", ["The scores were imported, so dyneff cannot know what was seen before freezing."]
    return "preregistered", []


def first_scored(study: Study, before: int) -> Version | None:
    """The first version under which a confirmation score was stored, if it is an earlier one. Later ones are late."""
    numbers = {each.started.version for each in attempts_in(study.ledger) if each.exposed}
    return next((each for each in study.versions[: before - 1] if each.number in numbers), None)


def cost_of_amending(study: Study, lock: Lock) -> tuple[bool, str]:
    """Whether freezing this next is sure to make the verdict post hoc, and what it will do to the standing."""
    if not (first := first_scored(study, len(study.versions) + 1)):
        return False, "No confirmation score has been stored, so this amendment leaves the standing as it is."
    if touched := touched_claims(first.lock, lock):
        return True, (
            f"This amendment makes the verdict post hoc. Confirmation scores were stored under version {first.number}, "
            f"and it adds, removes or changes what these claims rest on: {', '.join(touched)}."
        )
    return False, (
        f"This amendment keeps the standing only if `verify` then gives the confirmation scores of version "
        f"{first.number} again, to within {TOLERANCE}. Keep runs/{study.name}, so that they can be compared."
    )


def _settled_at(study: Study, version: Version, attempts: list[Attempt], own: Sequence[Attempt]) -> str:
    """Other work counts if it began before this. An amendment does not move it once the evidence was complete."""
    earlier = earlier_bindings(attempts, version.number)
    if any(each.complete for each in earlier):
        own = [attempt for each in earlier for attempt in each.attempts]
    return max((study.ledger.time(each.exposed or each.entry) for each in own), default="")


def _amended(study: Study, version: Version, attempts: list[Attempt]) -> Iterator[str]:
    """Only the first scored rules and the present ones matter, so an amendment can be taken back."""
    if not (first := first_scored(study, version.number)):
        return
    if touched := touched_claims(first.lock, version.lock):
        since = next(each for each in study.versions[first.number :] if not touched_claims(each.lock, version.lock))
        yield (
            f"Version {since.number} was frozen after confirmation scores were stored, and added, removed or "
            f"changed what these claims rest on: {', '.join(touched)}."
        )
    elif (last := deciding_attempt(attempts, version.number)) and not last.reproduces:
        yield (
            f"Version {version.number} was not shown to reproduce the confirmation scores stored before it. "
            f"If those were absent, restore runs/{study.name} and verify again."
        )


def _confirmation_marks(protocol: Protocol, own: Sequence[Attempt]) -> set[str]:
    splits = {protocol.claims[name].split for name in protocol.confirmatory}
    named = {claim.split for claim in protocol.claims.values()}
    # A score file's marks as a whole come under a name that is no split's.
    return {
        mark
        for each in own
        for units in (each.drew.units if each.drew else ())
        if units.split in splits or (protocol.table and (None in splits or units.split not in named))
        for mark in units.marks
    }


def _uses(study: Study, attempts: Sequence[Attempt]) -> Iterator[tuple[str, str, UnitsUsed]]:
    """When units were seen, and by what kind of work."""
    for name, event in study.ledger.of(Trained):
        yield from ((study.ledger.time(name), "the training", units) for units in event.units)
    for attempt in attempts:
        for units in attempt.drew.units if attempt.drew else ():
            if attempt.exposed or units.role != "confirmation":
                yield attempt.time, _PURPOSES.get(attempt.started.purpose, "a run"), units


def _units_seen(
    study: Study, protocol: Protocol, own: Sequence[Attempt], work: Sequence[Work], cutoff: str
) -> Iterator[str]:
    marks = _confirmation_marks(protocol, own)
    for each, attempts in work:
        for time, kind, units in _uses(each, attempts):
            if each is study and units.role == "confirmation":
                continue  # the rules on amendments and repeats govern these
            if time < cutoff and marks.intersection(units.marks):
                yield f'Its confirmation units had been seen by {kind} of {each.name}, as "{units.split}".'


def _tested(protocol: Protocol, attempts: Sequence[Attempt]) -> Iterator[tuple[Checkpoint, set[str]]]:
    """Each checkpoint that is put to a confirmatory test, and the fields that the test edits."""
    checkpoints = {each for attempt in attempts if attempt.drew for each in attempt.drew.checkpoints}
    for claim in (protocol.claims[name] for name in protocol.confirmatory if protocol.world):
        fields = set(protocol.edit_of(claim.split or "").fields)
        yield from ((each, fields) for each in sorted(checkpoints, key=lambda c: c.id) if each.panel == claim.panel)


def _tried_before(
    protocol: Protocol, own: Sequence[Attempt], work: Sequence[Work], cutoff: str, running: Sequence[Study]
) -> Iterator[str]:
    ours = list(_tested(protocol, own))
    # An entry of 0.1.0 does not list the world's fields, but each of them had a scale.
    our_fields = {field for each in own if each.ended for field in each.ended.fields} or set(protocol.scales)
    for other, attempts in work:
        for version in other.versions:
            exposed = [a for a in attempts if a.started.version == version.number and a.exposed and a.time < cutoff]
            shared = [
                mine.id
                for theirs, fields in _tested(version.lock.protocol, exposed)
                for mine, edited in ours
                # A field that our world lacks may be ours under its old name.
                if mine.same(theirs) and (edited & fields or fields - our_fields)
            ]
            if shared and (end := _failure(other, version, other in running)):
                yield (
                    f"The study {other.name} had put checkpoint {shared[0]} to a confirmatory test of the "
                    f"same edits, and {end}."
                )


def _failure(study: Study, version: Version, running: bool) -> str | None:
    """How a version that stored confirmation scores fell short. None if it did not, or has not yet."""
    attempts = attempts_in(study.ledger)
    last = deciding_attempt(attempts, version.number)
    if last and last.result.outcome == "supported":
        return None
    end = f"ended {words(last.result.outcome or '')}" if last else "was never finished"
    if last and (last.result.complete or last.result.outcome == "not_supported"):
        return end
    for later in study.versions[version.number :]:
        if (mended := deciding_attempt(attempts, later.number)) and mended.result.outcome == "supported":
            if not any(_amended(study, later, attempts)):
                return None
            end = "was finished only under an amendment that made it post hoc"
    return None if running else end
