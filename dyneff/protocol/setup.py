"""The parts of a protocol that say what is run: worlds, units, panels and carriers."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, StrictBool, model_validator

from dyneff.core.record import Record, added
from dyneff.core.text import groups_of
from dyneff.protocol.values import (
    Count,
    Distinct,
    FilePath,
    Filled,
    FrameIndex,
    Name,
    NotFlag,
    NotNegative,
    Number,
    Positive,
    Range,
    Seed,
    SomeNames,
    Steps,
)


class Component(Record):
    """A built-in world or model, or your own. Every other key is an argument of its factory."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)
    use: Name = Field(description="`NAME@VERSION` of a built-in, or `module:factory`.")

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def built_in(self) -> bool:
        return ":" not in self.use


Use = Annotated[
    Component,
    BeforeValidator(
        lambda value: {"use": value} if isinstance(value, str) else value, json_schema_input_type=Component | str
    ),
]


class Actions(Record):
    """Where actions come from. They are drawn once for each unit, and all its routes share them."""

    source: Literal["uniform", "world", "policy"] = Field(
        description="Uniform draws, the world's `actions`, or its `act` along the factual branch."
    )
    low: tuple[Number, ...] = Field((), description="For `uniform`: the least value of each component.")
    high: tuple[Number, ...] = Field((), description="For `uniform`: the greatest value of each component.")

    @model_validator(mode="after")
    def _bounds_fit(self) -> Self:
        if self.source != "uniform" and (self.low or self.high):
            raise ValueError("`low` and `high` apply only to `source: uniform`: remove them")
        if self.source == "uniform" and not 0 < len(self.low) == len(self.high):
            raise ValueError("give `low` and `high` as lists of the same length")
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("`low` is above `high`: swap them")
        return self


Where = dict[Name, StrictBool | Number | Range]


class Stratum(Record):
    """A kind of unit. A claim must hold in each stratum by itself."""

    scenes: Name = Field("default", description="The name that is handed to the world's sampler.")
    where: Where = Field({}, description="Unit features and the flag, number or range that each must have.")


Amplitudes = Annotated[tuple[Positive, ...], Filled, Distinct]


class Edit(Record):
    """A family of changes to the state. Units cycle through fields, signs and amplitudes."""

    fields: SomeNames = Field(description="The fields that can be edited. They are the map's edit slots.")
    amplitudes: Amplitudes | dict[Name, Amplitudes] | None = added(
        None, "The sizes of the change: one list, or a list for each field. Both signs are used."
    )
    use: Name | None = added(None, "Instead of `amplitudes`: a `module:function` from `(state, rng)` to edited states.")
    seen: StrictBool = added(True, "False if no observation shows the edit, so that there is no `native`.")
    together: StrictBool = Field(False, description="Edit all the listed fields of one group at once.")
    reveal: FrameIndex = Field(0, description="Make the edit this many frames before the anchor, and watch.")
    where: Where = Field({}, description="Conditions that every unit of this edit must meet.")

    def sizes(self, field: str) -> tuple[float, ...]:
        return self.amplitudes[field] if isinstance(self.amplitudes, dict) else self.amplitudes or ()

    @property
    def groups(self) -> list[list[str]]:
        return groups_of(self.fields)


class Condition(Record):
    """An anchor. Every other key is a unit feature that the sampler is asked for and that must hold."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Number] = Field(init=False)
    anchor: FrameIndex = Field(description="The frame at which the model is patched.")


class Split(Record):
    """A set of units with one purpose."""

    role: Literal["training", "fit", "calibration", "development", "confirmation"] = Field(
        description="What the units are for. Only `verify` ever draws a confirmation split."
    )
    edits: Name = Field(description="The edit family.")
    anchors: Annotated[tuple[FrameIndex, ...], Distinct] = Field((), description="The anchor frames.")
    conditions: tuple[Condition, ...] = Field((), description="Instead of `anchors`: anchors with features.")
    units_per_stratum: Count = Field(description="Units in each stratum, at each anchor or condition.")
    seed: Seed | Literal["registration"] = Field(
        description="A number, or for a confirmation split `registration`: a hash of the first digest."
    )
    strata: SomeNames | None = Field(None, description="The split's strata. By default, all.")
    horizon: Steps | None = Field(None, description="Replaces the protocol's horizon for this split.")

    @model_validator(mode="after")
    def _has_anchors(self) -> Self:
        if bool(self.anchors) == bool(self.conditions):
            raise ValueError("give either `anchors` or `conditions`, with at least one item")
        if len({tuple(sorted(block.items())) for block in self.blocks}) < len(self.blocks):
            raise ValueError("lists a condition twice: remove one")
        if self.seed == "registration" and self.role != "confirmation":
            raise ValueError("only a confirmation split may say `seed: registration`: give a number")
        return self

    @property
    def blocks(self) -> list[dict[str, float]]:
        """The condition of each block of units."""
        return [{"anchor": anchor} for anchor in self.anchors] or [each.plain() for each in self.conditions]


class Recipe(Record):
    """How dyneff trains a panel: AdamW with cosine decay. A checkpoint's id is its seed."""

    split: Name = Field(description="A split with the role `training`.")
    updates: Count = Field(description="Optimiser steps. Each is at one anchor, in turn.")
    batch: Count = Field(96, description="Different units in each update, each with both branches.")
    learning_rate: Positive = Field(1.5e-3, description="At the start.")
    final_learning_rate: NotNegative = Field(1.5e-4, description="At the end of the decay.")
    decay_every: Count = Field(24, description="Updates between steps of the decay.")
    weight_decay: NotNegative = Field(1e-5, description="AdamW's weight decay.")
    clip: Positive = Field(5.0, description="The largest norm of the gradient.")


