"""The gate of `verify`: a run either is the registered one, or is refused. No flag overrides it."""

from contextlib import suppress

from dyneff.core.errors import RefusedError
from dyneff.core.verdict import Difference
from dyneff.freeze.events import Refused
from dyneff.freeze.lock import compare
from dyneff.freeze.registry import Study, Version
from dyneff.report.dossier import Refusal
from dyneff.report.notices import render_refusal
from dyneff.workflow.history import registration
from dyneff.workflow.pages import write_page
from dyneff.workflow.workspace import Draft


def drift(study: Study, version: Version, draft: Draft) -> list[Difference]:
    """How the files as they are now differ from a version, with where the registered copy of each is."""
    if draft.lock.digest == version.digest:
        return []
    copies = {f"file {name}": study.copy_path(name, value) for name, value in version.lock.files.items()}
    return [
        each.changed(note=f"the registered copy is {study.relative(copy)}")
        if (copy := copies.get(each.path)) and copy.exists()
        else each
        for each in compare(version.lock, draft.lock)
    ]


def admit(study: Study, draft: Draft) -> Version:
    """The latest version, if the draft is that. This runs and imports nothing of the user's."""
    version = study.versions[-1]
    if draft.lock.digest == version.digest:
        return version
    differences = tuple(drift(study, version, draft))
    error = RefusedError(
        f"Refused: this is not what was registered as version {version.number} of {study.name}.",
        *map(str, differences),
        "Put these back, or freeze the change with `dyneff amend --reason`.",
    )
    with suppress(OSError):  # a refusal that cannot be written down is still a refusal
        entry = study.ledger.append(
            Refused(version=version.number, digest=version.digest, differences=differences)
        )
        error.report = write_page(
            study, "refusal", render_refusal(Refusal(registration(study, version), entry.time, differences))
        )
    raise error
