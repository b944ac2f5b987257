"""The bookkeeping of one attempt: its start, what it uses, its first confirmation score, and its end."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from dyneff.core.decisions import Judgement
from dyneff.core.errors import DyneffError
from dyneff.core.table import Tables, digest_tables
from dyneff.registry.binding import attempts_in
from dyneff.registry.environment import environment
from dyneff.registry.events import Checkpoint, Drew, Ended, Exposed, Started, UnitsUsed
from dyneff.registry.run_folders import keep_ledger
from dyneff.registry.study import Study
from dyneff.store.database import write_database
from dyneff.verdicts.assemble import Judged
from dyneff.verdicts.mends import MENDS
from dyneff.verdicts.results import database_path


@dataclass
class Running:
    study: Study
    started: Started
    rollouts: int = 0
    libraries: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    exposed: bool = False
    ended: bool = False

    def drew(self, units: Sequence[UnitsUsed], checkpoints: Sequence[Checkpoint]) -> None:
        self.study.ledger.append(Drew(attempt=self.started.attempt, units=tuple(units), checkpoints=tuple(checkpoints)))

    def expose(self) -> None:
        if not self.exposed:
            self.study.ledger.append(Exposed(attempt=self.started.attempt))
            self.exposed = True
            keep_ledger(self.study, self.started.attempt)

    def end(self, **result: Any) -> None:
        known = {"rollouts": self.rollouts, "libraries": self.libraries, "notes": self.notes, "fields": self.fields}
        self.study.ledger.append(Ended(attempt=self.started.attempt, **known | result))
        self.ended = True
        if (self.study.runs / self.started.attempt).exists():
            keep_ledger(self.study, self.started.attempt)

    def finish(self, tables: Tables, judgement: Judgement, reproduces: bool | None = None) -> Judged:
        """The closing entry comes last: until it is there, the attempt has no verdict."""
        write_database(database_path(self.study, self.started.attempt), tables, judgement)
        self.end(
            status="finished",
            rows=digest_tables(tables),
            complete=judgement.complete,
            outcome=judgement.outcome,
            claims=judgement.summaries(),
            reproduces=reproduces,
            mends=len(MENDS),
        )
        attempt = next(each for each in attempts_in(self.study.ledger) if each.id == self.started.attempt)
        return Judged(attempt, tables, judgement)


@contextmanager
def attempt(study: Study, device: str | None, workers: int | None, **about: Any) -> Iterator[Running]:
    """`about` holds the other fields of `Started`."""
    prefix = f"v{about['version']}" if about["version"] else about["purpose"]
    name = f"{prefix}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    running = Running(study, Started(attempt=name, environment=environment({}, device, workers), **about))
    study.ledger.append(running.started)
    try:
        yield running
    except BaseException as error:
        if not running.ended:
            with suppress(OSError):
                running.end(
                    status="broken" if isinstance(error, Exception) else "interrupted", error=_cause(study, error)
                )
        raise


def _cause(study: Study, error: BaseException) -> str:
    """One line, without the path of this machine, since ledgers are published."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    lines = str(error).splitlines() if isinstance(error, DyneffError) else []
    cause = (lines[-1] if "Traceback" in str(error) else lines[0]) if lines else type(error).__name__
    cause = re.sub(r"(?<![\w.:/])(/[^/'\"\n]+)+/", "…/", cause.replace(f"{study.workspace}/", ""))
    return cause[:300].encode(errors="replace").decode()
