"""The parts of a protocol that say what is judged: claims, their controls, and diagnostics."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from dyneff.core.decisions import Role
from dyneff.core.record import Record
from dyneff.protocol.values import (
    Count,
    Distinct,
    Filled,
    Listed,
    Name,
    Names,
    NotNegative,
    Number,
    Share,
    SomeNames,
    Text,
)

Thresholds = dict[Name, Annotated[dict[Name, Number], Filled]]
Selection = dict[Name, StrictBool | Number]
_ARGUMENTS = {"pass": (), "fail": (), "be_worse": ("metrics", "fraction"), "equal": ("to", "tolerance")}


class Control(Record):
    """A second route, and what it must do on each checkpoint."""

    route: Name = Field(description="The control's route.")
    must: Literal["pass", "fail", "be_worse", "equal"] = Field(description="The rule that it is held to.")
    metrics: SomeNames | None = Field(None, description="For `be_worse`: the metrics that are compared.")
    fraction: Share | None = Field(None, description="For `be_worse`: the share of units that must be worse.")
    to: Name | None = Field(None, description="For `equal`: the route that it must agree with.")
    tolerance: NotNegative | None = Field(None, description="For `equal`: the largest gap allowed.")

    @model_validator(mode="after")
    def _has_its_arguments(self) -> Self:
        wanted = _ARGUMENTS[self.must]
        for name in ("metrics", "fraction", "to", "tolerance"):
            if getattr(self, name) is None and name in wanted:
                raise ValueError(f"`must: {self.must}` needs `{name}`: add it")
            if getattr(self, name) is not None and name not in wanted:
                raise ValueError(f"`{name}` does not apply to `must: {self.must}`: remove it")
        return self


def _ascending(ranks: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(ranks))


class SmallestOf(Record):
    """Select the smallest rank that passes."""

    smallest_of: Annotated[tuple[Count, ...], Filled, Distinct, AfterValidator(_ascending)] = Field(
        description="The ranks to try."
    )


class RankFrom(Record):
    """Use the rank that another claim selected. It implies `needs`."""

    source: Name = Field(alias="from", description="That claim.")


class Subset(Record):
    """Some of a split's units."""

    where: Annotated[Selection, Filled] = Field(
        description="`anchor`, `amplitude` or unit features, and the value that each must have."
    )
    fit: Selection = Field({}, description="The units that the carrier is fitted on. By default, all.")


class Claim(Record):
    """A panel, a split, a route and its controls."""

    role: Role = Field("confirmatory", description="Only confirmatory claims give the study's outcome.")
    asks: Text = Field("", description="The claim in words, for the report.")
    needs: Names = Field((), description="Claims that must be supported, or this one is inconclusive.")
    panel: Name = Field(description="The checkpoints.")
    split: Name | None = Field(None, description="The judged units. Optional in a table study.")
    route: Name = Field(description="The route that must pass.")
    carrier: Name | None = Field(None, description="For the routes `oracle` and `addressable`.")
    rank: Count | SmallestOf | RankFrom | None = Field(None, description="The carrier's rank.")
    for_every: Annotated[tuple[Subset, ...], Filled] | None = Field(
        None, description="Subsets of the units, on each of which the claim must hold."
    )
    controls: Annotated[tuple[Name | Control, ...], Listed] = Field(
        (), description="Controls, and names of control lists."
    )
    beside: Names = Field((), description="Routes that are scored and shown, and never judged.")
    thresholds: Thresholds | None = Field(None, description="Replaces the protocol's thresholds.")

    @property
    def prerequisites(self) -> tuple[str, ...]:
        source = (self.rank.source,) if isinstance(self.rank, RankFrom) else ()
        return tuple(dict.fromkeys((*self.needs, *source)))

    @property
    def features(self) -> set[str]:
        """The unit features that `for_every` selects by."""
        return {key for each in self.for_every or () for key in each.where}

    @property
    def subsets(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """(judged, fitted) selections. An empty selection is every unit."""
        return [(each.where, each.fit) for each in self.for_every] if self.for_every else [({}, {})]


class Diagnostic(Record):
    """A measurement that is reported and never judged."""

    kind: Literal["spectrum", "sweep", "alignment", "composition", "closure"] = Field(
        description="The second moment by rank; scores by β; the cosine of patch and true difference; "
        "the gap between a joint patch and its parts; the share of the effect that stays in the carrier."
    )
    panel: Name = Field(description="The checkpoints.")
    carrier: Name = Field(description="The carrier.")
    split: Name | None = Field(None, description="The units. Left out for `spectrum`.")
    rank: Count | RankFrom | None = Field(None, description="The rank. Left out for `spectrum`.")
    route: Literal["oracle", "addressable"] = Field("addressable", description="The route of the patch.")
    betas: Annotated[tuple[Number, ...], Distinct] = Field((), description="For `sweep`: the patch's scales.")

    @model_validator(mode="after")
    def _has_its_arguments(self) -> Self:
        if self.kind == "spectrum" and (self.split or self.rank):
            raise ValueError("a spectrum covers every rank of the fit: remove `split` and `rank`")
        if self.kind != "spectrum" and not (self.split and self.rank):
            raise ValueError(f"`kind: {self.kind}` needs `split` and `rank`: add them")
        if bool(self.betas) != (self.kind == "sweep"):
            raise ValueError("give `betas` for `kind: sweep`, and only for that")
        return self
