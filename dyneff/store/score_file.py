"""A file of scores that were computed elsewhere → the `scores` table of a table study.

Only rows that some claim uses are checked and kept. The notes account for all the others.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from dyneff.core.errors import InputError, suggest
from dyneff.core.series import Series, Variant
from dyneff.core.table import Table, broadcast, take
from dyneff.core.text import counted, listed
from dyneff.core.world import Array
from dyneff.protocol.claims import CHOICES, Claim
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import features_in, metrics_in, routes_of
from dyneff.store.score_cells import ambiguous, among, clean, read_ids, read_numbers
from dyneff.store.sheets import Sheet, read_sheet

_IDS = ("panel", "checkpoint", "split", "route", "stratum", "unit")
_NAMED_CHOICES = ("site", "carrier")
_LISTED = 20
_AMBIGUOUS = "its mark could separate decimals or thousands: use a dot for decimals, and no other mark"


def read_scores(path: Path, label: str, protocol: Protocol) -> tuple[Table, list[str]]:
    """The table, and notes on what was left unused. `label` is how messages call the file."""
    mapped = _mapped(protocol)
    wanted = {name: name for name in sorted({*metrics_in(protocol), *features_in(protocol)})} | mapped
    sheet = read_sheet(path, label, wanted.values())
    columns, notes = _locate(sheet, label, protocol, wanted)
    rows = _Rows(sheet, protocol, columns, [key for key in (*_IDS, *_NAMED_CHOICES) if key in mapped])
    if problems := rows.problems():
        raise InputError(*(label + problem for problem in problems))
    return rows.table(), [*sheet.notes, *rows.notes, *notes]


def _mapped(protocol: Protocol) -> dict[str, str]:
    """The part of `table.columns` that the claims need."""
    assert protocol.table
    needed = {key: protocol.names(key) for key in CHOICES} | {
        "panel": protocol.shares_checkpoints,
        "split": any(claim.split for claim in protocol.claims.values()),
        "anchor": "anchor" in features_in(protocol),
        "gap": bool(protocol.references),
    }
    return {key: name for key, name in protocol.table.columns if needed.get(key, True)}


def _defaults(protocol: Protocol) -> dict[str, object]:
    """What holds for every row if the file leaves out the column of that name."""
    first, *others = {each for panel in protocol.panels.values() for each in panel.checkpoints}
    return {"eligible": True} if others else {"eligible": True, "checkpoint": first}


def _locate(
    sheet: Sheet, label: str, protocol: Protocol, wanted: Mapping[str, str]
) -> tuple[dict[str, int], list[str]]:
    """Each column's place in the header. Case matters only where it tells two columns apart."""
    header, mapped = [clean(name) for name in sheet.header], _mapped(protocol)
    spare = [name for name in header if name not in wanted.values()]
    columns, problems = {}, []
    for key, name in wanted.items():
        alike = [name] if name in header else [each for each in spare if each.casefold() == name.casefold()]
        places = [place for place, each in enumerate(header) if each in alike]
        if len(places) == 1:
            columns[key] = places[0]
        elif places:
            problems.append(f'{label}: has the column "{name}" {len(places)} times: keep one')
        elif key != name or key not in _defaults(protocol):
            why = ", which must tell apart the panels that share a checkpoint id" if key == "panel" else ""
            other = f", or name another in `table.columns.{key}`" if key in mapped else ""
            problems.append(f'{label}: has no column "{name}"{why}: add it{other} {suggest(name, spare)}')
    if problems:
        raise InputError(*problems)
    unread = [name for place, name in enumerate(header) if name and place not in columns.values()]
    return columns, [f"columns that no claim reads: {listed(sorted(unread), _LISTED)}"] if unread else []


