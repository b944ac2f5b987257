"""Which files a protocol pins and under what names, and whether one is still as it was pinned."""

from pathlib import Path, PureWindowsPath

from dyneff.core.errors import InputError, RefusedError
from dyneff.protocol.model import Protocol
from dyneff.protocol.values import is_absolute
from dyneff.registry.hashing import digest_path, files_in

LFS_POINTER = b"version https://git-lfs.github.com/spec/"
LFS_POINTER_BYTES = 1024
"""Git LFS keeps a pointer below this size."""


def weight_pin(protocol: Protocol, panel: str, checkpoint: str) -> str | None:
    """The name that a checkpoint's file or folder is pinned under. A lock holds no absolute path."""
    spec = protocol.panels[panel]
    path = spec.weight_file(checkpoint)
    if not path or not is_absolute(path):
        return path
    if spec.weights:
        return f"{outside(spec.weights, panel)}/{checkpoint}.safetensors"
    return outside(path, panel, checkpoint)


def outside(path: str, *owners: str) -> str:
    return "/".join(("<outside>", *owners, PureWindowsPath(path).name))


def source_files(protocol: Protocol, folder: Path) -> dict[str, Path]:
    """The pinned files that are not weights. A folder stands for all its files that are not hidden."""
    found: dict[str, Path] = {}
    for name in protocol.pinned:
        for path in files_in(folder / name):
            found[(name / path.relative_to(folder / name)).as_posix()] = path
    return found


def weight_paths(protocol: Protocol) -> dict[str, str]:
    """Each checkpoint's file or folder as the protocol gives it, by the name that it is pinned under."""
    found: dict[str, str] = {}
    for name, panel in protocol.panels.items() if protocol.world else ():
        for checkpoint in panel.checkpoints:
            if (pin := weight_pin(protocol, name, checkpoint)) and (path := panel.weight_file(checkpoint)):
                found[pin] = path
    return found


def pinned_files(protocol: Protocol, folder: Path) -> dict[str, Path]:
    return source_files(protocol, folder) | {pin: folder / path for pin, path in weight_paths(protocol).items()}


def require_pinned(path: Path, digest: str, label: str) -> None:
    """For a checkpoint's file or folder. Within a command it reads a file again only if that was written to."""
    if pointers := lfs_pointers(label, path):
        raise InputError(*pointers)
    require_unchanged(path, digest, label)


def require_unchanged(path: Path, digest: str, label: str) -> None:
    if digest_path(path) != digest:
        raise RefusedError(f"{label} is not the pinned file where a worker reads it: put that back")


def why_absent(name: str, path: Path) -> str:
    """The cause and the remedy for a pinned path that has no digest."""
    if path.is_dir():
        return f"the folder {name} holds no file: fill it, or correct the path"
    if "\\" in name:
        portable = name.replace("\\", "/")
        return f"the path {name} has a backslash, which separates folders only on Windows: write {portable}"
    if path.is_symlink():
        return f"the file {name} is a link to {path.readlink()}, which is not there: restore that, or correct the link"
    return f"the file {name} is not there: create it, or correct the path"


def lfs_pointers(name: str, path: Path) -> list[str]:
    """A sentence for each file at a pinned path that Git LFS has not fetched."""
    small = (each for each in files_in(path) if each.is_file() and each.stat().st_size < LFS_POINTER_BYTES)
    names = [(name / each.relative_to(path)).as_posix() for each in small if each.read_bytes().startswith(LFS_POINTER)]
    return [f"{each} is a Git LFS pointer, not the file itself: run `git lfs pull`" for each in names]
