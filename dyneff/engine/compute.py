"""Where and how a command's jobs run."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dyneff.core.errors import InputError

if TYPE_CHECKING:
    from dyneff.engine.context import Context
    from dyneff.engine.pool import Pool
    from dyneff.protocol.model import Protocol
    from dyneff.registry.workspace import Draft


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

    def started(self) -> AbstractContextManager[None]:
        """Within this, the local workers import torch while the command gets ready for `pool`."""
        from dyneff.engine import local

        return nullcontext() if self.scheduler else local.started(self.jobs or local.default_workers(self.device))

    @contextmanager
    def pool(self, draft: Draft, protocol: Protocol | None = None) -> Iterator[Pool]:
        """Workers for the draft's protocol, or for one derived from it."""
        with self.started():
            from dyneff.engine.cluster import cluster_pool
            from dyneff.engine.local import default_workers, local_pool

            context = self._context(draft, protocol or draft.source.protocol)
            workers = self.jobs or default_workers(self.device)
            with cluster_pool(context, self.scheduler) if self.scheduler else local_pool(context, workers) as pool:
                yield pool

    def _context(self, draft: Draft, protocol: Protocol) -> Context:
        from dyneff.engine.context import Context, engine_digest
        from dyneff.registry.hashing import known_digests
        from dyneff.registry.identity import source_pins
        from dyneff.registry.pins import weight_paths

        pinned = draft.lock.files
        return Context(
            token=secrets.token_hex(8),
            protocol=protocol,
            workspace=draft.workspace,
            folder=os.path.relpath(draft.source.folder, draft.workspace),
            sources=source_pins(draft.lock),
            device=self.device,
            engine=engine_digest() if self.scheduler else None,
            file=draft.path.name,
            checkpoints={
                path: pinned[pin] for pin, path in weight_paths(draft.source.protocol).items() if pin in pinned
            },
            digests=known_digests(),
        )


LOCAL = Compute()


def require_world(draft: Draft, name: str) -> Protocol:
    if draft.source.protocol.table:
        raise InputError(f"`{name}` runs a model, and {draft.source.document.name} is a table study")
    return draft.source.protocol
