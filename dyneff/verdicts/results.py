"""An attempt's stored results, checked against the ledger."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from dyneff.core.errors import RefusedError
from dyneff.core.table import Tables, digest_tables
from dyneff.registry.binding import Attempt
from dyneff.registry.study import Study
from dyneff.store.database import read_database

_MOST_READINGS = 256


def database_path(study: Study, attempt: str) -> Path:
    return study.runs / attempt / "results.duckdb"


def load_results(study: Study, attempt: Attempt) -> Tables | None:
    """None if they are not in this workspace, as in a fresh clone."""
    if not attempt.finished or not (path := database_path(study, attempt.id)).exists():
        return None
    for tables in _readings(read_database(path, study.relative(path))):
        with suppress(TypeError, ValueError):
            if digest_tables(tables) == attempt.result.rows:
                return tables
    raise RefusedError(f"{study.relative(path)} was edited: its rows do not give the digest in the ledger")


def _readings(tables: Tables) -> Iterator[Tables]:
    """The tables as they are, and then under the names that their columns may have had.

    Version 0.1.0 let DuckDB store a column `v` beside `V` as `v_1`, and kept no note of it. The digest tells.
    """
    yield tables
    choices: dict[tuple[str, str], tuple[str, ...]] = {}
    for name, table in tables.items():
        taken = {column.lower() for column in table}
        for column in table:
            if (match := re.fullmatch(r"(.+)_\d+", column)) and match[1].lower() in taken:
                choices[name, column] = (match[1], column)
    for chosen in islice(product(*choices.values()), _MOST_READINGS if choices else 0):
        names = dict(zip(choices, chosen, strict=True))
        renamed = {
            name: {names.get((name, column), column): values for column, values in table.items()}
            for name, table in tables.items()
        }
        if all(len(renamed[name]) == len(table) for name, table in tables.items()):
            yield renamed
