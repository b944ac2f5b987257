"""What `register` and `amend` share: rehearsing a draft, freezing it, and adding outside proof."""

from urllib.parse import urlsplit

import rfc8785

from dyneff.core.errors import InputError, RefusedError
from dyneff.core.files import write_file
from dyneff.core.record import Digest, Record, digest_bytes
from dyneff.engine.compute import Compute
from dyneff.registry.environment import environment
from dyneff.registry.events import Proved, Registered
from dyneff.registry.lock import make_lock
from dyneff.registry.study import Study
from dyneff.registry.workspace import Draft, PathLike, read_draft


class Frozen(Record):
    study: str
    version: int
    digest: Digest
    lock: str
    created: bool
    """False if this content was frozen already."""
    proofs: tuple[str, ...]
    cost: str | None = None
    """What an amendment does to the standing."""

    def __str__(self) -> str:
        state = "is frozen" if self.created else "was frozen already"
        return "\n".join([f"{self.study}, version {self.version}, {state}: {self.lock}", self.digest, *self.proofs])


def read_for_freezing(file: PathLike, workspace: PathLike, *urls: str | None) -> Draft:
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
    draft.require_files()
    return draft


def freeze(study: Study, draft: Draft, reason: str | None, compute: Compute) -> None:
    found = None
    if draft.source.protocol.world:
        with compute.started():
            from dyneff.rehearsal.rehearse import rehearse  # a table study needs none of the runtime

            found = rehearse(draft, compute)
        if objections := found.objections(draft):
            raise InputError(*objections)
        if make_lock(draft.source.protocol, draft.source.folder) != draft.lock:
            raise RefusedError("a pinned file changed while it was being checked: register again")
    elif draft.source.protocol.confidence != "none":
        from dyneff.rehearsal.sizes import table_sizes, too_few_units  # imports numpy

        if problems := list(too_few_units(draft.source.protocol, table_sizes(draft.source.protocol))):
            raise draft.source.document.error(problems)
    event = Registered(
        version=len(study.versions) + 1,
        digest=draft.lock.digest,
        source=draft.relative,
        reason=reason,
        checkpoints=tuple(found.checkpoints) if found else (),
        not_lasting=tuple(found.not_lasting) if found else (),
        environment=environment(found.libraries if found else {}),
    )
    study.freeze(draft.lock, draft.source.folder, event)


def prove(study: Study, created: bool, timestamp: str | None, published: str | None) -> Frozen:
    version = study.versions[-1]

    def proofs() -> dict[tuple[str, str], Proved]:
        return {(each.proof, each.url): each for _, each in study.ledger.of(Proved) if each.version == version.number}

    if published and ("published", published) not in proofs():
        study.ledger.append(Proved(version=version.number, digest=version.digest, proof="published", url=published))
    if timestamp and ("timestamp", timestamp) not in proofs():
        from dyneff.registry.timestamp import request_timestamp

        reply, stamped = request_timestamp(timestamp, rfc8785.dumps(version.lock.plain()))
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
        lock=study.relative(version.path),
        created=created,
        proofs=tuple(
            f"Time stamp of {each.stamped} from {each.url}"
            if each.token
            else f"Posted, by the author's word, at {each.url}"
            for each in proofs().values()
        ),
    )
