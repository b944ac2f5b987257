"""The protocol: the one definition of what can be registered."""

from graphlib import TopologicalSorter
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    StrictBool,
    model_serializer,
    model_validator,
)

from dyneff.core.record import Record, added
from dyneff.protocol.claims import BestBeta, BestOf, Claim, Control, Diagnostic, From, SmallestOf, Thresholds
from dyneff.protocol.patches import Borrowed, Carrier, Directions, Site
from dyneff.protocol.setup import Actions, Edit, Panel, ScoreTable, Split, Stratum, Use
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
    Range,
    Share,
    Steps,
    Text,
)
from dyneff.routes import FACTUAL

RECORDED = "recorded@1"
EFFECTS = {"recovery@1": "recovery", "gain@1": "gain"}
_DEFAULTS: dict[int, dict[str, Any]] = {
    1: {"confidence": "none", "lasting": False},
    2: {"confidence": 0.95, "lasting": True},
}


def _format(value: Any) -> Any:
    return int(value) if value in ("1", "2") else value


class Protocol(Record):
    """What is run, and what counts as success."""

    format: Annotated[Literal[1, 2], NotFlag, BeforeValidator(_format)] = Field(
        description="The version of this file format. 2 has safer defaults for `confidence` and `lasting`."
    )
    name: Annotated[str, Field(pattern=STUDY_NAME)] = Field(
        description="The study's name: letters, digits, dots, dashes and underscores."
    )
    title: Text = Field("", description="The report's heading.")
    prior_knowledge: Text = Field("", description="What you had seen or knew when you froze the protocol.")
    scope: Text = Field("", description="What the claims do and do not cover.")
    cites: Annotated[tuple[Text, ...], Listed] = added((), "Work that the study follows or tests, for the report.")
    descriptions: dict[Name, Text] = added({}, "Words for a stratum, a metric or any other name, for the report.")
    world: Use | None = Field(None, description="The simulator, or `recorded@1`. Give this or `table`.")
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
    sites: dict[Name, Site] = added({}, "The places at which claims patch the model.")
    carriers: dict[Name, Carrier] = Field({}, description="The carriers.")
    metrics: dict[Name, Use] = Field(
        {}, description="More metrics: `recovery@1`, `gain@1`, or your own `module:function`."
    )
    coverage: Share = Field(description="The share of a cell's units that must pass.")
    confidence: Annotated[float, Field(gt=0.5, lt=1), NotFlag] | Literal["none"] = Field(
        "none", description="A confirmatory claim is falsely supported with at most 1 less this. 0.95 in format 2."
    )
    lasting: StrictBool = Field(
        False, description="Refuse a claim that an effect which ends after one step would win. True in format 2."
    )
    scales: dict[Name, Positive] = Field(
        {}, description="The scale of each output and derived feature. By default, from the first `fit` split."
    )
    thresholds: Thresholds = Field(
        description="For each stratum, each metric's largest passing value, or its `min` and `max`."
    )
    controls: dict[Name, tuple[Control, ...]] = Field({}, description="Named lists of controls.")
    claims: Annotated[dict[Name, Claim], Filled] = Field(description="The claims.")
    diagnostics: dict[Name, Diagnostic] = Field({}, description="Measurements that are never judged.")

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_its_format(cls, value: Any) -> Any:
        if isinstance(value, dict) and _format(value.get("format")) == 2:
            return _DEFAULTS[2] | value
        return value

    @model_serializer(mode="wrap")
    def _as_released(self, write: SerializerFunctionWrapHandler) -> Any:
        """Format 1 is older than these keys, and no digest may move."""
        return {
            key: value
            for key, value in write(self).items()
            if not (self.format == 1 and key in _DEFAULTS[1] and value == _DEFAULTS[1][key])
        }

    @property
    def recorded(self) -> bool:
        return self.world is not None and self.world.use == RECORDED

    @property
    def lead(self) -> int:
        """How many frames beyond the horizon some panel decodes."""
        return max(panel.lead for panel in self.panels.values())

    @property
    def pinned(self) -> list[str]:
        """The files and folders that are pinned, apart from weights."""
        paths = list(self.files)
        if self.table and self.table.units:
            paths.append(self.table.units)
        if self.world and self.recorded:
            paths.append(str(self.world.arguments.get("file")))
        for item in self.subjects:
            bases = (self.carriers[name].basis for name in self.carriers_of(item) if name in self.carriers)
            for basis in (each for each in bases if isinstance(each, Directions)):
                paths += map(basis.path, self.panels[item.panel].checkpoints)
        return list(dict.fromkeys(paths))

    @property
    def own_code(self) -> list[str]:
        """Every `module:name` that it names."""
        models, methods = (
            (each.model for each in self.panels.values()),
            (each.method for each in self.carriers.values()),
        )
        parts = (self.world, *models, *methods, *self.metrics.values(), *self.edits.values())
        return [part.use for part in parts if part and part.use and ":" in part.use]

    @property
    def shares_checkpoints(self) -> bool:
        """Whether an id is in two panels, so that a table's rows must say which panel they are of."""
        ids = [each for panel in self.panels.values() for each in panel.checkpoints]
        return len(set(ids)) < len(ids)

    def names(self, key: str) -> bool:
        """Whether any claim or control gives a `site`, `carrier`, `beta` or `rank`."""
        default = Claim.model_fields[key].default
        return any(
            getattr(claim, key) != default or any(key in control.own for control in self.controls_of(claim))
            for claim in self.claims.values()
        )

    def controls_of(self, claim: Claim) -> list[Control]:
        lists = (self.controls.get(item, ()) if isinstance(item, str) else (item,) for item in claim.controls)
        return [control for controls in lists for control in controls]

    def thresholds_of(self, claim: Claim) -> Thresholds:
        return self.thresholds if claim.thresholds is None else claim.thresholds

    def effect_kind(self, metric: str) -> str | None:
        """`recovery` or `gain`, if a metric is one of these. A user's metric of the same name wins."""
        if metric in self.metrics:
            return EFFECTS.get(self.metrics[metric].use)
        return metric if metric in EFFECTS.values() and not self.table else None

    def limits(self, claim: Claim, stratum: str, route: str) -> dict[str, Range]:
        """What a route is held to. `factual` has no effect, so it is held to the other metrics."""
        return {
            name: limit if isinstance(limit, Range) else Range(max=limit)
            for name, limit in self.thresholds_of(claim).get(stratum, {}).items()
            if not (route == FACTUAL and self.effect_kind(name))
        }

    def lower_is_worse(self, claim: Claim, stratum: str, metric: str) -> bool:
        if limit := self.limits(claim, stratum, "").get(metric):
            return limit.max is None
        return self.effect_kind(metric) == "recovery"

    def alpha(self, claim: Claim) -> float | None:
        """The chance with which one checkpoint may pass falsely. None where plain counts decide."""
        if self.confidence == "none" or claim.role != "confirmatory":
            return None
        panel = self.panels[claim.panel]
        return (1 - self.confidence) / (len(panel.checkpoints) - panel.require + 1)

    def must_last(self, claim: Claim) -> bool:
        return self.lasting if claim.lasting is None else claim.lasting

    def metrics_of(self, claim: Claim) -> list[str]:
        """The metrics that a claim reads."""
        limits = self.thresholds_of(claim)
        named = [metric for stratum in self.strata_of(claim) for metric in limits.get(stratum, ())]
        return sorted({*named, *(name for each in self.controls_of(claim) for name in each.metrics or ())})

    def strata_in(self, split: str) -> list[str]:
        return sorted(self.splits[split].strata or self.strata)

    def strata_of(self, claim: Claim) -> list[str]:
        return self.strata_in(claim.split) if claim.split in self.splits else sorted(self.thresholds_of(claim))

    def options(self, item: Claim | Diagnostic, key: str) -> tuple[Any, ...]:
        """Every `site`, `carrier`, `beta` or `rank` that a claim or diagnostic might be run with."""
        value = getattr(item, key, None)
        if isinstance(value, From):
            return self.options(self.claims[value.source], key)
        if isinstance(value, SmallestOf):
            return value.smallest_of
        if isinstance(value, BestOf | BestBeta):
            return value.best_of
        return () if value is None else (value,)

    def touched(self, item: Claim | Diagnostic, key: str) -> list[Any]:
        """The same, and those that its controls name."""
        controls = self.controls_of(item) if isinstance(item, Claim) else []
        return list(dict.fromkeys((*self.options(item, key), *(each.own[key] for each in controls if key in each.own))))

    def carriers_of(self, item: Claim | Diagnostic) -> list[str]:
        """Every carrier that it might use, and those that they borrow a basis from."""
        return list(dict.fromkeys(name for each in self.touched(item, "carrier") for name in self.with_owner(each)))

    def with_owner(self, carrier: str) -> list[str]:
        basis = self.carriers[carrier].basis if carrier in self.carriers else None
        return [carrier, basis.of] if isinstance(basis, Borrowed) else [carrier]

    @property
    def scale_split(self) -> str | None:
        """The split that gives the scales which are left out."""
        return min((name for name, split in self.splits.items() if split.role == "fit"), default=None)

    def splits_of(self, item: Claim | Diagnostic) -> list[str]:
        """The splits that a claim is judged, trained, probed, fitted and scaled on."""
        panel = self.panels[item.panel]
        own = (item.split, panel.train and panel.train.split, panel.probe and panel.probe.fit)
        fitted = (
            split for name in self.carriers_of(item) if name in self.carriers for split in self.carriers[name].fit
        )
        scaled = None if self.scales else self.scale_split
        return list(dict.fromkeys(split for split in (*own, *fitted, scaled) if isinstance(split, str)))

    def edit_of(self, split: str) -> Edit:
        return self.edits[self.splits[split].edits]

    def horizon_of(self, split: str) -> int:
        return self.splits[split].horizon or self.horizon or 0

    def confirms(self, split: str | None) -> bool:
        """Whether scores on a split are confirmation scores. All of an imported table are."""
        return self.table is not None or (split in self.splits and self.splits[split].role == "confirmation")

    def ranks_of(self, item: Claim | Diagnostic) -> list[int]:
        """Every rank that a claim, its controls or a diagnostic might be run at."""
        return self.touched(item, "rank")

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

    def spends(self, names: list[str]) -> bool:
        """Whether these claims, or any that they rest on, are judged on a confirmation split."""
        return any(self.confirms(self.claims[name].split) for name in self.with_needs(names))

    def with_needs(self, names: list[str]) -> list[str]:
        """These claims and all that they rest on."""
        wanted = set(names)
        for name in reversed(self.claim_order):
            wanted.update(self.claims[name].prerequisites if name in wanted else ())
        return [name for name in self.claims if name in wanted]
