"""What a run keeps in temporary files, so that its memory holds the scores once and little else."""

import mmap
import os
import pickle
import sys
import weakref
from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import Generic, TypeVar

import numpy as np

from dyneff.core.coded import coded
from dyneff.core.table import Table, Tables, narrow_codes, size
from dyneff.core.world import Array

Item = TypeVar("Item")
_ALIGNMENT = 64


class Mapped(Generic[Item]):
    """`items` are copies whose arrays lie in a file, and take memory only once they are read."""

    def __init__(self, items: Iterable[Item]) -> None:
        spans = list[slice]()
        with TemporaryFile(prefix="dyneff-") as file:

            def write(buffer: pickle.PickleBuffer) -> None:
                start = file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR)
                spans.append(slice(start, start + file.write(buffer.raw())))

            pickles = [pickle.dumps(item, protocol=5, buffer_callback=write) for item in items]
            file.write(b"\0")  # an empty file cannot be mapped
            file.flush()
            self._mapping = mmap.mmap(file.fileno(), 0)
        buffers = (memoryview(self._mapping)[span] for span in spans)
        self.items: list[Item] = [pickle.loads(each, buffers=buffers) for each in pickles]

    def release(self) -> None:
        """Give back the memory of what was read. The arrays stay as they are."""
        if sys.platform != "win32":  # which trims it unasked
            self._mapping.madvise(mmap.MADV_DONTNEED)


class Collected:
    """The results of many jobs. Joining them in memory would hold each row twice."""

    def __init__(self) -> None:
        self._file = TemporaryFile(prefix="dyneff-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._parts: dict[str, list[tuple[int, dict[str, int]]]] = {}
        """For each table, each part's number of rows and where its columns start in the file."""

    def add(self, *results: Tables) -> None:
        self._file.seek(0, os.SEEK_END)
        for name, table in (each for tables in results for each in tables.items() if size(each[1])):
            starts = {}
            for column, values in table.items():
                starts[column] = self._file.tell()
                is_label = values.dtype == object or (name == "scores" and column in ("rank", "beta", "anchor"))
                pickle.dump(narrow_codes(values) if is_label else values, self._file)
            self._parts.setdefault(name, []).append((size(table), starts))

    @property
    def names(self) -> list[str]:
        return list(self._parts)

    def table(self, name: str) -> Table:
        """The rows of all parts. A column that some lack is NaN or blank there."""
        parts = self._parts.get(name, [])
        columns = dict.fromkeys(column for _, starts in parts for column in starts)
        return {column: self._column(parts, column) for column in columns}

    def _column(self, parts: list[tuple[int, dict[str, int]]], column: str) -> Array:
        found = {}
        for place, (_, starts) in enumerate(parts):
            if column in starts:
                self._file.seek(starts[column])
                found[place] = pickle.load(self._file)
        counts = enumerate(count for count, _ in parts)
        if any(isinstance(each, tuple) for each in found.values()):
            return coded([found.get(place, ([""], np.zeros(count, np.uint8))) for place, count in counts])
        return np.concatenate([found[place] if place in found else np.full(count, np.nan) for place, count in counts])
