"""`status`: every study, its drift and its history."""

from dyneff.core.errors import DyneffError, RefusedError
from dyneff.core.record import Digest, Record
from dyneff.core.text import moment
from dyneff.core.verdict import Event
from dyneff.registry.study import Study, study_names
from dyneff.registry.workspace import Draft, PathLike, command, draft_of, drift, find_study, open_workspace
from dyneff.verdicts.others import state_of
from dyneff.verdicts.timeline import orphaned_runs, timeline, unknown_runs

RECENT = 5


class StudyStatus(Record):
    study: str
    state: str
    version: int | None = None
    digest: Digest | None = None
    drift: tuple[str, ...] = ()
    """How the files differ from the latest version."""
    problems: tuple[str, ...] = ()
    history: tuple[Event, ...] = ()


class Status(Record):
    studies: tuple[StudyStatus, ...]
    problems: tuple[str, ...]
    """Runs of studies whose ledger is gone."""

    @property
    def exit_code(self) -> int:
        return RefusedError.exit_code if any(each.state == DAMAGED for each in self.studies) else 0

    def __str__(self) -> str:
        blocks = []
        for each in self.studies:
            lines = [f"{each.study}: {each.state}"]
            if each.version:
                lines += [f"  version {each.version}, {each.digest}", "  Drift:" if each.drift else "  No drift."]
            lines += [*(f"    {text}" for text in each.drift), *(f"  {text}" for text in each.problems)]
            recent = each.history if len(self.studies) == 1 else each.history[-RECENT:]
            if hidden := len(each.history) - len(recent):
                lines.append(f"  ({hidden} earlier entries: dyneff status {each.study})")
            blocks.append("\n".join([*lines, *(f"  {moment(event.time)}  {event.text}" for event in recent)]))
        return "\n\n".join([*blocks, *self.problems]) or "There is no study here yet. Start one with `dyneff init`."


DAMAGED = "fails its checks"


@command
def status(study: PathLike | None = None, *, workspace: PathLike = ".") -> Status:
    """Nothing is written, and none of the user's code is run."""
    root, draft = open_workspace(workspace), None
    wanted = names = study_names(root)
    if study is not None:
        found, draft = (None, None) if str(study) in names else find_study(study, root)
        wanted = [found.name if found else str(study)]
    studies, damaged = {}, {}
    for name in names:
        try:
            studies[name] = Study(root, name)
        except RefusedError as error:
            damaged[name] = StudyStatus(study=name, state=DAMAGED, problems=tuple(error.problems))
    listed = tuple(damaged.get(name) or _one(studies[name], list(studies.values()), draft) for name in wanted)
    return Status(studies=listed, problems=tuple(orphaned_runs(root)))


def _one(study: Study, studies: list[Study], draft: Draft | None) -> StudyStatus:
    version, changes = study.versions[-1] if study.versions else None, []
    if version:
        try:
            changes = [str(each) for each in drift(study, version, draft or draft_of(study, version))]
            if not draft and not (study.workspace / version.event.source).exists():
                changes.append(f"{version.event.source} is gone, so `verify` runs the protocol as it was frozen")
        except DyneffError as error:
            changes = error.problems
    return StudyStatus(
        study=study.name,
        state=state_of(study, [each for each in studies if each is not study]),
        version=version.number if version else None,
        digest=version.digest if version else None,
        drift=tuple(changes),
        problems=tuple(text for text in unknown_runs(study) if f"runs/{study.name}/" in text),
        history=timeline(study),
    )
