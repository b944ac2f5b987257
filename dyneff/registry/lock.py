"""The lock: a protocol with every default filled in, and the hash of each file that it depends on."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from dyneff.core.errors import InputError
from dyneff.core.record import Digest, Record, digest, digest_bytes
from dyneff.core.verdict import Difference
from dyneff.protocol.diff import differences
from dyneff.protocol.model import Protocol
from dyneff.protocol.validate import is_absolute

TEXT_SUFFIXES = frozenset(
    {".py", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".md", ".xml"}
    | {".urdf", ".mjcf"}
)
"""Files that are hashed with LF line ends, because a checkout may change those."""


class Lock(Record):
    """What `register` freezes. Its digest is SHA-256 of its RFC 8785 form."""

    format: Literal[1] = 1
    protocol: Protocol
    files: dict[str, Digest]

    @property
    def digest(self) -> str:
        return digest(self.plain())

    def text(self) -> str:
        """In the author's own order of keys, which the digest does not see."""
        return json.dumps(self.plain(), indent=2, ensure_ascii=False) + "\n"


def pinned_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    return content.replace(b"\r\n", b"\n") if path.suffix.lower() in TEXT_SUFFIXES else content


def digest_file(path: Path) -> str:
    if path.suffix.lower() in TEXT_SUFFIXES:
        return digest_bytes(pinned_bytes(path))
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def weight_pin(protocol: Protocol, panel: str, checkpoint: str) -> str | None:
    """The name that a checkpoint's file is pinned under. A lock holds no absolute path."""
    spec = protocol.panels[panel]
    path = spec.weight_file(checkpoint)
    if not path or not is_absolute(path):
        return path
    return (
        f"{_outside(spec.weights, panel)}/{checkpoint}.safetensors"
        if spec.weights
        else _outside(path, panel, checkpoint)
    )


def _outside(path: str, *owners: str) -> str:
    return "/".join(("<outside>", *owners, PureWindowsPath(path).name))


def source_files(protocol: Protocol, folder: Path) -> dict[str, Path]:
    """The pinned files that are not weights. A folder stands for all its files that are not hidden."""
    found: dict[str, Path] = {}
    listed = [*protocol.files, *([protocol.table.units] if protocol.table and protocol.table.units else [])]
    for name in listed:
        found |= {inner.as_posix(): folder / inner for inner in _walk(folder, Path(name), ())}
    return found


def _walk(folder: Path, name: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Links are followed, since the user's code follows them, but not round in a circle."""
    if not (folder / name).is_dir():
        yield name
    elif (real := (folder / name).resolve()) not in above:
        for path in sorted(real.iterdir()):
            if not path.name.startswith(".") and path.name != "__pycache__" and path.exists():
                yield from _walk(folder, name / path.name, (*above, real))


def pinned_files(protocol: Protocol, folder: Path) -> dict[str, Path]:
    found = source_files(protocol, folder)
    for name, panel in protocol.panels.items() if protocol.world else ():
        for checkpoint in panel.checkpoints:
            if (pin := weight_pin(protocol, name, checkpoint)) and (path := panel.weight_file(checkpoint)):
                found[pin] = folder / path
    return found


def make_lock(protocol: Protocol, folder: Path) -> Lock:
    """The lock of what is there now. A file that is absent has no hash in it."""
    plain = protocol.plain()
    for name, panel in plain["panels"].items():
        if isinstance(panel["checkpoints"], dict):
            panel["checkpoints"] = {each: weight_pin(protocol, name, each) for each in panel["checkpoints"]}
        elif panel["weights"] and is_absolute(panel["weights"]):
            panel["weights"] = _outside(panel["weights"], name)
    try:
        files = {pin: digest_file(path) for pin, path in pinned_files(protocol, folder).items() if path.is_file()}
    except OSError as error:
        raise InputError(f"a pinned file cannot be read: {error}") from None
    return Lock(protocol=Protocol.model_validate(plain), files=files)


def compare(registered: Lock, found: Lock) -> list[Difference]:
    def view(lock: Lock) -> dict[str, Any]:
        return {f"file {name}": value for name, value in lock.files.items()}

    changed = differences(registered.protocol.plain(), found.protocol.plain())
    return [*changed, *differences(view(registered), view(found))]
