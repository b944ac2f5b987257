"""An attempt's DuckDB file. It is written whole and renamed into place, so no reader meets a lock."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from dyneff.core.decisions import Judgement, route_results
from dyneff.core.errors import InputError, RefusedError, RunError
from dyneff.core.files import replacing
from dyneff.core.series import describe
from dyneff.core.table import Table, Tables, from_rows, size
from dyneff.core.text import sql_name

FORMAT = 1
DERIVED = ("format", "cells", "controls", "pairings", "claims")
"""Tables that follow from the others, and so are outside the digest of the rows."""
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def connect(path: Path | None = None, *, read_only: bool = False, **config: Any) -> duckdb.DuckDBPyConnection:
    """A connection that never fetches an extension."""
    return duckdb.connect(":memory:" if path is None else str(path), read_only, _OFFLINE | config)


def register(connection: duckdb.DuckDBPyConnection, name: str, table: Table) -> None:
    connection.register(name, {key: np.ascontiguousarray(values) for key, values in table.items()})


def fetch(connection: duckdb.DuckDBPyConnection, sql: str, parameters: list[Any] | None = None) -> Table:
    """A query's result. NULL is NaN in a column of floats, and may be in no other."""
    columns = connection.execute(sql, parameters).fetchnumpy()
    for name, values in columns.items():
        if np.ma.is_masked(values) and values.dtype.kind != "f":
            raise ValueError(f"the column {name} holds NULL")
    return {
        name: np.ma.filled(values, np.nan if values.dtype.kind == "f" else None) for name, values in columns.items()
    }


def column_names(connection: duckdb.DuckDBPyConnection, parquet: str) -> list[str]:
    """As a Parquet file spells them. A query renames those that differ only in case."""
    names, nested = [], 0
    for name, children in connection.execute("SELECT name, num_children FROM parquet_schema(?)", [parquet]).fetchall()[
        1:
    ]:
        if not nested:
            names.append(name)
        nested = max(nested - 1, 0) + (children or 0)
    return names


def write_database(path: Path, tables: Tables, judgement: Judgement) -> None:
    everything = tables | decision_tables(judgement) | {"format": {"version": np.array([FORMAT])}}
    try:
        with replacing(path) as draft, connect(draft, storage_compatibility_version="v1.0.0") as connection:
            for name, table in everything.items():
                if size(table):
                    register(connection, "incoming", table)
                    connection.execute(f"CREATE TABLE {sql_name(name)} AS FROM incoming")
            connection.execute("CHECKPOINT")
    except duckdb.Error as error:
        raise RunError(f"the results could not be stored: {error}") from None


@contextmanager
def _reading(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    with connect(path, read_only=True, enable_external_access=False, lock_configuration=True) as connection:
        yield connection


def read_database(path: Path, label: str, skip: Collection[str] = DERIVED) -> Tables:
    try:
        with _reading(path) as connection:
            names = [name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()]
            if connection.execute("SELECT version FROM format").fetchall() != [(FORMAT,)]:
                raise ValueError("it is not of a format that this dyneff reads")
            return {name: fetch(connection, f"FROM {sql_name(name)}") for name in names if name not in skip}
    except (duckdb.Error, ValueError) as error:
        raise RefusedError(f"{label} is damaged: {str(error).splitlines()[0]}") from None


def run_query(path: Path, sql: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Column names and rows. The query can change nothing and reach no other file."""
    try:
        with _reading(path) as connection:
            if len(connection.extract_statements(sql)) != 1:
                raise InputError("give exactly one SQL statement")
            result = connection.execute(sql)
            return [each[0] for each in result.description or ()], result.fetchall()
    except duckdb.Error as error:
        raise InputError(f"the query failed: {error}") from None


def decision_tables(judgement: Judgement) -> Tables:
    rows: dict[str, list[dict[str, Any]]] = {"claims": [], "cells": [], "controls": [], "pairings": []}

    def number(value: float | None) -> float:
        return np.nan if value is None else value

    for name, claim in judgement.claims.items():
        rows["claims"].append({"claim": name, **claim.summary().plain(), "selected": claim.selected or 0})
        for trial in claim.trials:
            for result in trial.checkpoints:
                key = {"claim": name, "rank": trial.rank or 0, "subset": describe(trial.where)}
                key |= {"fitted_on": trial.fitted_on, "checkpoint": result.checkpoint}
                for route, each in route_results(result).items():
                    rows["cells"] += [
                        key | {"route": route, "coverage": cell.coverage} | cell.model_dump(include=_CELL)
                        for cell in each.cells
                    ]
                for control in result.controls:
                    route_key = key | {"route": control.variant.route}
                    said = control.model_dump(include={"must", "held", "reason"})
                    rows["controls"].append(route_key | said | {"gap": number(control.gap)})
                    for pairing in control.pairings:
                        medians = {
                            "median": number(pairing.median),
                            "control_median": number(pairing.control_median),
                        }
                        rows["pairings"].append(route_key | pairing.plain() | medians)
    return {name: from_rows(table) for name, table in rows.items()}


_CELL = {"stratum", "passed", "units", "passing", "broken", "needed", "reason"}
