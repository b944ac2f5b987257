"""Which pen a route is drawn with."""

from dyneff.report.drawing.shapes import CHANCE, IDLE, NATIVE, OWN, PENS, TRUE
from dyneff.report.views import ClaimView

_SHARED = {"no_patch": IDLE, "random": CHANCE, "native": NATIVE}


def pen_of(view: ClaimView, route: str) -> int:
    """The routes that most claims share keep one look throughout the report."""
    if route == view.claim.route:
        return OWN
    fixed = {} if view.protocol.table else _SHARED
    others = [name for name in dict.fromkeys((*view.rivals, *view.negatives, route)) if name not in fixed]
    free = [pen for pen in range(PENS) if pen not in (OWN, TRUE, *fixed.values())]
    return fixed[route] if route in fixed else free[others.index(route) % len(free)]
