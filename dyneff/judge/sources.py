"""The two sources of scores: computed by dyneff, or imported from a table. One judge reads both."""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from dyneff.core import table
from dyneff.core.series import Series, Variant
from dyneff.core.world import Array
from dyneff.judge.evidence import NO_ROWS, Evidence, Gathered
from dyneff.protocol.claims import Claim
from dyneff.protocol.model import Protocol
from dyneff.units.units import matches

_BLANKS: dict[str, Any] = {"site": "", "carrier": "", "beta": 0.0, "rank": 0}


def evidence_of(protocol: Protocol, tables: table.Tables) -> Evidence:
    return Imported(protocol, tables) if protocol.table else Computed(protocol, tables)


class Computed(Evidence):
    @cached_property
    def _rosters(self) -> dict[tuple[Any, ...], Array]:
        return table.group(self.units, ("split", "stratum"))

    def stored(self, claim: Claim, checkpoint: str, variant: Variant) -> dict[str, Array]:
        return self._series.get(Series(claim.panel, checkpoint, claim.split or "", variant), {})

    def _expected(self, found: Gathered, claim: Claim, stratum: str, where: Mapping[str, bool | float]) -> None:
        split = self.protocol.splits[claim.split or ""]
        rows = self._rosters.get((claim.split, stratum), NO_ROWS)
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

    def failed_checks(self, claim: Claim) -> list[str]:
        """The checks that every run makes unasked, as far as they touch this claim."""
        carriers, splits = self.protocol.carriers_of(claim), self.protocol.splits_of(claim)
        relevant = [
            check
            for check in self.checks
            if check["split"] in splits and check["panel"] in ("", claim.panel) and check["carrier"] in ("", *carriers)
        ]
        made = {check["name"] for check in relevant if check["split"] == claim.split}
        wanted = ["disjoint"] if self.protocol.recorded else ["replay", "disjoint"]
        absent = [f"the check {name} was not made" for name in wanted if name not in made]
        return absent + sorted({f"{c['name']}: {c['detail']}" for c in relevant if c["passed"] != 1})


class Imported(Evidence):
    @property
    def features(self) -> table.Table:
        return self.scores

    def stored(self, claim: Claim, checkpoint: str, variant: Variant) -> dict[str, Array]:
        # A row that leaves its site, carrier, beta or rank blank serves them all, but cannot be what selects one.
        selected = claim.selects if variant.route == claim.route else []
        values = [
            {getattr(variant, key)} if key in selected else {getattr(variant, key), blank}
            for key, blank in _BLANKS.items()
        ]
        variants = (Variant(variant.route, **dict(zip(_BLANKS, each, strict=True))) for each in product(*values))
        panel = claim.panel if self.protocol.shares_checkpoints else ""
        keys = [Series(panel, checkpoint, claim.split or "", each) for each in variants]
        parts = [self._series.get(key, {}) for key in keys]
        strata = {stratum for part in parts for stratum in part}
        return {name: np.concatenate([part.get(name, NO_ROWS) for part in parts]) for name in strata}

    def _expected(self, found: Gathered, claim: Claim, stratum: str, where: Mapping[str, bool | float]) -> None:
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
