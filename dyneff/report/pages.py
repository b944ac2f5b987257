"""The report of a verdict, and the page of a study that is registered and not yet run."""

from collections.abc import Sequence

from dyneff.core.decisions import WORST_FIRST, route_results
from dyneff.report import sql
from dyneff.report.data import Registration, ReportData
from dyneff.report.doubts import find_doubts
from dyneff.report.figures import coverage, errors, paired, shapes
from dyneff.report.figures.conditions import conditions
from dyneff.report.figures.diagnostics import diagnostics, spectrum
from dyneff.report.figures.shapes import Figure
from dyneff.report.figures.trajectories import trajectories
from dyneff.report.markup import render
from dyneff.report.views import ClaimView, StudyView
from dyneff.report.wording import by_role

MOST_NUMBERS = 36_000
"""In the tables of all trials together. With the two limits below, it bounds the size of the page."""
MOST_TRIALS = 100
MOST_ILLUSTRATED = 30
FEW_CLAIMS = 3
"""Up to this many, all are open and no figure is repeated at the top."""
_MAKERS = (
    *(conditions, coverage.by_checkpoint, coverage.by_subset, errors.by_amplitude),
    *(paired.wins, errors.by_step, paired.clouds, trajectories),
)


def render_report(data: ReportData) -> str:
    study, verdict = StudyView(data), data.verdict
    order = [name for claims in by_role(verdict).values() for name in claims]
    judged = study.judgement.claims
    cases = [ClaimView(study, name) for name in dict.fromkeys([*order, *judged]) if name in judged]
    return render(
        "report.html",
        data=data,
        verdict=verdict,
        registration=data.registration,
        protocol=study.protocol,
        cases={case.name: case for case in cases},
        few=len(cases) <= FEW_CLAIMS,
        anchors={case.name: f"claim-{place}" for place, case in enumerate(cases, 1)},
        doubts=find_doubts(cases),
        glance=_glance(cases) if len(cases) > FEW_CLAIMS else [],
        figures={case.name: _figures(case) for case in cases[:MOST_ILLUSTRATED]},
        diagnostics=diagnostics(study),
        listed={case.name: _listed(case) for case in cases},
        detailed=_detailed(cases),
        route_results=route_results,
        shapes=shapes,
        sql=sql,
    )


def render_preregistration(registration: Registration) -> str:
    return render("preregistration.html", registration=registration, protocol=registration.lock.protocol)


def _figures(case: ClaimView) -> list[Figure]:
    """Each maker gives None unless the claim has its shape."""
    ranks = coverage.by_rank(case)
    found = [ranks]
    if ranks and case.claim.carrier in case.protocol.carriers:
        found.append(spectrum(case.study, case.claim.panel, case.claim.carrier or "", case.result.selected))
    found += [make(case) for make in _MAKERS]
    return [figure for figure in found if figure]


def _glance(cases: Sequence[ClaimView]) -> list[tuple[str, Figure]]:
    """The rank sweep that other claims rest on, and what decides the claim that most gives the outcome."""
    sources = {name for case in cases for name in case.claim.prerequisites}
    sweeps = ((case.name, coverage.by_rank(case)) for case in sorted(cases, key=lambda case: case.name not in sources))
    counted = [case for case in cases if case.result.role == cases[0].result.role]
    lead = min(counted, key=lambda case: (WORST_FIRST.index(case.result.outcome), case.name in sources))
    makers = [conditions, paired.wins] if lead.fails_on_controls else []
    found = [(name, figure) for name, figure in sweeps if figure][:1]
    for make in dict.fromkeys([*makers, coverage.by_checkpoint, paired.wins]):
        found += [(lead.name, figure)] if (figure := make(lead)) else []
    return found[:2]


def _listed(case: ClaimView) -> list[int]:
    """The trials that get a line. Those that decide come before any other is kept."""
    return sorted(list(dict.fromkeys([*case.result.deciding, *range(len(case.result.trials))]))[:MOST_TRIALS])


def _detailed(cases: Sequence[ClaimView]) -> set[tuple[str, int]]:
    """The trials that get their tables: each claim's weakest, then the rest of its rank, then others."""
    trials = [(case, index) for case in cases for index in _listed(case)]
    trials.sort(key=lambda t: (t[1] not in t[0].result.deciding[:1], t[1] not in t[0].result.deciding))
    chosen, room = set(), MOST_NUMBERS
    for case, index in trials:
        results = case.result.trials[index].checkpoints
        routes = (each for result in results for each in route_results(result).values())
        cost = sum(len(cell.metrics) + 4 for each in routes for cell in each.cells)
        if cost <= room:
            chosen.add((case.name, index))
            room -= cost
    return chosen