class Probe(Record):
    """A linear decoder of all float leaves of the state, for a model that has none."""

    fit: Name = Field(description="A split with the role `fit`.")
    ridge: Positive = Field(1e-4, description="The penalty on the standardised weights.")


class Panel(Record):
    """Checkpoints of one model, of which some number must pass."""

    model: Use | None = Field(None, description="The model. Left out in a table study.")
    checkpoints: SomeNames | Annotated[dict[Name, FilePath], Filled] = Field(
        description="A list of ids, or a mapping from each id to its file or folder."
    )
    require: Count = Field(description="How many checkpoints must pass.")
    train: Recipe | None = Field(None, description="The training recipe.")
    weights: FilePath | None = Field(
        None, description="A folder with `ID.safetensors` for each id. Without it, `verify` trains them."
    )
    key: Name | None = Field(None, description="The entry of a `.pt` or `.ckpt` file that holds the weights.")
    prefix: Name | None = Field(None, description="Load only tensors with this prefix, and remove it.")
    site: SomeNames | None = Field(
        None, description="The leaves of the state that are patched. By default, all float leaves."
    )
    probe: Probe | None = Field(None, description="Decode with a linear probe.")
    latent: SomeNames | None = added(None, "For a model with no decoder: judge these leaves of its state.")
    load: Literal["weights", "factory"] = added("weights", "`factory` hands the factory the path, as `checkpoint`.")
    lead: Annotated[int, Field(ge=0, le=1), NotFlag] = added(0, "1 if `decode` gives the frame after the one consumed.")
    samples: Annotated[int, Field(ge=1, le=1024), NotFlag] = added(1, "Score the mean of this many noisy rollouts.")

    def weight_file(self, checkpoint: str) -> str | None:
        if isinstance(self.checkpoints, dict):
            return self.checkpoints[checkpoint]
        return f"{self.weights.rstrip('/')}/{checkpoint}.safetensors" if self.weights else None


class Columns(Record):
    """Which column of the score file holds what. A metric's column has the metric's name."""

    checkpoint: Name = Field("checkpoint", description="The checkpoint's id. May be absent if there is only one.")
    stratum: Name = Field("stratum", description="The stratum's name.")
    route: Name = Field("route", description="The route's name.")
    unit: Name = Field("unit", description="The unit's id.")
    rank: Name = Field("rank", description="Read if a claim has a rank. Blank or 0 serves all ranks but selects none.")
    anchor: Name = Field("anchor", description="Read if a `for_every` selects by anchor.")
    split: Name = Field("split", description="Read if a claim names a split.")
    eligible: Name = Field("eligible", description="True or false. May be absent under its default name.")
    panel: Name = added("panel", "Read if two panels have a checkpoint id in common.")
    site: Name = added("site", "Read if a claim or control names a site. Blank serves all.")
    carrier: Name = added("carrier", "Read if one names a carrier. Blank serves all.")
    beta: Name = added("beta", "Read if one names a beta. Blank or 0 serves all.")
    gap: Name = Field("gap", description="Read for `must: equal`: the largest gap to the other route.")


class ScoreTable(Record):
    """Scores that were computed elsewhere."""

    columns: Columns = Field(default_factory=Columns, description="The names of the columns.")
    units_per_stratum: Count | dict[Name, Count] = Field(
        description="The units in each cell that is judged: one number, or one for each split."
    )
    units: FilePath | None = Field(None, description="A pinned text file with each unit id on a line.")

    def cell_size(self, split: str | None) -> int:
        counts = self.units_per_stratum
        return counts[split or ""] if isinstance(counts, dict) else counts
