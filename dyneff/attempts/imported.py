"""A table study's attempt: reading the score file, and completing a binding attempt from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dyneff.attempts.recorder import Running
from dyneff.core import table
from dyneff.core.decisions import Judgement
from dyneff.core.errors import InputError, RefusedError
from dyneff.core.series import SERIES_COLUMNS
from dyneff.core.table import Table, Tables
from dyneff.core.text import counted
from dyneff.core.world import Array
from dyneff.judge.claims import judge
from dyneff.protocol.document import read_text
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import features_in
from dyneff.registry.binding import Binding
from dyneff.registry.hashing import digest_file
from dyneff.registry.score_marks import scores_used
from dyneff.registry.workspace import Draft, PathLike
from dyneff.store.score_cells import clean
from dyneff.store.score_file import read_scores
from dyneff.verdicts.results import load_results


@dataclass(frozen=True)
class Imported:
    file: str
    """The file's digest."""
    tables: Tables
    notes: list[str]


def import_scores(draft: Draft, given: PathLike, piloted: Protocol | None = None) -> Imported:
    """Only rows that the claims use are kept: for a pilot, the claims that it runs."""
    path: Path = draft.workspace / given
    if not path.is_file():
        raise InputError(f"--scores {given}: there is no such file")
    protocol, before = piloted or draft.source.protocol, digest_file(path)
    scores, notes = read_scores(path, str(given), protocol)
    if digest_file(path) != before:
        raise InputError(f"{given} changed while it was being read: wait until it is written")
    tables = {"scores": scores}
    if protocol.table and (listed := protocol.table.units):
        ids = {clean(line) for line in read_text(draft.source.folder / listed, listed).splitlines()} - {""}
        tables["units"] = {"unit": np.array(sorted(ids), dtype=object)}
    return Imported(before, tables, notes)


def store_scores(running: Running, protocol: Protocol, imported: Imported, completes: Binding | None) -> Tables:
    tables, running.notes = imported.tables, list(imported.notes)
    # The very same file needs no stored scores to agree with them, as in a fresh clone.
    if completes and completes.last and {each.started.scores_file for each in completes.attempts} != {imported.file}:
        if (stored := load_results(running.study, completes.last)) is None:
            raise RefusedError(
                f"The binding attempt's scores are not in runs/{running.study.name}, and a completion must keep "
                "them: restore that folder, or amend the study"
            )
        scores, differing = _completed(protocol, stored.get("scores", {}), tables["scores"])
        tables = tables | {"scores": scores}
        _require_settled(judge(protocol, stored), judge(protocol, tables))
        if differing:
            running.notes.append(
                f"the last file differs in {counted(differing, 'row')} already stored, which were kept"
            )
    running.drew(scores_used(protocol, tables["scores"], imported.file, "confirmation"), [])
    running.expose()
    return tables


def _require_settled(before: Judgement, after: Judgement) -> None:
    """What was judged on complete evidence stays as it was."""
    for name, claim in before.claims.items():
        for old, new in zip(claim.trials, after.claims[name].trials, strict=False):
            if old.complete and not new.complete:
                raise InputError(
                    f"The file adds rows to the claim {name}, whose evidence is complete ({new.problems[0]}): "
                    "give the same units as before, with those that were missing"
                )


def _codes(rows: Table, names: list[str]) -> Array:
    """A number for each row, equal where the named columns are."""
    codes = np.stack([table.factorise(rows[name])[1] for name in names], axis=1)
    return np.unique(codes, axis=0, return_inverse=True)[1].ravel()


def _completed(protocol: Protocol, stored: Table, new: Table) -> tuple[Table, int]:
    """Every stored score, and the new file's rows for units that had none. Also how many new rows were overruled."""
    if not stored:
        return new, 0
    if protocol.shares_checkpoints and "" in stored["panel"]:
        raise RefusedError("The binding attempt's scores do not say which panel they are of: amend the study")
    # Scores that 0.1.0 stored have no site.
    stored = table.broadcast(table.size(stored), {"site": ""}) | stored
    both, count = table.stack([stored, new]), table.size(stored)
    keys, whole = _codes(both, [*SERIES_COLUMNS, "stratum", "unit", *features_in(protocol)]), _codes(both, list(both))
    # A row that was stored twice over is one score, so keeping it once loses nothing.
    _, kept = np.unique(whole[:count], return_index=True)
    # Nor does correcting a misspelt stratum, where the rest of the row is the same.
    rest = _codes(both, [name for name in both if name != "stratum"])
    strata = {name for claim in protocol.claims.values() for name in protocol.strata_of(claim)}
    misspelt = np.array([name not in strata for name in stored["stratum"][kept]]) & np.isin(rest[kept], rest[count:])
    kept = kept[~misspelt]
    known = np.isin(keys[count:], keys[kept])
    overruled = int((known & ~np.isin(whole[count:], whole[:count])).sum())
    return table.take(both, np.concatenate([kept, count + np.flatnonzero(~known)])), overruled
