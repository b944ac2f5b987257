"""The verdict on a study: its outcome, how far it can be trusted, and what happened on the way."""

from html import escape
from typing import Literal

from pydantic import JsonValue

from dyneff.core.decisions import ClaimSummary, Outcome, worst
from dyneff.core.record import Digest, Record
from dyneff.core.text import moment

Standing = Literal["exploratory", "post_hoc", "self_reported", "preregistered"]
EXIT_CODES = {"supported": 0, "not_supported": 10, "inconclusive": 11}


class Difference(Record):
    """One value that differs between two protocols. None stands for absent."""

    path: str
    registered: JsonValue
    found: JsonValue
    note: str = ""

    def __str__(self) -> str:
        before, after = (show(value) for value in (self.registered, self.found))
        return f"{self.path}: {before} → {after}" + (f" ({self.note})" if self.note else "")


def show(value: JsonValue) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(item)}" for key, item in value.items() if item is not None) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(show, value)) + "]"
    return "absent" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


class Caveat(Record):
    """Something that weakens the verdict."""

    kind: Literal[
        "amendment", "repeat", "related", "dropped", "imported", "library", "attempts", "storage", "seen",
        "rejudged", "reworded", "not lasting",
    ]  # fmt: skip
    text: str


class Amendment(Record):
    version: int
    time: str
    reason: str
    seen: str
    """What had been seen by then, in words."""
    late: bool
    """Whether a confirmation score had been stored."""
    differences: tuple[Difference, ...]


class Proof(Record):
    """Evidence from outside the workspace that a version was frozen."""

    kind: Literal["timestamp", "published"]
    version: int
    url: str
    time: str
    """The authority's time for a time stamp. For a posting, when the author recorded it."""


class Event(Record):
    """A ledger entry in words."""

    time: str
    kind: str
    text: str


class Summary(Record):
    """The outcome of one attempt, or under one version's rules."""

    label: str
    outcome: Outcome
    claims: dict[str, ClaimSummary]


class OtherStudy(Record):
    """Another study of the workspace, related or not."""

    study: str
    outcome: Outcome | None
    """Of its latest version."""
    state: str
    """In words, with its standing and the outcomes of earlier versions."""

    def __str__(self) -> str:
        return f"{self.study}: {self.state}"


class Wording(Record):
    """What a version said in words. No rule reads it."""

    version: int
    title: str
    scope: str
    prior_knowledge: str
    asks: dict[str, str]
    descriptions: JsonValue = None


class Verdict(Record):
    format: Literal[1] = 1
    study: str
    title: str
    version: int | None
    """None for a pilot."""
    digest: Digest
    frozen: str | None
    outcome: Outcome
    standing: Standing
    standing_reasons: tuple[str, ...]
    claims: dict[str, ClaimSummary]
    """Those of the binding attempt."""
    caveats: tuple[Caveat, ...]
    proofs: tuple[Proof, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    rejudged: Summary | None = None
    """What today's judge makes of the scores, if it was mended since and decides otherwise."""
    original: Summary | None = None
    """After a late amendment, the verdict under the rules that stood before it."""
    repeats: tuple[Summary, ...] = ()
    frozen_wording: Wording | None = None
    """The words that stood when confirmation scores were first stored, if they were amended afterwards."""
    others: tuple[OtherStudy, ...] = ()
    report: str
    database: str | None
    rollouts: int
    """The unit rollouts that this call computed."""

    @property
    def exit_code(self) -> int:
        if self.version is None:
            return 0
        outcome = worst([self.outcome, (self.rejudged or self).outcome])
        if outcome == "supported":
            return 0 if self.standing == "preregistered" else 12
        return EXIT_CODES[outcome]

    @property
    def headline(self) -> str:
        return f"{self.study}: {in_words(self.outcome, self.standing, self.rejudged)}"

    def __str__(self) -> str:
        lines = [self.headline, *(f"  {reason}" for reason in self.standing_reasons)]
        lines.append(self.digest + (f" (version {self.version}, frozen {moment(self.frozen)})" if self.frozen else ""))
        if self.frozen:
            proofs = ", ".join(f"{proof.kind} at {proof.url}" for proof in self.proofs)
            lines.append(f"Outside proof: {proofs or 'none, only the local ledger'}")
        width = max(map(len, self.claims))
        for role in ("confirmatory", "exploratory"):
            rows = [
                f"  {name:<{width}}  {words(claim.outcome):<13}  "
                + "; ".join(filter(None, (self._today(name), claim.effect, claim.reason)))
                for name, claim in self.claims.items()
                if claim.role == role
            ]
            lines += ["", f"{role.capitalize()} claims", *rows] if rows else []
        if self.caveats:
            lines += ["", "Bear in mind", *(f"  {caveat.text}" for caveat in self.caveats)]
        if self.others:
            lines += ["", "Other studies in this workspace", *(f"  {each}" for each in self.others)]
        return "\n".join([*lines, "", f"Report: {self.report}"])

    def _today(self, name: str) -> str:
        outcome = (self.rejudged or self).claims[name].outcome
        return "" if outcome == self.claims[name].outcome else f"{words(outcome)} by today's judge"

    def __repr__(self) -> str:
        return f"<Verdict {self.headline}>"

    def _repr_html_(self) -> str:
        head, rest = str(self).split("\n", 1)
        return f"<strong>{escape(head)}</strong><pre style='white-space:pre-wrap'>{escape(rest)}</pre>"


def words(name: str) -> str:
    return name.replace("_", " ")


def in_words(outcome: Outcome, standing: Standing, rejudged: Summary | None = None) -> str:
    if rejudged and rejudged.outcome != outcome:
        return f"recorded as {words(outcome)}, and {words(rejudged.outcome)} by today's judge, {words(standing)}"
    return f"{words(outcome)}, {words(standing)}"


def same_decision(one: ClaimSummary, other: ClaimSummary) -> bool:
    """An entry of 0.1.0 has no `chosen`, since only a rank could be selected."""
    if one.chosen and other.chosen and one.chosen != other.chosen:
        return False
    return (one.outcome, one.selected) == (other.outcome, other.selected)
