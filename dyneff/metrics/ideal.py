"""Predictors made from simulator truth alone: one that ignores the edit, and one that is perfect."""

from dyneff.core.errors import InputError
from dyneff.core.table import Table
from dyneff.metrics.scoring import Scorer, available, truth_of
from dyneff.routes import FACTUAL, NATIVE, ROUTES
from dyneff.units.edits import asked
from dyneff.units.units import Units, branch


def predictor(route: str, own: str, works: bool) -> str:
    """What stands in for a route, when the claim's `own` route works perfectly or does nothing at all."""
    found = ROUTES[route]
    if route == FACTUAL:
        return route
    if found.ideal == "edit":
        return "perfect" if works or ROUTES[own].ideal != "edit" else "ignore"
    if found.ideal == "request" and works:
        return route if found.request else "perfect"
    return "ignore"


def score(scorer: Scorer, units: Units, name: str) -> Table:
    if name in ROUTES and ROUTES[name].request:
        request = asked(name, units.request, units.edit, scorer.world.fields)
        decoded = branch(scorer.world, units.factual, request, units.actions, units.edit_frame)[:, units.anchor :]
    else:
        decoded = truth_of(units, NATIVE if name == "perfect" else FACTUAL)
    return scorer.score(units, name, decoded)


def require_scales(scorer: Scorer, units: Units) -> None:
    world, possible = scorer.world, available(scorer.world, units[:2])
    methods = {"M2": "derived", "M5": "violations"}
    problems = [
        f"the metric {name} needs a World with `{method}`: add that, or remove the metric"
        for name, method in methods.items()
        if name in scorer.wanted and name not in possible
    ]
    names = [*world.fields, *(world.derived(units.factual[:2, 0].copy()) if "M2" in scorer.wanted else ())]
    if absent := [name for name in names if name not in scorer.scales]:
        problems.append(f"scales: has none for {', '.join(absent)}: add them, as `dyneff calibrate` prints them")
    if problems:
        raise InputError(*problems)
