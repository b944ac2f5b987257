"""The digest of a file or a folder. A command reads each file once, for as long as the disk shows it untouched."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from dyneff.core.record import digest, digest_bytes

TEXT_SUFFIXES = frozenset(
    {".py", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".md", ".xml"}
    | {".urdf", ".mjcf"}
)
"""Files that are hashed with LF line ends, because a checkout may change those."""
SETTLED_NS = 2_000_000_000
"""The coarsest clock of a disk. Within one tick of it, a second write could leave a file's times as they were."""


class Stamp(NamedTuple):
    """Any write changes it: a program can set `modified` back, but on POSIX not `changed`."""

    path: str
    inode: int
    size: int
    modified: int
    changed: int


_known: dict[Stamp, str] = {}


def known_digests() -> dict[Stamp, str]:
    return dict(_known)


def reset_digests(known: Mapping[Stamp, str] | None = None) -> None:
    """A command starts with none, and its workers with the command's."""
    _known.clear()
    _known.update(known or {})


def _stamp(path: Path) -> Stamp:
    stat = path.stat()
    return Stamp(os.path.abspath(path), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)  # noqa: PTH100


def pinned_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    return content.replace(b"\r\n", b"\n") if path.suffix.lower() in TEXT_SUFFIXES else content


def digest_file(path: Path) -> str:
    now, stamp = time.time_ns(), _stamp(path)
    if found := _known.get(stamp):
        return found
    if path.suffix.lower() in TEXT_SUFFIXES:
        found = digest_bytes(pinned_bytes(path))
    else:
        with path.open("rb") as file:
            found = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
    if now - stamp.changed > SETTLED_NS and _stamp(path) == stamp:
        _known[stamp] = found
    return found


def digest_path(path: Path) -> str | None:
    """Of a file, or of the names and contents of a folder's files. None if there is no file."""
    if path.is_file():
        return digest_file(path)
    files = {each.relative_to(path).as_posix(): digest_file(each) for each in files_in(path) if each.is_file()}
    return digest(files) if files else None


def files_in(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The path itself, or a folder's files that are not hidden.

    Links are followed, since the user's code follows them, but not round in a circle.
    """
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:
        for inner in sorted(path.iterdir()):
            if not inner.name.startswith(".") and inner.name != "__pycache__" and inner.exists():
                yield from files_in(inner, (*above, real))
