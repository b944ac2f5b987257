"""Checks of what is run: the world, edits, splits, panels, carriers and metrics."""

from dyneff.core.series import SCORE_COLUMNS
from dyneff.protocol.checks.names import Checks, Problems
from dyneff.protocol.document import Location
from dyneff.protocol.model import EFFECTS, Protocol
from dyneff.protocol.patches import Borrowed, Carrier, Directions
from dyneff.protocol.setup import Component, Edit, Panel
from dyneff.protocol.values import MAX_UNITS
from dyneff.protocol.variants import features_in, metrics_in

ERROR_METRICS = ("M1", "M2", "M3", "M4", "M5")
_RUN_ONLY = ("horizon", "visible", "actions", "strata", "edits", "splits", "sites", "carriers", "metrics", "scales")


def taken_columns(protocol: Protocol) -> set[str]:
    """The columns of `scores` that a metric cannot be named after."""
    return set(SCORE_COLUMNS) if protocol.names("site") else set(SCORE_COLUMNS) - {"site"}


class SetupChecks(Checks):
    def all(self) -> Problems:
        protocol = self.protocol
        yield from self.table() if protocol.table else self.run()
        for index, path in enumerate(protocol.files):
            yield from self.relative(("files", index), path)
        for name, panel in protocol.panels.items():
            yield from self.panel(("panels", name), panel)

    def table(self) -> Problems:
        for key in (*_RUN_ONLY, "diagnostics"):
            if getattr(self.protocol, key):
                yield (key,), "does not apply to a table study: remove it"
        yield from self.distinct(("claims",), {*metrics_in(self.protocol), *features_in(self.protocol)})
        if self.protocol.table and self.protocol.table.units:
            yield from self.relative(("table", "units"), self.protocol.table.units)

    def run(self) -> Problems:
        protocol = self.protocol
        for key in ("horizon", "strata", "edits", "splits"):
            if not getattr(protocol, key) and not any(at[0] == key for at in self.unread):
                yield (key,), "is missing: a study with a `world` needs it"
        if protocol.splits and not (protocol.scales or protocol.scale_split or self.unread):
            yield ("scales",), "is missing, and there is no `fit` split to derive them from: add either"
        assert protocol.world
        yield from self.component(("world",), protocol.world.use)
        if protocol.recorded:
            yield from self.recorded(protocol.world)
        yield from self.distinct(("metrics",), protocol.metrics)
        for name, metric in protocol.metrics.items():
            yield from self.metric(("metrics", name), name, metric)
        for name, stratum in protocol.strata.items():
            yield from self.ranges(("strata", name, "where"), stratum.where)
        for name, edit in protocol.edits.items():
            yield from self.edit(("edits", name), edit)
        yield from self.splits()
        for name, carrier in protocol.carriers.items():
            yield from self.carrier(("carriers", name), carrier)

    def recorded(self, world: Component) -> Problems:
        file, fields = world.arguments.get("file"), world.arguments.get("fields", [])
        named = isinstance(fields, list) and all(isinstance(each, str) for each in fields)
        if not (isinstance(file, str) and named and world.arguments.keys() <= {"file", "fields"}):
            yield ("world",), "recorded@1 takes `file`, the path of a .npz, and `fields`, a list of names"
        else:
            yield from self.relative(("world", "file"), file)
        if self.protocol.actions:
            yield ("actions",), "does not apply to recorded pairs, whose file holds their `actions`: remove it"

    def metric(self, at: Location, name: str, metric: Component) -> Problems:
        if name.lower() in {each.lower() for each in (*ERROR_METRICS, *taken_columns(self.protocol))}:
            yield at, "is the name of a built-in metric or column: choose another"
        if metric.use in EFFECTS:
            yield from self.effect(at, metric)
        elif metric.built_in:
            yield at, "must be given as `module:function`, `recovery@1` or `gain@1`"
        else:
            yield from self.component(at, metric.use)

    def effect(self, at: Location, metric: Component) -> Problems:
        given, protocol = metric.arguments, self.protocol
        for key in given.keys() - {"steps", "fields", "against"}:
            yield (*at, key), f"is not an argument of {metric.use}: use `steps`, `fields` or `against`"
        for key, kind in (("steps", int), ("fields", str)):
            items = given.get(key)
            if key in given and not (items and isinstance(items, list) and all(type(x) is kind for x in items)):
                yield (*at, key), f"must be a list of {'whole numbers' if kind is int else 'names'}, in [ ]"
                return
        judged = {claim.split for claim in protocol.claims.values() if claim.split in protocol.splits}
        last = min((protocol.horizon_of(split or "") for split in judged), default=0)
        if last and not all(0 <= step <= last for step in given.get("steps", ())):
            yield (*at, "steps"), f"must be from 0, the anchor, to {last}, the horizon"
        if given.get("against", "truth") not in ("truth", "native"):
            yield (*at, "against"), "must be `truth` or `native`"

    def edit(self, at: Location, edit: Edit) -> Problems:
        yield from self.ranges((*at, "where"), edit.where)
        if self.protocol.recorded:
            if edit.amplitudes or edit.use or edit.together:
                yield at, "is read from the recorded file, so `amplitudes`, `use` and `together` do not apply"
        elif bool(edit.amplitudes) == bool(edit.use):
            yield (*at, "amplitudes"), "give either this or `use`, a function that makes the edit"
        elif edit.use:
            yield from self.component((*at, "use"), edit.use)
        if isinstance(edit.amplitudes, dict) and set(edit.amplitudes) != set(edit.fields):
            yield (*at, "amplitudes"), f"must have a list for each of {', '.join(edit.fields)}"

    def splits(self) -> Problems:
        protocol, seeds, units = self.protocol, dict[int | str, str](), 0
        for name, split in protocol.splits.items():
            at = ("splits", name)
            yield from self.refer((*at, "edits"), split.edits, "edits")
            for stratum in split.strata or ():
                yield from self.refer((*at, "strata"), stratum, "strata")
            if split.seed != "registration" and (first := seeds.setdefault(split.seed, name)) != name:
                yield (*at, "seed"), f'is also the seed of "{first}", so they could share units: change one'
            edit = protocol.edits.get(split.edits)
            if edit and min(block["anchor"] for block in split.blocks) <= edit.reveal:
                yield at, f"has an anchor with no frame before its edit: use anchors above {edit.reveal}"
            units += split.units_per_stratum * len(split.blocks) * len(protocol.strata_in(name))
        if units > MAX_UNITS:
            yield ("splits",), f"hold {units:,} units, above the limit of {MAX_UNITS:,}: use fewer"

    def panel(self, at: Location, panel: Panel) -> Problems:
        count = len(panel.checkpoints)
        if panel.require > count:
            yield (*at, "require"), f"is {panel.require}, but the panel has {count} checkpoints"
        by_file = isinstance(panel.checkpoints, dict)
        if self.protocol.table:
            for key, field in Panel.model_fields.items():
                if not field.is_required() and getattr(panel, key) != field.default:
                    yield (*at, key), "does not apply to a table study: remove it"
            if by_file:
                yield (*at, "checkpoints"), "names files, which a table study does not read: list the ids"
            return
        if panel.model:
            yield from self.component((*at, "model"), panel.model.use)
        else:
            yield (*at, "model"), "is missing: name the model"
        if by_file and (panel.weights or panel.train):
            yield at, "names a file for each checkpoint, so `weights` and `train` do not apply: remove them"
        if not (by_file or panel.weights or panel.train):
            yield at, "has no weights: add `weights` or `train`, or map each checkpoint to its file"
        if panel.load == "factory" and (panel.train or panel.key or panel.prefix):
            yield (*at, "load"), "leaves loading to the factory, so `train`, `key` and `prefix` do not apply"
        if panel.latent and (panel.probe or panel.lead or panel.train):
            yield (*at, "latent"), "judges the state itself, so `probe`, `lead` and `train` do not apply"
        if panel.lead and panel.train:
            yield (*at, "lead"), "does not apply to a panel with a `train` recipe: train the model yourself"
        if panel.probe:
            yield from self.split((*at, "probe", "fit"), panel.probe.fit, ["fit"], "fitted on")
        if panel.train:
            yield from self.split((*at, "train", "split"), panel.train.split, ["training"], "trained on")
            for name in panel.checkpoints:
                if not (name.isdecimal() and len(name) < 16 and name == str(int(name))):
                    yield (*at, "checkpoints"), f'"{name}" is a training seed, so make it a whole number'
            if split := self.protocol.splits.get(panel.train.split):
                units = split.units_per_stratum * len(self.protocol.strata_in(panel.train.split))
                if panel.train.batch > units and not any(gone[0] == "strata" for gone in self.unread):
                    yield (*at, "train", "batch"), f"is {panel.train.batch}, but an anchor has {units} units"

    def carrier(self, at: Location, carrier: Carrier) -> Problems:
        for name in carrier.fit:
            yield from self.split((*at, "fit"), name, ["fit"], "fitted on")
        if len({self.slots(name) for name in carrier.fit} - {None}) > 1:
            yield (*at, "fit"), "joins splits that edit different fields: give their edits the same `fields`"
        if isinstance(carrier.basis, Borrowed):
            yield from self.refer((*at, "basis", "of"), carrier.basis.of, "carriers")
            if (owner := self.protocol.carriers.get(carrier.basis.of)) and (owner.basis != "svd" or owner.method):
                yield (*at, "basis", "of"), "must name a carrier with `basis: svd`"
        if isinstance(carrier.basis, Directions):
            yield from self.relative((*at, "basis", "file"), carrier.basis.file)
        if carrier.method and carrier.method.built_in:
            yield (*at, "method"), "must be given as `module:class`. Name a built-in method in `basis`"
        elif carrier.method:
            yield from self.component((*at, "method"), carrier.method.use)
        splits = (self.protocol.splits[name] for name in carrier.fit if name in self.protocol.splits)
        edits = (self.protocol.edits[split.edits] for split in splits if split.edits in self.protocol.edits)
        if carrier.needs_differences and not all(edit.seen for edit in edits):
            remedy = "use `basis: probe`, a file with `map: none`, or your own method"
            yield (*at, "basis"), f"is fitted on what seeing the edit changes, and it has `seen: false`: {remedy}"
