"""Predictors made from simulator truth alone: one that ignores the edit, and one that is perfect."""

from dyneff.core.errors import InputError
from dyneff.core.series import CARRIER_ROUTES
from dyneff.core.table import Table
from dyneff.metrics.scoring import Scorer, available, truth_of
from dyneff.units.edits import misdirect
from dyneff.units.units import Units, branch

MISDIRECTED = ("wrong_object", "wrong_vector", "wrong_sign")


def predictor(route: str, own: str, works: bool) -> str:
    """What stands in for a route, when the claim's `own` route works perfectly or does nothing at all."""
    if route == "factual":
        return route
    if route in ("native", "full_hidden"):
        return "perfect" if works or own not in ("native", "full_hidden") else "ignore"
    if works and route in CARRIER_ROUTES:
        return "perfect"
    return route if works and route in MISDIRECTED else "ignore"


def score(scorer: Scorer, units: Units, name: str) -> Table:
    if name in MISDIRECTED:
        request = misdirect(name, units.request, units.edit, scorer.world.fields)
        decoded = branch(scorer.world, units.factual, request, units.actions, units.edit_frame)[:, units.anchor :]
    else:
        decoded = truth_of(units, "native" if name == "perfect" else "factual")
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
