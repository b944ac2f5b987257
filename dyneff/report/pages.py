"""The report of a verdict, and the page of a study that is registered and not yet run."""

from collections.abc import Mapping, Sequence

from dyneff.core import table
from dyneff.core.decisions import route_results
from dyneff.report import commands, failures, sql
from dyneff.report.claims_table import measured
from dyneff.report.data import Registration, ReportData
from dyneff.report.doubts import Doubt, find_doubts
from dyneff.report.figures import catalogue
from dyneff.report.figures.inline import Inline, inline
from dyneff.report.glossary import Glossary
from dyneff.report.markup import render
from dyneff.report.statements import statements
from dyneff.report.views import ClaimView, StudyView, claim_views

MOST_NUMBERS = 36_000
"""In the tables of all trials together. With the two limits below, it bounds the size of the page."""
MOST_TRIALS = 100
MOST_ILLUSTRATED = 30
FEW_CLAIMS = 3
"""Up to this many, all are open."""
BULKY = ("metrics", "effect-by-field", "errors")
"""Figures that exploratory claims have only as files, unless claims are few."""

Figures = Mapping[str, catalogue.Drawn[Inline]]


def render_report(data: ReportData) -> str:
    study = StudyView(data)
    views = claim_views(study, data.verdict)
    doubts, said = find_doubts(views), statements(study.protocol, data.verdict.frozen_wording)
    few = len(views) <= FEW_CLAIMS
    figures = {view.name: _figures(view, doubts.get(view.name), few) for view in views[:MOST_ILLUSTRATED]}
    return render(
        "report.html",
        data=data,
        verdict=data.verdict,
        registration=data.registration,
        protocol=study.protocol,
        said=said,
        glossary=Glossary(study.protocol, data.registration.digest, said, study.fact("descriptions")),
        scales=study.scales,
        measured=measured,
        views={view.name: view for view in views},
        few=few,
        anchors={view.name: f"claim-{place}" for place, view in enumerate(views, 1)},
        doubts=doubts,
        figures=figures,
        opening=_opening(views, figures),
        diagnostics=catalogue.draw_all(catalogue.of_diagnostics(study), inline),
        unmeasured=sorted((row["figure"], row["error"]) for row in table.to_rows(data.tables.get("failures", {}))),
        listed={view.name: _listed(view) for view in views},
        detailed=_detailed(views),
        checks=commands.checks(data),
        route_results=route_results,
        failures=failures,
        sql=sql,
    )


def render_preregistration(registration: Registration) -> str:
    protocol = registration.lock.protocol
    said = statements(protocol)
    return render(
        "preregistration.html",
        registration=registration,
        protocol=protocol,
        said=said,
        glossary=Glossary(protocol, registration.digest, said),
        scales=protocol.scales,
    )


def _figures(view: ClaimView, doubt: Doubt | None, few: bool) -> catalogue.Drawn[Inline]:
    makers = catalogue.of_claim(view, doubt)
    if not few and view.result.role != "confirmatory":
        makers = {kind: make for kind, make in makers.items() if kind not in BULKY}
    return catalogue.draw_all(makers, inline)


def _opening(views: Sequence[ClaimView], figures: Figures) -> list[tuple[str, Inline]]:
    """Two figures for the top of the page, of the claim about a patch that most gives the outcome."""
    for view in catalogue.by_interest(views):
        drawings = figures[view.name].drawings if view.name in figures else {}
        if kinds := [kind for kind in ("effect", "typical-unit", "errors", "coverage", "metrics") if kind in drawings]:
            return [(view.name, drawings[kind]) for kind in kinds[:2]]
    return []


def _listed(view: ClaimView) -> list[int]:
    """The trials that get a line. Those that decide come before any other is kept."""
    return sorted(list(dict.fromkeys([*view.result.deciding, *range(len(view.result.trials))]))[:MOST_TRIALS])


def _detailed(views: Sequence[ClaimView]) -> set[tuple[str, int]]:
    """The trials that get their tables: each claim's weakest, then the rest of its candidate, then others."""
    trials = [(view, index) for view in views for index in _listed(view)]
    trials.sort(key=lambda t: (t[1] not in t[0].result.deciding[:1], t[1] not in t[0].result.deciding))
    chosen, room = set(), MOST_NUMBERS
    for view, index in trials:
        results = view.result.trials[index].checkpoints
        routes = (each for result in results for each in route_results(result).values())
        cost = sum(len(cell.metrics) + 4 for each in routes for cell in each.cells)
        if cost <= room:
            chosen.add((view.name, index))
            room -= cost
    return chosen
