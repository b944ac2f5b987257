"""What every command starts with: finding the protocol and the study, and taking its turn."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeAlias, TypeVar

from pydantic import ValidationError

from dyneff.core.errors import InputError, RefusedError, RunError, suggest
from dyneff.core.verdict import Difference
from dyneff.protocol.document import Document, read_document
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import check_limits
from dyneff.protocol.read import Fill, Source, read_protocol
from dyneff.protocol.values import STUDY_NAME
from dyneff.registry.hashing import reset_digests
from dyneff.registry.lock import Lock, as_registered, compare, make_lock
from dyneff.registry.pins import lfs_pointers, pinned_files, weight_pin, why_absent
from dyneff.registry.study import Study, Version, readable_studies, study_names

PathLike: TypeAlias = str | os.PathLike[str]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def command(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A full disk or a read-only folder is a broken run, not a traceback."""

    @wraps(function)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        reset_digests()
        try:
            return function(*args, **kwargs)
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            raise RunError(f"{error.strerror or error}{where}. What had finished is kept") from None

    return guarded


@dataclass(frozen=True)
class Draft:
    """A protocol file as it is now, with the lock that freezing it would give."""

    workspace: Path
    path: Path
    source: Source
    lock: Lock

    @property
    def relative(self) -> str:
        return Path(os.path.relpath(self.path, self.workspace)).as_posix()

    def require_files(self, unless_trainable: bool = False) -> list[str]:
        """Raises if a pinned file is absent. Returns the absent ones that were excused."""
        protocol = self.source.protocol
        recipes = [(name, panel) for name, panel in protocol.panels.items() if panel.train]
        trainable = {weight_pin(protocol, name, each) for name, panel in recipes for each in panel.checkpoints}
        paths = pinned_files(protocol, self.source.folder)
        absent, problems = [name for name in paths if name not in self.lock.files], []
        for name in absent:
            if name not in trainable:
                problems.append(why_absent(name, paths[name]))
            elif not unless_trainable:
                problems.append(f"the file {name} is not there: run `dyneff train` to make it")
        if problems:
            raise InputError(*(f"{self.source.document.name}: {each}" for each in problems))
        return absent


def open_workspace(workspace: PathLike) -> Path:
    if not (root := Path(workspace).resolve()).is_dir():
        raise InputError(f"the workspace {workspace} is not a folder")
    return root


def _locate(root: Path, file: PathLike) -> Path:
    """A linked file stands where it is, not where it points."""
    return (root / file).parent.resolve() / Path(file).name


def read_draft(file: PathLike, workspace: PathLike, fill: Fill | None = None) -> Draft:
    root = open_workspace(workspace)
    path = _locate(root, file)
    source = read_protocol(path, str(file), fill)
    check_limits(source.protocol, str(file))
    if source.protocol.name.lower() == "index":
        raise source.document.error([(("name",), "is taken by reports/index.html: choose another")])
    changing = [path, *(root / name for name in ("registry", "runs", "reports"))]
    for index, name in enumerate(source.protocol.files):
        if any(each.is_relative_to((path.parent / name).resolve()) for each in changing):
            problem = "takes in the protocol or what dyneff writes: list your own files and folders instead"
            raise source.document.error([(("files", index), problem)])
    return _draft(root, path, source)


def _draft(root: Path, path: Path, source: Source) -> Draft:
    lock = make_lock(source.protocol, source.folder)
    with suppress(RefusedError):  # a damaged study is reported by the command that opens it
        for latest in Study(root, source.protocol.name).versions[-1:]:
            lock = as_registered(lock, latest.lock)
    return Draft(root, path, source, lock)


def read_registered(file: PathLike, root: Path) -> Draft:
    """As `read_draft`, but a file that is as it was frozen need not meet today's validator."""
    try:
        return read_draft(file, root)
    except InputError:
        path = _locate(root, file)
        document = read_document(path, str(file))
        with suppress(ValidationError):
            draft = _draft(root, path, Source(Protocol.model_validate(document.value), path.parent, document))
            latest = Study(root, draft.source.protocol.name).versions[-1:]
            if not document.problems and any(each.lock.protocol == draft.lock.protocol for each in latest):
                return draft
        raise


def draft_of(study: Study, version: Version) -> Draft:
    """The file that a version was frozen from. If that is gone, the lock stands in for it."""
    path = study.workspace / version.event.source
    if path.exists():
        return read_registered(version.event.source, study.workspace)
    source = Source(version.lock.protocol, path.parent, Document(study.relative(version.path)))
    return _draft(study.workspace, path, source)


def drift(study: Study, version: Version, draft: Draft) -> list[Difference]:
    """How the files as they are now differ from a version, with where the registered copy of each is."""
    if draft.lock.digest == version.digest:
        return []
    notes = {}
    for name, value in version.lock.files.items():
        if (copy := study.copy_path(name, value)).exists():
            notes[f"file {name}"] = f"the registered copy is {study.relative(copy)}"
    for name, path in pinned_files(draft.source.protocol, draft.source.folder).items():
        if pointers := lfs_pointers(name, path):
            notes[f"file {name}"] = pointers[0]
    return [each.changed(note=notes.get(each.path, each.note)) for each in compare(version.lock, draft.lock)]


def find_study(target: PathLike, workspace: PathLike) -> tuple[Study, Draft | None]:
    """A registered study by its name or its protocol file, and that file if it was given."""
    root, text, draft = open_workspace(workspace), str(target), None
    names = study_names(root)
    if text in names:
        study = Study(root, text)
    elif (root / target).is_file():
        draft = read_registered(target, root)
        study = Study(root, _name_of(draft, names))
    elif re.fullmatch(STUDY_NAME, text) and Path(text).suffix not in (".yaml", ".yml", ".json"):
        registered = [name for name in names if (root / "registry" / name / "v1.lock.json").exists()]
        raise RefusedError(f'no study "{text}" is registered here {suggest(text, registered)}')
    else:
        raise InputError(f"{text}: there is no such file")
    if not study.versions:
        raise RefusedError(f"{study.name} is not registered: run `dyneff register` on its protocol first")
    return study, draft


def _name_of(draft: Draft, names: list[str]) -> str:
    """A registered file whose `name` was changed has deviated. It is not just a new study."""
    if (name := draft.source.protocol.name) in names:
        return name
    studies, _ = readable_studies(draft.workspace, besides=name)
    return next((each.name for each in studies for v in each.versions[-1:] if v.event.source == draft.relative), name)


@contextmanager
def turn(workspace: Path, name: str) -> Iterator[Study]:
    """One command at a time writes to a study. The others wait, and then read it afresh."""
    from filelock import FileLock, Timeout

    (folder := workspace / "runs" / name).mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another dyneff that is working on {name}", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield Study(workspace, name)
    finally:
        lock.release()
