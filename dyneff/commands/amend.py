"""`amend`: freeze the next version of a study."""

import sys

from dyneff.core.errors import InputError, RefusedError
from dyneff.core.record import Digest, Record
from dyneff.core.verdict import Difference
from dyneff.engine.compute import LOCAL, Compute
from dyneff.registry.lock import compare
from dyneff.registry.standing import cost_of_amending
from dyneff.registry.workspace import PathLike, command, turn
from dyneff.rehearsal.freeze import Frozen, freeze, prove, read_for_freezing


class Proposed(Record):
    """An amendment that was not frozen."""

    study: str
    version: int
    digest: Digest
    differences: tuple[Difference, ...]
    post_hoc: bool
    """Whether it is sure to make the verdict post hoc."""
    cost: str

    def __str__(self) -> str:
        changes = (f"  {each}" for each in self.differences)
        return "\n".join(
            [f"Version {self.version} of {self.study} would change:", *changes, self.cost, "Nothing was frozen."]
        )


@command
def amend(
    file: PathLike,
    *,
    reason: str,
    dry_run: bool = False,
    workspace: PathLike = ".",
    timestamp: str | None = None,
    published: str | None = None,
    compute: Compute = LOCAL,
) -> Frozen | Proposed:
    """Freeze the next version of a registered study. The earlier ones are kept.

    It first says what that will do to the standing. With `dry_run`, it says only that.
    """
    draft = read_for_freezing(file, workspace, timestamp, published)
    if not reason.strip() or not reason.replace("\n", "").isprintable():
        raise InputError("--reason must say in plain text why the protocol changes")
    with turn(draft.workspace, draft.source.protocol.name) as study:
        if not study.versions:
            raise RefusedError(f"{study.name} is not registered, so there is nothing to amend: use `dyneff register`")
        if study.versions[-1].digest == draft.lock.digest:
            raise InputError(f"{file} is the same as version {study.versions[-1].number}: there is nothing to amend")
        post_hoc, cost = cost_of_amending(study, draft.lock)
        if dry_run:
            return Proposed(
                study=study.name,
                version=len(study.versions) + 1,
                digest=draft.lock.digest,
                differences=tuple(compare(study.versions[-1].lock, draft.lock)),
                post_hoc=post_hoc,
                cost=cost,
            )
        print(cost, file=sys.stderr, flush=True)
        freeze(study, draft, reason.strip(), compute)
        return prove(study, True, timestamp, published).changed(cost=cost)
