"""A study's folder under `registry/`: its locks, ledger, pinned copies and proofs."""

from dataclasses import dataclass
from pathlib import Path

from dyneff.core.errors import RefusedError
from dyneff.core.files import write_file
from dyneff.core.record import bare, digest_bytes
from dyneff.registry.consistency import contradictions
from dyneff.registry.events import Registered
from dyneff.registry.ledger import Ledger, read_stored
from dyneff.registry.lock import Lock, pinned_bytes, source_files

MAX_COPIED_BYTES = 1_000_000


@dataclass(frozen=True)
class Version:
    entry: str
    """The name of the ledger entry that froze it."""
    event: Registered
    lock: Lock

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
        versions: dict[int, Version] = {}
        for entry, event in self.ledger.of(Registered):
            if event.version not in versions:
                versions[event.version] = Version(entry, event, self._read_lock(event))
            elif versions[event.version].digest != event.digest:
                raise RefusedError(
                    f"registry/{name}: two branches froze different protocols as version {event.version}. "
                    "Keep each branch's folder whole, in a workspace of its own"
                )
        self.versions = [versions[number] for number in sorted(versions)]
        if sorted(versions) != list(range(1, len(versions) + 1)):
            raise RefusedError(f"registry/{name}: the ledger skips a version. Restore it from git or a backup")
        if problems := list(contradictions(self.ledger, [each.lock.protocol for each in self.versions])):
            raise RefusedError(*problems)

    def lock_path(self, version: int) -> Path:
        return self.folder / f"v{version}.lock.json"

    def _read_lock(self, event: Registered) -> Lock:
        """It is not cross-checked again: what was frozen stays readable under a stricter validator."""
        path = self.lock_path(event.version)
        label = f"registry/{self.name}/{path.name}"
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
        self.ledger.append(event)
        self.versions.append(Version(next(reversed(self.ledger.entries)), event, lock))
        return self.versions[-1]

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
