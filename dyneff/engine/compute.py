"""Where and how a command's jobs run."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dyneff.core.errors import InputError
from dyneff.protocol.model import Protocol
from dyneff.registry.workspace import Draft

if TYPE_CHECKING:
    from dyneff.engine.pool import Pool


@dataclass(frozen=True)
class Compute:
    """None of this changes a digest, and the number of jobs changes no result."""

    jobs: int | None = None
    """Worker processes. By default one for each core, up to 8."""
    device: str = "cpu"
    scheduler: str | None = None
    """The address of a Dask scheduler to run the jobs on."""

    def __post_init__(self) -> None:
        if self.jobs is not None and not 1 <= self.jobs <= 1024:
            raise InputError(f"--jobs is {self.jobs}, but must be from 1 to 1024")

    @contextmanager
    def pool(self, draft: Draft, protocol: Protocol | None = None) -> Iterator["Pool"]:
        """Workers for the draft's protocol, or for one derived from it."""
        from dyneff.engine.context import Context, engine_digest
        from dyneff.engine.pool import cluster_pool, default_workers, local_pool
        from dyneff.registry.identity import source_pins

        context = Context(
            token=secrets.token_hex(8),
            protocol=protocol or draft.source.protocol,
            workspace=draft.workspace,
            folder=os.path.relpath(draft.source.folder, draft.workspace),
            sources=source_pins(draft.lock),
            device=self.device,
            engine=engine_digest() if self.scheduler else None,
        )
        workers = self.jobs or default_workers(self.device)
        with cluster_pool(context, self.scheduler) if self.scheduler else local_pool(context, workers) as pool:
            yield pool


LOCAL = Compute()


def fixed_seeds(protocol: Protocol, splits: Iterable[str]) -> dict[str, int]:
    """The seeds of those splits that have a number."""
    return {name: seed for name in splits if isinstance(seed := protocol.splits[name].seed, int)}


def require_world(draft: Draft, name: str) -> Protocol:
    if draft.source.protocol.table:
        raise InputError(f"`{name}` runs a model, and {draft.source.document.name} is a table study")
    return draft.source.protocol
