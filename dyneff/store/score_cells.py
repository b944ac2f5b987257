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
_TRUE, _FALSE = "('true', 't', 'yes', 'y')", "('false', 'f', 'no', 'n')"


class Spelling(IntEnum):
    PLAIN = 0
    BLANK = 1
    FLAG = 2
    TEXT = 3
    DOT = 4
    COMMA = 5
    DOT_OR_THOUSANDS = 6
    COMMA_OR_THOUSANDS = 7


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

    @staticmethod
    def sql(sheet: Sheet, column: int, flags: bool) -> tuple[str, str]:
        """Expressions for both. Later branches are tried only on the cells that the first cannot read."""
        if column in sheet.floats:
            blank = f"CASE WHEN c{column} IS NULL THEN {Spelling.BLANK} ELSE {Spelling.PLAIN} END::TINYINT"
            return f"c{column}::DOUBLE", blank
        cell = sheet.text(column)
        word = f"lower(trim({cell}))"
        number = f"TRY_CAST(replace(replace({word}, ',', '.'), '−', '-') AS DOUBLE)"
        flag = f", CASE WHEN {word} IN {_TRUE} THEN 1 WHEN {word} IN {_FALSE} THEN 0 END" * flags
        value = f"coalesce(TRY_CAST({cell} AS DOUBLE), {number}{flag})"
        grouped = f"regexp_full_match({word}, '[-+−]?[1-9][0-9]{{0,2}}[.,][0-9]{{3}}')"
        spelling = f"""CASE
            WHEN contains({cell}, ',') THEN
                CASE WHEN {grouped} THEN {Spelling.COMMA_OR_THOUSANDS} ELSE {Spelling.COMMA} END
            WHEN contains({cell}, '.') THEN
                CASE WHEN starts_with({cell}, '0') THEN {Spelling.DOT}
                WHEN {grouped} THEN {Spelling.DOT_OR_THOUSANDS} ELSE {Spelling.DOT} END
            WHEN {word} = '' THEN {Spelling.BLANK}
            WHEN {word} IN {_MISSING} OR contains({word}, 'nan') AND isnan({number}) THEN {Spelling.PLAIN}
            WHEN {word} IN {_TRUE} OR {word} IN {_FALSE} THEN {Spelling.FLAG}
            ELSE {Spelling.TEXT} END::TINYINT"""
        return value, spelling

    @property
    def unreadable(self) -> Array:
        found: Array = np.isnan(self.values) & (self.spellings > Spelling.BLANK)
        return found


def ambiguous(columns: Mapping[str, Numbers], rows: Array) -> Table:
    """The cells such as 1,234 whose mark the other cells of these rows do not explain."""

    def used(*spellings: Spelling) -> bool:
        return any(
            (rows & (each.spellings == spelling) & ~np.isnan(each.values)).any()
            for each in columns.values()
            for spelling in spellings
        )

    commas = used(Spelling.COMMA)
    doubts = [Spelling.DOT_OR_THOUSANDS] * commas
    doubts += [Spelling.COMMA_OR_THOUSANDS] * (not commas or used(Spelling.DOT))
    return {name: rows & np.isin(each.spellings, doubts) for name, each in columns.items()}
