"""Each attempt's rows against the ledger, and a fresh judgement against the recorded one."""

from collections.abc import Iterator

from dyneff.auditing.findings import Findings
from dyneff.core.errors import RefusedError
from dyneff.core.table import Tables, digest_tables, size
from dyneff.core.text import listed
from dyneff.protocol.plan import check_limits
from dyneff.registry.binding import Attempt, attempts_in, deciding_attempt
from dyneff.registry.study import Study
from dyneff.store.database import DERIVED, decision_tables, read_database
from dyneff.store.jobs import JobStore
from dyneff.store.parquet import Reader
from dyneff.verdicts.assemble import Judged, judge_again, showable
from dyneff.verdicts.mends import mended_since
from dyneff.verdicts.results import database_path, load_results


def check_scores(study: Study, found: Findings, bundled: bool) -> list[Judged]:
    """Returns the attempt that the report draws on, if its rows are here and hold."""
    attempts, reader = attempts_in(study.ledger), Reader()
    binding = deciding_attempt(attempts, len(study.versions))
    wanted = [each.id for each in showable(attempts, len(study.versions), binding)] if binding else []
    kept, absent = list[Judged](), []
    for attempt in attempts:
        with found.checking(f"The scores of {attempt.id}"):
            path = database_path(study, attempt.id)
            _check_jobs(study, attempt)
            if not attempt.finished:
                if path.exists():
                    found.warnings.append(
                        f"{study.relative(path)} is there, but the ledger does not say that it was finished. "
                        "The entry was removed, or the run stopped just before writing it."
                    )
            elif (tables := _unpacked(study, attempt, reader) if bundled else load_results(study, attempt)) is None:
                absent.append(attempt.id)
            elif (judged := _check_attempt(study, attempt, tables, found, bundled)) and attempt.id in wanted:
                kept = [min([*kept, judged], key=lambda each: wanted.index(each.attempt.id))]
    if absent:
        found.not_checked.append(
            f"Scores that are absent, so that their outcomes are only the ledger's word: {listed(absent)}."
        )
    if binding and binding.id in absent:
        found.warnings.append("The outcome above was not judged again: the binding attempt's scores are absent.")
    return kept


def _unpacked(study: Study, attempt: Attempt, reader: Reader) -> Tables | None:
    """The rows in a bundle's Parquet files, checked against the ledger."""
    folder, tables = study.runs / attempt.id, {}
    for path in sorted(folder.glob("*.parquet")):
        try:
            tables[path.stem] = reader.read(path)
        except ValueError as error:
            raise RefusedError(f"{study.relative(path)} is refused: {error}") from None
    if not tables:
        return None
    if tables.keys() & set(DERIVED) or digest_tables(tables) != attempt.result.rows:
        raise RefusedError(f"{study.relative(folder)} was edited: its rows do not give the digest in the ledger")
    return {name: table for name, table in tables.items() if size(table)}  # the digest vouches for no empty table


def _check_jobs(study: Study, attempt: Attempt) -> None:
    """What an unfinished attempt has stored, and the next one would take over."""
    parts = JobStore(study.runs, [study.runs / attempt.id])
    for key in parts.paths:
        parts.load(key)


def _check_attempt(study: Study, attempt: Attempt, tables: Tables, found: Findings, bundled: bool) -> Judged | None:
    if attempt.started.version is None:
        found.checked.append(f"The rows of {attempt.id}. A pilot has no lock to be judged by.")
        return None
    version = study.versions[attempt.started.version - 1]
    check_limits(version.lock.protocol, study.relative(version.path))
    judged = judge_again(version, attempt, tables)
    found.checked.append(f"The rows of {attempt.id}, and a fresh judgement of them.")
    if not (bundled or mended_since(version.lock.protocol, attempt.result)):
        found.problems += _edited_decisions(study, judged)
    return judged


def _edited_decisions(study: Study, judged: Judged) -> Iterator[str]:
    """Another release may word things otherwise, or store other columns."""
    path = database_path(study, judged.attempt.id)
    tables = read_database(path, study.relative(path), skip=judged.tables)
    for name, fresh in decision_tables(judged.judgement).items():
        stored = tables.get(name, {})
        shared = (fresh.keys() & stored.keys()) - {"reason", "subset", "fitted_on"}
        ours, theirs = (digest_tables({name: {key: each[key] for key in shared}}) for each in (fresh, stored))
        if size(fresh) != size(stored) or ours != theirs:
            yield f"The decisions in the table {name} of {study.relative(path)} were edited: the scores give others"
