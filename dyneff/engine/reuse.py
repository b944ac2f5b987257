"""Finished work, found again by all that it depends on: after a crash, and from one pilot to the next."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dyneff.core import table
from dyneff.core.record import bare, digest
from dyneff.core.series import Variant
from dyneff.core.table import Tables
from dyneff.core.world import Array
from dyneff.engine.jobs import Job
from dyneff.engine.pool import Pool
from dyneff.judge.evidence import by_series
from dyneff.store.jobs import JobStore
from dyneff.units.units import Units


def digest_arrays(arrays: Mapping[str, Array | None]) -> str:
    hashed = hashlib.sha256()
    for name, values in sorted(arrays.items()):
        if values is not None:
            hashed.update(f"{name} {values.dtype} {values.shape}".encode())
            hashed.update(np.ascontiguousarray(values).tobytes())
    return f"sha256:{hashed.hexdigest()}"


def about_units(blocks: Iterable[Units]) -> list[Any]:
    names = ("keys", "request", "factual", "edited", "actions")
    found = []
    for units in blocks:
        arrays = digest_arrays({name: getattr(units, name) for name in names})
        found.append(
            [units.split, units.anchor, units.lead, units.edit.plain(), *units.roster["unit"][[0, -1]], arrays]
        )
    return found


@dataclass
class Reuse:
    store: JobStore | None = None
    salt: str = ""
    """A digest of what every job depends on."""
    used: set[str] = field(default_factory=set)

    def key(self, about: Any) -> str:
        return bare(digest([self.salt, about]))[:24]

    def load(self, key: str) -> Tables | None:
        if not (self.store and key in self.store):
            return None
        self.used.add(key)
        return self.store.load(key)

    def save(self, key: str, tables: Tables) -> None:
        if self.store and "failures" not in tables:
            self.used.add(key)
            self.store.save(key, tables)

    def run(
        self,
        pool: Pool,
        label: str,
        batch: Sequence[tuple[Any, Job[Tables]]],
        before_saving: Callable[[int], None] | None = None,
    ) -> list[Tables]:
        """The results of (description, job) pairs, in order. Only those not kept already are computed."""
        keys = [self.key(about) for about, _ in batch]
        found = {number: tables for number, key in enumerate(keys) if (tables := self.load(key)) is not None}
        todo = [number for number in range(len(batch)) if number not in found]
        for place, result in pool.stream(label, [batch[number][1] for number in todo]):
            if before_saving:
                before_saving(todo[place])
            self.save(keys[todo[place]], result)
            found[todo[place]] = result
        return [found[number] for number in range(len(batch))]

    def save_scores(self, batch: str, keys: Sequence[str], tables: Tables) -> None:
        """`batch` is the key of the checkpoint and units, and `keys` are those of the variants."""
        self.save(f"{batch}-{self.key(list(keys))}", tables | {"~variants": {"key": table.column(keys)}})

    def load_scores(self, batch: str, wanted: Mapping[str, Variant]) -> tuple[list[Tables], dict[str, Variant]]:
        """What is kept of these variants, whichever jobs computed them, and those that are left to compute."""
        found, left = [], dict(wanted)
        for name in self.store.starting(batch) if self.store else ():
            assert self.store
            tables = self.store.load(name)
            keys = tables.pop("~variants")["key"].tolist()
            if variants := {left.pop(key) for key in keys if key in left}:
                self.used.add(name)
                found.append(tables if len(variants) == len(keys) else _only(tables, variants))
        return found, left

    def drop_unused(self) -> None:
        for key, path in self.store.paths.items() if self.store else ():
            if key not in self.used:
                path.unlink(missing_ok=True)


def _only(tables: Tables, variants: set[Variant]) -> Tables:
    kept = {}
    for name, rows in tables.items():
        parts = [
            each for series, strata in by_series(rows).items() if series.variant in variants for each in strata.values()
        ]
        kept[name] = table.take(rows, np.concatenate(parts)) if parts else {}
    return kept
