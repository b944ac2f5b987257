"""dyneff's own terms, for a reader who has never met them."""

from collections.abc import Collection
from typing import Any

from dyneff.core.verdict import show
from dyneff.protocol.model import Protocol
from dyneff.routes import ROUTES

_SHARED = {
    "stratum": "a kind of unit. A claim must hold in each one by itself",
    "checkpoint": "one trained model",
    "panel": "a set of checkpoints, of which a stated number must pass",
    "control": "a second route, which must pass, fail, do worse or agree, to rule out another explanation",
    "threshold": "the bound that a unit's score must keep to",
    "coverage": "the share of units that meet every threshold",
    "cell": "the units of one stratum, on one checkpoint, by one route",
    "confirmatory": "of a claim that counts towards the study's outcome",
    "exploratory": "of a claim that is reported, and does not count towards a confirmatory outcome",
    "digest": "a SHA-256 hash of the frozen protocol and its files. Any change to them gives another",
}
TABLE_WORDS = {
    "unit": "one scored trial: a row of the table, for each checkpoint and route",
    "route": "one experimental condition",
    **_SHARED,
}
_WORDS = {
    "edit": "a change to the world at one moment, such as a push on an object, which leads to another future",
    "patch": "a change to the model's hidden state, meant to make it imagine the edited future without seeing the edit",
    "anchor": "the frame at which the edit is made, and from which the model imagines on by itself",
    "unit": "one trial: a history up to the anchor, an edit, and the true futures with and without it",
    "route": "one experimental condition: a way to put the edit into the model, or to leave it out",
    "carrier": "the directions of the hidden state in which a patch is made, and the rule that makes it",
    "effect": "the difference between the future with an edit or a patch and the future without",
    "factual error": "how far the model's future is from the true one when nothing is edited: the root mean square "
    "error, with each field divided by its scale. An effect says little where this is large",
    "scale": "the typical size of a field, by which its errors are divided so that fields can be compared",
    "rank": "the number of a carrier's directions",
    "split": "a set of units with one purpose, such as fitting, developing or confirming. No unit is in two",
    **_SHARED,
}
PLURALS = {"patch": "patches", "stratum": "strata"}
_METRICS = {
    "M1": "the error of the edited field at the anchor, divided by that field's scale",
    "M2": "the root mean square error at the anchor of the features derived from the state, each divided by its scale",
    "M3": "the root mean square error of the whole imagined future, with each field divided by its scale",
    "M4": "the largest error at the anchor among the fields that were not edited, each divided by its scale",
    "M5": "the largest breach of the world's own laws in the imagined future, in scaled units",
    "recovery": "how much of the edit's true effect on the future the model reproduces: 1 less the distance between "
    "its effect and the true one, over the size of the true one. Doing nothing scores 0, and a perfect patch 1",
    "gain": "how far the model's effect goes in the direction of the true one. 0 is not at all, and 1 is just as far",
}


def words(protocol: Protocol) -> dict[str, str]:
    found = dict(_WORDS)
    if protocol.names("site"):
        found["site"] = "the place in the model at which the hidden state is read and patched"
    if protocol.names("beta"):
        found["β"] = "the factor that a patch is multiplied by, which the protocol calls beta"
    return found


def routes(used: Collection[str]) -> dict[str, str]:
    return {name: route.meaning for name, route in ROUTES.items() if name in used}


def metric(protocol: Protocol, name: str) -> str:
    if name in protocol.metrics:
        use = protocol.metrics[name]
        if kind := protocol.effect_kind(name):
            return f"{_METRICS[kind]}. Here with {show(use.arguments)}" if use.arguments else _METRICS[kind]
        return f"the study's own metric, {show(use.plain())}"
    return _METRICS[name]


def condition(feature: str, test: Any) -> str:
    if isinstance(test, bool):
        return feature if test else f"no {feature}"
    if isinstance(test, dict):
        ends = {"min": "at least", "max": "at most"}
        bounds = [f"{words} {test[end]:.4g}" for end, words in ends.items() if test.get(end) is not None]
        return f"{feature} {' and '.join(bounds)}"
    return f"{feature} {show(test)}"
