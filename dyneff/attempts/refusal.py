"""The gate of `verify`: a run either is the registered one, or is refused. No flag overrides it."""

from contextlib import suppress

from dyneff.core.errors import RefusedError
from dyneff.registry.events import Refused
from dyneff.registry.study import Study, Version
from dyneff.registry.workspace import Draft, drift
from dyneff.report.data import Refusal
from dyneff.report.notices import render_refusal
from dyneff.verdicts.publish import write_page
from dyneff.verdicts.timeline import registration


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
        entry = study.ledger.append(Refused(version=version.number, digest=version.digest, differences=differences))
        error.report = write_page(
            study, "refusal", render_refusal(Refusal(registration(study, version), entry.time, differences))
        )
    raise error
