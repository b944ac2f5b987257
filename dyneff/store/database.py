"""An attempt's DuckDB file. It is written whole and renamed into place, so no reader meets a lock."""

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from dyneff.core.decisions import Judgement, route_results
from dyneff.core.errors import InputError, RefusedError, RunError
from dyneff.core.files import replacing
from dyneff.core.series import describe
from dyneff.core.table import Tables, from_rows, size, sql_names, take
from dyneff.core.text import sql_name
from dyneff.store.connection import connect, fetch, register

FORMAT = 1
DERIVED = ("format", "renamed", "cells", "controls", "pairings", "claims")
"""Tables that follow from the others, and so are outside the digest of the rows."""
_ROW_GROUP = 122_880


def write_database(path: Path, tables: Tables, judgement: Judgement) -> None:
    renamed = [
        {"in_table": name, "name": column, "sql_name": stored}
        for name, table in tables.items()
        for column, stored in sql_names(table).items()
        if stored != column
    ]
    everything = tables | decision_tables(judgement)
    everything |= {"format": {"version": np.array([FORMAT])}, "renamed": from_rows(renamed)}
    try:
        with replacing(path) as draft:
            # DuckDB holds on to what it wrote until it is closed, so each row group has a connection of its own.
            for start in range(0, max(map(size, everything.values())), _ROW_GROUP):
                with connect(draft, storage_compatibility_version="v1.0.0") as connection:
                    for name, table in everything.items():
                        if size(table) > start:
                            register(connection, "incoming", take(table, slice(start, start + _ROW_GROUP)))
                            into = "INSERT INTO {}" if start else "CREATE TABLE {} AS"
                            connection.execute(into.format(sql_name(name)) + " FROM incoming")
                    connection.execute("CHECKPOINT")
    except duckdb.Error as error:
        raise RunError(f"the results could not be stored: {error}") from None


@contextmanager
def _reading(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Of a copy, since DuckDB refuses a file that a notebook has open."""
    with TemporaryDirectory(prefix="dyneff-") as folder:
        copy = Path(shutil.copyfile(path, Path(folder, path.name)))
        # Whoever opens the file sees the changes in its log too.
        if (log := path.with_name(f"{path.name}.wal")).exists():
            shutil.copyfile(log, Path(folder, log.name))
        with connect(copy, read_only=True, enable_external_access=False) as connection:
            connection.execute("SET lock_configuration = true")
            yield connection


def read_database(path: Path, label: str, skip: Collection[str] = DERIVED) -> Tables:
    try:
        with _reading(path) as connection:
            names = [name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()]
            if connection.execute("SELECT version FROM format").fetchall() != [(FORMAT,)]:
                raise ValueError("it is not of a format that this dyneff reads")
            renamed = connection.execute("FROM renamed").fetchall() if "renamed" in names else []
            return {
                name: fetch(connection, sql_name(name), {sql: own for table, own, sql in renamed if table == name})
                for name in names
                if name not in skip
            }
    except (duckdb.Error, ValueError) as error:
        raise RefusedError(f"{label} is damaged: {str(error).splitlines()[0]}") from None


def run_query(path: Path, sql: str) -> tuple[list[str], list[tuple[Any, ...]], list[str]]:
    """Column names, rows and SQL types. The query can change nothing and reach no other file."""
    try:
        with _reading(path) as connection:
            if [each.type for each in connection.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise InputError("give exactly one SQL statement, and make it a SELECT")
            columns = connection.execute(sql).description or []
            return [each[0] for each in columns], connection.fetchall(), [str(each[1]) for each in columns]
    except duckdb.Error as error:
        raise InputError(f"the query failed: {error}") from None


def decision_tables(judgement: Judgement) -> Tables:
    rows: dict[str, list[dict[str, Any]]] = {"claims": [], "cells": [], "controls": [], "pairings": []}

    def number(value: float | None) -> float:
        return np.nan if value is None else value

    for name, claim in judgement.claims.items():
        summary = claim.model_dump(include={"role", "outcome", "passing", "reason"})
        effect = {"units": claim.units or 0, "recovery": claim.recovery.median if claim.recovery else np.nan}
        rows["claims"].append({"claim": name, "selected": claim.selected or 0} | summary | effect)
        for trial in claim.trials:
            for result in trial.checkpoints:
                key = {"claim": name, "rank": trial.rank or 0, "subset": describe(trial.where)}
                key |= {"fitted_on": trial.fitted_on, "checkpoint": result.checkpoint}
                key |= {"site": trial.site, "carrier": trial.carrier, "beta": trial.beta}
                for route, each in route_results(result).items():
                    rows["cells"] += [
                        key | {"route": route, "coverage": cell.coverage} | cell.model_dump(include=_CELL)
                        for cell in each.cells
                    ]
                for control in result.controls:
                    route_key = key | {"route": control.label}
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
