"""A CSV, TSV, JSON Lines or Parquet file as a header and columns of text.

Text files go through `csv` and `json`, which guess nothing. DuckDB's reader skips rows and folds the case of names.
"""

import csv
import glob
import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import duckdb
import numpy as np

from dyneff.core.errors import InputError
from dyneff.core.text import counted
from dyneff.core.world import Array
from dyneff.store.connection import connect, fetch
from dyneff.store.score_cells import clean

_DELIMITERS = ",;\t|"
_PREAMBLE = 50
"""How many lines are searched for the header."""


@dataclass
class Sheet:
    header: list[str]
    cells: dict[int, Array]
    """The columns that may be wanted, by their place in the header."""
    lines: Sequence[int] = ()
    """The line on which each row starts. Parquet has none."""
    misshapen: list[tuple[int, str]] = field(default_factory=list)
    """Lines that could not be read as a row, and what to do about each."""
    notes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f":{self.lines[row]}" if self.lines else f", row {row + 1}"


def read_sheet(path: Path, label: str, wanted: Collection[str]) -> Sheet:
    """The format is told from the content. `wanted` are names that the header should hold, in any case."""
    names = {name.casefold() for name in wanted}
    try:
        with path.open("rb") as binary:
            if binary.read(4) == b"PAR1":
                return _parquet(path, names)
        with path.open(encoding="utf-8-sig") as file:
            head = list(islice(file, _PREAMBLE))
            if not (first := "".join(head).lstrip()[:1]):
                raise InputError(f"{label}: is empty: give a header, and a row for each unit")
            if first == "[" and path.suffix.lower().startswith(".json"):
                raise InputError(f"{label}: is a JSON array: write one object on each line instead")
            return _json_lines(chain(head, file), names) if first == "{" else _delimited(head, file, names)
    except UnicodeDecodeError:
        raise InputError(f"{label}: is not UTF-8 text: save it as UTF-8 CSV, TSV or JSON Lines, or Parquet") from None
    except OSError as error:
        raise InputError(f"{label}: cannot be read: {error.strerror}") from None
    except (duckdb.Error, csv.Error) as error:
        raise InputError(f"{label}: is damaged, so write it again: {str(error).splitlines()[0]}") from None


def _places(header: Iterable[str], names: set[str]) -> list[int]:
    return [place for place, name in enumerate(header) if clean(name).casefold() in names]


def _column_names(connection: duckdb.DuckDBPyConnection, file: str) -> list[str]:
    """As a Parquet file spells them. A query renames those that differ only in case."""
    names, nested = [], 0
    for name, children in connection.execute("SELECT name, num_children FROM parquet_schema(?)", [file]).fetchall()[1:]:
        if not nested:
            names.append(name)
        nested = max(nested - 1, 0) + (children or 0)
    return names


def _parquet(path: Path, names: set[str]) -> Sheet:
    # To DuckDB a path is a pattern.
    file, cells = glob.escape(str(path.absolute())), {}
    with connect() as connection:
        header, rows = _column_names(connection, file), connection.read_parquet(file, hive_partitioning=False)
        for place in _places(header, names):
            # The shortest text of a float32 is another number once it is read as a float64.
            cell = f"#{place + 1}::DOUBLE" if rows.types[place] == "FLOAT" else f"#{place + 1}"
            text = rows.select(f"coalesce({cell}::VARCHAR, '') AS cell")
            cells[place] = np.asarray(fetch(connection, f"({text.sql_query()})", {})["cell"])
    return Sheet(header, cells)


def _json_lines(lines: Iterable[str], names: set[str]) -> Sheet:
    # Numbers stay as they are spelt, since ids are text. Objects become pairs, which show a repeated key.
    decode = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str).decode
    rows, numbers, misshapen, shapes = [], [], [], set()
    for number, line in enumerate(lines, 1):
        try:
            pairs = decode(line)
        except (ValueError, RecursionError):
            pairs = None
        if isinstance(pairs, tuple):
            rows.append(row := dict(pairs))
            numbers.append(number)
            shapes.add(tuple(row) if len(row) == len(pairs) else tuple(key for key, _ in pairs))
        elif line.strip():
            misshapen.append((number, "is not a JSON object: write one whole object on each line"))
    keys = Counter[str]()
    for shape in shapes:
        keys |= Counter(shape)
    header, cells = sorted(keys.elements()), {}
    for place in _places(header, names):
        values = (row.get(header[place]) for row in rows)
        texts = (value if isinstance(value, str) else "" if value is None else json.dumps(value) for value in values)
        cells[place] = np.fromiter(texts, object, len(rows))
    return Sheet(header, cells, numbers, misshapen)


def _find_header(lines: list[str], names: set[str]) -> tuple[int, str, list[str]]:
    """The first line, and the delimiter, that give the most of the names."""
    readings = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines, 1)
        if line.strip()
        for delimiter in _DELIMITERS
    ]
    return max(readings, key=lambda each: (len(_places(set(each[2]), names)), -each[0], len(each[2])))


def _delimited(head: list[str], rest: Iterable[str], names: set[str]) -> Sheet:
    top, delimiter, header = _find_header(head, names)
    reader = csv.reader(chain(head[top:], rest), delimiter=delimiter, skipinitialspace=True, strict=True)
    width, places, line = len(header), _places(header, names), top + 1
    kept, lines, misshapen, overlong = list[str](), list[int](), [], []
    uneven = f"has {{}} cells, but the header has {width}: give each one, and quote any that holds {delimiter!r}"
    try:
        for row in reader:
            if len(row) == width or (len(row) == width + 1 and not row[-1].strip()):
                kept += [row[place] for place in places]
                lines.append(line)
                if len(row) > width:
                    overlong.append(line)
            elif "".join(row).strip():
                misshapen.append((line, uneven.format(len(row))))
            line = top + reader.line_num + 1
    except csv.Error as error:
        misshapen.append((line, f"opens a quote that is not closed at the end of its cell ({error}): close it"))
    # A separator at the end of every row is harmless. At the end of some, cells may have shifted.
    if len(overlong) < len(lines):
        misshapen += [(line, uneven.format(width + 1)) for line in overlong]
    cells = {place: np.array(kept[index :: len(places)], dtype=object) for index, place in enumerate(places)}
    above = sum(bool(line.strip(_DELIMITERS + " \n")) for line in head[: top - 1])
    notes = [f"{counted(above, 'line')} above the header on line {top}: not read"] if above else []
    return Sheet(header, cells, lines, sorted(misshapen), notes)
