"""The ledger: one file for each event, named after its own hash and naming the entries before it."""

import heapq
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar

from dyneff.core.errors import RefusedError
from dyneff.core.files import write_file
from dyneff.core.record import bare, digest
from dyneff.protocol.document import parse_json
from dyneff.registry.events import Entry, Event

E = TypeVar("E", bound=Event)
MAX_STORED_BYTES = 20_000_000


def read_stored(path: Path) -> tuple[Any, str]:
    """A JSON file that dyneff wrote, and its digest. Raises ValueError if it is not that."""
    try:
        if path.stat().st_size > MAX_STORED_BYTES:
            raise ValueError("too large")
        value = parse_json(path.read_text(encoding="utf-8-sig"))
        return value, digest(value)
    except (OSError, RecursionError) as error:
        raise ValueError(str(error)) from None


class Ledger:
    """Reading checks every entry. `entries` has each after its parents, and otherwise by time."""

    def __init__(self, folder: Path, study: str) -> None:
        self.folder, self.study = folder, study
        found, problems = {}, []
        for path in sorted(folder.glob("[!.]*.json")):
            try:
                value, name = read_stored(path)
                if bare(name) != path.stem:
                    raise ValueError("changed")
            except ValueError:
                problems.append(f"ledger entry {path.name} was edited: its content does not give its name")
                continue
            try:
                found[name] = Entry.model_validate(value)
            except ValueError:
                problems.append(f"ledger entry {path.name} is not of a format that this dyneff reads")
        for name, entry in found.items():
            if entry.study != study:
                problems.append(f"ledger entry {bare(name)}.json belongs to the study {entry.study}")
            for parent in entry.parents:
                if not (folder / f"{bare(parent)}.json").exists():
                    problems.append(f"ledger entry {bare(parent)}.json was removed: {bare(name)[:12]} names it")
        if problems:
            raise RefusedError(*(f"registry/{study}: {text}. Restore it from git or a backup" for text in problems))
        self.entries = {name: found[name] for name in _in_order(found)}

    def append(self, event: Event) -> Entry:
        named = {parent for entry in self.entries.values() for parent in entry.parents}
        time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        entry = Entry(study=self.study, time=time, parents=tuple(sorted(self.entries.keys() - named)), event=event)
        plain = entry.plain()
        name = digest(plain)
        write_file(self.folder / f"{bare(name)}.json", json.dumps(plain, indent=1, ensure_ascii=False) + "\n")
        self.entries[name] = entry
        return entry

    def of(self, kind: type[E]) -> list[tuple[str, E]]:
        """Events of one kind, each with its entry's name."""
        return [(name, entry.event) for name, entry in self.entries.items() if isinstance(entry.event, kind)]

    def time(self, name: str) -> str:
        return self.entries[name].time

    def precedes(self, first: str, second: str) -> bool:
        """Whether `first` was in the ledger when `second` was written. Merged branches give False both ways."""
        seen, front = set[str](), {second}
        while front and first not in seen:
            front = {parent for name in front for parent in self.entries[name].parents} - seen
            seen |= front
        return first in seen


def _in_order(entries: dict[str, Entry]) -> Iterator[str]:
    graph = TopologicalSorter({name: entry.parents for name, entry in entries.items()})
    graph.prepare()
    ready: list[tuple[str, str]] = []
    while graph.is_active():
        for name in graph.get_ready():
            heapq.heappush(ready, (entries[name].time, name))
        _, name = heapq.heappop(ready)
        graph.done(name)
        yield name
