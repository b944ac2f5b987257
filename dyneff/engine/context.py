"""What every job is told. Paths are relative to the workspace, which a worker may see elsewhere."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import dyneff
from dyneff.core.record import digest
from dyneff.protocol.model import Protocol
from dyneff.registry.hashing import Stamp, digest_file

PACKAGE = Path(dyneff.__file__).resolve().parent


@dataclass(frozen=True)
class Context:
    token: str
    """New for each command, so that a worker never carries code or weights over from the last."""
    protocol: Protocol
    workspace: Path
    folder: str
    """That of the protocol file."""
    sources: dict[str, str]
    """The digest of each pinned file that is not weights, by its path from `folder`."""
    device: str
    engine: str | None
    """The digest of dyneff's own source, which a worker on another machine must share."""
    file: str = ""
    """The protocol file's name in `folder`."""
    checkpoints: dict[str, str] = field(default_factory=dict)
    """The digest of each pinned checkpoint, by its path from `folder`."""
    digests: dict[Stamp, str] = field(default_factory=dict)
    """What the coordinator has hashed, so that no worker reads a large file again to check it."""


@dataclass(frozen=True)
class Weights:
    """One checkpoint of a panel. With no path, the weights that training starts from."""

    panel: str
    checkpoint: str
    path: str | None = None
    digest: str | None = None
    trained: bool = False
    """Whether dyneff wrote the file, so that the panel's `key` and `prefix` do not apply."""


@cache
def engine_digest() -> str:
    return digest({path.relative_to(PACKAGE).as_posix(): digest_file(path) for path in PACKAGE.rglob("*.py")})
