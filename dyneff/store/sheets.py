"""A CSV, TSV, JSON Lines or Parquet file as a header and rows of cells.

DuckDB reads the rows and is left nothing to guess: its sniffer skips rows and takes `#` for a comment,
and it folds the case of column names. It sees a copy under a plain name, since to it a path is a pattern.
"""

import csv
import json
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.table import Table
from dyneff.core.text import counted, sql_text
from dyneff.core.world import Array
from dyneff.store.database import connect, fetch

_DELIMITERS = ",;\t|"
_END = "\x01"
"""A last line. A cell ends with it only if its quote is never closed."""
_PREAMBLE = 50
"""How many lines are searched for the header."""


class Sheet:
    """`source` is an SQL relation with a column `cN` for each name in `header`."""

    header: list[str]
    source: str
    floats: Collection[int] = ()
    """The columns that are stored as binary floats. Text would round them."""
    notes: Sequence[str] = ()

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path) -> None:
        self.connection, self.path = connection, path
        self.literal = sql_text(path.as_posix())

    def describe(self) -> None:
        """Set `header` and `source`, where that takes reading the file."""

    def text(self, column: int) -> str:
        return f"coalesce(c{column}::VARCHAR, '')"

    def select(self, expressions: dict[str, str]) -> Table:
        """Each expression over all rows, in the file's order."""
        listed = ", ".join(f"{sql} AS e{place}" for place, sql in enumerate(expressions.values()))
        # Filling a table uses every core, and streaming a result does not.
        self.connection.execute(f"CREATE OR REPLACE TABLE cells AS SELECT {listed} FROM {self.source}")
        columns = self.connection.execute("DESCRIBE cells").fetchall()
        return {key: self._column(*column[:2]) for key, column in zip(expressions, columns, strict=True)}

    def _column(self, name: str, kind: str) -> Array:
        if kind != "VARCHAR":
            return fetch(self.connection, f"SELECT {name} FROM cells")[name]
        # Each distinct word becomes one Python string, however many rows hold it.
        self.connection.execute(f"CREATE OR REPLACE TYPE word AS ENUM (SELECT DISTINCT {name} FROM cells)")
        ((words,),) = self.connection.execute("SELECT enum_range(NULL::word)").fetchall()
        codes = fetch(self.connection, f"SELECT enum_code({name}::word) AS code FROM cells")["code"]
        column: Array = np.array(words, dtype=object)[codes]
        return column

    def read(self, expressions: dict[str, str]) -> tuple[Table, Array]:
        """The same, and which rows do not have the header's shape."""
        found = self.select(expressions)
        return found, np.zeros(len(next(iter(found.values()))), dtype=bool)

    def places(self, rows: Collection[int]) -> dict[int, str]:
        """Where rows are, in words that follow the file's name."""
        return {row: f", row {row + 1}" for row in rows}

    def misshapen(self) -> Iterator[tuple[int, str]]:
        """Lines that cannot be read as a row, and what to do about each."""
        yield from ()


class _Parquet(Sheet):
    def describe(self) -> None:
        schema = self.connection.execute(f"SELECT name, num_children FROM parquet_schema({self.literal})")
        self.header, nested = [], 0
        for name, children in schema.fetchall()[1:]:
            if not nested:
                self.header.append(name)
            nested += (children or 0) - bool(nested)
        aliases = ", ".join(f"c{column}" for column in range(len(self.header)))
        self.source = f"read_parquet({self.literal}, hive_partitioning = false) AS file({aliases})"
        types = self.connection.execute(f"DESCRIBE FROM {self.source}").fetchall()
        self.floats = {column for column, row in enumerate(types) if row[1] in ("FLOAT", "DOUBLE")}


class _Lines(Sheet):
    def starts(self) -> Iterator[int]:
        """The line on which each row starts."""
        raise NotImplementedError

    def places(self, rows: Collection[int]) -> dict[int, str]:
        lines = islice(self.starts(), max(rows, default=-1) + 1)
        return super().places(rows) | {row: f":{line}" for row, line in enumerate(lines) if row in rows}


class _JsonLines(_Lines):
    def describe(self) -> None:
        objects = f"read_ndjson_objects({self.literal}, hive_partitioning = false)"
        shapes = self.connection.execute(f"SELECT DISTINCT json_keys(json) FROM {objects}").fetchall()
        # A key that some object repeats is in the header twice, as a repeated column would be.
        counted = {(key, keys[:place].count(key)) for (keys,) in shapes for place, key in enumerate(keys)}
        self.header = [key for key, _ in sorted(counted)]
        pointers = (sql_text("/" + key.replace("~", "~0").replace("/", "~1")) for key in self.header)
        cells = f"SELECT json, json_extract_string(json, [{', '.join(pointers)}]) AS cells FROM {objects}"
        columns = "".join(f", cells[{column + 1}] AS c{column}" for column in range(len(self.header)))
        self.source = f"(SELECT json{columns} FROM ({cells}))"

    def read(self, expressions: dict[str, str]) -> tuple[Table, Array]:
        found = self.select(expressions | {"": "NOT starts_with(json::VARCHAR, '{')"})
        return found, found.pop("")

    def lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open(encoding="utf-8") as file:
            yield from ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())

    def starts(self) -> Iterator[int]:
        return (number for number, _ in self.lines())

    def misshapen(self) -> Iterator[tuple[int, str]]:
        for number, line in self.lines():
            with suppress(ValueError, RecursionError):
                if isinstance(json.loads(line), dict):
                    continue
            yield number, "is not a JSON object: write one whole object on each line"


