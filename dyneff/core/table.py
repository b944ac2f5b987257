"""Tables in memory: a dict of equally long numpy columns. Text is held as `object`."""

import hashlib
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
    if values.dtype != object:
        distinct, codes = np.unique(values, return_inverse=True)
        return distinct.tolist(), codes
    items = values.tolist()
    places = {item: place for place, item in enumerate(sorted(set(items)))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))


def group(table: Table, names: Sequence[str]) -> dict[tuple[Any, ...], Array]:
    """The row numbers of each distinct combination of the named columns."""
    if not size(table):
        return {}
    codes = np.stack([factorise(table[name])[1] for name in names])
    order = np.lexsort(codes[::-1])
    starts = np.flatnonzero(np.diff(codes[:, order], prepend=-1).any(axis=0))
    keys = zip(*(table[name][order[starts]].tolist() for name in names), strict=True)
    return dict(zip(keys, np.split(order, starts[1:]), strict=True))


def digest_rows(table: Table) -> str:
    """A digest of the values, whatever the order of rows and columns."""
    header: dict[str, Any] = {}
    columns = []
    for name in sorted(table):
        values = table[name]
        if values.dtype == object:
            words, values = factorise(values)
            header[name] = hashlib.sha256("\0".join(words).encode()).hexdigest()
        else:
            header[name] = None
        columns.append(np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8"))
    rows = np.stack(columns, axis=1) if columns else np.empty((0, 1))
    # Big-endian bytes, so that the order of rows is the same on every machine.
    packed = np.sort(rows.astype(">f8").view(f"V{8 * rows.shape[1]}").ravel())
    return digest({"columns": header, "rows": hashlib.sha256(packed.tobytes()).hexdigest()})


def digest_tables(tables: Tables) -> str:
    return digest({name: digest_rows(table) for name, table in tables.items() if size(table)})
