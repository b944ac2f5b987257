"""pydantic's errors → problems in the file's own terms. What may stand where is read from the JSON Schema."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeAlias

from pydantic_core import ErrorDetails

from dyneff.core.errors import suggest
from dyneff.core.verdict import show
from dyneff.protocol.document import Location, Problem
from dyneff.protocol.model import Protocol

Placed: TypeAlias = tuple[Location, ErrorDetails]
Schema: TypeAlias = dict[str, Any]

UNKNOWN_KEY = "unknown key"
_KINDS = {
    "array": "a list in [ ]",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "object": "a mapping of keys to values",
    "string": "text",
}
_RULES = {
    "greater_than": "must be above {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be below {lt}",
    "less_than_equal": "must be at most {le}",
    "string_too_short": "must hold some text",
    "string_too_long": "must be at most {max_length} characters long",
    "string_pattern_mismatch": "must be at most 64 letters, digits, dots, dashes and underscores, "
    "starting with a letter or digit",
}


def explain(errors: list[ErrorDetails], value: Any) -> Iterator[Problem]:
    """At least one problem, if there is any error."""
    # A list whose items are all wrong is also reported as too short.
    errors = [each for each in errors if each["type"] != "too_short" or not each["input"]] or errors
    for at, error in _meant(errors, value, (), 0):
        yield at, _words(at, error)


def _meant(errors: list[ErrorDetails], value: Any, at: Location, depth: int) -> list[Placed]:
    """The errors under `at`, with only those of a union's branch that the author meant.

    A step of an error's path that is not in the value names a branch.
    """
    placed = [(at, error) for error in errors if len(error["loc"]) == depth]
    steps: dict[Any, list[ErrorDetails]] = {}
    for error in errors:
        if len(error["loc"]) > depth:
            steps.setdefault(error["loc"][depth], []).append(error)
    branches = []
    for step, found in steps.items():
        if step in value if isinstance(value, dict) else isinstance(value, list) and isinstance(step, int):
            placed += _meant(found, value[step], (*at, step), depth + 1)
        elif found[0]["type"] == "missing" and len(found[0]["loc"]) == depth + 1:
            placed.append(((*at, step), found[0]))
        elif step == "[key]":
            placed.append((at, {**found[0], "type": "key"}))
        else:
            branches.append(_meant(found, value, at, depth + 1))
    distances = [_distance(branch, at) for branch in branches]
    if len(branches) > 1 and min(distances) and distances.count(min(distances)) > 1:
        return [*placed, (at, {**branches[0][0][1], "type": "union_type", "input": value})]
    return placed + (branches[distances.index(min(distances))] if branches else [])


def _wrong_kind(error: ErrorDetails) -> bool:
    kind = error["type"]
    return kind.endswith(("_type", "_parsing")) or kind in ("literal_error", "int_from_float")


def _distance(branch: list[Placed], at: Location) -> float:
    """How unlike a union's branch the value is."""
    if any(place == at and _wrong_kind(error) for place, error in branch):
        return math.inf
    return sum(place[:-1] == at and error["type"] in ("missing", "extra_forbidden") for place, error in branch)


def _words(at: Location, error: ErrorDetails) -> str:
    kind, given = error["type"], error["input"]
    if kind == "extra_forbidden":
        keys = [key for form in _forms(at[:-1]) for key in form.get("properties", ())]
        return f'{UNKNOWN_KEY} "{at[-1]}" {suggest(str(at[-1]), keys)}'
    if kind == "missing":
        return "is missing: add it"
    if kind == "too_short":
        return "is empty: give at least one item"
    if kind == "key":
        return "is not a name: use 1 to 200 printable characters"
    if kind == "value_error":
        return error["msg"].removeprefix("Value error, ")
    remedy = error["msg"].replace("Input should", "must")
    if kind in _RULES:
        remedy = _RULES[kind].format_map({key: _number(each) for key, each in error["ctx"].items()})
    elif _wrong_kind(error) and (forms := _forms(at)):
        choices = dict.fromkeys(text for form in forms for text in _describe(form, len(forms) > 1))
        remedy = "must be " + " or ".join(choices)
        remedy += ": put it in quotes" * (list(choices) == ["text"] and isinstance(given, int | float))
        remedy += ", with a dot for decimals" * (kind == "float_parsing")
    shown = "empty" if given is None or given == "" else f'"{given}"' if isinstance(given, str) else show(given)
    return f"is {shown[:60]}{'…' * (len(shown) > 60)}, but {remedy}"


def _number(bound: Any) -> str:
    return f"{bound:,}".removesuffix(".0") if isinstance(bound, int | float) else str(bound)


def _describe(form: Schema, among_others: bool) -> list[str]:
    if "const" in form or "enum" in form:
        return [f"`{choice}`" for choice in form.get("enum") or [form["const"]]]
    if among_others and (keys := form.get("required") or form.get("properties")):
        return ["{" + ", ".join(f"{key}: …" for key in keys) + "}"]
    return [_KINDS[form["type"]]]


@cache
def _schema() -> Schema:
    return Protocol.model_json_schema()


def _forms(at: Location) -> list[Schema]:
    """The alternatives that the schema allows at a place."""
    if not at:
        return [_schema()]
    inner = (
        form.get("items")
        if isinstance(at[-1], int)
        else form.get("properties", {}).get(at[-1], form.get("additionalProperties"))
        for form in _forms(at[:-1])
    )
    return [form for node in inner if node for form in _alternatives(node)]


def _alternatives(node: Schema) -> list[Schema]:
    if "$ref" in node:
        return _alternatives(_schema()["$defs"][node["$ref"].rpartition("/")[2]])
    if "anyOf" in node:
        return [form for each in node["anyOf"] for form in _alternatives(each)]
    return [node] if node.get("type") in _KINDS else []
