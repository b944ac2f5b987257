"""What a schema cannot see: names that refer to nothing, and designs that would leak."""

import re
from collections.abc import Collection, Iterator
from graphlib import CycleError
from pathlib import PurePosixPath, PureWindowsPath

from dyneff.core.errors import suggest
from dyneff.core.series import SCORE_COLUMNS
from dyneff.protocol.claims import Claim, Diagnostic, RankFrom, SmallestOf
from dyneff.protocol.document import Location, Problem
from dyneff.protocol.model import Protocol
from dyneff.protocol.setup import Borrowed, Carrier, Component, Panel, Range, Where
from dyneff.protocol.values import MAX_CLAIMS, MAX_CONTROLS, MAX_UNITS
from dyneff.protocol.variants import features_in, metrics_in
from dyneff.routes import CARRIER_ROUTES, CLAIMABLE, FREE_ROUTES, NATIVE, ROUTES

BUILT_IN_METRICS = ("M1", "M2", "M3", "M4", "M5")
_RUN_ONLY = ("horizon", "visible", "actions", "strata", "edits", "splits", "carriers", "metrics", "scales")
_USE = re.compile(r"[\w.-]+@[0-9]+|[\w-]+(\.[\w-]+)*(?<!\.py):\w+(\.\w+)*")
Problems = Iterator[Problem]


def cross_check(protocol: Protocol, unread: frozenset[Location] = frozenset()) -> Problems:
    """`unread` lists entries that were left out for errors of their own. Their names still count."""
    return _Checker(protocol, unread).all()


def is_absolute(path: str) -> bool:
    return PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()


