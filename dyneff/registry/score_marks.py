"""What makes imported scores the same as others, in another file, order or naming.

A mark is made only of what independent tables would hardly share. Scores such as k/8 take the same few values in
every table, so there it is their arrangement over the units that tells.
"""

from collections.abc import Iterator

import numpy as np

from dyneff.core import table
from dyneff.core.record import digest, digest_bytes
from dyneff.core.table import Table
from dyneff.core.world import Array
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import metrics_in
from dyneff.registry.events import UnitsUsed

MOST_MARKS = 64
"""Of each kind. The lowest are kept, so that two tables keep the same ones."""
_STRETCH = 5


def scores_used(protocol: Protocol, scores: Table, file: str, role: str) -> list[UnitsUsed]:
    """The file as a whole, and each split that it has. `file` is its digest."""
    by_split = table.group(scores, ["split"]) if "split" in scores else {}
    used = [
        UnitsUsed(
            split=split, role=role, count=len(rows), digest=file, marks=_marks(protocol, table.take(scores, rows))
        )
        for (split,), rows in by_split.items()
        if len(by_split) > 1
    ]
    # Only a confirmatory claim's split counts against a verdict, so the whole does not repeat a split's marks.
    whole = set(_marks(protocol, scores)).difference(*(each.marks for each in used))
    if role == "confirmation" or not any(split for (split,) in by_split):  # a pilot leaves some splits unread
        whole.add(file)
    return [
        UnitsUsed(split="imported rows", role=role, count=table.size(scores), digest=file, marks=sorted(whole)),
        *used,
    ]


def _marks(protocol: Protocol, scores: Table) -> list[str]:
    sets, arrangements, stretches, every = set[str](), set[str](), set[str](), list[str]()
    units, strata = (_places(scores[name]) for name in ("unit", "stratum"))
    for rows in table.group(scores, ["checkpoint", "route"]).values():
        for name in metrics_in(protocol):
            ordered = rows[np.lexsort((scores[name][rows], units[rows], strata[rows]))]
            values = scores[name][ordered]
            distinct, counts = np.unique(values, return_counts=True)
            with np.errstate(over="ignore"):
                single = values.astype("<f4")  # so that the precision of the file does not matter
            every.append(_mark(single))
            if -(counts * np.log2(counts / len(values))).sum() >= 32:  # bits that chance would have to match
                arrangements.add(every[-1])
            if _is_rare_set(distinct[np.isfinite(distinct)], len(values)):
                sets.add(_mark(distinct.astype("<f8")))
                stretches.update(_stretches(scores["unit"][ordered], single))
    kinds = (sorted(marks)[:MOST_MARKS] for marks in (sets, arrangements, stretches))
    return [digest(sorted(every))[-16:], *(mark for marks in kinds for mark in marks)]


def _places(names: Array) -> Array:
    """Each row's place in the order of these names, in which 9 comes before 10."""
    words, codes = table.factorise(names)
    order = sorted(range(len(words)), key=lambda code: (len(words[code]), words[code]))
    places: Array = np.argsort(order)[codes]
    return places


def _is_rare_set(distinct: Array, count: int) -> bool:
    """Whether these values are few among those that the scores could have taken."""
    multiples = distinct[:100, None] * np.arange(1, 33)
    if len(distinct) < 5 or (abs(multiples - multiples.round()) < 1e-6).all(axis=0).any():
        return False
    possible = np.ptp(distinct) / np.diff(distinct).min() + 1
    return bool(len(distinct) >= 0.8 * count or 32 <= len(distinct) <= possible / 2)


def _stretches(units: Array, values: Array) -> Iterator[str]:
    """The scores of a few units in a row. They show a table of which only a part was seen."""
    # Which stretches are kept follows from a value alone, so that a part and the whole choose alike.
    lots = values.view("<u4")[: 1 - _STRETCH] * np.uint32(2654435761)
    for start in np.argsort(lots)[:MOST_MARKS]:
        if len(set(stretch := values[start : start + _STRETCH])) == _STRETCH:
            yield f"{lots[start]:08x}{digest([units[start], _mark(stretch)])[-8:]}"


def _mark(values: Array) -> str:
    return digest_bytes(values.tobytes())[-16:]
