"""From a study's ledger and stored rows to its verdict and its report."""

from collections.abc import Mapping
from dataclasses import dataclass

from dyneff.core.decisions import ClaimSummary, Judgement
from dyneff.core.errors import RefusedError
from dyneff.core.table import Tables
from dyneff.core.verdict import Caveat, Summary, Verdict, words
from dyneff.judge.claims import judge
from dyneff.registry.binding import Attempt, attempts_in, deciding_attempt
from dyneff.registry.standing import first_scored, standing
from dyneff.registry.study import Study, Version, readable_studies
from dyneff.report.data import ReportData
from dyneff.report.pages import render_report
from dyneff.verdicts.caveats import caveats, frozen_wording, repeats_of
from dyneff.verdicts.mends import agrees, mended_since
from dyneff.verdicts.others import list_others
from dyneff.verdicts.publish import page_path, write_page
from dyneff.verdicts.result import Result
from dyneff.verdicts.results import database_path, load_results
from dyneff.verdicts.timeline import registration


@dataclass(frozen=True)
class Judged:
    """A finished attempt's rows, and what the rules make of them."""

    attempt: Attempt
    tables: Tables
    judgement: Judgement


def other_studies(study: Study) -> list[Study]:
    others, damaged = readable_studies(study.workspace, besides=study.name)
    if damaged:
        raise RefusedError(
            f"The standing of {study.name} depends on every ledger here, and that of {', '.join(damaged)} fails "
            "its checks: see `dyneff status`"
        )
    return others


def load_judged(study: Study, version: Version, attempt: Attempt) -> Judged | None:
    """The attempt judged afresh. None if its rows are not here."""
    tables = load_results(study, attempt)
    return None if tables is None else judge_again(version, attempt, tables)


def judge_again(version: Version, attempt: Attempt, tables: Tables) -> Judged:
    """`tables` are the attempt's rows, already checked against the ledger."""
    judgement = judge(version.lock.protocol, tables)
    if not (agrees(judgement, attempt.result) or mended_since(version.lock.protocol, attempt.result)):
        raise RefusedError(f"judging the scores of {attempt.id} again does not give the outcomes in the ledger")
    return Judged(attempt, tables, judgement)


def showable(attempts: list[Attempt], version: int, binding: Attempt) -> list[Attempt]:
    """A report draws on the binding attempt's rows or, where they are absent, on those of the latest repeat."""
    return [binding, *reversed(repeats_of(attempts, version))]


def shown(study: Study, version: Version, binding: Attempt, *at_hand: Judged) -> Judged | None:
    ready = {each.attempt.id: each for each in at_hand}
    for attempt in showable(attempts_in(study.ledger), version.number, binding):
        if found := ready.get(attempt.id) or load_judged(study, version, attempt):
            return found
    return None


def rejudged(version: Version, binding: Attempt, rows: Judged | None) -> tuple[Summary | None, str | None]:
    """If the judge has been mended since the binding attempt: today's verdict where it differs, and a warning."""
    if not (fault := mended_since(version.lock.protocol, binding.result)):
        return None, None
    text = f"The judge that gave the recorded outcome {fault}."
    if not rows:
        return None, f"{text} The scores are absent, so they were not judged again."
    if agrees(rows.judgement, binding.result):
        return None, None
    today = Summary(label="today's judge", outcome=rows.judgement.outcome, claims=rows.judgement.summaries())
    claims = "; ".join(f"{name} is {words(each.outcome)} ({each.reason})" for name, each in today.claims.items())
    return today, f"{text} Today the scores of {rows.attempt.id} give {words(today.outcome)}: {claims}."


def marked(version: Version, claims: Mapping[str, ClaimSummary]) -> dict[str, ClaimSummary]:
    """In the protocol's order, with what the rehearsal found and no score can show."""
    fading = version.event.not_lasting
    return {name: claims[name].changed(lasting=name not in fading) for name in version.lock.protocol.claims}


def make_verdict(study: Study, version: Version, binding: Attempt, rows: Judged | None, rollouts: int = 0) -> Verdict:
    attempts, history, others = attempts_in(study.ledger), registration(study, version), other_studies(study)
    level, reasons = standing(study, version, others)
    doubts = list(caveats(study, version, history, binding, others))
    if not rows or rows.attempt.id != binding.id:
        text = "The binding attempt's scores are not in this workspace, so its outcome is taken from the ledger."
        if rows:
            weights = ", on retrained weights that differ" if rows.attempt.has_other_weights_than(binding) else ""
            text += f" The details shown are a repeat's{weights}."
        doubts.append(Caveat(kind="storage", text=text))
    today, warning = rejudged(version, binding, rows)
    if warning:
        doubts.insert(0, Caveat(kind="rejudged", text=warning))
    assert binding.result.outcome
    return Verdict(
        study=study.name,
        title=version.lock.protocol.title,
        version=version.number,
        digest=version.digest,
        frozen=history.frozen,
        outcome=binding.result.outcome,
        standing=level,
        standing_reasons=tuple(reasons),
        claims=marked(version, binding.result.claims),
        caveats=tuple(doubts),
        proofs=history.proofs,
        amendments=history.amendments,
        rejudged=today,
        original=_original(study, version, attempts, rows),
        repeats=tuple(
            _summary(f"{each.id} (retrained)" if each.started.retrain else each.id, each)
            for each in repeats_of(attempts, version.number)
        ),
        frozen_wording=frozen_wording(study, version),
        others=list_others(study, others),
        report=page_path(study.name, "verdict"),
        database=study.relative(database_path(study, rows.attempt.id)) if rows else None,
        rollouts=rollouts,
    )


def _summary(label: str, attempt: Attempt) -> Summary:
    assert attempt.result.outcome
    return Summary(label=label, outcome=attempt.result.outcome, claims=attempt.result.claims)


def _original(study: Study, version: Version, attempts: list[Attempt], rows: Judged | None) -> Summary | None:
    """The verdict under the rules that stood when confirmation scores were first stored."""
    if not (first := first_scored(study, version.number)):
        return None
    label = f"version {first.number}"
    if (last := deciding_attempt(attempts, first.number)) and last.result.complete:
        return _summary(label, last)
    # That version's run never ended whole. The new scores can stand in only if they repeat what it stored.
    if rows and rows.attempt.reproduces and (again := judge(first.lock.protocol, rows.tables)).complete:
        return Summary(
            label=f"{label}, on the scores of version {version.number}", outcome=again.outcome, claims=again.summaries()
        )
    return _summary(label, last) if last else None


def report_data(study: Study, version: Version, binding: Attempt, rows: Judged, rollouts: int = 0) -> ReportData:
    return ReportData(
        registration=registration(study, version),
        verdict=make_verdict(study, version, binding, rows, rollouts),
        judgement=rows.judgement,
        tables=rows.tables,
        binding=rows.attempt.id == binding.id,
        environment=rows.attempt.environment,
    )


def publish(study: Study, data: ReportData, kind: str = "verdict") -> Result:
    write_page(study, kind, render_report(data))
    return Result.of(data)
