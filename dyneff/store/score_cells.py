"""What the cells of a score file mean: ids, numbers and flags, however they are spelt."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dyneff.core.table import Table, factorise
from dyneff.core.world import Array
from dyneff.store.sheets import Sheet

_MISSING = "('na', 'n/a', '#n/a', '<na>', 'null', 'none')"
_GROUPED = r"[\s\pZ]*[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}[\s\pZ]*"
_TRUE, _FALSE = "('true', 't', 'yes', 'y')", "('false', 'f', 'no', 'n')"


class Spelling(IntEnum):
    PLAIN = 0
    """A number whose marks do not matter, or a word for a missing one."""
    BLANK = 1
    OTHER = 2
    DOT = 3
    COMMA = 4
    DOT_OR_THOUSANDS = 5
    COMMA_OR_THOUSANDS = 6


def clean(text: str) -> str:
    """Without spaces round it, and with accents spelt as a protocol spells them."""
    return unicodedata.normalize("NFC", text.strip())


@dataclass(frozen=True)
class Ids:
    """A column of text, as its distinct words and each row's place among them."""

    words: list[str]
    codes: Array

    @classmethod
    def of(cls, cells: Array) -> "Ids":
        words, codes = factorise(cells)
        return cls([clean(word) for word in words], codes)

    def among(self, names: Collection[str]) -> Array:
        found: Array = np.array([word in names for word in self.words], dtype=bool)[self.codes]
        return found

    def values(self, rows: Array) -> Array:
        found: Array = np.array(self.words, dtype=object)[self.codes[rows]]
        return found


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, NaN where there is none, and how each was spelt."""

    values: Array
    spellings: Array

    @property
    def unreadable(self) -> Array:
        found: Array = np.isnan(self.values) & (self.spellings > Spelling.BLANK)
        return found


def plain_number(sheet: Sheet, column: int) -> str:
    """SQL for the cells that are ordinary numbers, which is most cells of most files."""
    return f"TRY_CAST(c{column}{'' if column in sheet.floats else '::VARCHAR'} AS DOUBLE)"


def read_numbers(sheet: Sheet, columns: Mapping[str, int], plain: Table, flags: Collection[str]) -> dict[str, Numbers]:
    """`plain` holds the ordinary numbers. A column is read again only if its spellings can matter."""
    numbers = {key: Numbers(values, np.zeros(len(values), dtype=np.int8)) for key, values in plain.items()}

    def look_closely(keys: list[str]) -> None:
        pairs = [sql for key in keys for sql in _spelt(sheet, columns[key], key in flags)]
        found = iter(sheet.select({str(place): sql for place, sql in enumerate(pairs)}).values() if keys else ())
        numbers.update({key: Numbers(next(found), next(found)) for key in keys})

    look_closely(odd := [key for key, values in plain.items() if np.isnan(values).any()])
    if any((each.spellings == Spelling.COMMA).any() for each in numbers.values()):
        look_closely([key for key in plain if key not in odd])
    return numbers


def _spelt(sheet: Sheet, column: int, flags: bool) -> tuple[str, str]:
    """SQL for each cell's value, and for its spelling."""
    plain, cell = plain_number(sheet, column), sheet.text(column)
    if column in sheet.floats:
        return plain, f"if(c{column} IS NULL, {Spelling.BLANK}, {Spelling.PLAIN})::TINYINT"
    word = f"lower(trim({cell}))"
    number = f"TRY_CAST(replace(replace(trim({cell}), ',', '.'), '−', '-') AS DOUBLE)"
    flag = f", CASE WHEN {word} IN {_TRUE} THEN 1 WHEN {word} IN {_FALSE} THEN 0 END" * flags
    grouped = f"regexp_full_match({cell}, '{_GROUPED}')"
    spelling = f"""CASE
        WHEN contains({cell}, ',') THEN if({grouped}, {Spelling.COMMA_OR_THOUSANDS}, {Spelling.COMMA})
        WHEN contains({cell}, '.') THEN if({grouped}, {Spelling.DOT_OR_THOUSANDS}, {Spelling.DOT})
        WHEN {word} = '' THEN {Spelling.BLANK}
        WHEN {word} IN {_MISSING} OR {number} IS NOT NULL THEN {Spelling.PLAIN}
        ELSE {Spelling.OTHER} END::TINYINT"""
    return f"coalesce({plain}, {number}{flag})", spelling


def ambiguous(columns: Mapping[str, Numbers], rows: Array) -> Table:
    """The cells such as 1,234 whose mark the other cells of these rows do not explain."""

    def used(spelling: Spelling) -> bool:
        return any((rows & (each.spellings == spelling) & ~np.isnan(each.values)).any() for each in columns.values())

    commas = used(Spelling.COMMA)
    doubts = [Spelling.DOT_OR_THOUSANDS] * commas
    doubts += [Spelling.COMMA_OR_THOUSANDS] * (not commas or used(Spelling.DOT))
    return {name: rows & np.isin(each.spellings, doubts) for name, each in columns.items()}
