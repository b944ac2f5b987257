"""Checks of what is judged: each claim's split, thresholds, routes and selection."""

from dyneff.core.errors import suggest
from dyneff.protocol.checks.names import Checks, Problems
from dyneff.protocol.checks.patches import PatchChecks
from dyneff.protocol.checks.setup import ERROR_METRICS, taken_columns
from dyneff.protocol.claims import Claim, Control
from dyneff.protocol.document import Location
from dyneff.protocol.model import EFFECTS
from dyneff.protocol.variants import routes_of
from dyneff.routes import CARRIER_ROUTES, CLAIMABLE, FACTUAL, FREE_ROUTES, HELD, NATIVE, ROUTES


class ClaimChecks(Checks):
    def all(self) -> Problems:
        protocol, patches = self.protocol, PatchChecks(self.protocol, self.unread)
        for name, diagnostic in protocol.diagnostics.items() if not protocol.table else ():
            yield from patches.all(("diagnostics", name), diagnostic)
        references = protocol.references
        for name, claim in protocol.claims.items():
            yield from patches.all(("claims", name), claim)
            yield from self.claim(("claims", name), claim, references)

    def claim(self, at: Location, claim: Claim, references: dict[str, str]) -> Problems:
        protocol = self.protocol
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
            yield from self.direction((*at, "controls"), claim, control)
        for key in claim.selects if claim.role == "confirmatory" else ():
            yield (*at, key), f"a confirmatory claim may not select a {key}: do so in an exploratory claim"
        for stratum, limits in protocol.thresholds_of(claim).items():
            yield from self.ranges((*self.thresholds_at(at, claim), stratum), limits)
        yield from self.table_claim(at, claim) if protocol.table else self.run_claim(at, claim)

    def direction(self, at: Location, claim: Claim, control: Control) -> Problems:
        """`be_worse` must know which way is worse."""
        for metric in control.metrics or ():
            for stratum in self.protocol.strata_of(claim):
                limit = self.protocol.limits(claim, stratum, "").get(metric)
                if limit and limit.min is not None and limit.max is not None:
                    yield at, f"{metric} has both `min` and `max`, so neither way is worse: compare another metric"
                elif not limit and self.protocol.effect_kind(metric) == "gain":
                    yield at, f"{metric} has no threshold to say which way is worse: give it one, or use recovery"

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
        selectors = [other for other in protocol.claims.values() if other.selects and other is not claim]
        if claim.role == "confirmatory" and (same := [other for other in selectors if other.split == claim.split]):
            yield (*at, "split"), f"is also used to select a {same[0].selects[-1]}: confirm on rows of another `split`"
        features = claim.features - {"anchor"}
        for name in sorted({*protocol.metrics_of(claim), *features}):
            if name.lower() in taken_columns(protocol):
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
        if split.role == "confirmation" and claim.selects:
            yield (*at, "split"), f"a confirmation split may not select a {claim.selects[-1]}: use a development split"
        home, limits = self.thresholds_at(at, claim), protocol.thresholds_of(claim)
        for stratum in protocol.strata_of(claim):
            if stratum in protocol.strata and stratum not in limits:
                yield home, f'has none for the stratum "{stratum}": add them'
        unread = (str(gone[-1]) for gone in self.unread if gone[0] == "metrics")
        known = (*ERROR_METRICS, *EFFECTS.values(), *protocol.metrics, *unread)
        for stratum, metrics in limits.items():
            yield from self.refer((*home, stratum), stratum, "strata")
            for name in (name for name in metrics if name not in known):
                yield (*home, stratum, name), f"is not a metric {suggest(name, known)}"
        for control in protocol.controls_of(claim):
            for name in (name for name in control.metrics or () if name not in known):
                yield (*at, "controls"), f'"{name}" is not a metric {suggest(name, known)}'
        yield from self.effects(at, claim)
        if (panel := protocol.panels.get(claim.panel)) and panel.latent:
            yield from self.latent(at, claim)

    def effects(self, at: Location, claim: Claim) -> Problems:
        protocol, controls = self.protocol, self.protocol.controls_of(claim)
        factual = [each for each in controls if each.route == FACTUAL]
        judged = claim.route == FACTUAL or any(each.must in ("pass", "fail") for each in factual)
        native = claim.route == NATIVE or any((each.route, each.must) == (NATIVE, "pass") for each in controls)
        for stratum in protocol.strata_of(claim):
            limits = protocol.limits(claim, stratum, "")
            for name, limit in limits.items():
                if protocol.effect_kind(name) == "recovery" and limit.min is None:
                    at_name = (*self.thresholds_at(at, claim), stratum, name)
                    yield at_name, f"is a maximum, but more recovery is better: write {{min: {limit.max}}}"
            if judged and limits and not protocol.limits(claim, stratum, FACTUAL):
                yield at, f"`factual` has no effect, and {stratum} has no other threshold to judge it on: add M3"
            if native and limits and all(self._against_native(name) for name in limits):
                yield (
                    at,
                    f"{stratum} judges `native` only against itself, which cannot fail: judge it against the truth",
                )
        compared = controls if claim.route == FACTUAL else factual
        for name in (name for each in compared for name in each.metrics or () if protocol.effect_kind(name)):
            yield (*at, "controls"), f"`factual` has no {name} to compare: use `no_patch`"
        edit = protocol.edits.get(protocol.splits[claim.split or ""].edits)
        for name in protocol.metrics_of(claim) if edit and not edit.seen else ():
            if self._against_native(name):
                yield at, f"judges {name} against native, and its edit has `seen: false`: use the truth"

    def _against_native(self, name: str) -> bool:
        metric = self.protocol.metrics.get(name)
        return bool(metric and metric.built_in and metric.arguments.get("against") == NATIVE)

    def latent(self, at: Location, claim: Claim) -> Problems:
        for name in self.protocol.metrics_of(claim):
            if name in ERROR_METRICS and name != "M3":
                yield at, f"judges {name}, which needs the world's fields, on a `latent` panel: use recovery or M3"
        beaten = (each for each in self.protocol.controls_of(claim) if each.must in ("fail", "be_worse"))
        if claim.role == "confirmatory" and not any(each.label == HELD for each in beaten):
            yield (
                (*at, "controls"),
                "a state that hardly moves scores well in latent space: add the control {route: held, must: fail}, "
                "or `held` with `must: be_worse`",
            )

    def routes(self, at: Location, claim: Claim) -> Problems:
        protocol, controls = self.protocol, self.protocol.controls_of(claim)
        if claim.route not in CLAIMABLE:
            yield (
                (*at, "route"),
                f'"{claim.route}" is not a route that can be claimed {suggest(claim.route, CLAIMABLE)}',
            )
        others = [("controls", each.route) for each in controls] + [("beside", each) for each in claim.beside]
        patches = claim.route in (NATIVE, *CARRIER_ROUTES)
        acts = claim.route in ROUTES and ROUTES[claim.route].ideal != "nothing"
        for key, name in others:
            if name not in ROUTES:
                yield (*at, key), f'"{name}" is not a route {suggest(name, ROUTES)}'
            elif ROUTES[name].derived and not (patches or (acts and ROUTES[name].recast)):
                yield (*at, key), f"{name} is made from a patch, and {claim.route} has none: remove it"
        for control in controls:
            if control.to and control.to not in FREE_ROUTES:
                yield (*at, "controls"), f"`to` must need no carrier {suggest(control.to, FREE_ROUTES)}"
        split = protocol.splits.get(claim.split or "")
        if not (edit := protocol.edits.get(split.edits if split else "")):
            return
        for name in sorted({*routes_of(protocol, claim), *(each.to or "" for each in controls)} & ROUTES.keys()):
            route = ROUTES[name]
            if objection := route.objection(edit.groups):
                yield (*at, "controls"), f"{name} {objection}"
            if route.observes and not edit.seen:
                yield at, f"{name} needs the model to see the edit, which has `seen: false`: remove that route"
            if route.request and claim.route != "addressable" and (protocol.recorded or edit.use):
                yield (*at, "controls"), f"{name} of {claim.route} needs a simulator that can make any edit: remove it"
