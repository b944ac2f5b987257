"""The parts of a protocol that say what is judged: claims, their controls, and diagnostics."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from dyneff.core.decisions import Role
from dyneff.core.record import Record, added
from dyneff.protocol.values import (
    Count,
    Distinct,
    Filled,
    Listed,
    Name,
    Names,
    NotNegative,
    Number,
    Range,
    Share,
    SomeNames,
    Text,
)

Thresholds = dict[Name, Annotated[dict[Name, Number | Range], Filled]]
Selection = dict[Name, StrictBool | Number]
_ARGUMENTS = {"pass": (), "fail": (), "be_worse": ("metrics", "fraction"), "equal": ("to", "tolerance")}
CHOICES = ("site", "carrier", "beta", "rank")


def _not_zero(value: float) -> float:
    if value == 0:
        raise ValueError("is 0, which adds nothing: use the route `no_patch`")
    return value


Beta = Annotated[Number, AfterValidator(_not_zero)]


class Control(Record):
    """A second route, and what it must do on each checkpoint."""

    route: Name = Field(description="The control's route.")
    must: Literal["pass", "fail", "be_worse", "equal"] = Field(description="The rule that it is held to.")
    metrics: SomeNames | None = Field(None, description="For `be_worse`: the metrics that are compared.")
    fraction: Share | None = Field(None, description="For `be_worse`: the share of units that must be worse.")
    to: Name | None = Field(None, description="For `equal`: the route that it must agree with.")
    tolerance: NotNegative | None = Field(None, description="For `equal`: the largest gap allowed.")
    site: Name | None = added(None, "Another site than the claim's.")
    carrier: Name | None = added(None, "Another carrier than the claim's.")
    beta: Beta | None = added(None, "Another beta than the claim's.")
    rank: Count | None = added(None, "Another rank than the claim's.")

    @model_validator(mode="after")
    def _has_its_arguments(self) -> Self:
        wanted = _ARGUMENTS[self.must]
        for name in ("metrics", "fraction", "to", "tolerance"):
            if getattr(self, name) is None and name in wanted:
                raise ValueError(f"`must: {self.must}` needs `{name}`: add it")
            if getattr(self, name) is not None and name not in wanted:
                raise ValueError(f"`{name}` does not apply to `must: {self.must}`: remove it")
        return self

    @property
    def own(self) -> dict[str, Any]:
        """What it names in place of the claim's choice."""
        return {key: getattr(self, key) for key in CHOICES if getattr(self, key) is not None}

    @property
    def label(self) -> str:
        named = ", ".join(f"{key} {value:g}" if key == "beta" else f"{key} {value}" for key, value in self.own.items())
        return f"{self.route} ({named})" if named else self.route


def _ascending(ranks: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(ranks))


class SmallestOf(Record):
    """Select the smallest rank that passes."""

    smallest_of: Annotated[tuple[Count, ...], Filled, Distinct, AfterValidator(_ascending)] = Field(
        description="The ranks to try."
    )


class BestOf(Record):
    """Select the site or carrier with the best coverage that passes."""

    best_of: SomeNames = Field(description="The names to try.")


class BestBeta(Record):
    """Select the beta with the best coverage that passes."""

    best_of: Annotated[tuple[Beta, ...], Filled, Distinct] = Field(description="The values to try.")


class From(Record):
    """Use what another claim selected. It implies `needs`."""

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
    site: Name | BestOf | From | None = added(None, "One of `sites`. By default, the panel's own.")
    carrier: Name | BestOf | From | None = Field(None, description="For the routes `oracle` and `addressable`.")
    beta: Beta | BestBeta | From = added(1.0, "The factor on the patch.")
    rank: Count | SmallestOf | From | None = Field(None, description="The carrier's rank, if its method has one.")
    for_every: Annotated[tuple[Subset, ...], Filled] | None = Field(
        None, description="Subsets of the units, on each of which the claim must hold."
    )
    controls: Annotated[tuple[Name | Control, ...], Listed] = Field(
        (), description="Controls, and names of control lists."
    )
    beside: Names = Field((), description="Routes that are scored and shown, and never judged.")
    thresholds: Thresholds | None = Field(None, description="Replaces the protocol's thresholds.")
    lasting: StrictBool | None = added(None, "Replaces the protocol's `lasting`.")

    @property
    def prerequisites(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.needs, *sources_of(self))))

    @property
    def selects(self) -> list[str]:
        """The keys that it has candidates for."""
        return [key for key in CHOICES if isinstance(getattr(self, key), SmallestOf | BestOf | BestBeta)]

    @property
    def scans(self) -> bool:
        """Whether it has a `best_of`."""
        return any(key != "rank" for key in self.selects)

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
    site: Name | From | None = added(None, "One of `sites`. By default, the panel's own.")
    carrier: Name | From = Field(description="The carrier.")
    split: Name | None = Field(None, description="The units. Left out for `spectrum`.")
    rank: Count | From | None = Field(None, description="The rank. Left out for `spectrum`.")
    route: Literal["oracle", "addressable"] = Field("addressable", description="The route of the patch.")
    betas: Annotated[tuple[Number, ...], Distinct] = Field((), description="For `sweep`: the patch's scales.")

    @model_validator(mode="after")
    def _has_its_arguments(self) -> Self:
        if self.kind == "spectrum" and (self.split or self.rank):
            raise ValueError("a spectrum covers every rank of the fit: remove `split` and `rank`")
        if self.kind != "spectrum" and not self.split:
            raise ValueError(f"`kind: {self.kind}` needs `split`: add it")
        if bool(self.betas) != (self.kind == "sweep"):
            raise ValueError("give `betas` for `kind: sweep`, and only for that")
        return self


def sources_of(item: Claim | Diagnostic) -> list[str]:
    """The claims whose selection it uses."""
    values = (getattr(item, key, None) for key in CHOICES)
    return list(dict.fromkeys(value.source for value in values if isinstance(value, From)))
