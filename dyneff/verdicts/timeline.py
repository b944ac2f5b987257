"""A study's ledger in words: its timeline, its amendments and its proofs."""

from itertools import pairwise
from pathlib import Path

from dyneff.core.text import counted
from dyneff.core.verdict import Amendment, Event, Proof, words
from dyneff.registry import events
from dyneff.registry.binding import Attempt, attempts_in, bindings, deciding_attempt
from dyneff.registry.lock import compare
from dyneff.registry.run_folders import orphaned_folders, unknown_folders
from dyneff.registry.standing import first_scored
from dyneff.registry.study import Study, Version
from dyneff.report.data import Registration

_PURPOSES = {
    "first": "Attempt {id} began.",
    "completion": "Attempt {id} began, to complete the binding attempt.",
    "repeat": "Repeat {id} began.",
    "pilot": "Pilot {id} began (exploratory).",
    "calibration": "Calibration {id} began.",
}


def registration(study: Study, version: Version) -> Registration:
    return Registration(
        lock=version.lock,
        digest=version.digest,
        version=version.number,
        frozen=study.ledger.time(version.entry),
        proofs=tuple(
            Proof(kind=each.proof, version=each.version, url=each.url, time=each.stamped or study.ledger.time(name))
            for name, each in study.ledger.of(events.Proved)
            if each.version <= version.number
        ),
        amendments=_amendments(study, version),
        timeline=timeline(study),
        environment=version.event.environment,
    )


def _amendments(study: Study, version: Version) -> tuple[Amendment, ...]:
    attempts = attempts_in(study.ledger)
    return tuple(
        Amendment(
            version=after.number,
            time=study.ledger.time(after.entry),
            reason=after.event.reason or "",
            seen=_seen(study, attempts, after),
            late=bool(first_scored(study, after.number)),
            differences=tuple(compare(before.lock, after.lock)),
        )
        for before, after in pairwise(study.versions[: version.number])
    )


def _seen(study: Study, attempts: list[Attempt], version: Version) -> str:
    parts = []
    for number in range(1, version.number):
        if last := deciding_attempt(attempts, number):
            parts.append(f"the verdict on version {number} ({words(last.result.outcome or '')})")
        elif bindings(attempts, number):
            parts.append(f"some confirmation scores of version {number}")
    earlier = [each for each in attempts if each.drew and study.ledger.precedes(each.entry, version.entry)]
    if pilots := sum(each.started.purpose == "pilot" for each in earlier):
        parts.append(counted(pilots, "pilot"))
    if not parts and any(each.started.version for each in earlier):
        parts.append("development scores at most")
    return "; ".join(parts) or "no scores"


def timeline(study: Study) -> tuple[Event, ...]:
    attempts = {attempt.id: attempt for attempt in attempts_in(study.ledger)}
    entries = study.ledger.entries.values()
    return tuple(Event(time=each.time, kind=each.event.kind, text=_say(each.event, attempts)) for each in entries)


def _say(event: events.Event, attempts: dict[str, Attempt]) -> str:
    match event:
        case events.Registered():
            reason = f" Reason: {event.reason}" if event.reason else ""
            return f"Version {event.version} frozen as {event.digest}.{reason}"
        case events.Proved(proof="timestamp"):
            return f"Version {event.version} time-stamped by {event.url}."
        case events.Proved():
            return f"The author says that the digest of version {event.version} is posted at {event.url}."
        case events.Refused():
            return f"A run was refused, as it differed in {', '.join(each.path for each in event.differences[:6])}."
        case events.Trained():
            return f"Checkpoint {event.checkpoint.id} of {event.checkpoint.panel} trained (last loss {event.loss:.4g})."
        case events.Started():
            sentences = [
                _PURPOSES[event.purpose].format(id=event.attempt),
                "It trains new weights." if event.retrain else "",
                f"Scores file {event.scores_file}." if event.scores_file else "",
                "" if attempts[event.attempt].ended else "It has no recorded end: it crashed, or is running.",
            ]
            return " ".join(filter(None, sentences))
        case events.Drew():
            units = ", ".join(f"{each.split} ({each.count:,})" for each in event.units)
            checkpoints = ", ".join(each.id for each in event.checkpoints)
            return f"{event.attempt} uses {units}" + (f", on checkpoints {checkpoints}." if checkpoints else ".")
        case events.Exposed():
            binds = ", and so is binding" if attempts[event.attempt].started.purpose == "first" else ""
            return f"{event.attempt} stored its first confirmation score{binds}."
        case events.Reproduced():
            return f"{event.attempt} was found to reproduce the confirmation scores stored before it."
        case events.Ended(status="finished", outcome=str(outcome)):
            return f"{event.attempt} finished: {words(outcome)}{'' if event.complete else ', on incomplete evidence'}."
        case events.Ended():
            ends = {"finished": "finished.", "interrupted": "was interrupted.", "broken": f"broke: {event.error}"}
            return f"{event.attempt} {ends[event.status]}"


def unknown_runs(study: Study) -> list[str]:
    """The study's own, and those of studies whose ledger is gone."""
    return [_unknown(study.workspace, path) for path in unknown_folders(study)] + orphaned_runs(study.workspace)


def orphaned_runs(workspace: Path) -> list[str]:
    return [_unknown(workspace, path) for path in orphaned_folders(workspace)]


def _unknown(workspace: Path, path: Path) -> str:
    return (
        f"{path.relative_to(workspace).as_posix()} is a run folder that the ledger does not know. Entries were "
        "removed, or this checkout is older than the run: merge the branch that it was made on."
    )
