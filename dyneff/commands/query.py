"""`query`: read-only SQL on a finished attempt."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.text import columns
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.study import Study
from dyneff.registry.workspace import PathLike, command, find_study
from dyneff.store.database import run_query
from dyneff.verdicts.pilots import Pilot, find_pilot, latest_pilot
from dyneff.verdicts.results import database_path


@dataclass(frozen=True)
class Answer:
    database: str
    columns: list[str]
    rows: list[tuple[Any, ...]]
    types: list[str]
    """Each column's, in SQL."""
    results: str
    """Which results were read, in words."""

    @property
    def table(self) -> dict[str, Any]:
        """A dict of columns, which pandas and polars take as it is."""
        found: dict[str, Any] = {}
        for place, (name, kind) in enumerate(zip(self.columns, self.types, strict=True)):
            values = [row[place] for row in self.rows]
            # A query may give a name twice, and a dict cannot.
            key = name
            while key in found:
                key += "_1"
            if kind.startswith(("FLOAT", "DOUBLE", "DECIMAL")) and not kind.endswith("]"):
                found[key] = np.array(values, dtype=np.float64)
            else:
                found[key] = values
        return found

    def plain(self) -> dict[str, Any]:
        return vars(self)

    def __str__(self) -> str:
        cells = [["NULL" if value is None else str(value) for value in row] for row in self.rows]
        return "\n".join(line[2:] for line in columns([self.columns, *cells]))


@command
def query(study: PathLike, sql: str, *, workspace: PathLike = ".") -> Answer:
    """It reads the results behind the verdict or, for a protocol that is still being explored, its latest pilot."""
    found, path, about = _results(study, workspace)
    answer = Answer(found.relative(path), *run_query(path, sql), about)
    print(f"Read {about}: {answer.database}", file=sys.stderr)
    return answer


def _results(target: PathLike, workspace: PathLike) -> tuple[Study, Path, str]:
    if pilot := find_pilot(target, workspace):
        return _of_pilot(pilot)
    study, draft = find_study(target, workspace)
    attempts, version = attempts_in(study.ledger), len(study.versions)
    binding = deciding_attempt(attempts, version)
    finished = [each for each in reversed(attempts) if each.finished and each.started.version == version]
    for attempt in filter(None, (binding, *finished)):
        if (path := database_path(study, attempt.id)).exists():
            kind = "the binding attempt" if attempt is binding else "an attempt that does not bind,"
            return study, path, f"{kind} of {study.name}, version {version}"
    pilot = None if finished else latest_pilot(study, draft)
    if pilot and draft:
        return _of_pilot(pilot)
    hint = ". To read its pilot, give the protocol file" if pilot else ""
    raise InputError(f"{study.name} has no finished results here: run `dyneff verify`, or wait for it to end{hint}")


def _of_pilot(pilot: Pilot) -> tuple[Study, Path, str]:
    if not (path := database_path(pilot.study, pilot.attempt.id)).exists():
        raise InputError(f"runs/ does not hold {pilot.about}: run `dyneff pilot` again")
    return pilot.study, path, pilot.about
