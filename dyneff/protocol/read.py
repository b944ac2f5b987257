"""A file → a valid protocol, or every problem with it at once."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dyneff.protocol.document import MAX_PROBLEMS, Document, Location, Problem, read_document
from dyneff.protocol.explain import UNKNOWN_KEY, explain
from dyneff.protocol.model import Protocol
from dyneff.protocol.validate import cross_check

_SECTIONS = (
    *("strata", "edits", "splits", "panels", "sites", "carriers", "metrics"),
    *("thresholds", "controls", "claims", "diagnostics"),
)
_STAND_INS: dict[str, Any] = {
    "format": 1,
    "name": "study",
    "world": "world@1",
    "table": {"units_per_stratum": 1},
    "coverage": 1,
    "thresholds": {},
    "panels": {"panel": {"checkpoints": ["checkpoint"], "require": 1}},
    "claims": {"claim": {"panel": "panel", "route": "route"}},
}

Fill = Callable[[dict[str, Any]], dict[str, Any]]
"""Gives top-level values to put in before validating."""


@dataclass(frozen=True)
class Source:
    """A protocol, with the folder that its paths start from and the means to point at its lines."""

    protocol: Protocol
    folder: Path
    document: Document


def read_protocol(path: Path, name: str, fill: Fill | None = None) -> Source:
    """`name` is how messages call the file."""
    document = read_document(path, name)
    if fill and isinstance(document.value, dict):
        document.value |= fill(document.value)
    return validate_document(document, path.parent)


def validate_document(document: Document, folder: Path) -> Source:
    try:
        protocol = Protocol.model_validate(document.value)
    except ValidationError as error:
        problems = list(islice(explain(error.errors(), document.value), MAX_PROBLEMS + 1))
        raise document.error(document.problems + problems + _beyond(problems, document.value)) from None
    if problems := document.problems + list(islice(cross_check(protocol), MAX_PROBLEMS + 1)):
        raise document.error(problems)
    return Source(protocol, folder, document)


def _beyond(problems: list[Problem], value: Any) -> list[Problem]:
    """The cross-checks of whatever did validate, so that one typo does not hide the other problems."""
    if not isinstance(value, dict):
        return []
    # Through JSON, so that what YAML aliases share is removed in one place only.
    rest, unread = json.loads(json.dumps(value)), set[Location]()
    for at, text in problems:
        if not text.startswith(UNKNOWN_KEY):
            at = at[: 2 if at[0] in _SECTIONS else 1]
            unread.add(at)
        _remove(rest, at)
    stand_ins = {key: item for key, item in _STAND_INS.items() if (key,) in unread}
    emptied = {key: dict[str, Any]() for key in ("panels", "claims") if not rest.get(key)}
    try:
        protocol = Protocol.model_validate(rest | stand_ins | {key: _STAND_INS[key] for key in emptied})
    except ValidationError:
        return []
    found = islice(cross_check(protocol.model_copy(update=emptied), frozenset(unread)), MAX_PROBLEMS)
    return [(at, text) for at, text in found if not (at and any(at[: len(gone)] == gone[: len(at)] for gone in unread))]


def _remove(value: Any, at: Location) -> None:
    try:
        for step in at[:-1]:
            value = value[step]
        del value[at[-1]]
    except LookupError:
        pass  # it was missing, or lay inside something that has gone
