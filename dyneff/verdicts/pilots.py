"""A pilot's stored results: which pilot a command means, and its verdict."""

from dataclasses import dataclass
from pathlib import Path

from dyneff.core.decisions import Judgement
from dyneff.core.errors import InputError, RefusedError
from dyneff.core.table import Tables
from dyneff.core.text import moment
from dyneff.core.verdict import Caveat, Verdict, words
from dyneff.judge.claims import judge
from dyneff.protocol.claims import sources_of
from dyneff.protocol.model import Protocol
from dyneff.registry.binding import Attempt, attempts_in
from dyneff.registry.ledger import read_stored
from dyneff.registry.lock import Lock
from dyneff.registry.study import Study, readable_studies, study_names
from dyneff.registry.workspace import Draft, PathLike, open_workspace, read_draft
from dyneff.report.data import Registration, ReportData
from dyneff.verdicts.others import list_others
from dyneff.verdicts.publish import page_path
from dyneff.verdicts.results import database_path, load_results
from dyneff.verdicts.timeline import timeline


@dataclass(frozen=True)
class Pilot:
    study: Study
    attempt: Attempt
    outdated: bool = False
    """Whether the protocol file has changed since."""

    @property
    def about(self) -> str:
        changed = ", which ran before the protocol last changed" if self.outdated else ""
        return f"the pilot of {self.study.name} from {moment(self.attempt.time)}{changed}"

    def report_data(self) -> ReportData:
        """From the stored rows, checked against the ledger and judged again."""
        path = lock_path(self.study, self.attempt.id)
        if not path.exists() or (tables := load_results(self.study, self.attempt)) is None:
            raise InputError(f"{self.study.relative(path.parent)} does not hold {self.about}: run `dyneff pilot` again")
        try:
            value, found = read_stored(path)
        except ValueError:
            value, found = None, None
        if found != self.attempt.started.digest:
            raise RefusedError(f"{self.study.relative(path)} was edited: run `dyneff pilot` again")
        lock = Lock.model_validate(value)
        return self.data_of(lock, tables, judge(piloted(lock.protocol), tables))

    def data_of(self, lock: Lock, tables: Tables, judgement: Judgement, rollouts: int = 0) -> ReportData:
        study, attempt, whole = self.study, self.attempt, lock.protocol
        caveats = [Caveat(kind="imported", text=f"Note: {note}.") for note in attempt.result.notes]
        if left_out := [name for name in whole.claims if name not in judgement.claims]:
            text = f"Not run, as they need a confirmation split: {', '.join(left_out)}."
            caveats.append(Caveat(kind="attempts", text=text))
        elif whole.table and (frozen := judge(whole, tables).outcome) != judgement.outcome:
            text = f"A pilot judges every claim as exploratory. As written, the study would be {words(frozen)}."
            caveats.append(Caveat(kind="attempts", text=text))
        unseen = "these scores now count as seen" if whole.table else "no confirmation unit was drawn"
        verdict = Verdict(
            study=whole.name,
            title=whole.title,
            version=None,
            digest=attempt.started.digest,
            frozen=None,
            outcome=judgement.outcome,
            standing="exploratory",
            standing_reasons=(f"This is a pilot: nothing was frozen, and {unseen}.",),
            claims=judgement.summaries(),
            caveats=tuple(caveats),
            others=list_others(study, readable_studies(study.workspace, besides=study.name)[0]),
            report=page_path(whole.name, "pilot"),
            database=study.relative(database_path(study, attempt.id)),
            rollouts=rollouts,
        )
        history = Registration(lock, verdict.digest, None, None, (), (), timeline(study), None)
        return ReportData(history, verdict, judgement, tables, True, attempt.environment, piloted=piloted(whole))


def lock_path(study: Study, attempt: str) -> Path:
    """A pilot keeps its protocol beside its results, since the file goes on changing."""
    return study.runs / attempt / "lock.json"


def latest_pilot(study: Study, draft: Draft | None) -> Pilot | None:
    pilots = [each for each in attempts_in(study.ledger) if each.finished and each.started.purpose == "pilot"]
    if not pilots:
        return None
    return Pilot(study, pilots[-1], draft is not None and draft.lock.digest != pilots[-1].started.digest)


def find_pilot(target: PathLike, workspace: PathLike) -> Pilot | None:
    """The pilot that a name or a protocol file stands for. None where it stands for a registered study.

    A registered name always does. So does its file, until that is changed and piloted.
    """
    root = open_workspace(workspace)
    if str(target) in study_names(root):
        study = Study(root, str(target))
        return None if study.versions else latest_pilot(study, None)
    if not (root / target).is_file():
        return None
    draft = read_draft(target, root)
    study = Study(root, draft.source.protocol.name)
    pilot = latest_pilot(study, draft)
    if not pilot or not study.versions:
        return pilot
    version, order = study.versions[-1], list(study.ledger.entries)
    changed = version.digest not in (draft.lock.digest, pilot.attempt.started.digest)
    return pilot if changed and order.index(pilot.attempt.entry) > order.index(version.entry) else None


def piloted(protocol: Protocol) -> Protocol:
    """What a pilot runs: the claims that need no confirmation split, as exploratory ones."""
    if protocol.table:
        spared = {protocol.claims[name].split for name in protocol.confirmatory} - {None}
    else:
        spared = {name for name in protocol.splits if protocol.confirms(name)}
    names = [
        name
        for name in protocol.claims
        if not any(protocol.claims[each].split in spared for each in protocol.with_needs([name]))
    ]
    if not names and not protocol.table:
        raise InputError(
            "every claim needs a confirmation split, which a pilot never draws: add one on a development split"
        )
    # Where a table has no other split, the scores that are given can only be meant for all its claims.
    claims = {name: protocol.claims[name].plain() | {"role": "exploratory"} for name in names or protocol.claims}
    diagnostics = {
        name: each.plain()
        for name, each in protocol.diagnostics.items()
        if each.split not in spared and all(source in claims for source in sources_of(each))
    }
    splits = {name: each.plain() for name, each in protocol.splits.items() if name not in spared}
    return protocol.changed(claims=claims, diagnostics=diagnostics, splits=splits)
