"""A table study's attempt: reading the score file, and completing a binding attempt from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dyneff.core import table
from dyneff.core.errors import InputError, RefusedError
from dyneff.core.series import SERIES_COLUMNS
from dyneff.core.table import Table, Tables
from dyneff.core.text import counted
from dyneff.core.world import Array
from dyneff.freeze.attempts import Binding
from dyneff.freeze.events import UnitsUsed
from dyneff.freeze.lock import digest_file
from dyneff.protocol.document import read_text
from dyneff.protocol.model import Protocol
from dyneff.store.score_cells import clean
from dyneff.store.score_file import read_scores
from dyneff.workflow.attempt import Running
from dyneff.workflow.results import load_results
from dyneff.workflow.workspace import Draft, PathLike


@dataclass(frozen=True)
class Imported:
    file: str
    """The file's digest."""
    tables: Tables
    notes: list[str]


def import_scores(draft: Draft, given: PathLike) -> Imported:
    path: Path = draft.workspace / given
    if not path.is_file():
        raise InputError(f"--scores {given}: there is no such file")
    protocol, before = draft.source.protocol, digest_file(path)
    scores, notes = read_scores(path, str(given), protocol)
    if digest_file(path) != before:
        raise InputError(f"{given} changed while it was being read: wait until it is written")
    tables = {"scores": scores}
    if protocol.table and (listed := protocol.table.units):
        ids = {clean(line) for line in read_text(draft.source.folder / listed, listed).splitlines()} - {""}
        tables["units"] = {"unit": np.array(sorted(ids), dtype=object)}
    return Imported(before, tables, notes)


def store_scores(running: Running, protocol: Protocol, imported: Imported, completes: Binding | None) -> Tables:
    scores, running.notes = imported.tables["scores"], list(imported.notes)
    if completes and completes.last:
        if (stored := load_results(running.study, completes.last)) is None:
            raise RefusedError(
                f"The binding attempt's scores are not in runs/{running.study.name}, and a completion must keep "
                "them: restore that folder, or amend the study"
            )
        scores, differing = _completed(protocol, stored.get("scores", {}), scores)
        if differing:
            running.notes.append(
                f"the last file differs in {counted(differing, 'row')} already stored, which were kept"
            )
    marks = (imported.file,)
    running.drew(
        [
            UnitsUsed(
                split="imported rows", role="confirmation", count=table.size(scores), digest=imported.file, marks=marks
            )
        ],
        [],
    )
    running.expose()
    return imported.tables | {"scores": scores}


def _codes(rows: Table, names: list[str]) -> Array:
    """A number for each row, equal where the named columns are."""
    codes = np.stack([table.factorise(rows[name])[1] for name in names], axis=1)
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def _completed(protocol: Protocol, stored: Table, new: Table) -> tuple[Table, int]:
    """Every stored score, and the new file's rows for units that had none. Also how many new rows were overruled."""
    if not stored:
        return new, 0
    features = {key for claim in protocol.claims.values() for where, _ in claim.subsets for key in where}
    both, count = table.stack([stored, new]), table.size(stored)
    keys, whole = (_codes(both, [*SERIES_COLUMNS, "stratum", "unit", *sorted(features)]), _codes(both, list(both)))
    # A row that was stored twice over is one score, so keeping it once loses nothing.
    _, once = np.unique(whole[:count], return_index=True)
    known = np.isin(keys[count:], keys[:count])
    overruled = int((known & ~np.isin(whole[count:], whole[:count])).sum())
    return table.take(both, np.concatenate([once, count + np.flatnonzero(~known)])), overruled
