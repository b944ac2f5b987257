"""All that a report is made from. Rendering reads nothing else: no file, no clock."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dyneff.core.decisions import Judgement
from dyneff.core.verdict import Amendment, Difference, Event, Proof, Verdict
from dyneff.protocol.model import Protocol
from dyneff.registry.events import Environment
from dyneff.registry.lock import Lock

if TYPE_CHECKING:
    from dyneff.core.table import Tables


@dataclass(frozen=True)
class Registration:
    """A frozen version and its history. For a pilot, the lock that freezing would give."""

    lock: Lock
    digest: str
    version: int | None
    frozen: str | None
    proofs: tuple[Proof, ...]
    amendments: tuple[Amendment, ...]
    timeline: tuple[Event, ...]
    environment: Environment | None
    """At registration."""


@dataclass(frozen=True)
class ReportData:
    registration: Registration
    verdict: Verdict
    """Its outcome and claims are the binding attempt's."""
    judgement: Judgement
    """Of `tables`."""
    tables: "Tables"
    binding: bool
    """False when the binding attempt's scores are not in this workspace, and a repeat's are shown."""
    environment: Environment
    """Of the attempt that is shown."""
    piloted: Protocol | None = None
    """The part of the lock's protocol that a pilot ran."""

    @property
    def protocol(self) -> Protocol:
        return self.piloted or self.registration.lock.protocol


@dataclass(frozen=True)
class Refusal:
    registration: Registration
    time: str
    differences: tuple[Difference, ...]


@dataclass(frozen=True)
class Listing:
    """One line of the index."""

    study: str
    title: str
    state: str
    """In words, such as `supported, preregistered` or `registered, not run`."""
    pages: dict[str, str]
    """Label → file name, beside the index."""