class _Checker:
    def __init__(self, protocol: Protocol, unread: frozenset[Location]) -> None:
        self.protocol, self.unread = protocol, unread

    def all(self) -> Problems:
        protocol = self.protocol
        if (protocol.world is None) == (protocol.table is None):
            yield (), "give either `world`, to run a model, or `table`, to judge scores from elsewhere"
            return
        if len(protocol.claims) > MAX_CLAIMS:
            yield ("claims",), f"are more than the limit of {MAX_CLAIMS}: split the study"
            return
        for name, claim in protocol.claims.items():
            lists = (protocol.controls.get(item, ()) if isinstance(item, str) else [item] for item in claim.controls)
            if sum(map(len, lists)) > MAX_CONTROLS:
                yield ("claims", name, "controls"), f"are more than the limit of {MAX_CONTROLS}: use fewer"
                return
        yield from self.table() if protocol.table else self.run()
        paths: dict[Location, str] = {("files", index): path for index, path in enumerate(protocol.files)}
        paths["table", "units"] = (protocol.table and protocol.table.units) or ""
        for at, path in paths.items():
            if is_absolute(path):
                yield at, "is an absolute path: give it relative to the protocol file"
        for name, panel in protocol.panels.items():
            yield from self.panel(("panels", name), panel)
        references = protocol.references
        for name, claim in protocol.claims.items():
            yield from self.claim(("claims", name), claim, references)
        try:
            _ = protocol.claim_order
        except CycleError as error:
            cycle = error.args[1]
            yield ("claims", cycle[0], "needs"), f"goes round in a cycle ({' → '.join(cycle)}): break it"

    def refer(self, at: Location, name: str, section: str) -> Problems:
        known = getattr(self.protocol, section)
        if name not in known and not {(section,), (section, name)} & self.unread:
            yield at, f'"{name}" is not in `{section}` {suggest(name, known)}'

    def component(self, at: Location, component: Component) -> Problems:
        if not _USE.fullmatch(component.use):
            forms = "`NAME@VERSION` for a built-in, or `module:name` for your own, with no folder and no `.py`"
            yield at, f'"{component.use}" is not a name that can be loaded: write {forms}'

    def ranges(self, at: Location, where: Where) -> Problems:
        for name, bounds in where.items():
            if not isinstance(bounds, Range):
                continue
            if bounds.min is None and bounds.max is None:
                yield (*at, name), "is empty: give `min`, `max` or both"
            elif bounds.min is not None and bounds.max is not None and bounds.min > bounds.max:
                yield (*at, name), "has `min` above `max`: swap them"

    def distinct(self, at: Location, columns: Collection[str]) -> Problems:
        """SQL does not tell column names apart by case."""
        seen: dict[str, str] = {}
        for name in sorted(columns):
            if (first := seen.setdefault(name.lower(), name)) != name:
                yield at, f'"{first}" and "{name}" differ only in case, which SQL does not see: rename one'

    def split(self, at: Location, name: str, roles: Collection[str], use: str) -> Problems:
        yield from self.refer(at, name, "splits")
        if (split := self.protocol.splits.get(name)) and split.role not in roles:
            wanted = " or ".join(roles)
            yield at, f'"{name}" is a {split.role} split, which may not be {use}: use a {wanted} split'

    def table(self) -> Problems:
        for key in (*_RUN_ONLY, "diagnostics"):
            if getattr(self.protocol, key):
                yield (key,), "does not apply to a table study: remove it"
        yield from self.distinct(("claims",), {*metrics_in(self.protocol), *features_in(self.protocol)})

    def run(self) -> Problems:
        protocol = self.protocol
        for key in ("horizon", "strata", "edits", "splits", "scales"):
            if not getattr(protocol, key) and not any(at[0] == key for at in self.unread):
                yield (key,), "is missing: a study with a `world` needs it"
        assert protocol.world
        yield from self.component(("world",), protocol.world)
        yield from self.distinct(("metrics",), protocol.metrics)
        for name, metric in protocol.metrics.items():
            if name.lower() in map(str.lower, (*BUILT_IN_METRICS, *SCORE_COLUMNS)):
                yield ("metrics", name), "is the name of a built-in metric or column: choose another"
            if metric.built_in:
                yield ("metrics", name), "must be given as `module:function`"
            else:
                yield from self.component(("metrics", name), metric)
        for name, stratum in protocol.strata.items():
            yield from self.ranges(("strata", name, "where"), stratum.where)
        for name, edit in protocol.edits.items():
            yield from self.ranges(("edits", name, "where"), edit.where)
            if isinstance(edit.amplitudes, dict) and set(edit.amplitudes) != set(edit.fields):
                yield ("edits", name, "amplitudes"), f"must have a list for each of {', '.join(edit.fields)}"
        yield from self.splits()
        for name, carrier in protocol.carriers.items():
            yield from self.carrier(("carriers", name), carrier)
        for name, diagnostic in protocol.diagnostics.items():
            yield from self.subject(("diagnostics", name), diagnostic)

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
            for key in ("model", "train", "weights", "key", "prefix", "site", "probe"):
                if getattr(panel, key):
                    yield (*at, key), "does not apply to a table study: remove it"
            if by_file:
                yield (*at, "checkpoints"), "names files, which a table study does not read: list the ids"
            return
        if panel.model:
            yield from self.component((*at, "model"), panel.model)
        else:
            yield (*at, "model"), "is missing: name the model"
        if by_file and (panel.weights or panel.train):
            yield at, "names a file for each checkpoint, so `weights` and `train` do not apply: remove them"
        if not (by_file or panel.weights or panel.train):
            yield at, "has no weights: add `weights` or `train`, or map each checkpoint to its file"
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

    def slots(self, split: str | None) -> tuple[str, ...] | None:
        found = self.protocol.splits.get(split or "")
        edit = self.protocol.edits.get(found.edits) if found else None
        return edit.fields if edit else None

    def carrier(self, at: Location, carrier: Carrier) -> Problems:
        for name in carrier.fit:
            yield from self.split((*at, "fit"), name, ["fit"], "fitted on")
        if len({self.slots(name) for name in carrier.fit} - {None}) > 1:
            yield (*at, "fit"), "joins splits that edit different fields: give their edits the same `fields`"
        if isinstance(carrier.basis, Borrowed):
            yield from self.refer((*at, "basis", "of"), carrier.basis.of, "carriers")
            if (owner := self.protocol.carriers.get(carrier.basis.of)) and owner.basis != "svd":
                yield (*at, "basis", "of"), "must name a carrier with `basis: svd`"

    def subject(self, at: Location, item: Claim | Diagnostic) -> Problems:
        """What claims and diagnostics share: a panel, a split, a carrier and a rank."""
        yield from self.refer((*at, "panel"), item.panel, "panels")
        if isinstance(item.rank, RankFrom):
            yield from self.refer((*at, "rank"), item.rank.source, "claims")
            source = self.protocol.claims.get(item.rank.source)
            if source and not isinstance(source.rank, SmallestOf):
                yield (*at, "rank"), f'"{item.rank.source}" selects no rank: name a claim with `smallest_of`'
        if item.carrier:
            yield from self.refer((*at, "carrier"), item.carrier, "carriers")
        if item.split and not self.protocol.table:
            yield from self.split((*at, "split"), item.split, ["development", "confirmation"], "judged")
        if carrier := self.protocol.carriers.get(item.carrier or ""):
            if len({self.slots(item.split), self.slots(carrier.fit[0])} - {None}) > 1:
                yield (*at, "carrier"), "was fitted on edits of other fields than this split's: use another"
            if isinstance(item, Diagnostic) and item.kind == "spectrum" and carrier.basis != "svd":
                yield (*at, "carrier"), "has no spectrum of its own: name a carrier with `basis: svd`"

    def claim(self, at: Location, claim: Claim, references: dict[str, str]) -> Problems:
        protocol = self.protocol
        yield from self.subject(at, claim)
        for name in claim.needs:
            yield from self.refer((*at, "needs"), name, "claims")
        for index, item in enumerate(claim.controls):
            if isinstance(item, str):
                yield from self.refer((*at, "controls", index), item, "controls")
        for control in protocol.controls_of(claim):
            if control.to == control.route:
                yield (*at, "controls"), f"compares {control.route} with itself: name another route in `to`"
            elif control.to and references[control.route] != control.to:
                yield (*at, "controls"), f"{control.route} must equal two different routes: keep one"
        if claim.role == "confirmatory" and isinstance(claim.rank, SmallestOf):
            yield (*at, "rank"), "a confirmatory claim may not select a rank: do so in an exploratory claim"
        yield from self.table_claim(at, claim) if protocol.table else self.run_claim(at, claim)

    def thresholds_at(self, at: Location, claim: Claim) -> Location:
        return ("thresholds",) if claim.thresholds is None else (*at, "thresholds")

    def table_claim(self, at: Location, claim: Claim) -> Problems:
        protocol = self.protocol
        assert protocol.table
        counts = protocol.table.units_per_stratum
        if isinstance(counts, dict) and claim.split not in counts:
            yield (*at, "split"), f"must be in `table.units_per_stratum` {suggest(claim.split or '', counts)}"
        if not claim.split and any(other.split for other in protocol.claims.values()):
            yield (*at, "split"), "is missing: when one claim names a split, all must"
        if not protocol.thresholds_of(claim):
            yield self.thresholds_at(at, claim), "is empty: give thresholds for each stratum"
        if any(fit for _, fit in claim.subsets):
            yield (*at, "for_every"), "`fit` does not apply to a table study: remove it"
        selectors = [other for other in protocol.claims.values() if isinstance(other.rank, SmallestOf)]
        if claim.role == "confirmatory" and any(o.split == claim.split and o is not claim for o in selectors):
            yield (*at, "split"), "is also used to select a rank: confirm on rows of another `split`"
        features = claim.features - {"anchor"}
        for name in sorted({*protocol.metrics_of(claim), *features}):
            if name.lower() in SCORE_COLUMNS:
                yield at, f'uses "{name}" as a metric or feature, but that name is taken: rename the column'

    def run_claim(self, at: Location, claim: Claim) -> Problems:
        protocol = self.protocol
        yield from self.routes(at, claim)
        if not claim.split:
            yield (*at, "split"), "is missing: name the units that are judged"
        if not (split := protocol.splits.get(claim.split or "")):
            return
        if claim.role == "confirmatory" and split.role == "development":
            yield (*at, "split"), "is not a confirmation split: use one, or say `role: exploratory`"
        if split.role == "confirmation" and isinstance(claim.rank, SmallestOf):
            yield (*at, "split"), "a confirmation split may not select a rank: use a development split"
        home, limits = self.thresholds_at(at, claim), protocol.thresholds_of(claim)
        for stratum in protocol.strata_of(claim):
            if stratum in protocol.strata and stratum not in limits:
                yield home, f'has none for the stratum "{stratum}": add them'
        unread = (str(gone[-1]) for gone in self.unread if gone[0] == "metrics")
        known = (*BUILT_IN_METRICS, *protocol.metrics, *unread)
        for stratum, metrics in limits.items():
            yield from self.refer((*home, stratum), stratum, "strata")
            for name in (name for name in metrics if name not in known):
                yield (*home, stratum, name), f"is not a metric {suggest(name, known)}"
        for control in protocol.controls_of(claim):
            for name in (name for name in control.metrics or () if name not in known):
                yield (*at, "controls"), f'"{name}" is not a metric {suggest(name, known)}'

    def routes(self, at: Location, claim: Claim) -> Problems:
        protocol, controls = self.protocol, self.protocol.controls_of(claim)
        own = CLAIMABLE
        if claim.route not in own:
            yield ((*at, "route"), f'"{claim.route}" is not a route that can be claimed {suggest(claim.route, own)}')
        others = [("controls", each.route) for each in controls] + [("beside", each) for each in claim.beside]
        routes = {claim.route, *(route for _, route in others)}
        for key, route in others:
            if route not in ROUTES:
                yield (*at, key), f'"{route}" is not a route {suggest(route, ROUTES)}'
            elif ROUTES[route].derived and claim.route not in (NATIVE, *CARRIER_ROUTES):
                yield (*at, key), f"{route} is made from a patch, and {claim.route} has none: remove it"
        for control in controls:
            if control.to and control.to not in FREE_ROUTES:
                yield (*at, "controls"), f"`to` must need no carrier {suggest(control.to, FREE_ROUTES)}"
        patched = {name for name in routes & ROUTES.keys() if ROUTES[name].needs_carrier}
        for key in ("carrier", "rank"):
            if patched and getattr(claim, key) is None:
                yield (*at, key), f"is missing: the route {min(patched)} needs it"
            if not patched and getattr(claim, key) is not None and routes <= set(ROUTES):
                yield (*at, key), "is used by none of the claim's routes: remove it"
        split = protocol.splits.get(claim.split or "")
        if edit := protocol.edits.get(split.edits if split else ""):
            for name in sorted(routes & ROUTES.keys()):
                if objection := ROUTES[name].objection(edit.groups):
                    yield (*at, "controls"), f"{name} {objection}"
