"""`amend`: freeze the next version of a study."""

from dyneff.core.errors import InputError, RefusedError
from dyneff.engine.compute import LOCAL, Compute
from dyneff.registry.workspace import PathLike, command, turn
from dyneff.rehearsal.freeze import Frozen, freeze, prove, read_for_freezing


@command
def amend(
    file: PathLike,
    *,
    reason: str,
    workspace: PathLike = ".",
    timestamp: str | None = None,
    published: str | None = None,
    compute: Compute = LOCAL,
) -> Frozen:
    """Freeze the next version of a registered study. The earlier ones are kept."""
    draft = read_for_freezing(file, workspace, timestamp, published)
    if not reason.strip() or not reason.replace("\n", "").isprintable():
        raise InputError("--reason must say in plain text why the protocol changes")
    with turn(draft.workspace, draft.source.protocol.name) as study:
        if not study.versions:
            raise RefusedError(f"{study.name} is not registered, so there is nothing to amend: use `dyneff register`")
        if study.versions[-1].digest == draft.lock.digest:
            raise InputError(f"{file} is the same as version {study.versions[-1].number}: there is nothing to amend")
        freeze(study, draft, reason.strip(), compute)
        return prove(study, True, timestamp, published)
