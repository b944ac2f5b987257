"""Tables in memory: a dict of equally long numpy columns. Text is held as `object`."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from dyneff.core.record import digest
from dyneff.core.world import Array

Table: TypeAlias = dict[str, Array]
Tables: TypeAlias = dict[str, Table]

_HASHED_ROWS = 100_000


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
    distinct, codes = _narrow_codes(values)
    return distinct, codes.astype(np.int64)


def _narrow_codes(values: Array) -> tuple[list[Any], Array]:
    if len(values) > 1 and values.strides == (0,):
        return values[:1].tolist(), np.zeros(len(values), dtype=np.uint8)
    if values.dtype != object:
        distinct = np.unique(values)
        return distinct.tolist(), np.searchsorted(distinct, values).astype(np.min_scalar_type(len(distinct)))
    places = {item: place for place, item in enumerate(sorted(set(values)))}
    if len(places) == 1:
        return list(places), np.zeros(len(values), dtype=np.uint8)
    return list(places), np.fromiter(map(places.__getitem__, values), np.min_scalar_type(len(places)), len(values))


def group(table: Table, names: Sequence[str]) -> dict[tuple[Any, ...], Array]:
    """The row numbers of each distinct combination of the named columns."""
    if not size(table):
        return {}
    factors = (_narrow_codes(table[name]) for name in reversed(names))
    # Narrow integers sort by radix, in one pass.
    varying = [codes for words, codes in factors if len(words) > 1]
    varying = varying or [np.zeros(size(table), dtype=np.uint8)]
    order = np.lexsort(varying)
    starts = np.flatnonzero(np.any([np.diff(codes[order]) for codes in varying], axis=0)) + 1
    keys = zip(*(table[name][order[[0, *starts]]].tolist() for name in names), strict=True)
    return dict(zip(keys, np.split(order, starts), strict=True))


def _bits(values: Array) -> Array:
    """Those of a float64, with one NaN and one zero."""
    floats = np.add(values, 0.0, dtype=np.float64)
    floats[np.isnan(floats)] = np.nan
    return floats.view(np.uint64)


def _ascending(columns: Iterable[Array], count: int) -> Array:
    """The order of rows by the bits of each column in turn. Only rows that still tie are sorted again."""
    narrow = np.min_scalar_type(count)
    order, tied, runs = np.arange(count, dtype=narrow), np.arange(count, dtype=narrow), np.zeros(count, dtype=narrow)
    for values in columns:
        values = _bits(values[order[tied]])
        if (values == values[:1]).all():
            continue
        inner = np.argsort(values).astype(narrow)
        inner = inner[np.argsort(runs[inner].astype(np.min_scalar_type(runs[-1])), kind="stable")]
        order[tied], values = order[tied[inner]], values[inner]
        starts = np.concatenate([[True], (values[1:] != values[:-1]) | (runs[1:] != runs[:-1]), [True]])
        still = ~(starts[:-1] & starts[1:])
        tied, runs = tied[still], np.cumsum(starts[:-1], dtype=narrow)[still]
    return order


def digest_rows(table: Table) -> str:
    """A digest of the values, whatever the order of rows and columns.

    A value is the bits of a float64. Text is its place among the column's words.
    """
    words, numbers = dict[str, list[str]](), dict(sorted(table.items()))
    for name, values in table.items():
        if values.dtype == object:
            words[name], numbers[name] = _narrow_codes(values)
    order, hashes = _ascending(numbers.values(), size(table)), {}
    for name, values in numbers.items():
        hashed = hashlib.sha256(json.dumps(words.get(name)).encode())
        for start in range(0, len(order), _HASHED_ROWS):
            hashed.update(_bits(values[order[start : start + _HASHED_ROWS]]).astype("<u8", copy=False).data)
        hashes[name] = hashed.hexdigest()
    return digest(hashes)


def digest_tables(tables: Tables) -> str:
    return digest({name: digest_rows(table) for name, table in tables.items() if size(table)})
