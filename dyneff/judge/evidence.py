"""Finding a trial's scores among the stored rows, and saying exactly what is wrong with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dyneff.core import table
from dyneff.core.series import SERIES_COLUMNS, Series, Variant
from dyneff.core.world import Array
from dyneff.protocol.claims import Claim, SmallestOf
from dyneff.protocol.model import Protocol
from dyneff.units.units import matches

_NO_ROWS = np.empty(0, dtype=np.int64)
_LISTED = 8


@dataclass
class Gathered:
    rows: dict[tuple[str, Variant, str], Array] = field(default_factory=dict)
    """Row numbers of `scores` by (checkpoint, variant, stratum). With no problems, units line up in all."""
    problems: list[str] = field(default_factory=list)


class Evidence:
    """`scores`, with `units` as the roster of what was registered and `checks` as the integrity checks."""

    def __init__(self, protocol: Protocol, tables: table.Tables) -> None:
        self.protocol = protocol
        self.scores, self.units = tables.get("scores", {}), tables.get("units", {})
        self.checks = table.to_rows(tables.get("checks", {}))
        self._series: dict[Series, dict[str, Array]] = {}
        for (*key, stratum), rows in table.group(self.scores, (*SERIES_COLUMNS, "stratum")).items():
            self._series.setdefault(Series(key[0], key[1], key[2], Variant(*key[3:])), {})[stratum] = rows
        ids = [part.get("unit", np.empty(0, dtype=object)) for part in (self.scores, self.units)]
        self._names, codes = table.factorise(np.concatenate(ids))
        self._codes, self._roster = np.split(codes, [len(ids[0])])
        self._rosters = {} if protocol.table else table.group(self.units, ("split", "stratum"))

    def gather(self, claim: Claim, variants: Sequence[Variant], where: Mapping[str, bool | float]) -> Gathered:
        found, strata = Gathered(), self.protocol.strata_of(claim)
        features = self.scores if self.protocol.table else self.units
        absent = [name for name in (*self.protocol.metrics_of(claim), "eligible") if name not in self.scores]
        absent += [name for name in sorted(where) if name not in features]
        if absent and self.scores:
            found.problems.append(f"nothing is stored for {', '.join(absent)}")
        if any(name not in features for name in where):
            where = {}
        for checkpoint in sorted(self.protocol.panels[claim.panel].checkpoints):
            for variant in variants:
                stored = self.stored(claim, checkpoint, variant)
                for stratum in sorted(set(stored) - set(strata)):
                    found.problems.append(f'{checkpoint}, {variant.route}: the stratum "{stratum}" is not registered')
                for stratum in strata:
                    found.rows[checkpoint, variant, stratum] = stored.get(stratum, _NO_ROWS)
        for stratum in strata:
            (self._imported if self.protocol.table else self._computed)(found, claim, stratum, where)
        return found

    def stored(self, claim: Claim, checkpoint: str, variant: Variant) -> dict[str, Array]:
        """A series' rows in each stratum."""
        if not self.protocol.table:
            return self._series.get(Series(claim.panel, checkpoint, claim.split or "", variant), {})
        # An imported route that has no rank serves every rank, but cannot be what selects one.
        selects = isinstance(claim.rank, SmallestOf) and variant.route == claim.route
        variants = {variant} if selects else {variant, Variant(variant.route)}
        keys = [Series("", checkpoint, claim.split or "", each) for each in variants]
        parts = [self._series.get(key, {}) for key in keys]
        strata = {stratum for part in parts for stratum in part}
        return {name: np.concatenate([part.get(name, _NO_ROWS) for part in parts]) for name in strata}

    def _computed(self, found: Gathered, claim: Claim, stratum: str, where: Mapping[str, bool | float]) -> None:
        split = self.protocol.splits[claim.split or ""]
        rows = self._rosters.get((claim.split, stratum), _NO_ROWS)
        drawn, count = len(np.unique(self._roster[rows])), split.units_per_stratum * len(split.blocks)
        if drawn != count:
            found.problems.append(f"{stratum}: {drawn} units were drawn, and {count} are registered")
            return
        inside = matches({name: self.units[name][rows] for name in where}, where, len(rows))
        if not inside.any():
            found.problems.append(f"{stratum}: no unit is in this subset")
        expected, others = np.sort(self._roster[rows[inside]]), self._roster[rows[~inside]]
        for key in (key for key in found.rows if key[2] == stratum):
            rows = found.rows[key]
            rows = rows[~np.isin(self._codes[rows], others)] if len(others) else rows
            found.rows[key] = self._line_up(found, key, rows, expected)

    def _imported(self, found: Gathered, claim: Claim, stratum: str, where: Mapping[str, bool | float]) -> None:
        assert self.protocol.table
        count = self.protocol.table.cell_size(claim.split)
        cells = {key: rows for key, rows in found.rows.items() if key[2] == stratum}
        for key, rows in cells.items() if where else ():
            cells[key] = rows[matches({name: self.scores[name][rows] for name in where}, where, len(rows))]
        expected = np.flatnonzero(np.bincount(self._codes[np.concatenate(list(cells.values()))]))
        if self.protocol.table.units:
            expected = np.intersect1d(expected, self._roster)
            if len(self._unseen):
                found.problems.append(f"pinned units with no row at all: {self._list(self._unseen)}")
        if len(expected) != count:
            found.problems.append(f"{stratum}: the table has {len(expected)} units, and {count} are registered")
        for key, rows in cells.items():
            found.rows[key] = self._line_up(found, key, rows, expected)

    @cached_property
    def _unseen(self) -> Array:
        return np.setdiff1d(self._roster, self._codes)

    def _line_up(self, found: Gathered, key: tuple[str, Variant, str], rows: Array, expected: Array) -> Array:
        rows = rows[np.argsort(self._codes[rows], kind="stable")]
        codes = self._codes[rows]
        if not np.array_equal(codes, expected):
            faults = {
                "missing": np.setdiff1d(expected, codes),
                "repeated": np.unique(codes[1:][np.diff(codes) == 0]),
                "surplus": np.setdiff1d(codes, expected),
            }
            label = f"checkpoint {key[0]}, {key[2]}, {key[1].route}"
            found.problems += [f"{label}: {word} {self._list(ids)}" for word, ids in faults.items() if len(ids)]
        return rows

    def _list(self, codes: Array) -> str:
        more = f" and {len(codes) - _LISTED:,} more" if len(codes) > _LISTED else ""
        names = ", ".join(self._names[code] for code in codes[:_LISTED])
        return f"unit{'s' * (len(codes) > 1)} {names}{more}"

    def values(self, name: str, rows: Array) -> Array:
        return self.scores[name][rows] if name in self.scores else np.full(len(rows), np.nan)

    def failed_checks(self, claim: Claim) -> list[str]:
        """The checks that every run makes unasked, as far as they touch this claim."""
        if self.protocol.table:
            return []
        carriers, splits = self.protocol.carriers_of(claim), self.protocol.splits_of(claim)
        relevant = [
            check
            for check in self.checks
            if check["split"] in splits and check["panel"] in ("", claim.panel) and check["carrier"] in ("", *carriers)
        ]
        made = {check["name"] for check in relevant if check["split"] == claim.split}
        absent = [f"the check {name} was not made" for name in ("replay", "order", "disjoint") if name not in made]
        return absent + sorted({f"{c['name']}: {c['detail']}" for c in relevant if c["passed"] != 1})
