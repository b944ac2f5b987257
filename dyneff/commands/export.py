"""`export`: one file for a reviewer."""

import os
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from dyneff.auditing import bundle
from dyneff.auditing.auditor import Auditor
from dyneff.auditing.contents import fresh_page, registry_files
from dyneff.auditing.files import copies
from dyneff.core.errors import InputError, RefusedError
from dyneff.core.files import replacing
from dyneff.core.record import Digest, Record, digest_bytes
from dyneff.core.text import counted
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.standing import standing
from dyneff.registry.study import Study
from dyneff.registry.workspace import PathLike, command, find_study
from dyneff.store.parquet import Reader, write_tables
from dyneff.verdicts.assemble import Judged
from dyneff.verdicts.caveats import caveats
from dyneff.verdicts.publish import page_path
from dyneff.verdicts.results import load_results
from dyneff.verdicts.timeline import registration


class Exported(Record):
    study: str
    digest: Digest
    bundle: str
    files: int
    bytes: int
    other_studies: tuple[str, ...]
    """Those whose locks and ledgers are in it, because they bear on the standing or the caveats."""
    left_out: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Wrote {self.bundle} ({counted(self.files, 'file')}, {self.bytes:,} bytes)", self.digest]
        if self.other_studies:
            lines.append(f"It also holds the locks and ledgers of: {', '.join(self.other_studies)}")
        lines += [f"Left out: {', '.join(self.left_out)}"] if self.left_out else []
        return "\n".join([*lines, f"A reviewer runs: dyneff audit {Path(self.bundle).name} --expect DIGEST"])


@command
def export(study: PathLike, output: PathLike, *, workspace: PathLike = ".") -> Exported:
    """The study must pass its audit. No file is replaced but an earlier bundle."""
    found, draft = find_study(study, workspace)
    path = found.workspace / output
    if os.path.lexists(path) and not (path.is_file() and bundle.is_bundle(path)):
        raise InputError(f"{output} exists and is not a bundle: move it, or choose another name")
    auditor = Auditor(found)
    try:
        result = auditor.of_workspace(draft)
    except RefusedError as error:
        raise RefusedError(*error.problems, "Nothing was exported.") from None
    if result.standing not in (None, standing(found, found.versions[-1], auditor.others, ledgers_alone=True)[0]):
        raise RefusedError(
            f"The standing of {found.name} rests on a study that is still running, or on a run that no ledger here "
            "knows, and a bundle can show neither: wait for it, or merge the branch that it was made on.",
            "Nothing was exported.",
        )
    drawn = fresh_page(found, auditor.judged, result.others)
    page = drawn.encode() if drawn else _stored_page(found).read_bytes()
    manifest = bundle.Manifest(
        **result.model_dump(include={"study", "digest", "outcome", "standing", "others"}),
        dyneff=metadata.version("dyneff"),
        page=digest_bytes(page),
    )
    others = [each for each in auditor.others if _bears_on(found, each)]
    files: dict[str, Path | bytes] = {
        bundle.PAGE: page,
        bundle.MANIFEST: f"{manifest.model_dump_json(indent=1)}\n".encode(),
        **registry_files(found, others),
    }
    with TemporaryDirectory(prefix="dyneff-") as temporary, replacing(path) as written:
        scores, absent = _write_scores(found, Path(temporary), auditor.judged)
        members = bundle.pack(written, files | scores)
        if problems := list(bundle.objections(members)):
            raise InputError(*(f"`audit` would refuse this bundle, as {text}" for text in problems))
    copied = {name for (name, _), copy in copies(found).items() if copy}
    return Exported(
        study=found.name,
        digest=result.digest,
        bundle=str(output),
        files=len(members),
        bytes=path.stat().st_size,
        other_studies=tuple(each.name for each in others),
        left_out=(*(name for name in found.versions[-1].lock.files if name not in copied), *absent),
    )


def _bears_on(study: Study, other: Study) -> bool:
    """Of unrelated work, a bundle gives only the name and the outcome."""
    version = study.versions[-1]
    if not (binding := deciding_attempt(attempts_in(study.ledger), version.number)):
        return False
    history = registration(study, version)
    alone, together = (
        (standing(study, version, others), list(caveats(study, version, history, binding, others)))
        for others in ([], [other])
    )
    return alone != together


def _stored_page(study: Study) -> Path:
    """A fresh clone has the report and not the scores. `audit` lists such a page as not checked."""
    if not (path := study.workspace / page_path(study.name, "verdict")).is_file():
        raise InputError(
            f"neither the scores nor the report of {study.name} are here: `dyneff verify` makes them, as a repeat"
        )
    return path


def _write_scores(study: Study, folder: Path, at_hand: Sequence[Judged]) -> tuple[dict[str, Path], list[str]]:
    """The files by their names in the bundle, and what could not be written."""
    absent, reader, ready = [], Reader(), {each.attempt.id: each.tables for each in at_hand}
    for attempt in (each for each in attempts_in(study.ledger) if each.finished):
        if (tables := ready.get(attempt.id) or load_results(study, attempt)) is None:
            absent.append(f"the scores of {attempt.id}")
        else:
            write_tables(folder / study.relative(study.runs / attempt.id), tables)
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.parquet"))}
    try:
        for path in files.values():
            reader.measure(path)
    except ValueError as error:
        raise InputError(f"`audit` would refuse this bundle, as {error}") from None
    return files, absent
