"""What the cells of a score file mean: ids, numbers and flags, however they are spelt."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

import numpy as np

from dyneff.core.table import Table
from dyneff.core.world import Array

_MISSING = {"", "nan", "-nan", "+nan", "na", "n/a", "#n/a", "<na>", "null", "none"}
_FLAGS = dict.fromkeys(("true", "t", "yes", "y"), 1.0) | dict.fromkeys(("false", "f", "no", "n"), 0.0)
_THOUSANDS = re.compile(r"\s*[-+−]?[1-9][0-9]{0,2}([.,])[0-9]{3}\s*")


def clean(text: str) -> str:
    """Without spaces round it, and with accents spelt as a protocol spells them."""
    return unicodedata.normalize("NFC", text.strip())


def read_ids(cells: Array) -> Array:
    return np.fromiter(map(cache(clean), cells), object, len(cells))


def among(ids: Array, names: Collection[str]) -> Array:
    return np.fromiter(map(names.__contains__, ids), bool, len(ids))


def read_numbers(cells: Array, flags: bool) -> tuple[Array, Array]:
    """The numbers, NaN where there is none, and which cells hold neither a number nor a word for a missing one."""

    def number(cell: str) -> float:
        try:
            return float(cell.replace(",", ".").replace("−", "-"))
        except ValueError:
            return _FLAGS.get(cell.strip().lower(), np.nan) if flags else np.nan

    values = np.fromiter(map(number, cells), np.float64, len(cells))
    unreadable = np.isnan(values)
    unreadable[unreadable] = [cell.strip().lower() not in _MISSING for cell in cells[unreadable]]
    return values, unreadable


def ambiguous(cells: Table, rows: Table) -> Table:
    """The cells such as 1,234 whose mark the other numbers do not explain. `rows` says which count in each column."""
    marks = {key: np.full(len(column), "") for key, column in cells.items()}
    decimal = set[str]()
    if any("," in "".join(column[rows[key]]) for key, column in cells.items()):
        for key, column in cells.items():
            matches = map(_THOUSANDS.fullmatch, column[rows[key]])
            marks[key][rows[key]] = [match[1] if match else "" for match in matches]
            decimal |= set("".join(column[rows[key] & (marks[key] == "")])) & {".", ","}
    doubtful = [","] if "," not in decimal else [".", ","] if "." in decimal else ["."]
    return {key: np.isin(each, doubtful) for key, each in marks.items()}
