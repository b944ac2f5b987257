"""What a ledger entry can say."""

from typing import Annotated, Literal

from pydantic import Field

from dyneff.core.decisions import ClaimSummary, Outcome
from dyneff.core.record import Digest, Record
from dyneff.core.verdict import Difference

AttemptId = Annotated[str, Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")]
"""The name of an attempt's folder under `runs/NAME/`."""


class Checkpoint(Record):
    panel: str
    id: str
    tensors: Digest | None = None
    """Of the tensors' values, whatever file they came in. None until a recipe has been trained."""
    recipe: Digest | None = None
    """Of all that training depends on, if dyneff trains it."""
    file: Digest | None = None
    """Of a pinned file with the panel's `key` and `prefix`, whatever the adapter makes of it."""

    values: tuple[str, ...] = ()
    """A mark for the values of each tensor, whatever it is called."""

    def same(self, other: "Checkpoint") -> bool:
        """Tensors may have been renamed, added or left out. Checkpoints that only share some are not the same."""
        fewer, more = sorted((set(self.values), set(other.values)), key=len)
        if fewer and fewer <= more:
            return True
        return bool({self.tensors, self.recipe, self.file} & {other.tensors, other.recipe, other.file} - {None})


class UnitsUsed(Record):
    split: str
    role: str
    count: int
    digest: Digest
    marks: tuple[str, ...]
    """A few fingerprints, by which another use of the same units is recognised."""


class Environment(Record):
    python: str
    platform: str
    libraries: dict[str, str]
    device: str | None = None
    workers: int | None = None


class Registered(Record):
    """A version was frozen. Those after the first are amendments, and have a reason."""

    kind: Literal["registered"] = "registered"
    version: int = Field(ge=1)
    digest: Digest
    source: str
    """The protocol file, relative to the workspace."""
    reason: str | None = None
    checkpoints: tuple[Checkpoint, ...]
    environment: Environment
    not_lasting: tuple[str, ...] = ()
    """The claims that a predictor whose effect fades after step 1 would win."""


class Proved(Record):
    """A time stamp was obtained for a version, or the author posted its digest."""

    kind: Literal["proved"] = "proved"
    version: int
    digest: Digest
    proof: Literal["timestamp", "published"]
    url: str
    token: Digest | None = None
    """Of the authority's raw reply, which is kept as `proofs/HEX.tsr`."""
    stamped: str | None = None
    """The time in that reply."""


class Refused(Record):
    kind: Literal["refused"] = "refused"
    version: int
    digest: Digest
    differences: tuple[Difference, ...]


class Trained(Record):
    kind: Literal["trained"] = "trained"
    checkpoint: Checkpoint
    file: Digest
    settings: Digest | None = None
    """Of the recipe without the user's code. None when no such code took part."""
    loss: float
    units: tuple[UnitsUsed, ...]


class Started(Record):
    """Written before any computing."""

    kind: Literal["started"] = "started"
    attempt: AttemptId
    purpose: Literal["first", "completion", "repeat", "pilot", "calibration"]
    version: int | None
    """None before freezing."""
    digest: Digest
    continues: AttemptId | None = None
    """For a completion, the binding attempt."""
    retrain: bool = False
    scores_file: Digest | None = None
    environment: Environment


class Drew(Record):
    """The units and checkpoints of an attempt, written before it scores any."""

    kind: Literal["drew"] = "drew"
    attempt: AttemptId
    units: tuple[UnitsUsed, ...]
    checkpoints: tuple[Checkpoint, ...]


class Exposed(Record):
    """Written just before an attempt stores its first confirmation score."""

    kind: Literal["exposed"] = "exposed"
    attempt: AttemptId


class Ended(Record):
    kind: Literal["ended"] = "ended"
    attempt: AttemptId
    status: Literal["finished", "broken", "interrupted"]
    error: str | None = None
    rows: Digest | None = None
    """Of every stored table but the decisions, which follow from the others."""
    complete: bool = False
    outcome: Outcome | None = None
    claims: dict[str, ClaimSummary] = Field(default_factory=dict)
    rollouts: int = 0
    libraries: dict[str, str] = Field(default_factory=dict)
    """The distributions that the run imported."""
    reproduces: bool | None = None
    """After an amendment: whether the confirmation scores are those stored under earlier versions."""
    notes: tuple[str, ...] = ()
    mends: int = Field(0, ge=0)
    """How many faults of earlier judges had been mended in this one."""
    fields: tuple[str, ...] = ()
    """The fields of the world's state."""


class Reproduced(Record):
    """Earlier versions' scores were not at hand when an attempt ended. They have since been found to be its own."""

    kind: Literal["reproduced"] = "reproduced"
    attempt: AttemptId


Event = Registered | Proved | Refused | Trained | Started | Drew | Exposed | Ended | Reproduced


class Entry(Record):
    """One file of the ledger. It is named after its own digest."""

    format: Literal[1] = 1
    study: str
    time: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$")]
    parents: tuple[Digest, ...]
    """The entries that had no successor when this one was written."""
    event: Event = Field(discriminator="kind")
