"""Tables as Parquet files, which hold no SQL. A file that is read may come from anyone."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
from pydantic import TypeAdapter

from dyneff.core.errors import RunError
from dyneff.core.table import Table, Tables, sql_names
from dyneff.core.text import sql_name, sql_text
from dyneff.store.connection import connect, fetch, register

MAX_VALUES = 100_000_000
MAX_TEXT_BYTES = 1_000_000_000
MAX_COLUMNS = 2_000
_INTEGERS = [sign + name for sign in ("", "U") for name in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")]
_TYPES = {"BOOLEAN", "FLOAT", "DOUBLE", "VARCHAR", *_INTEGERS}
_SOURCE = "read_parquet(?, hive_partitioning = false)"


def write_tables(folder: Path, tables: Tables) -> None:
    """Not compressed, so that the size of a file bounds that of its pages. The zip around it compresses."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with connect(threads=1) as connection:
            for name, table in tables.items():
                register(connection, "outgoing", table)
                path = sql_text(str(folder / f"{name}.parquet"))
                renamed = sql_text(json.dumps({sql: own for own, sql in sql_names(table).items() if sql != own}))
                connection.execute(
                    f"COPY outgoing TO {path} (COMPRESSION uncompressed, KV_METADATA {{renamed: {renamed}}})"
                )
    except duckdb.Error as error:
        raise RunError(f"the scores could not be written: {error}") from None


@contextmanager
def _reading(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with connect(threads=1, memory_limit="1GB", temp_directory="") as connection:
            yield connection
    except duckdb.Error as error:
        raise ValueError(str(error).partition("\n")[0].replace(str(path), path.name)) from None


@dataclass
class Reader:
    """Reads files that together expand to no more than the limits."""

    values: int = 0
    text_bytes: int = 0

    def read(self, path: Path) -> Table:
        """Raises ValueError for a file that is damaged, is not a flat table, or passes a limit."""
        with _reading(path) as connection:
            rows = self._measure(connection, [str(path)])
            sql = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'renamed'"
            ((text,),) = connection.execute(sql, [str(path)]).fetchall() or [("{}",)]
            source = _SOURCE.replace("?", sql_text(str(path)))
            return fetch(connection, f"(FROM {source} LIMIT {rows})", TypeAdapter(dict[str, str]).validate_json(text))

    def measure(self, path: Path) -> None:
        """Count a file towards the limits without keeping its rows."""
        with _reading(path) as connection:
            self._measure(connection, [str(path)])

    def _measure(self, connection: duckdb.DuckDBPyConnection, file: list[str]) -> int:
        """The number of rows. A few bytes can stand for any number of equal values, so count first."""
        codecs = connection.execute("SELECT DISTINCT compression FROM parquet_metadata(?)", file).fetchall()
        types = {row[0]: row[1] for row in connection.execute(f"DESCRIBE FROM {_SOURCE}", file).fetchall()}
        if codecs != [("UNCOMPRESSED",)] or len(types) > MAX_COLUMNS or not _TYPES.issuperset(types.values()):
            raise ValueError("it is not a flat table without compression, as dyneff writes them")
        most = (MAX_VALUES - self.values) // len(types) + 1
        lengths = [f"coalesce(strlen({sql_name(name)}), 0)" for name, kind in types.items() if kind == "VARCHAR"]
        sql = f"SELECT count(*), sum({' + '.join(lengths) or 0}) FROM (FROM {_SOURCE} LIMIT {most})"
        ((rows, text),) = connection.execute(sql, file).fetchall()
        self.values += rows * len(types)
        self.text_bytes += text or 0
        if self.values > MAX_VALUES or self.text_bytes > MAX_TEXT_BYTES:
            self.values = MAX_VALUES
            raise ValueError(f"the scores pass the limit of {MAX_VALUES:,} values or {MAX_TEXT_BYTES:,} bytes of text")
        return int(rows)
