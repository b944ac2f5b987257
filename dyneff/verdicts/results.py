"""An attempt's stored results, checked against the ledger."""

from pathlib import Path

from dyneff.core.errors import RefusedError
from dyneff.core.table import Tables, digest_tables
from dyneff.registry.binding import Attempt
from dyneff.registry.study import Study
from dyneff.store.database import read_database


def database_path(study: Study, attempt: str) -> Path:
    return study.runs / attempt / "results.duckdb"


def load_results(study: Study, attempt: Attempt) -> Tables | None:
    """None if they are not in this workspace, as in a fresh clone."""
    if not attempt.finished or not (path := database_path(study, attempt.id)).exists():
        return None
    tables = read_database(path, study.relative(path))
    try:
        intact = digest_tables(tables) == attempt.result.rows
    except (TypeError, ValueError):
        intact = False
    if not intact:
        raise RefusedError(f"{study.relative(path)} was edited: its rows do not give the digest in the ledger")
    return tables
