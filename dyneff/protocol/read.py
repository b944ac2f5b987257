"""A file → a valid protocol, or every problem with it at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from dyneff.core.errors import suggest
from dyneff.core.record import Record
from dyneff.core.verdict import show
from dyneff.protocol import claims, parts
from dyneff.protocol.document import Document, Location, Problem, read_document
from dyneff.protocol.model import Protocol
from dyneff.protocol.validate import cross_check

_REMEDIES = {
    "model_type": "must be a mapping of keys to values",
    "dict_type": "must be a mapping of keys to values",
    "tuple_type": "must be a list, as in [a, b]",
    "string_type": "must be text: put it in quotes",
    "float_parsing": "must be a number, with a dot for decimals",
    "int_parsing": "must be a whole number",
    "string_pattern_mismatch": "must be at most 64 letters, digits, dots, dashes and underscores",
}
_SECTIONS = ("strata", "edits", "splits", "panels", "carriers", "controls", "claims", "diagnostics")


@dataclass(frozen=True)
class Source:
    """A protocol, with the folder that its paths start from and the means to point at its lines."""

    protocol: Protocol
    folder: Path
    document: Document


def read_protocol(path: Path, name: str) -> Source:
    """`name` is how messages call the file."""
    return validate_document(read_document(path, name), path.parent)


def validate_document(document: Document, folder: Path) -> Source:
    try:
        protocol = Protocol.model_validate(document.value)
    except ValidationError as error:
        problems = list(_explain(error.errors(), document.value))
        raise document.error(document.problems + problems + _beyond(problems, document.value)) from None
    if problems := document.problems + list(cross_check(protocol)):
        raise document.error(problems)
    return Source(protocol, folder, document)


def check_schema(source: Source) -> None:
    """Hold the protocol to the published JSON Schema too, so that other tools read it as dyneff does."""
    from jsonschema import Draft202012Validator  # slow to import, and most commands never get here

    errors = Draft202012Validator(Protocol.model_json_schema()).iter_errors(source.protocol.plain())
    if problems := [(tuple(error.absolute_path), error.message) for error in errors]:
        raise source.document.error(problems)


def _beyond(problems: list[Problem], value: Any) -> list[Problem]:
    """The cross-checks of whatever did validate, so that one typo does not hide the other problems."""
    if not isinstance(value, dict):
        return []
    stand_ins = {"format": 1, "name": "study", "coverage": 1}
    rest = {key: dict(item) if isinstance(item, dict) else item for key, item in value.items()}
    broken: set[Location] = set()
    for at, _ in problems:
        if len(at) > 1 and at[0] in _SECTIONS:
            rest.get(str(at[0]), {}).pop(at[1], None)
            broken.add(at[:2])
        elif at and at[0] in (*stand_ins, "title", "scope", "prior_knowledge"):
            rest.pop(str(at[0]), None)
    rest = {key: item for key, item in rest.items() if key in Protocol.model_fields}
    try:
        return list(cross_check(Protocol.model_validate(stand_ins | rest), frozenset(broken)))
    except ValidationError:
        return []


def _locate(error: ErrorDetails, value: Any) -> Location:
    """The error's place in the file, without the names that pydantic gives to a union's branches."""
    at: list[str | int] = []
    for part in error["loc"]:
        in_list = isinstance(value, list) and isinstance(part, int)
        if in_list or (isinstance(value, dict) and part in value):
            at.append(part)
            value = value[part]
    return (*at, error["loc"][-1]) if error["type"] == "missing" else tuple(at)


def _explain(errors: list[ErrorDetails], value: Any) -> Iterator[Problem]:
    found: dict[Location, list[ErrorDetails]] = {}
    for error in errors:
        found.setdefault(_locate(error, value), []).append(error)
    inner = {at[:length] for at in found for length in range(len(at))}
    for at, choices in found.items():
        # Of a union's branches, the one that got furthest into the value is the one that was meant.
        error = min(choices, key=lambda each: each["type"].endswith("_type"))
        kind = error["type"]
        if at in inner and (kind.endswith("_type") or kind in ("literal_error", "too_short")):
            continue
        if kind == "extra_forbidden":
            if len(choices) > 1 or at[-1] not in ("from", "smallest_of"):
                yield at, f'unknown key "{at[-1]}" {suggest(str(at[-1]), _keys_beside(at))}'
        elif kind == "missing":
            if at[-1] not in ("from", "smallest_of"):
                yield at, "is missing: add it"
        elif kind == "too_short":
            yield at, "is empty: give at least one item"
        elif kind == "value_error":
            yield at, error["msg"].removeprefix("Value error, ")
        else:
            remedy = _REMEDIES.get(kind) or error["msg"].replace("Input should", "must")
            given = "empty" if error["input"] is None else show(error["input"])[:60]
            yield at, f"is {given}, but {remedy}"
    for at in {at[:-1] for at in found if at[-1:] == ("from",) and at[:-1] + ("smallest_of",) in found}:
        if all(found[(*at, key)][0]["type"] == "missing" for key in ("from", "smallest_of")):
            yield at, "must be a number, {smallest_of: [...]} or {from: CLAIM}"
        elif all(found[(*at, key)][0]["type"] == "extra_forbidden" for key in ("from", "smallest_of")):
            yield at, "has both `smallest_of` and `from`: keep one"


_RECORDS: dict[str, tuple[type[Record], ...]] = {
    "strata": (parts.Stratum,),
    "where": (parts.Range,),
    "edits": (parts.Edit,),
    "splits": (parts.Split,),
    "panels": (parts.Panel,),
    "train": (parts.Recipe,),
    "probe": (parts.Probe,),
    "carriers": (parts.Carrier,),
    "basis": (parts.Borrowed,),
    "map": (parts.Map,),
    "refine": (parts.Refinement,),
    "actions": (parts.Actions,),
    "table": (parts.ScoreTable,),
    "columns": (parts.Columns,),
    "claims": (claims.Claim,),
    "controls": (claims.Control,),
    "for_every": (claims.Subset,),
    "rank": (claims.SmallestOf, claims.RankFrom),
    "diagnostics": (claims.Diagnostic,),
}


def _keys_beside(at: Location) -> list[str]:
    """The keys allowed where an unknown one stands. A section's second step is a user's name, not a key."""
    steps = [step for index, step in enumerate(at[:-1]) if index != 1 or at[0] not in _SECTIONS]
    records = next((_RECORDS[str(step)] for step in reversed(steps) if step in _RECORDS), (Protocol,))
    return [field.alias or name for record in records for name, field in record.model_fields.items()]
