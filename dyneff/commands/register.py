"""`register`: freeze a protocol, or add outside proof to one."""

from dyneff.core.errors import InputError, RefusedError
from dyneff.engine.compute import LOCAL, Compute
from dyneff.registry.lock import compare
from dyneff.registry.study import study_names
from dyneff.registry.workspace import PathLike, command, turn
from dyneff.rehearsal.freeze import Frozen, freeze, prove, read_for_freezing


@command
def register(
    file: PathLike,
    *,
    workspace: PathLike = ".",
    timestamp: str | None = None,
    published: str | None = None,
    compute: Compute = LOCAL,
) -> Frozen:
    """Freeze a protocol. For the same content again, only add any new proof."""
    draft = read_for_freezing(file, workspace, timestamp, published)
    name = draft.source.protocol.name
    if twin := next(
        (each for each in study_names(draft.workspace) if each != name and each.lower() == name.lower()), None
    ):
        raise InputError(f'the name "{name}" differs from "{twin}" only in case, which some disks ignore: change it')
    with turn(draft.workspace, name) as study:
        if study.versions and study.versions[-1].digest != draft.lock.digest:
            raise RefusedError(
                f"{name} is registered with other content. Use `dyneff amend`, or another name:",
                *map(str, compare(study.versions[-1].lock, draft.lock)),
            )
        if created := not study.versions:
            freeze(study, draft, None, compute)
        return prove(study, created, timestamp, published)
