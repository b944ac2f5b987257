"""Evidence from outside the ledger: time stamps, postings, and the digest that the reviewer expects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dyneff.auditing.findings import Findings
from dyneff.core.errors import RefusedError
from dyneff.core.record import digest_bytes
from dyneff.core.text import moment
from dyneff.registry import timestamp
from dyneff.registry.binding import attempts_in
from dyneff.registry.events import Proved
from dyneff.registry.study import Study

if TYPE_CHECKING:
    from cryptography.x509 import Certificate


def check_expected(study: Study, expect: str, found: Findings) -> int | None:
    """The latest version that has this digest."""
    latest = study.versions[-1]
    number = max((each.number for each in study.versions if each.digest == expect), default=None)
    if number is None:
        found.problems.append(f"No version has the expected digest {expect}. The latest is {latest.digest}")
    elif number == latest.number:
        found.checked.append(f"The expected digest is that of the latest version, {number}.")
    else:
        found.warnings.append(
            f"The expected digest matches only the earlier version {number}. The study was amended since, and "
            f"this audit's outcome is that of version {latest.number}: read the amendments in the report."
        )
    return number


def check_proofs(study: Study, roots: Sequence["Certificate"], found: Findings) -> None:
    proofs = study.ledger.of(Proved)
    for entry, proof in proofs:
        if proof.proof == "published":
            found.not_checked.append(
                f"That the digest of version {proof.version} is posted at {proof.url}, which is the author's word."
            )
        else:
            with found.checking(f"The time stamp of version {proof.version}"):
                _check_stamp(study, entry, proof, roots, found)
    if roots and not any(each.token and each.version == len(study.versions) for _, each in proofs):
        found.warnings.append(f"A root was given, but version {len(study.versions)} has no time stamp.")


def _check_stamp(study: Study, entry: str, proof: Proved, roots: Sequence["Certificate"], found: Findings) -> None:
    about = f"The time stamp of version {proof.version} from {proof.url}"
    if not (proof.token and proof.stamped):
        raise RefusedError(f"{about} is in the ledger without its reply or its time")
    path = study.proof_path(proof.token)
    label = study.relative(path)
    if not path.is_file():
        raise RefusedError(f"{label} was removed: the ledger names it")
    if path.stat().st_size > timestamp.MAX_REPLY_BYTES or digest_bytes(reply := path.read_bytes()) != proof.token:
        raise RefusedError(f"{label} was edited: its content does not give its name")
    if timestamp.available():
        try:
            stamp = timestamp.read_stamp(reply, proof.digest)
        except ValueError as error:
            raise RefusedError(f"{label} does not stamp version {proof.version}: {error}") from None
        if stamp.time != proof.stamped:
            raise RefusedError(f"{label} says {stamp.time}, and the ledger says {proof.stamped}")
    about += f", dated {moment(proof.stamped)}"
    late, order = _order(study, entry, proof.version, proof.stamped)
    if late:
        found.warnings.append(f"{about}: {order}")
    if not roots:
        found.not_checked.append(f"{about}: give the authority's root certificate with --root.")
        return
    try:
        stamp.verify(roots)
    except ValueError as error:
        raise RefusedError(f"{label} is not signed under the given root: {error}") from None
    found.checked.append(f"{about}, against the root" + ("." if late else f": {order}"))


def _order(study: Study, entry: str, version: int, stamped: str) -> tuple[bool, str]:
    """Whether a stamp came too late, and how it stands to the first confirmation score."""
    ledger = study.ledger
    exposures = [(each.exposed, each.started.version) for each in attempts_in(ledger) if each.exposed]
    if not exposures:
        return False, "no confirmation score is recorded yet."
    # An authority's time is often cut to whole seconds, so the ledger's order must agree with it.
    before = [(name, of) for name, of in exposures if ledger.time(name) <= stamped or ledger.precedes(name, entry)]
    if not before:
        first = moment(ledger.time(exposures[0][0]))
        return False, f"it precedes the first confirmation score, which the author's clock puts at {first}."
    name, of = next((each for each in before if each[1] == version), before[0])
    return (True, f"it does not precede the first confirmation score of version {of} ({moment(ledger.time(name))}).")
