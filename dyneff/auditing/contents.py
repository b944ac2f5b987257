"""What a study's bundle holds. `export` writes it, and `audit` holds a bundle to it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dyneff.auditing.bundle import MANIFEST, PAGE, Manifest
from dyneff.auditing.files import copies
from dyneff.auditing.findings import Findings
from dyneff.core.record import bare, digest_bytes
from dyneff.core.text import listed
from dyneff.core.verdict import OtherStudy
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.events import Proved
from dyneff.registry.study import Study
from dyneff.report.pages import render_preregistration, render_report
from dyneff.verdicts.assemble import Judged, report_data, shown
from dyneff.verdicts.timeline import registration


def registry_files(study: Study, others: Sequence[Study]) -> dict[str, Path]:
    paths = [study.proof_path(each.token) for _, each in study.ledger.of(Proved) if each.token]
    paths += filter(None, copies(study).values())
    for each in (study, *others):
        paths += [version.path for version in each.versions]
        paths += [each.ledger.folder / f"{bare(name)}.json" for name in each.ledger.entries]
    return {study.relative(path): path for path in sorted(paths)}


def fresh_page(study: Study, at_hand: Sequence[Judged], others: Sequence[OtherStudy]) -> str | None:
    """None if there is a verdict, and no scores to draw it from."""
    version = study.versions[-1]
    if not (binding := deciding_attempt(attempts_in(study.ledger), version.number)):
        return render_preregistration(registration(study, version))
    if not (rows := shown(study, version, binding, *at_hand)):
        return None
    data = report_data(study, version, binding, rows)
    return render_report(replace(data, verdict=data.verdict.changed(others=others)))


def check_names(study: Study, others: Sequence[Study], names: Sequence[str], found: Findings) -> None:
    """A file that nothing vouches for could pass for registered code or scores."""
    known = {PAGE, MANIFEST, *registry_files(study, others)}
    runs = {study.relative(study.runs / each.id) for each in attempts_in(study.ledger) if each.finished}
    if surplus := [name for name in names if name not in known and name.rpartition("/")[0] not in runs]:
        found.problems.append(f"The bundle holds files that no lock or ledger entry names: {listed(surplus)}")


def check_page(study: Study, manifest: Manifest, at_hand: Sequence[Judged], found: Findings) -> None:
    """A page of another look cannot be told from one that was edited with care, so neither is vouched for."""
    if not (path := study.workspace / PAGE).exists():
        found.problems.append(f"{PAGE} was removed from the bundle")
    elif manifest.page not in (None, digest_bytes(content := path.read_bytes())):
        found.problems.append(f"{PAGE} was edited: it is not the page that was exported")
    elif (page := fresh_page(study, at_hand, manifest.others)) is None:
        found.not_checked.append(f"{PAGE}, since the scores that it is drawn from are absent. Do not rely on it.")
    elif page.encode() == content:
        found.checked.append(f"{PAGE} is the page that these contents give.")
    else:
        found.not_checked.append(
            f"{PAGE} differs from the page that this dyneff gives. The bundle says that dyneff {manifest.dyneff} "
            "wrote it: audit with that version before you rely on it."
        )
