"""Each attempt's rows against the ledger, and a fresh judgement against the recorded one."""

from importlib import metadata

from dyneff.core.decisions import Judgement
from dyneff.core.errors import RefusedError
from dyneff.core.table import digest_tables
from dyneff.freeze.attempts import Attempt, attempts_in, standing_attempt
from dyneff.freeze.registry import Study
from dyneff.plan.work import check_limits
from dyneff.store.database import DERIVED, decision_tables, read_database, write_database
from dyneff.store.parquet import Reader
from dyneff.store.parts import Parts
from dyneff.workflow.auditing.findings import Findings, listed
from dyneff.workflow.conclude import Judged, load_judged
from dyneff.workflow.results import database_path, load_results


def check_scores(study: Study, found: Findings, bundled: bool) -> list[Judged]:
    """Returns the attempt whose outcome stands, if its rows are here and hold."""
    attempts, reader = attempts_in(study.ledger), Reader()
    binding = standing_attempt(attempts, len(study.versions))
    kept, absent = [], []
    for attempt in attempts:
        with found.checking(f"The scores of {attempt.id}"):
            path = database_path(study, attempt.id)
            if bundled and attempt.finished:
                _rebuild(study, attempt, reader)
            _check_jobs(study, attempt)
            if not attempt.finished:
                if path.exists():
                    found.warnings.append(
                        f"{study.relative(path)} is there, but the ledger does not say that it was finished. "
                        "The entry was removed, or the run stopped just before writing it."
                    )
            elif not path.exists():
                absent.append(attempt.id)
            elif (judged := _check_attempt(study, attempt, found, bundled)) and attempt is binding:
                kept.append(judged)
    if absent:
        found.not_checked.append(
            f"Scores that are absent, so that their outcomes are only the ledger's word: {listed(absent)}."
        )
    if binding and binding.id in absent:
        found.warnings.append("The outcome above was not judged again: the binding attempt's scores are absent.")
    return kept


def _rebuild(study: Study, attempt: Attempt, reader: Reader) -> None:
    """A bundle's Parquet files → a database of this process's own making, so that all else is as in a workspace."""
    folder, tables = study.runs / attempt.id, {}
    for path in sorted(folder.glob("*.parquet")):
        try:
            tables[path.stem] = reader.read(path)
        except ValueError as error:
            raise RefusedError(f"{study.relative(path)} is refused: {error}") from None
    if not tables:
        return
    if tables.keys() & set(DERIVED) or digest_tables(tables) != attempt.result.rows:
        raise RefusedError(f"{study.relative(folder)} was edited: its rows do not give the digest in the ledger")
    write_database(database_path(study, attempt.id), tables, Judgement(outcome="inconclusive", claims={}))


def _check_jobs(study: Study, attempt: Attempt) -> None:
    """What an unfinished attempt has stored, and the next one would take over."""
    parts = Parts(study.runs, [study.runs / attempt.id])
    for key in parts.paths:
        parts.load(key)


def _check_attempt(study: Study, attempt: Attempt, found: Findings, bundled: bool) -> Judged | None:
    if attempt.started.version is None:
        load_results(study, attempt)
        found.checked.append(f"The rows of {attempt.id}. A pilot has no lock to be judged by.")
        return None
    version = study.versions[attempt.started.version - 1]
    check_limits(version.lock.protocol, study.relative(study.lock_path(version.number)))
    judged = load_judged(study, version, attempt)
    assert judged
    fresh, recorded = judged.judgement, attempt.result
    if fresh.complete != recorded.complete or any(
        claim.role != recorded.claims[name].role for name, claim in fresh.claims.items()
    ):
        raise RefusedError(f"judging the scores of {attempt.id} again does not give the outcomes in the ledger")
    found.checked.append(f"The rows of {attempt.id}, and a fresh judgement of them.")
    doubts = [f"The reasons in the ledger for {attempt.id}"] * (fresh.summaries() != recorded.claims)
    doubts += [] if bundled else _edited_decisions(study, judged)
    # Another release may word a reason otherwise, or store other columns.
    if (writer := attempt.started.environment.libraries.get("dyneff")) == metadata.version("dyneff"):
        found.problems += [f"{what} were edited: the scores give others" for what in doubts]
    else:
        found.not_checked += [f"{what}: dyneff {writer} wrote them, and this one gives others." for what in doubts]
    return judged


def _edited_decisions(study: Study, judged: Judged) -> list[str]:
    path = database_path(study, judged.attempt.id)
    stored = read_database(path, study.relative(path), skip=judged.tables)
    return [
        f"The decisions in the table {name} of {study.relative(path)}"
        for name, table in decision_tables(judged.judgement).items()
        if digest_tables({name: table}) != digest_tables({name: stored.get(name, {})})
    ]
