"""The pages that hold no scores. They import no numpy, so that a refusal is quick."""

from collections.abc import Sequence

from dyneff.report.data import Listing, Refusal
from dyneff.report.markup import render


def render_refusal(refusal: Refusal) -> str:
    registration = refusal.registration
    return render("refusal.html", refusal=refusal, registration=registration, protocol=registration.lock.protocol)


def render_index(listings: Sequence[Listing]) -> str:
    return render("index.html", listings=listings)
