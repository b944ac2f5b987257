"""A study's folder under `registry/`: its locks, ledger, pinned copies and proofs."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dyneff.core.errors import RefusedError
from dyneff.core.files import write_file
from dyneff.core.record import bare, digest_bytes
from dyneff.registry.consistency import contradictions
from dyneff.registry.events import Proved, Refused, Registered, Started
from dyneff.registry.hashing import pinned_bytes
from dyneff.registry.ledger import Ledger, read_stored
from dyneff.registry.lock import Lock
from dyneff.registry.pins import source_files

MAX_COPIED_BYTES = 1_000_000


@dataclass(frozen=True)
class Version:
    entry: str
    """The name of the ledger entry that froze it."""
    event: Registered
    lock: Lock
    path: Path
    """The lock's file."""

    @property
    def number(self) -> int:
        return self.event.version

    @property
    def digest(self) -> str:
        return self.event.digest


class Study:
    """Opening one checks its whole ledger and every lock. It need not be registered yet."""

    def __init__(self, workspace: Path, name: str) -> None:
        self.workspace, self.name = workspace, name
        self.folder = workspace / "registry" / name
        self.runs = workspace / "runs" / name
        self.ledger = Ledger(self.folder / "ledger", name)
        self.versions: list[Version] = []
        self._read_versions()
        if problems := list(contradictions(self.ledger, [each.lock.protocol for each in self.versions])):
            raise RefusedError(*problems)

    def lock_path(self, version: int) -> Path:
        return self.folder / f"v{version}.lock.json"

    def spare_lock_path(self, digest: str) -> Path:
        """An amendment's lock is also kept under its digest, where that of another branch cannot replace it."""
        return self.folder / "locks" / f"{bare(digest)}.json"

    def _read_versions(self) -> None:
        """Branches that were merged may each have frozen a version 2. Versions are counted in the ledger's order."""
        frozen = {(event.version, event.digest) for _, event in self.ledger.of(Registered)}
        numbers: dict[tuple[int | None, str], int] = {}
        for name, entry in self.ledger.entries.items():
            if not isinstance(event := entry.event, Registered | Proved | Refused | Started):
                continue
            key = event.version, event.digest
            if isinstance(event, Registered) and key not in numbers:
                numbers[key] = number = len(self.versions) + 1
                if event.version > number:
                    raise RefusedError(
                        f"registry/{self.name}: the ledger skips a version. Restore it from git or a backup"
                    )
                path = self._find_lock(event, {digest for version, digest in frozen if version == event.version})
                self.versions.append(Version(name, event.changed(version=number), self._read_lock(event, path), path))
            if numbers.get(key, event.version) != event.version:
                self.ledger.entries[name] = entry.changed(event=event.changed(version=numbers[key]))

    def _find_lock(self, event: Registered, rivals: set[str]) -> Path:
        """`rivals` are the digests that were frozen under this number."""
        path, spare = self.lock_path(event.version), self.spare_lock_path(event.digest)
        with suppress(ValueError):
            if len(rivals) == 1 or read_stored(path)[1] == event.digest:
                return path
        if not spare.exists():
            raise RefusedError(
                f"registry/{self.name}: two branches froze a version {event.version}, and one lock was lost in the "
                f"merge. Save the {path.name} of the branch that had {event.digest} as {self.relative(spare)}"
            )
        return spare

    def _read_lock(self, event: Registered, path: Path) -> Lock:
        """It is not cross-checked again: what was frozen stays readable under a stricter validator."""
        label = self.relative(path)
        try:
            value, found = read_stored(path)
        except ValueError:
            raise RefusedError(f"{label} is missing or is not JSON. Restore it from git or a backup") from None
        if found != event.digest:
            raise RefusedError(
                f"{label} was edited: its digest is {found}, and the ledger has {event.digest}. "
                "Restore it from git or a backup"
            )
        try:
            lock = Lock.model_validate(value)
        except ValueError:
            lock = None
        if not lock or lock.protocol.name != self.name:
            raise RefusedError(f"{label} is not a lock of this study that this dyneff reads")
        return lock

    def copy_path(self, name: str, file_digest: str) -> Path:
        """Where the registered copy of a small pinned file is. Versions share unchanged files."""
        return self.folder / "files" / bare(file_digest)[:16] / Path(name).name

    def proof_path(self, token: str) -> Path:
        return self.folder / "proofs" / f"{bare(token)}.tsr"

    def freeze(self, lock: Lock, folder: Path, event: Registered) -> Version:
        """The ledger entry comes last: until it is there, nothing is registered."""
        write_file(self.folder / ".gitattributes", "# Hashed files must not be converted.\n* -text\n")
        for name, path in source_files(lock.protocol, folder).items():
            if path.stat().st_size <= MAX_COPIED_BYTES:
                if digest_bytes(content := pinned_bytes(path)) != lock.files.get(name):
                    raise RefusedError(f"{name} changed while it was being registered: register again")
                write_file(self.copy_path(name, lock.files[name]), content)
        write_file(self.lock_path(event.version), lock.text())
        if self.versions:
            write_file(self.spare_lock_path(event.digest), lock.text())
        self.ledger.append(event)
        self.versions.append(Version(next(reversed(self.ledger.entries)), event, lock, self.lock_path(event.version)))
        return self.versions[-1]

    def first_digest(self, version: Version) -> str:
        """Of the registration that a version descends from. Merged branches may each have had their own."""
        line = (each for each in self.versions if each is version or self.ledger.precedes(each.entry, version.entry))
        return next(line).digest

    def relative(self, path: Path) -> str:
        return path.relative_to(self.workspace).as_posix()


def stored_path(file: str) -> str:
    """Where the workspace keeps the trained weights that have this digest."""
    return f"runs/_weights/{bare(file)}.safetensors"


def study_names(workspace: Path) -> list[str]:
    """Every study that has a ledger, registered or not."""
    return sorted(path.parent.name for path in (workspace / "registry").glob("*/ledger"))


def readable_studies(workspace: Path, besides: str) -> tuple[list[Study], list[str]]:
    """The other studies, and the names of those that fail their checks."""
    studies, damaged = [], []
    for name in study_names(workspace):
        try:
            studies += [Study(workspace, name)] if name != besides else []
        except RefusedError:
            damaged.append(name)
    return studies, damaged
