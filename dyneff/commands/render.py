"""`report`: render a verdict again from what is stored, or the preregistration if there is none."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from dyneff.core.errors import InputError
from dyneff.core.files import write_file
from dyneff.core.record import Digest, Record
from dyneff.core.text import counted
from dyneff.registry.binding import attempts_in, deciding_attempt
from dyneff.registry.study import Study
from dyneff.registry.workspace import PathLike, command, find_study
from dyneff.report.data import ReportData
from dyneff.report.figures.files import draw_files, pdf_of
from dyneff.report.formats import claims_table
from dyneff.report.pages import render_preregistration
from dyneff.verdicts.assemble import make_verdict, publish, report_data, shown
from dyneff.verdicts.pilots import find_pilot
from dyneff.verdicts.publish import write_page
from dyneff.verdicts.timeline import registration

Format = Literal["html", "markdown", "latex", "csv"]


class Figures(Record):
    folder: str
    names: tuple[str, ...]
    suffixes: tuple[str, ...]
    """Each name is a file with each of these."""
    left_out: dict[str, str]
    """Why each of the others could not be drawn."""

    def __str__(self) -> str:
        lines = [f"{counted(len(self.names), 'figure')} in {self.folder}, each as {', '.join(self.suffixes)}"]
        if ".pdf" not in self.suffixes:
            lines.append("For PDF too, install dyneff with the extra [pdf]")
        return "\n".join([*lines, *(f"{name} could not be drawn: {why}" for name, why in self.left_out.items())])


class Rendered(Record):
    study: str
    digest: Digest
    report: str | None = None
    """The page that was written."""
    text: str | None = None
    """The claims table, in the other formats."""
    figures: Figures | None = None

    def __str__(self) -> str:
        """A table is printed alone, so that it can be sent to a file."""
        if self.text:
            return self.text.rstrip("\n")
        return "\n".join(str(part) for part in (self.report, self.figures) if part)


@command
def render(
    study: PathLike, *, format: Format = "html", figures: PathLike | None = None, workspace: PathLike = "."
) -> Rendered:
    """The stored rows are checked against the ledger and judged again first. `figures` is a folder to write them to."""
    if pilot := find_pilot(study, workspace):
        print(f"Reading {pilot.about}", file=sys.stderr)
        return _render(pilot.study, pilot.report_data(), "pilot", format, figures)
    found, _ = find_study(study, workspace)
    version = found.versions[-1]
    print(f"Reading the registered study {found.name}, version {version.number}", file=sys.stderr)
    about = {"study": found.name, "digest": version.digest}
    if not (binding := deciding_attempt(attempts_in(found.ledger), version.number)):
        if format != "html" or figures is not None:
            raise InputError(f"{found.name} has no verdict yet, so no claims table or figures: run `dyneff verify`")
        page = render_preregistration(registration(found, version))
        return Rendered(**about, report=write_page(found, "preregistration", page))
    if rows := shown(found, version, binding):
        return _render(found, report_data(found, version, binding, rows), "verdict", format, figures)
    if format == "html" or figures is not None:
        raise InputError(
            f"the scores of {found.name} are not in runs/: `dyneff verify` computes them again, as a repeat"
        )
    return Rendered(**about, text=claims_table(make_verdict(found, version, binding, None), format))


def _render(study: Study, data: ReportData, kind: str, format: Format, folder: PathLike | None) -> Rendered:
    figures = None if folder is None else _write_figures(data, study.workspace, folder)
    rendered = Rendered(study=study.name, digest=data.verdict.digest, figures=figures)
    if format == "html":
        return rendered.changed(report=publish(study, data, kind).report)
    return rendered.changed(text=claims_table(data.verdict, format, data.judgement))


def _write_figures(data: ReportData, workspace: Path, folder: PathLike) -> Figures:
    path = workspace / folder
    if path.exists() and not path.is_dir():
        raise InputError(f"--figures {folder} is a file: name a folder")
    drawn, with_pdf = draw_files(data), find_spec("vl_convert") is not None
    for name, figure in drawn.drawings.items():
        write_file(path / f"{name}.svg", figure.svg)
        write_file(path / f"{name}.csv", figure.csv)
        if with_pdf:
            write_file(path / f"{name}.pdf", pdf_of(figure))
    suffixes = (".svg", ".csv", ".pdf") if with_pdf else (".svg", ".csv")
    return Figures(folder=str(folder), names=tuple(drawn.drawings), suffixes=suffixes, left_out=drawn.failures)