class _Delimited(_Lines):
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, path: Path, delimiter: str, header: list[str], line: int
    ) -> None:
        """The file holds the lines after the header, which was on `line`."""
        super().__init__(connection, path)
        self.delimiter, self.header, self.line = delimiter, header, line
        columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(len(header) + 1))
        # No cell is NULL unless it is absent, so the last column and a spare one show a row's length.
        self.options = (
            f"{self.literal}, columns = {{{columns}}}, delim = '{delimiter}', auto_detect = false, "
            "header = false, quote = '\"', escape = '\"', comment = '', new_line = '\\n', "
            "null_padding = true, nullstr = chr(1), allow_quoted_nulls = false, hive_partitioning = false"
        )
        self.source = f"read_csv({self.options})"

    def read(self, expressions: dict[str, str]) -> tuple[Table, Array]:
        width = len(self.header)
        shape = (
            f"CASE WHEN c{width - 1} IS NULL THEN (CASE WHEN c1 IS NULL AND trim(c0) = '' THEN 0 ELSE 3 END) "
            f"WHEN c{width} IS NULL THEN 1 WHEN trim(c{width}) = '' THEN 2 ELSE 3 END::TINYINT"
        )
        try:
            found = self.select(expressions | {"": shape})
        except duckdb.Error:
            # Padded rows and line breaks inside quotes cannot both be read in parallel. The serial
            # reader can, but it ends without a word at a quote that is never closed.
            if any(self.misshapen()):
                raise
            self.source = f"read_csv({self.options}, parallel = false)"
            found = self.select(expressions | {"": shape})
        shapes = found.pop("")
        # A separator at the end of every row is harmless. At the end of some, cells may have shifted.
        return found, shapes > (1 if (shapes == 1).any() else 2)

    def records(self) -> Iterator[tuple[int, list[str] | None]]:
        """Each row's line and cells, which are None if its quotes do not pair up."""
        with self.path.open(encoding="utf-8") as file:
            reader = csv.reader(chain(file, ["\n", _END]), delimiter=self.delimiter, skipinitialspace=True)
            start = self.line + 1
            try:
                for cells in reader:
                    if cells and cells != [_END]:
                        yield start, None if cells[-1].endswith(_END) else cells
                    start = self.line + reader.line_num + 1
            except csv.Error:
                yield start, None

    def starts(self) -> Iterator[int]:
        return (line for line, _ in self.records())

    def misshapen(self) -> Iterator[tuple[int, str]]:
        width = len(self.header)
        for line, cells in self.records():
            if cells is None:
                yield line, "opens a quote that is never closed: close it"
            elif len(cells) < width and cells != [""]:
                yield line, f"has {len(cells)} cells, but the header has {width}: complete or remove the row"
            elif len(cells) > width:
                remedy = f"put quotes round any cell that holds {self.delimiter!r}"
                yield line, f"has {len(cells)} cells, but the header has {width}: {remedy}"


def _find_header(lines: list[str], wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The first line, and the delimiter, that give the most of the wanted names."""
    names = {name.casefold() for name in wanted}
    readings = [
        (index, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for index, line in enumerate(lines)
        if line.strip()
        for delimiter in _DELIMITERS
    ]

    def merit(reading: tuple[int, str, list[str]]) -> tuple[int, int, int]:
        index, _, cells = reading
        return len(names & {cell.strip().casefold() for cell in cells}), -index, len(cells)

    return max(readings, key=merit)


def _open(connection: duckdb.DuckDBPyConnection, path: Path, copy: Path, label: str, wanted: Collection[str]) -> Sheet:
    with path.open("rb") as binary:
        if binary.read(4) == b"PAR1":
            return _Parquet(connection, shutil.copyfile(path, copy))
    with path.open(encoding="utf-8-sig") as file, copy.open("w", encoding="utf-8", newline="\n") as out:
        lines = list(islice(file, _PREAMBLE))
        if not (first := "".join(lines).lstrip()[:1]):
            raise InputError(f"{label}: is empty: give a header, and a row for each unit")
        if first == "[" and path.suffix.lower().startswith(".json"):
            raise InputError(f"{label}: is a JSON array: write one object on each line instead")
        found = None if first == "{" else _find_header(lines, wanted)
        out.writelines(lines[found[0] + 1 if found else 0 :])
        shutil.copyfileobj(file, out, 1 << 20)
    if found is None:
        return _JsonLines(connection, copy)
    index, delimiter, header = found
    sheet = _Delimited(connection, copy, delimiter, header, index + 1)
    if above := sum(bool(line.strip(_DELIMITERS + " \n")) for line in lines[:index]):
        sheet.notes = [f"{counted(above, 'line')} above the header on line {index + 1}: not read"]
    return sheet


@contextmanager
def open_sheet(path: Path, label: str, wanted: Collection[str]) -> Iterator[Sheet]:
    """The format is told from the content. `wanted` are names that a header should hold."""
    with TemporaryDirectory(prefix="dyneff-") as folder, connect(temp_directory=folder) as connection:
        copy, sheet = Path(folder, "scores"), None
        try:
            connection.execute("SET enable_progress_bar = false")
            sheet = _open(connection, path, copy, label, wanted)
            sheet.describe()
            yield sheet
        except UnicodeDecodeError:
            raise InputError(
                f"{label}: is not UTF-8 text: save it as UTF-8 CSV, TSV or JSON Lines, or as Parquet"
            ) from None
        except OSError as error:
            raise InputError(f"{label}: cannot be read: {error.strerror}") from None
        except (duckdb.Error, csv.Error) as error:
            faults = islice(sheet.misshapen(), 20) if sheet else ()
            cause = str(error).splitlines()[0].replace(copy.as_posix(), label)
            raise InputError(
                *[f"{label}:{line}: {text}" for line, text in faults]
                or [f"{label}: is damaged, so write it again: {cause}"]
            ) from None
