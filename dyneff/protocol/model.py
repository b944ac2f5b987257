"""The protocol: the one definition of what can be registered."""

from graphlib import TopologicalSorter
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from dyneff.core.record import Record
from dyneff.protocol.claims import Claim, Control, Diagnostic, RankFrom, SmallestOf, Thresholds
from dyneff.protocol.setup import Actions, Borrowed, Carrier, Edit, Panel, ScoreTable, Split, Stratum, Use
from dyneff.protocol.values import (
    STUDY_NAME,
    Count,
    Distinct,
    FilePath,
    Filled,
    FrameIndex,
    Listed,
    Name,
    NotFlag,
    Positive,
    Share,
    Steps,
    Text,
)


class Protocol(Record):
    """What is run, and what counts as success."""

    format: Annotated[Literal[1], NotFlag, BeforeValidator(lambda value: 1 if value == "1" else value)] = Field(
        description="The version of this file format."
    )
    name: Annotated[str, Field(pattern=STUDY_NAME)] = Field(
        description="The study's name: letters, digits, dots, dashes and underscores."
    )
    title: Text = Field("", description="The report's heading.")
    prior_knowledge: Text = Field("", description="What you had seen or knew when you froze the protocol.")
    scope: Text = Field("", description="What the claims do and do not cover.")
    world: Use | None = Field(None, description="The simulator. Give this or `table`.")
    table: ScoreTable | None = Field(None, description="Judge scores that were computed elsewhere.")
    horizon: Steps | None = Field(None, description="Transitions imagined after the anchor.")
    visible: Annotated[tuple[FrameIndex, ...], Distinct] | None = Field(
        None, description="The frames seen before the edit. By default, all. From the edit on, all are seen."
    )
    actions: Actions | None = Field(None, description="Where actions come from. By default there are none.")
    batch: Count = Field(256, description="Units rolled out at once. It bounds memory.")
    strata: dict[Name, Stratum] = Field({}, description="The kinds of unit.")
    edits: dict[Name, Edit] = Field({}, description="The edit families.")
    splits: dict[Name, Split] = Field({}, description="The sets of units.")
    panels: Annotated[dict[Name, Panel], Filled] = Field(description="The sets of checkpoints.")
    files: Annotated[tuple[FilePath, ...], Listed, Distinct] = Field(
        (), description="Your code and whatever else it reads: files or folders, relative to the protocol."
    )
    carriers: dict[Name, Carrier] = Field({}, description="The carriers.")
    metrics: dict[Name, Use] = Field({}, description="Your own metrics, each a `module:function`.")
    coverage: Share = Field(description="The share of a cell's units that must pass.")
    scales: dict[Name, Positive] = Field({}, description="The scale of each field and derived feature.")
    thresholds: Thresholds = Field(description="For each stratum, the largest passing value of each metric.")
    controls: dict[Name, tuple[Control, ...]] = Field({}, description="Named lists of controls.")
    claims: Annotated[dict[Name, Claim], Filled] = Field(description="The claims.")
    diagnostics: dict[Name, Diagnostic] = Field({}, description="Measurements that are never judged.")

    def controls_of(self, claim: Claim) -> list[Control]:
        lists = (self.controls.get(item, ()) if isinstance(item, str) else (item,) for item in claim.controls)
        return [control for controls in lists for control in controls]

    def thresholds_of(self, claim: Claim) -> Thresholds:
        return self.thresholds if claim.thresholds is None else claim.thresholds

    def metrics_of(self, claim: Claim) -> list[str]:
        """The metrics that a claim reads."""
        limits = self.thresholds_of(claim)
        named = [metric for stratum in self.strata_of(claim) for metric in limits.get(stratum, ())]
        return sorted({*named, *(name for each in self.controls_of(claim) for name in each.metrics or ())})

    def strata_in(self, split: str) -> list[str]:
        return sorted(self.splits[split].strata or self.strata)

    def strata_of(self, claim: Claim) -> list[str]:
        return self.strata_in(claim.split) if claim.split in self.splits else sorted(self.thresholds_of(claim))

    def carriers_of(self, claim: Claim | Diagnostic) -> list[str]:
        """A claim's carrier, and then any that it borrows its basis from."""
        return self.with_owner(claim.carrier) if claim.carrier else []

    def with_owner(self, carrier: str) -> list[str]:
        basis = self.carriers[carrier].basis
        return [carrier, basis.of] if isinstance(basis, Borrowed) else [carrier]

    def splits_of(self, claim: Claim | Diagnostic) -> list[str]:
        """The splits that a claim is judged, trained, probed and fitted on."""
        panel = self.panels[claim.panel]
        own = (claim.split, panel.train and panel.train.split, panel.probe and panel.probe.fit)
        fitted = (split for name in self.carriers_of(claim) for split in self.carriers[name].fit)
        return [split for split in (*own, *fitted) if isinstance(split, str)]

    def horizon_of(self, split: str) -> int:
        return self.splits[split].horizon or self.horizon or 0

    def confirms(self, split: str | None) -> bool:
        """Whether scores on a split are confirmation scores. All of an imported table are."""
        return self.table is not None or (split in self.splits and self.splits[split].role == "confirmation")

    def ranks_of(self, item: Claim | Diagnostic) -> tuple[int, ...]:
        """Every rank that a claim or diagnostic might be run at."""
        if isinstance(item.rank, RankFrom):
            return self.ranks_of(self.claims[item.rank.source])
        if isinstance(item.rank, SmallestOf):
            return item.rank.smallest_of
        return (item.rank,) if item.rank else ()

    @property
    def subjects(self) -> list[Claim | Diagnostic]:
        """Everything that asks for a panel to be run."""
        return [*self.claims.values(), *self.diagnostics.values()]

    @property
    def references(self) -> dict[str, str]:
        """For each route that must equal another, that other."""
        controls = (control for claim in self.claims.values() for control in self.controls_of(claim))
        return {control.route: control.to for control in controls if control.to}

    @property
    def claim_order(self) -> list[str]:
        """The claims, each after those that it needs."""
        graph = {name: claim.prerequisites for name, claim in sorted(self.claims.items())}
        return list(TopologicalSorter(graph).static_order())

    @property
    def confirmatory(self) -> list[str]:
        return [name for name, claim in self.claims.items() if claim.role == "confirmatory"]

    def with_needs(self, names: list[str]) -> list[str]:
        """These claims and all that they rest on."""
        wanted = set(names)
        for name in reversed(self.claim_order):
            wanted.update(self.claims[name].prerequisites if name in wanted else ())
        return [name for name in self.claims if name in wanted]
