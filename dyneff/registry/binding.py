"""Attempts as the ledger tells them, and which of them binds.

No rerun changes a verdict. A version's first attempt to store a confirmation score is binding;
completions carry it on; all later attempts are repeats.
"""

from dataclasses import dataclass

from dyneff.core.decisions import WORST_FIRST
from dyneff.core.errors import RefusedError
from dyneff.registry.events import Drew, Ended, Environment, Exposed, Reproduced, Started
from dyneff.registry.ledger import Ledger


@dataclass
class Attempt:
    entry: str
    time: str
    started: Started
    drew: Drew | None = None
    exposed: str | None = None
    """The name of its `exposed` entry."""
    ended: Ended | None = None
    reproduces: bool = False
    """Whether its confirmation scores were shown to be those stored under earlier versions."""

    @property
    def id(self) -> str:
        return self.started.attempt

    @property
    def finished(self) -> bool:
        return self.ended is not None and self.ended.status == "finished" and self.ended.outcome is not None

    @property
    def environment(self) -> Environment:
        """With the libraries that the workers found."""
        used = self.started.environment
        return used.changed(libraries=used.libraries | self.result.libraries)

    @property
    def result(self) -> Ended:
        assert self.ended
        return self.ended

    def has_other_weights_than(self, other: "Attempt") -> bool:
        """A recipe that is trained again, as in a clone, need not give the same weights."""
        ours, theirs = (
            {checkpoint.tensors for checkpoint in each.drew.checkpoints if checkpoint.recipe} if each.drew else set()
            for each in (self, other)
        )
        return ours != theirs


@dataclass(frozen=True)
class Binding:
    """A binding attempt and its completions, in order."""

    attempts: list[Attempt]

    @property
    def last(self) -> Attempt | None:
        """The finished attempt that gives the verdict: the first with complete evidence, or else the latest."""
        finished = [attempt for attempt in self.attempts if attempt.finished]
        return min((each for each in finished if each.result.complete), key=_badness, default=None) or (
            finished[-1] if finished else None
        )

    @property
    def complete(self) -> bool:
        return self.last is not None and self.last.result.complete


def _badness(attempt: Attempt) -> int:
    return WORST_FIRST.index(attempt.result.outcome or "inconclusive")


def attempts_in(ledger: Ledger) -> list[Attempt]:
    attempts: dict[str, Attempt] = {}
    for name, entry in ledger.entries.items():
        event = entry.event
        if isinstance(event, Started):
            attempts[event.attempt] = Attempt(name, entry.time, event)
        elif isinstance(event, Drew | Exposed | Ended | Reproduced):
            if event.attempt not in attempts:
                raise RefusedError(f"registry/{ledger.study}: the ledger has no start for attempt {event.attempt}")
            if isinstance(event, Drew):
                attempts[event.attempt].drew = event
            elif isinstance(event, Exposed):
                attempts[event.attempt].exposed = name
            elif isinstance(event, Reproduced):
                attempts[event.attempt].reproduces = True
            elif not attempts[event.attempt].ended:  # a later entry cannot take a result back
                attempts[event.attempt].ended = event
                attempts[event.attempt].reproduces = bool(event.reproduces)
    return list(attempts.values())


def bindings(attempts: list[Attempt], version: int) -> list[Binding]:
    """One, or none yet, or one for each branch that was merged."""
    own = [attempt for attempt in attempts if attempt.started.version == version]
    roots = [each for each in own if each.started.purpose == "first" and (each.exposed or each.finished)]
    return [Binding([root, *(each for each in own if each.started.continues == root.id)]) for root in roots]


def earlier_bindings(attempts: list[Attempt], version: int) -> list[Binding]:
    """Those whose confirmation scores a version must reproduce: all up to the first with complete evidence."""
    found: list[Binding] = []
    for number in range(1, version):
        found += [each for each in bindings(attempts, number) if any(attempt.exposed for attempt in each.attempts)]
        if any(each.complete for each in found):
            break
    return found


def deciding_attempt(attempts: list[Attempt], version: int) -> Attempt | None:
    """The attempt whose outcome stands: the worst of the bindings. None while any is unfinished."""
    lasts = [binding.last for binding in bindings(attempts, version)]
    finished = [last for last in lasts if last]
    return min(finished, key=_badness) if finished and len(finished) == len(lasts) else None
