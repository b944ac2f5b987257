"""`query`: read-only SQL on a finished attempt."""

from dataclasses import dataclass
from typing import Any

from dyneff.core.errors import InputError
from dyneff.core.text import columns
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.study import Study, study_names
from dyneff.registry.workspace import PathLike, command, find_study, open_workspace
from dyneff.store.database import run_query
from dyneff.verdicts.results import database_path


@dataclass(frozen=True)
class Answer:
    database: str
    columns: list[str]
    rows: list[tuple[Any, ...]]

    def plain(self) -> dict[str, Any]:
        return vars(self)

    def __str__(self) -> str:
        cells = [["NULL" if value is None else str(value) for value in row] for row in self.rows]
        return "\n".join(line[2:] for line in columns([self.columns, *cells]))


@command
def query(study: PathLike, sql: str, *, workspace: PathLike = ".") -> Answer:
    """It reads the binding attempt or, where that is absent, the latest finished one. `database` says which."""
    root = open_workspace(workspace)
    found = Study(root, str(study)) if str(study) in study_names(root) else find_study(study, root)[0]
    attempts, latest = attempts_in(found.ledger), len(found.versions) or None
    binding = deciding_attempt(attempts, latest) if latest else None
    finished = [each for each in reversed(attempts) if each.finished and each.started.version == latest]
    for attempt in filter(None, (binding, *finished)):
        if (path := database_path(found, attempt.id)).exists():
            return Answer(found.relative(path), *run_query(path, sql)[:2])
    raise InputError(f"{found.name} has no finished results here: run `dyneff verify`, or wait for it to end")
