"""Tables in memory: a dict of equally long numpy columns. Text is held as `object`, or as `Coded`."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from dyneff.core.coded import Coded
from dyneff.core.record import digest
from dyneff.core.world import Array

Table: TypeAlias = dict[str, Array]
Tables: TypeAlias = dict[str, Table]

_PIECE = 200_000


def size(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def column(values: Any) -> Array:
    array = np.asarray(values)
    return array.astype(object) if array.dtype.kind == "U" else array


def broadcast(count: int, columns: Mapping[str, Any]) -> Table:
    """A table of `count` rows, in which single values are repeated."""
    return {name: np.broadcast_to(column(value), count) for name, value in columns.items()}


def from_rows(rows: Sequence[Mapping[str, Any]]) -> Table:
    return {name: column([row[name] for row in rows]) for name in (rows[0] if rows else ())}


def to_rows(table: Table) -> list[dict[str, Any]]:
    lists = [values.tolist() for values in table.values()]
    return [dict(zip(table, row, strict=True)) for row in zip(*lists, strict=True)]


def sql_names(names: Iterable[str]) -> dict[str, str]:
    """What each column is called in SQL, which ignores case. After `V`, a column `v` is `v_1`."""
    names = list(names)
    reserved, taken, found = {name.lower() for name in names}, {""}, {}
    for name in names:
        found[name], number = name, 0
        while found[name].lower() in taken or (number and found[name].lower() in reserved):
            number += 1
            found[name] = f"{name}_{number}"
        taken.add(found[name].lower())
    return found


def take(table: Table, rows: Array | slice) -> Table:
    return {name: values[rows] for name, values in table.items()}


def stack(tables: Iterable[Table]) -> Table:
    """The rows of all. A column that some lack is NaN there."""
    parts = [table for table in tables if table]
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate([part[name] if name in part else np.full(size(part), np.nan) for part in parts])
        for name in names
    }


def merge(results: Iterable[Tables]) -> Tables:
    grouped: dict[str, list[Table]] = {}
    for tables in results:
        for name, table in tables.items():
            grouped.setdefault(name, []).append(table)
    return {name: table for name, parts in grouped.items() if (table := stack(parts))}


def factorise(values: Array) -> tuple[list[Any], Array]:
    """The sorted distinct values, and each row's place among them."""
    distinct, codes = narrow_codes(values)
    return distinct, codes.astype(np.int64)


def narrow_codes(values: Array | Coded) -> tuple[list[Any], Array]:
    """The same in the narrowest integers that hold the places, which arithmetic would overflow."""
    if isinstance(values, Coded):
        return values.words.tolist(), values.codes
    if len(values) > 1 and values.strides == (0,):
        return values[:1].tolist(), np.zeros(len(values), dtype=np.uint8)
    if values.dtype != object:
        distinct = np.unique(values)
        return distinct.tolist(), np.searchsorted(distinct, values).astype(np.min_scalar_type(len(distinct)))
    places = {item: place for place, item in enumerate(sorted(set(values)))}
    if len(places) == 1:
        return list(places), np.zeros(len(values), dtype=np.uint8)
    return list(places), np.fromiter(map(places.__getitem__, values), np.min_scalar_type(len(places)), len(values))


def _runs(table: Table, names: Sequence[str], then: Sequence[str] = ()) -> tuple[Array, Array]:
    """The order of rows by the named columns and then by others, and where in it each combination starts."""
    factors = (narrow_codes(table[name]) for name in reversed(names))
    # Narrow integers sort by radix, in one pass.
    varying = [codes for words, codes in factors if len(words) > 1] or [np.zeros(size(table), dtype=np.uint8)]
    order = np.lexsort([*(table[name] for name in then), *varying])
    starts = np.arange(size(table)) == 0
    for codes in varying:
        starts[1:] |= _changes(codes[order])
    return order, np.flatnonzero(starts)


def group(table: Table, names: Sequence[str]) -> dict[tuple[Any, ...], Array]:
    """The row numbers of each distinct combination of the named columns."""
    if not size(table):
        return {}
    order, starts = _runs(table, names)
    keys = zip(*(table[name][order[starts]].tolist() for name in names), strict=True)
    return dict(zip(keys, np.split(order, starts[1:]), strict=True))


def add_up(table: Table, sums: Sequence[str]) -> Table:
    """One row for each combination of the other columns. No bit of a sum depends on the order of the rows."""
    order, starts = _runs(table, [name for name in table if name not in sums], sums)
    return {
        name: np.add.reduceat(values[order], starts) if name in sums else values[order[starts]]
        for name, values in table.items()
    }


def _bits(values: Array, rows: Array) -> Array:
    """Those of a float64, with one NaN and one zero."""
    floats = values[rows].astype(np.float64, copy=False)
    floats += 0.0
    floats[np.isnan(floats)] = np.nan
    return floats.view(np.uint64)


def _pieces(values: Array) -> Iterator[Array]:
    """The row numbers in ascending ranges of a column's bits. Sorting a piece at a time takes little memory."""
    edges = np.sort(_bits(values, np.arange(0, len(values), _PIECE // 100)))[100::100]
    rows = (np.arange(start, min(start + _PIECE, len(values))) for start in range(0, len(values), _PIECE))
    narrow = np.min_scalar_type(len(edges))
    pieces = np.concatenate([np.searchsorted(edges, _bits(values, each)).astype(narrow) for each in rows])
    return (np.flatnonzero(pieces == piece) for piece in range(len(edges) + 1))


def _ascending(columns: Iterable[Array], rows: Array) -> Array:
    """These rows in the order of the bits of each column in turn. Only rows that still tie are sorted again."""
    order, tied, runs = rows.copy(), np.arange(len(rows)), np.zeros(len(rows), dtype=np.int64)
    for values in columns:
        bits = _bits(values, order[tied])
        if not _changes(bits).any():
            continue
        inner = np.argsort(bits)
        inner = inner[np.argsort(runs[inner].astype(np.min_scalar_type(runs[-1])), kind="stable")]
        order[tied] = order[tied[inner]]
        runs = np.concatenate([[0], np.cumsum(_changes(bits[inner]) | _changes(runs))])
        still = np.bincount(runs)[runs] > 1
        tied, runs = tied[still], runs[still]
    return order


def _changes(values: Array) -> Array:
    """Whether each value after the first differs from the one before it."""
    return np.not_equal(values[1:], values[:-1])


def digest_rows(table: Table) -> str:
    """A digest of the values, whatever the order of rows and columns.

    A value is the bits of a float64. Text is its place among the column's words.
    """
    words, numbers = dict[str, list[str]](), dict(sorted(table.items()))
    for name, values in table.items():
        if values.dtype == object:
            words[name], numbers[name] = narrow_codes(values)
    hashes = {name: hashlib.sha256(json.dumps(words.get(name)).encode()) for name in numbers}
    for rows in _pieces(numbers[min(numbers)]) if size(table) else ():
        order = _ascending(numbers.values(), rows)
        for name, values in numbers.items():
            hashes[name].update(_bits(values, order).astype("<u8", copy=False).data)
    return digest({name: hashed.hexdigest() for name, hashed in hashes.items()})


def digest_tables(tables: Tables) -> str:
    return digest({name: digest_rows(table) for name, table in tables.items() if size(table)})
