"""What an audit says of the ledger and the locks."""

from dyneff.auditing.findings import Findings
from dyneff.core.text import counted
from dyneff.registry.study import Study
from dyneff.verdicts.timeline import unknown_runs


def check_ledger(study: Study, found: Findings) -> None:
    """Opening the study has checked the chain, its sequence and the locks' digests."""
    found.problems += unknown_runs(study)
    found.checked += [
        f"The ledger's chain of {counted(len(study.ledger.entries), 'event')}.",
        f"The digest of {counted(len(study.versions), 'lock')}.",
    ]
    if (stray := study.lock_path(len(study.versions) + 1)).exists():
        found.warnings.append(
            f"{study.relative(stray)} is a lock that the ledger does not know. Its entry was removed, or "
            "freezing it never finished."
        )
