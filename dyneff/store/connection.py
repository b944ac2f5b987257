"""Tables into and out of DuckDB, with their values and their column names unchanged."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from dyneff.core.coded import coded
from dyneff.core.table import Table, sql_names
from dyneff.core.text import sql_name
from dyneff.core.world import Array

_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_FEW_ROWS = 50_000


def connect(path: Path | None = None, *, read_only: bool = False, **config: Any) -> duckdb.DuckDBPyConnection:
    """A connection that never fetches an extension, and prints nothing."""
    connection = duckdb.connect(":memory:" if path is None else str(path), read_only, _OFFLINE | config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def register(connection: duckdb.DuckDBPyConnection, name: str, table: Table) -> None:
    connection.register(name, {sql: np.ascontiguousarray(table[own]) for own, sql in sql_names(table).items()})


def fetch(connection: duckdb.DuckDBPyConnection, source: str, renamed: Mapping[str, str]) -> Table:
    """All rows of a table or subquery. `renamed` gives a column's own name, where SQL calls it otherwise."""
    rows = connection.sql(f"FROM {source}")
    if len(rows) <= _FEW_ROWS:
        table = _arrays(rows)
    else:
        table = {
            name: _words(connection, source, name) if kind == "VARCHAR" else _arrays(rows.select(sql_name(name)))[name]
            for name, kind in zip(rows.columns, rows.types, strict=True)
        }
    own = {renamed.get(name, name): values for name, values in table.items()}
    if list(sql_names(own).values()) != list(table):
        raise ValueError("its columns are not renamed as dyneff renames them")
    return own


def _arrays(rows: duckdb.DuckDBPyRelation) -> Table:
    """NULL is NaN in a column of floats, and may be in no other."""
    table = {}
    for name, values in rows.fetchnumpy().items():
        if np.ma.is_masked(values) and values.dtype.kind != "f":
            raise ValueError(f"the column {name} holds NULL")
        table[name] = np.ma.filled(values, np.nan if values.dtype.kind == "f" else None)
    return table


def _words(connection: duckdb.DuckDBPyConnection, source: str, name: str) -> Array:
    """Each distinct word becomes one Python string, however many rows hold it."""
    column = sql_name(name)
    connection.execute(f"CREATE OR REPLACE TEMP TYPE word AS ENUM (SELECT DISTINCT {column} FROM {source})")
    ((words,),) = connection.execute("SELECT enum_range(NULL::word)").fetchall()
    codes = _arrays(connection.sql(f"SELECT enum_code({column}::word) AS {column} FROM {source}"))[name]
    return coded([(words, codes)])
