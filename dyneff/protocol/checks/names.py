"""What the checks of a protocol share: names that refer to nothing, and values that cannot be met."""

import re
from collections.abc import Collection, Iterator, Mapping

from dyneff.core.errors import suggest
from dyneff.protocol.document import Location, Problem
from dyneff.protocol.model import Protocol
from dyneff.protocol.values import Range, is_absolute

_USE = re.compile(r"[\w.-]+@[0-9]+|[\w-]+(\.[\w-]+)*(?<!\.py):\w+(\.\w+)*")
Problems = Iterator[Problem]


class Checks:
    def __init__(self, protocol: Protocol, unread: frozenset[Location]) -> None:
        self.protocol, self.unread = protocol, unread

    def refer(self, at: Location, name: str, section: str) -> Problems:
        known = getattr(self.protocol, section)
        if name not in known and not {(section,), (section, name)} & self.unread:
            yield at, f'"{name}" is not in `{section}` {suggest(name, known)}'

    def component(self, at: Location, use: str) -> Problems:
        if not _USE.fullmatch(use):
            forms = "`NAME@VERSION` for a built-in, or `module:name` for your own, with no folder and no `.py`"
            yield at, f'"{use}" is not a name that can be loaded: write {forms}'

    def ranges(self, at: Location, where: Mapping[str, object]) -> Problems:
        for name, bounds in where.items():
            if not isinstance(bounds, Range):
                continue
            if bounds.min is None and bounds.max is None:
                yield (*at, name), "is empty: give `min`, `max` or both"
            elif bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
                yield (*at, name), "has `min` above `max`: swap them"

    def distinct(self, at: Location, columns: Collection[str]) -> Problems:
        """SQL does not tell column names apart by case."""
        seen: dict[str, str] = {}
        for name in sorted(columns):
            if (first := seen.setdefault(name.lower(), name)) != name:
                yield at, f'"{first}" and "{name}" differ only in case, which SQL does not see: rename one'

    def split(self, at: Location, name: str, roles: Collection[str], use: str) -> Problems:
        yield from self.refer(at, name, "splits")
        if (split := self.protocol.splits.get(name)) and split.role not in roles:
            wanted = " or ".join(roles)
            yield at, f'"{name}" is a {split.role} split, which may not be {use}: use a {wanted} split'

    def slots(self, split: str | None) -> tuple[str, ...] | None:
        found = self.protocol.splits.get(split or "")
        edit = self.protocol.edits.get(found.edits) if found else None
        return edit.fields if edit else None

    def relative(self, at: Location, path: str) -> Problems:
        if is_absolute(path):
            yield at, "is an absolute path: give it relative to the protocol file"
