"""What `runs/` knows and the ledgers may not: runs made on another git branch, and runs that are going on now."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dyneff.core.errors import RefusedError
from dyneff.registry.binding import Attempt, attempts_in
from dyneff.registry.study import Study, study_names


def keep_ledger(study: Study, attempt: str) -> None:
    """A checkout takes the ledger away and leaves the scores, so a copy of it stays with them."""
    copy = study.runs / attempt / study.relative(study.folder)
    ignore = shutil.ignore_patterns(".*", "files", "proofs")
    shutil.copytree(study.folder, copy, ignore=ignore, dirs_exist_ok=True)


def unknown_folders(study: Study) -> list[Path]:
    known = {attempt.id for attempt in attempts_in(study.ledger)}
    return [path for path in sorted(study.runs.glob("*/")) if path.name not in known]


def orphaned_folders(workspace: Path) -> list[Path]:
    """Those of studies whose ledger is gone."""
    names = study_names(workspace)
    # Other tools write to runs/ too. A study's folder is told by the lock file that dyneff leaves in it.
    folders = (path.parent for path in sorted(workspace.glob("runs/*/.lock")) if path.parent.name not in names)
    return [path for folder in folders for path in sorted(folder.glob("*/"))]


def lost_runs(
    study: Study, others: Sequence[Study], before: str = ""
) -> tuple[list[tuple[Study, list[Attempt]]], list[str]]:
    """The runs that no ledger here knows, each as its own copy of the ledger tells it.

    Also the names of those that began before a time, have no such copy, and may hold confirmation scores.
    """
    folders = [path for each in (study, *others) for path in unknown_folders(each)]
    copies, unread = dict[Path, Study](), []
    for path in folders + orphaned_folders(study.workspace):
        with suppress(RefusedError):
            copy = Study(path, path.parent.name)
            if any(each.id == path.name for each in attempts_in(copy.ledger)):
                copies[path] = copy
                continue
        began = re.fullmatch(r"v\d+-(\d{8})-(\d{6})-\w+", path.name)
        if began and "".join(began.groups()) <= re.sub(r"\D", "", before):
            unread.append(study.relative(path))
    found = []
    for path, copy in copies.items():
        # A later run's copy also tells how this one was completed or mended.
        later = (each for each in copies.values() if each.ledger.entries.keys() >= copy.ledger.entries.keys())
        fullest = max(later, key=lambda each: len(each.ledger.entries))
        found.append((fullest, [each for each in attempts_in(fullest.ledger) if each.id == path.name]))
    return found, unread


def is_running(study: Study) -> bool:
    """A ledger cannot tell a run that was killed from one that goes on. The lock that a command holds can."""
    unended = [each for each in attempts_in(study.ledger)[-1:] if each.started.version and not each.ended]
    if not (unended and (study.runs / ".lock").exists()):
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(study.runs / ".lock", timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # nothing runs in a folder that cannot be written
        return False
