"""The report of a verdict, and the page of a study that is registered and not yet run."""

from dyneff.report.dossier import Dossier, Registration
from dyneff.report.markup import render


def render_report(dossier: Dossier) -> str:
    registration = dossier.registration
    return render(
        "report.html", verdict=dossier.verdict, registration=registration, protocol=registration.lock.protocol
    )


def render_preregistration(registration: Registration) -> str:
    return render("preregistration.html", registration=registration, protocol=registration.lock.protocol)
