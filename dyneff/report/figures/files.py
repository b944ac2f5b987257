"""Each figure of a report by itself: an SVG file and a CSV of its numbers."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from dyneff.report.data import ReportData
from dyneff.report.doubts import find_doubts
from dyneff.report.drawing.figure import draw_sheet
from dyneff.report.drawing.numbers import figure_csv
from dyneff.report.drawing.shapes import Figure
from dyneff.report.figures import catalogue
from dyneff.report.views import StudyView, claim_views


@dataclass(frozen=True)
class FigureFile:
    title: str
    caption: str = field(repr=False)
    svg: str = field(repr=False)
    csv: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


def standalone_figures(data: ReportData) -> dict[str, FigureFile]:
    """By a name that is safe for a file, such as `replication-coverage`. The most telling come first."""
    return draw_files(data).drawings


def draw_files(data: ReportData) -> catalogue.Drawn[FigureFile]:
    study = StudyView(data)
    views = claim_views(study, data.verdict)
    doubts = find_doubts(views)
    owners = [(view.name, catalogue.of_claim(view, doubts.get(view.name))) for view in catalogue.by_interest(views)]
    makers: dict[str, catalogue.Maker] = {}
    for owner, kinds in [*owners, ("diagnostic", catalogue.of_diagnostics(study))]:
        for kind, make in kinds.items():
            makers[_file_name(f"{_safe(owner)}-{_safe(kind)}", makers)] = make
    drawn = catalogue.draw_all(makers, _file)
    return catalogue.Drawn({name: file for name, file in drawn.drawings.items() if file}, drawn.failures)


def pdf_of(figure: FigureFile) -> bytes:
    """With its fonts embedded. It needs the extra `pdf`."""
    import vl_convert

    return vl_convert.svg_to_pdf(figure.svg)


def _file(figure: Figure) -> FigureFile | None:
    """A diagnostic that was not measured has no panel."""
    return FigureFile(figure.title, figure.caption, draw_sheet(figure), figure_csv(figure)) if figure.panels else None


def _safe(name: str) -> str:
    """In lower case, since some file systems ignore case."""
    return re.sub("[^a-z0-9_]+", "-", name.lower())[:60].strip("-") or "x"


def _file_name(wanted: str, taken: Collection[str]) -> str:
    name, count = wanted, 1
    while name in taken:
        count += 1
        name = f"{wanted}-{count}"
    return name
