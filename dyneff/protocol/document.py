"""YAML or JSON text → plain values, and the line that each came from.

Values are built from the parser's events, not by a loader, because loaders hide repeated keys behind
merges, follow `%YAML 1.1` into other readings, turn the id `007` into 7 and expand aliases without bound.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from dyneff.core.errors import InputError
from dyneff.core.text import visible
from dyneff.protocol.values import MAX_BYTES, MAX_DEPTH, MAX_NUMBER, MAX_VALUES

Location: TypeAlias = tuple[str | int, ...]
Problem: TypeAlias = tuple[Location, str]

MAX_PROBLEMS = 100
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]*)")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(?:(\s*):)?')


def dotted(location: Location) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).removeprefix(".")


@dataclass
class Document:
    name: str
    value: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def line(self, location: Location) -> int:
        prefixes = (location[:length] for length in range(len(location), -1, -1))
        return next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), 1)

    def error(self, problems: list[Problem]) -> InputError:
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: self.line(problem[0]))
        lines = [f"{self.name}:{self.line(at)}: {dotted(at) or 'protocol'}: {text}" for at, text in ordered]
        more = [f"{self.name}: has more problems than these"] * (len(lines) > MAX_PROBLEMS)
        return InputError(*map(visible, lines[:MAX_PROBLEMS]), *more)


def read_text(path: Path, name: str, limit: int | None = None) -> str:
    try:
        if limit and path.stat().st_size > limit:
            raise InputError(f"{name}: is larger than the limit of {limit:,} bytes")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name}: is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}") from None


def read_document(path: Path, name: str) -> Document:
    text = read_text(path, name, MAX_BYTES)
    document = Document(name)
    try:
        _Builder(document, iter(YAML(typ="safe", pure=True).parse(_as_yaml(text)))).run()
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = _remedy(text.split("\n")[max(0, line - 2) : line])
        raise InputError(f"{name}:{line}: not valid YAML or JSON: {error.problem}: {remedy}") from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise InputError(f"{name}: not valid YAML or JSON: {str(error).splitlines()[0]}") from None
    return document


def _remedy(lines: list[str]) -> str:
    """For a syntax error, whose cause is often on the line before and may be invisible."""
    if any("\N{NO-BREAK SPACE}" in line for line in lines):
        return "replace the no-break space with a plain one"
    if any(line.lstrip(" ").startswith("\t") for line in lines):
        return "indent with spaces, not tabs"
    return "check the indentation, brackets and quotes here and on the line above"


def _as_yaml(text: str) -> str:
    """JSON respelt, line for line, where YAML would refuse it or read it otherwise. Other text as it is."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text

    def respell(token: re.Match[str]) -> str:
        return json.dumps(json.loads(token[1])) + ("" if token[2] is None else ":" + token[2])

    return _JSON_TOKEN.sub(respell, text).replace("\t", " ")


class _Spelt:
    """A number that remembers its spelling, for when it is a name: the id 1.10 is not 1.1."""

    text: str

    def __str__(self) -> str:
        return self.text


class _Whole(_Spelt, int):
    pass


class _Decimal(_Spelt, float):
    pass


class _Builder:
    def __init__(self, document: Document, stream: Iterator[Any]) -> None:
        self.document, self.stream = document, stream
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.count = self.deepest = 0

    def run(self) -> None:
        starts = (event for event in self.stream if isinstance(event, events.DocumentStartEvent))
        if next(starts, None):
            self.document.value = self.build(next(self.stream), ())
        for start in starts:
            if self.build(next(self.stream), ()) is not None:
                raise self.stop(start, "holds a second document: remove the `---` line")

    def stop(self, event: Any, text: str) -> InputError:
        return InputError(f"{self.document.name}:{event.start_mark.line + 1}: {text}")

    def grow(self, event: Any, values: int, depth: int) -> None:
        self.count += values
        self.deepest = max(self.deepest, depth)
        if self.count > MAX_VALUES:
            raise self.stop(event, f"holds more than the limit of {MAX_VALUES:,} values")
        if depth > MAX_DEPTH:
            raise self.stop(event, f"is nested deeper than the limit of {MAX_DEPTH} levels")

    def build(self, event: Any, at: Location) -> Any:
        self.document.lines.setdefault(at, event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.stop(event, f"*{event.anchor} refers to no finished anchor")
            value, values, depth = self.anchors[event.anchor]
            self.grow(event, values, len(at) + depth)
            return value
        if event.ctag is not None:
            raise self.stop(event, "YAML tags are not read: remove the word that starts with `!`")
        before, outer, self.deepest = self.count, self.deepest, 0
        self.grow(event, 1, len(at))
        if isinstance(event, events.ScalarEvent):
            value = self.scalar(event, at)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self.build(item, (*at, index)) for index, item in enumerate(self.children())]
        else:
            value = self.mapping(at)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.count - before, self.deepest - len(at))
        self.deepest = max(self.deepest, outer)
        return value

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def mapping(self, at: Location) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for event in self.children():
            if not isinstance(event, events.ScalarEvent):
                raise self.stop(event, "a key must be a plain name")
            key = _clean(event.value)
            if key == "<<":
                raise self.stop(event, "merge keys (`<<`) can hide a repeated key: write the keys out")
            if key in found:
                first = self.document.lines[(*at, key)]
                self.document.problems.append(((*at, key), f"repeats the key on line {first}: remove one"))
            self.document.lines[(*at, key)] = event.start_mark.line + 1
            found[key] = self.build(next(self.stream), (*at, key))
        return found

    def scalar(self, event: Any, at: Location) -> Any:
        text = _clean(event.value)
        if event.style:
            return text
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if not _DECIMAL.fullmatch(text):
            return text
        if abs(float(text)) > MAX_NUMBER:
            self.document.problems.append((at, "is too large to hash exactly: use a number below 2^53"))
            return 1
        number = _Whole(text) if _WHOLE.fullmatch(text) else _Decimal(text)
        number.text = text
        return number


def _clean(text: str) -> str:
    """One spelling of accents, and JSON's surrogate pairs joined."""
    return unicodedata.normalize("NFC", text.encode("utf-16", "surrogatepass").decode("utf-16"))


def parse_json(text: str | bytes) -> Any:
    """JSON without the repeated keys and NaN that `json.loads` lets through."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")
        return found

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, object_pairs_hook=unique, parse_constant=refuse)
