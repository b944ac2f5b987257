"""`register` and `amend`: freeze a version, and add outside proof to it."""

from urllib.parse import urlsplit

from dyneff.core.errors import InputError, RefusedError
from dyneff.core.files import write_file
from dyneff.core.record import Digest, Record, digest_bytes
from dyneff.freeze.environment import environment
from dyneff.freeze.events import Proved, Registered
from dyneff.freeze.lock import compare, make_lock
from dyneff.freeze.registry import Study, study_names
from dyneff.protocol.read import check_schema
from dyneff.workflow.compute import LOCAL
from dyneff.workflow.workspace import Draft, PathLike, command, read_draft, turn


class Frozen(Record):
    study: str
    version: int
    digest: Digest
    lock: str
    created: bool
    """False if this content was frozen already."""
    proofs: tuple[str, ...]

    def __str__(self) -> str:
        state = "is frozen" if self.created else "was frozen already"
        return "\n".join([f"{self.study}, version {self.version}, {state}: {self.lock}", self.digest, *self.proofs])


@command
def register(
    file: PathLike, *, workspace: PathLike = ".", timestamp: str | None = None, published: str | None = None
) -> Frozen:
    """Freeze a protocol. For the same content again, only add any new proof."""
    draft = _read(file, workspace, timestamp, published)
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
            _freeze(study, draft, None)
        return _prove(study, created, timestamp, published)


@command
def amend(
    file: PathLike,
    *,
    reason: str,
    workspace: PathLike = ".",
    timestamp: str | None = None,
    published: str | None = None,
) -> Frozen:
    """Freeze the next version of a registered study. The earlier ones are kept."""
    draft = _read(file, workspace, timestamp, published)
    if not reason.strip() or not reason.replace("\n", "").isprintable():
        raise InputError("--reason must say in plain text why the protocol changes")
    with turn(draft.workspace, draft.source.protocol.name) as study:
        if not study.versions:
            raise RefusedError(f"{study.name} is not registered, so there is nothing to amend: use `dyneff register`")
        if study.versions[-1].digest == draft.lock.digest:
            raise InputError(f"{file} is the same as version {study.versions[-1].number}: there is nothing to amend")
        _freeze(study, draft, reason.strip())
        return _prove(study, True, timestamp, published)


def _read(file: PathLike, workspace: PathLike, *urls: str | None) -> Draft:
    for url in (url for url in urls if url is not None):
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or not url.isprintable():
            raise InputError(f'"{url}" is not a web address: give one that starts with https://')
        if parts.username or parts.password:
            raise InputError("an address with a name or password in it would be published in the ledger: remove them")
    draft = read_draft(file, workspace)
    check_schema(draft.source)
    draft.require_files()
    return draft


def _freeze(study: Study, draft: Draft, reason: str | None) -> None:
    found = None
    if draft.source.protocol.world:
        from dyneff.workflow.examine import examine  # a table study needs none of the runtime

        found = examine(draft, LOCAL)
        if objections := found.objections(draft):
            raise InputError(*objections)
        if make_lock(draft.source.protocol, draft.source.folder) != draft.lock:
            raise RefusedError("a pinned file changed while it was being checked: register again")
    event = Registered(
        version=len(study.versions) + 1,
        digest=draft.lock.digest,
        source=draft.relative,
        reason=reason,
        checkpoints=tuple(found.checkpoints) if found else (),
        environment=environment(found.libraries if found else {}),
    )
    study.freeze(draft.lock, draft.source.folder, event)


def _prove(study: Study, created: bool, timestamp: str | None, published: str | None) -> Frozen:
    version = study.versions[-1]

    def proofs() -> dict[tuple[str, str], Proved]:
        return {(each.proof, each.url): each for _, each in study.ledger.of(Proved) if each.version == version.number}

    if published and ("published", published) not in proofs():
        study.ledger.append(Proved(version=version.number, digest=version.digest, proof="published", url=published))
    if timestamp and ("timestamp", timestamp) not in proofs():
        from dyneff.freeze.timestamp import request_timestamp

        reply, stamped = request_timestamp(timestamp, version.digest)
        write_file(study.proof_path(token := digest_bytes(reply)), reply)
        study.ledger.append(
            Proved(
                version=version.number,
                digest=version.digest,
                proof="timestamp",
                url=timestamp,
                token=token,
                stamped=stamped,
            )
        )
    return Frozen(
        study=study.name,
        version=version.number,
        digest=version.digest,
        lock=study.relative(study.lock_path(version.number)),
        created=created,
        proofs=tuple(
            f"Time stamp of {each.stamped} from {each.url}"
            if each.token
            else f"Posted, by the author's word, at {each.url}"
            for each in proofs().values()
        ),
    )
