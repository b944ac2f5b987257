"""Where pages go under `reports/`, and the index of them. No other page ever replaces a verdict's."""

from pathlib import Path

from dyneff.core.files import write_file
from dyneff.registry.study import Study, readable_studies
from dyneff.report.data import Listing
from dyneff.report.notices import render_index
from dyneff.verdicts.others import state_of

FOLDERS = {"verdict": "", "preregistration": "preregistrations/", "refusal": "refusals/", "pilot": "pilots/"}


def page_path(name: str, kind: str) -> str:
    return f"reports/{FOLDERS[kind]}{name}.html"


def write_page(study: Study, kind: str, html: str) -> str:
    write_file(study.workspace / page_path(study.name, kind), html)
    _write_index(study)
    return page_path(study.name, kind)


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
    write_file(study.workspace / "reports/index.html", render_index(sorted(listings, key=lambda each: each.study)))


def _pages(workspace: Path, name: str) -> dict[str, str]:
    paths = {kind: page_path(name, kind) for kind in FOLDERS}
    return {kind: path.removeprefix("reports/") for kind, path in paths.items() if (workspace / path).exists()}