class _Rows:
    def __init__(self, sheet: Sheet, protocol: Protocol, columns: Mapping[str, int], texts: list[str]) -> None:
        self.sheet, self.protocol, self.columns, self.features = sheet, protocol, columns, features_in(protocol)
        self.cells = {key: sheet.cells[place] for key, place in columns.items()}
        self.ids = {key: read_ids(self.cells[key]) for key in texts if key in columns}
        flags = {"eligible", *self.features} - metrics_in(protocol) - {"anchor"}
        self.numbers: Table = {}
        self.unreadable: Table = {}
        for key, cells in self.cells.items():
            if key not in self.ids:
                self.numbers[key], self.unreadable[key] = read_numbers(cells, key in flags)
        self.notes: list[str] = []
        self.used = self._used()

    def _used(self) -> Array:
        """The rows of some claim. A cell that cannot be read rules nothing out, so that it is reported."""
        left: Array = self.ids["unit"] != ""
        for cells in self.cells.values():
            left[~left] = read_ids(cells[~left]) != ""
        claims = list(self.protocol.claims.values())
        by_claim = [left] * len(claims)
        for key in ("panel", "checkpoint", "split", "route", *CHOICES, "subset"):
            by_claim = [rows & self._serves(claim, key) for rows, claim in zip(by_claim, claims, strict=True)]
            kept = np.any(by_claim, axis=0)
            if len(unused := np.flatnonzero(left & ~kept)):
                self.notes.append(self._note(key, unused))
            left = kept
        return left

    def _serves(self, claim: Claim, key: str) -> Array | bool:
        protocol = self.protocol
        if key == "subset":
            subsets = [[self._is(name, [value]) for name, value in each.items()] for each, _ in claim.subsets]
            return np.asarray(np.any([np.all(subset, axis=0) for subset in subsets], axis=0))
        if key not in self.columns or (key in CHOICES and not protocol.names(key)):
            return True
        if key in self.numbers:
            return self._is(key, [0, *protocol.touched(claim, key)]) | np.isnan(self.numbers[key])
        names = {
            "panel": [claim.panel],
            "checkpoint": protocol.panels[claim.panel].checkpoints,
            "split": [claim.split or ""],
            "route": routes_of(protocol, claim),
        }
        return among(self.ids[key], {"", *(protocol.touched(claim, key) if key in CHOICES else names[key])})

    def _is(self, key: str, values: list[float]) -> Array:
        found: Array = np.isin(self.numbers[key], values) | self.unreadable[key]
        return found

    def _note(self, key: str, rows: Array) -> str:
        lead = counted(len(rows), "row")
        if key == "subset":
            return f"{lead} whose {' and '.join(self.features)} no `for_every` selects"
        counts = sorted(Counter((self.ids | self.numbers)[key][rows].tolist()).items())
        names = [f"{name:g} ({count:,})" if key in self.numbers else f"{name} ({count:,})" for name, count in counts]
        return f"{lead} of {key}s that no claim uses: {listed(names, _LISTED)}"

    def _faults(self) -> Iterator[tuple[str, Array, str]]:
        for key, ids in self.ids.items():
            if key in _IDS:
                yield key, ids == "", f"every row needs its {key}: fill it in"
        read = {key: self.used & ~np.isnan(values) for key, values in self.numbers.items()}
        doubtful = ambiguous({key: self.cells[key] for key in read}, read)
        for key, values in self.numbers.items():
            unreadable = self.unreadable[key]
            if key == "eligible":
                other = ~np.isin(values, (0, 1)) & ~np.isnan(values)
                yield key, unreadable | other, "it must be true or false"
            elif key == "rank":
                yield key, unreadable, "it must be a whole number, or blank for every rank"
            elif key == "beta":
                yield key, unreadable, "it must be a number, or blank for every beta"
            else:
                yield key, unreadable, "it must be a number: write one, as in 1234.5, or leave it empty"
            yield key, doubtful[key], _AMBIGUOUS

    def problems(self) -> list[str]:
        """Each in words that follow the file's name."""
        sheet, total, faults = self.sheet, len(self.sheet.misshapen), []
        for key, cells, remedy in self._faults():
            rows = np.flatnonzero(cells & self.used)
            total += len(rows)
            faults += [(row, self.columns[key], remedy) for row in rows[:_LISTED].tolist()]
        problems = [f":{line}: {text}" for line, text in sheet.misshapen[:_LISTED]]
        for row, column, remedy in sorted(faults)[:_LISTED]:
            name, text = clean(sheet.header[column]), clean(sheet.cells[column][row])[:60]
            problems.append(f"{sheet.place(row)}: {name} is {repr(text) if text else 'blank'}, but {remedy}")
        return [*problems, f": and {total - len(problems):,} more problems"] if total > len(problems) else problems

    def table(self) -> Table:
        rows = np.flatnonzero(self.used)
        blank = Series("", "", "", Variant("")).columns() | {"stratum": "", "unit": ""} | _defaults(self.protocol)
        table = broadcast(len(rows), blank) | take(self.ids | self.numbers, rows)
        return table | {
            "rank": np.nan_to_num(table["rank"]).astype(np.int64),
            "beta": np.nan_to_num(table["beta"]),
            "eligible": table["eligible"] == 1,
        }
