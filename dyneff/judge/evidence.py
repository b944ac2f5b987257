"""Finding a trial's scores among the stored rows, and saying exactly what is wrong with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from dyneff.core import table
from dyneff.core.coded import coded
from dyneff.core.series import SERIES_COLUMNS, Series, Variant
from dyneff.core.world import Array
from dyneff.protocol.claims import Claim
from dyneff.protocol.model import Protocol

NO_ROWS = np.empty(0, dtype=np.int64)
_LISTED = 8


def by_series(rows: table.Table) -> dict[Series, dict[str, Array]]:
    """The row numbers of each series, by stratum."""
    # Results from before there were sites have no such column, or have a user's number under that name.
    has_sites = "site" in rows and rows["site"].dtype == object
    names = [name for name in SERIES_COLUMNS if name != "site" or has_sites]
    found: dict[Series, dict[str, Array]] = {}
    for (panel, checkpoint, split, *variant, stratum), numbers in table.group(rows, (*names, "stratum")).items():
        found.setdefault(Series(panel, checkpoint, split, Variant(*variant)), {})[stratum] = numbers
    return found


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
        self._series = by_series(self.scores)
        ids = [table.narrow_codes(part.get("unit", np.empty(0, dtype=object))) for part in (self.scores, self.units)]
        self._names, codes = table.narrow_codes(coded(ids))
        self._codes, self._roster = np.split(codes, [len(ids[0][1])])

    @property
    def features(self) -> table.Table:
        """The table that holds the units' features."""
        return self.units

    def gather(self, claim: Claim, variants: Sequence[Variant], where: Mapping[str, bool | float]) -> Gathered:
        found, strata = Gathered(), self.protocol.strata_of(claim)
        absent = [name for name in (*self.protocol.metrics_of(claim), "eligible") if name not in self.scores]
        absent += [name for name in sorted(where) if name not in self.features]
        if absent and self.scores:
            found.problems.append(f"nothing is stored for {', '.join(absent)}")
        if any(name not in self.features for name in where):
            where = {}
        for checkpoint in sorted(self.protocol.panels[claim.panel].checkpoints):
            for variant in variants:
                stored = self.stored(claim, checkpoint, variant)
                for stratum in sorted(set(stored) - set(strata)):
                    found.problems.append(f'{checkpoint}, {variant.route}: the stratum "{stratum}" is not registered')
                for stratum in strata:
                    found.rows[checkpoint, variant, stratum] = stored.get(stratum, NO_ROWS)
        for stratum in strata:
            self._expected(found, claim, stratum, where)
        return found

    def stored(self, claim: Claim, checkpoint: str, variant: Variant) -> dict[str, Array]:
        """A series' rows in each stratum."""
        raise NotImplementedError

    def _expected(self, found: Gathered, claim: Claim, stratum: str, where: Mapping[str, bool | float]) -> None:
        """Keep a stratum's rows to the subset, and hold them to the units that were registered."""
        raise NotImplementedError

    def failed_checks(self, claim: Claim) -> list[str]:
        return []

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
        return f"{'units' if len(codes) > 1 else 'unit'} {names}{more}"

    def values(self, name: str, rows: Array) -> Array:
        return self.scores[name][rows] if name in self.scores else np.full(len(rows), np.nan)
