"""The ledger, pinned files, their registered copies, and weights."""

import os
from collections.abc import Sequence
from pathlib import Path

from dyneff.auditing.findings import Findings
from dyneff.core.text import counted, listed
from dyneff.registry.binding import attempts_in
from dyneff.registry.events import Trained
from dyneff.registry.hashing import digest_file
from dyneff.registry.identity import source_pins
from dyneff.registry.study import Study, stored_path
from dyneff.registry.workspace import Draft, draft_of, drift
from dyneff.verdicts.timeline import unknown_runs


def check_ledger(study: Study, found: Findings) -> None:
    """Opening the study has checked the chain, its sequence and the locks' digests."""
    found.problems += unknown_runs(study)
    found.checked += [
        f"The ledger's chain of {counted(len(study.ledger.entries), 'event')}.",
        f"The digest of {counted(len(study.versions), 'lock')}.",
    ]
    if (stray := study.lock_path(len(study.versions) + 1)).exists():
        found.warnings.append(
            f"{study.relative(stray)} is a lock that the ledger does not know. Its entry was removed, or "
            "freezing it never finished."
        )


def copies(study: Study) -> dict[tuple[str, str], Path | None]:
    """The registered copy, if there is one, of each source file and digest that a version pins."""
    pins = (pin for version in study.versions for pin in source_pins(version.lock).items())
    paths = {pin: study.copy_path(*pin) for pin in pins}
    # Path.is_file raises on a name that is too long.
    return {pin: path if os.path.isfile(path) else None for pin, path in paths.items()}  # noqa: PTH113


def check_copies(study: Study, found: Findings) -> None:
    every = copies(study)
    found.problems += [
        f"{study.relative(path)} was edited: it is not the {name} that the lock pins"
        for (name, pinned), path in every.items()
        if path and digest_file(path) != pinned
    ]
    absent = [name for (name, _), path in every.items() if not path]
    if count := len(every) - len(absent):
        found.checked.append(f"The registered copy of {counted(count, 'pinned file')}.")
    if absent:
        found.not_checked.append(f"Registered copies that are absent, as those of large files are: {listed(absent)}.")


def check_pinned(study: Study, draft: Draft | None, found: Findings) -> None:
    """The protocol file and all that it pins, as they are now. This follows paths, so never use it on a bundle."""
    version = study.versions[-1]
    draft = draft or draft_of(study, version)
    absent = [name for name in version.lock.files if name not in draft.lock.files]
    excused = {f"file {name}" for name in absent}
    found.problems += [
        f"Differs from version {version.number}: {each}"
        for each in drift(study, version, draft)
        if each.path not in excused
    ]
    if draft.path.exists():
        found.checked.append(f"{draft.relative}, against the lock.")
    else:
        found.not_checked.append(f"The protocol file, which is absent: {draft.relative}.")
    if count := len(version.lock.files) - len(absent):
        found.checked.append(f"{counted(count, 'pinned file')}, against the lock.")
    if absent:
        found.not_checked.append(f"Pinned files that are absent: {listed(absent)}.")


def list_pinned_weights(study: Study, found: Findings) -> None:
    lock = study.versions[-1].lock
    if weights := sorted(lock.files.keys() - source_pins(lock).keys()):
        found.not_checked.append(f"Pinned weights, which a bundle does not hold: {listed(weights)}.")


def check_trained(study: Study, others: Sequence[Study], found: Findings) -> None:
    """The weights that this study trained, and those that it took from another's training."""
    used = {c.tensors for each in attempts_in(study.ledger) if each.drew for c in each.drew.checkpoints}
    trainings = {
        event.file: event.checkpoint.id
        for each in (study, *others)
        for _, event in each.ledger.of(Trained)
        if each is study or event.checkpoint.tensors in used
    }
    absent = [file for file in trainings if not (study.workspace / stored_path(file)).is_file()]
    found.problems += [
        f"{stored_path(file)} was edited: it is not checkpoint {checkpoint} as the ledger has it"
        for file, checkpoint in trainings.items()
        if file not in absent and digest_file(study.workspace / stored_path(file)) != file
    ]
    if count := len(trainings) - len(absent):
        found.checked.append(f"The weights of {counted(count, 'training')}, against the ledger.")
    if absent:
        names = listed([trainings[file] for file in absent])
        found.not_checked.append(f"Trained weights that are absent: checkpoint {names}.")
