"""Where pages go under `reports/`, and the index of them. No other page ever replaces a verdict's."""

from collections.abc import Sequence
from pathlib import Path

from dyneff.core.files import write_file
from dyneff.core.verdict import words
from dyneff.freeze.attempts import attempts_in, bindings, standing_attempt
from dyneff.freeze.registry import Study, readable_studies
from dyneff.freeze.standing import standing
from dyneff.report.dossier import Listing
from dyneff.report.notices import render_index

FOLDERS = {"verdict": "", "preregistration": "preregistrations/", "refusal": "refusals/", "pilot": "pilots/"}


def page_path(name: str, kind: str) -> str:
    return f"reports/{FOLDERS[kind]}{name}.html"


def write_page(study: Study, kind: str, html: str) -> str:
    write_file(study.workspace / page_path(study.name, kind), html)
    _write_index(study)
    return page_path(study.name, kind)


def state_of(study: Study, others: Sequence[Study]) -> str:
    if not study.versions:
        return "not registered"
    version, attempts = study.versions[-1], attempts_in(study.ledger)
    if last := standing_attempt(attempts, version.number):
        return f"{words(last.result.outcome or '')}, {words(standing(study, version, others)[0])}"
    return "registered, run unfinished" if bindings(attempts, version.number) else "registered, not run"


def _write_index(study: Study) -> None:
    others, damaged = readable_studies(study.workspace, besides=study.name)
    studies = [study, *others]
    listings = [Listing(name, "", "fails its checks", {}) for name in damaged] + [
        Listing(
            study=each.name,
            title=each.versions[-1].lock.protocol.title if each.versions else "",
            state=state_of(each, [other for other in studies if other is not each]),
            pages=_pages(study.workspace, each.name),
        )
        for each in studies
    ]
    write_file(
        study.workspace / "reports/index.html", render_index(sorted(listings, key=lambda each: each.study))
    )


def _pages(workspace: Path, name: str) -> dict[str, str]:
    paths = {kind: page_path(name, kind) for kind in FOLDERS}
    return {
        kind: path.removeprefix("reports/") for kind, path in paths.items() if (workspace / path).exists()
    }
