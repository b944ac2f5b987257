"""Whether a ledger whose hashes hold also tells a sequence that dyneff could have written."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from dyneff.core.record import bare
from dyneff.protocol.model import Protocol
from dyneff.registry.events import Drew, Ended, Event, Exposed, Proved, Refused, Registered, Reproduced, Started
from dyneff.registry.ledger import Ledger


def contradictions(ledger: Ledger, protocols: Sequence[Protocol]) -> Iterator[str]:
    """`protocols` are those of the study's versions, in order."""
    sequence = _Sequence(protocols)
    for name, entry in ledger.entries.items():
        try:
            datetime.fromisoformat(entry.time)
            fault = sequence.take(entry.event)
        except ValueError:
            fault = "has an impossible time"
        if fault:
            yield f"registry/{ledger.study}: ledger entry {bare(name)}.json {fault}"


class _Sequence:
    def __init__(self, protocols: Sequence[Protocol]) -> None:
        self.protocols = protocols
        self.frozen: dict[int | None, str] = {}
        self.started: dict[str, Started] = {}
        self.steps: set[tuple[str, str]] = set()
        self.bound: set[int | None] = set()

    def take(self, event: Event) -> str | None:
        """What is wrong with the next event, if anything."""
        match event:
            case Registered():
                self.frozen[event.version] = event.digest
                return None
            case Proved() | Refused():
                return self._version(event)
            case Started():
                return self._start(event)
            case Drew() | Exposed() | Ended():
                return self._step(event)
            case Reproduced() if (event.attempt, "ended") not in self.steps:
                return f"speaks of {event.attempt}, which never ended"
        return None

    def _version(self, event: Proved | Refused | Started) -> str | None:
        if self.frozen.get(event.version) == event.digest:
            return None
        return f"names a version {event.version} that had not been frozen with that digest"

    def _start(self, event: Started) -> str | None:
        if self.started.setdefault(event.attempt, event) is not event:
            return f"starts {event.attempt} a second time"
        if event.purpose in ("pilot", "calibration"):
            return None if event.version is None else f"gives a {event.purpose} a version"
        if event.purpose != "first" and event.version not in self.bound:
            return f"starts a {event.purpose} before any binding attempt"
        if (event.purpose == "completion") != (event.continues in self.started):
            return "does not fit the attempt that it continues"
        return self._version(event)

    def _step(self, event: Drew | Exposed | Ended) -> str | None:
        if not (start := self.started.get(event.attempt)):
            return f"speaks of {event.attempt}, which never started"
        # Ctrl-C just after the closing entry adds another, which does not count.
        late = isinstance(event, Ended) and event.status == "interrupted"
        if {(event.attempt, event.kind), (event.attempt, "ended")} & self.steps and not late:
            return f"repeats a step of {event.attempt}, or follows its end"
        self.steps.add((event.attempt, event.kind))
        finished = isinstance(event, Ended) and event.status == "finished"
        if start.purpose == "first" and (finished or isinstance(event, Exposed)):
            self.bound.add(start.version)
        if isinstance(event, Ended) and finished and start.version and start.version in self.frozen:
            claims = self.protocols[start.version - 1].claims
            if not (event.outcome and event.rows) or event.claims.keys() != claims.keys():
                return f"does not record the scores and claims of version {start.version}"
        return None
