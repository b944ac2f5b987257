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


def take(table: Table, rows: Array) -> Table:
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
    if len(values) > 1 and values.strides == (0,):
        return values[:1].tolist(), np.zeros(len(values), dtype=np.int64)
    if values.dtype != object:
        distinct = np.unique(values)
        return distinct.tolist(), np.searchsorted(distinct, values)
    items = values.tolist()
    places = {item: place for place, item in enumerate(sorted(set(items)))}
    if len(places) == 1:
        return list(places), np.zeros(len(values), dtype=np.int64)
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))


def group(table: Table, names: Sequence[str]) -> dict[tuple[Any, ...], Array]:
    """The row numbers of each distinct combination of the named columns."""
    if not size(table):
        return {}
    factors = (factorise(table[name]) for name in reversed(names))
    # Narrow integers sort by radix, in one pass.
    varying = [codes.astype(np.min_scalar_type(len(words))) for words, codes in factors if len(words) > 1]
    varying = varying or [np.zeros(size(table), dtype=np.uint8)]
    order = np.lexsort(varying)
    starts = np.flatnonzero(np.any([np.diff(codes[order]) for codes in varying], axis=0)) + 1
    keys = zip(*(table[name][order[[0, *starts]]].tolist() for name in names), strict=True)
    return dict(zip(keys, np.split(order, starts), strict=True))


def _ascending(columns: Iterable[Array], count: int) -> Array:
    """The order of rows by each column in turn. Only rows that still tie are sorted again."""
    order, tied, runs = np.arange(count), np.arange(count), np.zeros(count, dtype=np.int64)
    for values in columns:
        values = values[order[tied]]
        if (values == values[:1]).all():
            continue
        inner = np.argsort(values)
        inner = inner[np.argsort(runs[inner].astype(np.min_scalar_type(runs[-1])), kind="stable")]
        order[tied], values = order[tied[inner]], values[inner]
        runs = np.concatenate([[0], np.cumsum((values[1:] != values[:-1]) | (runs[1:] != runs[:-1]))])
        still = np.bincount(runs)[runs] > 1
        tied, runs = tied[still], runs[still]
    return order


def digest_rows(table: Table) -> str:
    """A digest of the values, whatever the order of rows and columns.

    A value is the bits of a float64, with one NaN and one zero. Text is its place among the column's words.
    """
    words, bits = dict[str, list[str]](), dict[str, Array]()
    for name, values in sorted(table.items()):
        if values.dtype == object:
            words[name], values = factorise(values)
        floats = np.add(values, 0.0, dtype=np.float64)
        floats[np.isnan(floats)] = np.nan
        bits[name] = floats.view(np.uint64)
    order = _ascending(bits.values(), size(table))
    hashes = {}
    for name, values in bits.items():
        hashed = hashlib.sha256(json.dumps(words.get(name)).encode())
        hashed.update(values[order].astype("<u8", copy=False).data)
        hashes[name] = hashed.hexdigest()
    return digest(hashes)


def digest_tables(tables: Tables) -> str:
    return digest({name: digest_rows(table) for name, table in tables.items() if size(table)})
