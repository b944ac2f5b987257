"""Checks of a claim's or diagnostic's site, carrier, beta and rank, whichever of them is selected."""

import math
from typing import Any

from dyneff.core.series import Choice, Variant
from dyneff.protocol.checks.names import Checks, Problems
from dyneff.protocol.claims import CHOICES, Claim, Diagnostic, From, sources_of
from dyneff.protocol.document import Location
from dyneff.protocol.values import MAX_TRIALS
from dyneff.protocol.variants import every_candidate, routes_of, variant_of, varied
from dyneff.routes import ROUTES


class PatchChecks(Checks):
    def all(self, at: Location, item: Claim | Diagnostic) -> Problems:
        protocol = self.protocol
        yield from self.refer((*at, "panel"), item.panel, "panels")
        if item.split and not protocol.table:
            yield from self.split((*at, "split"), item.split, ["development", "confirmation"], "judged")
        yield from (wrong := list(self.sources(at, item)))
        if wrong or not self.resolves(item, frozenset()):
            return
        if self.breadth(item) > MAX_TRIALS:
            yield at, f"has more than {MAX_TRIALS:,} candidates, the limit of checkpoint trials: try fewer"
            return
        if protocol.table:
            return
        for key, section in (("site", "sites"), ("carrier", "carriers")):
            for name in protocol.touched(item, key):
                yield from self.refer((*at, key), name, section)
        for name in protocol.touched(item, "carrier"):
            yield from self.carrier((*at, "carrier"), item, name)
        if isinstance(item, Diagnostic):
            for choice in every_candidate(protocol, item) if item.split else ():
                yield from self.complete(at, item.route, variant_of(protocol, item.route, item.route, choice, {}))
        elif set(routes_of(protocol, item)) <= ROUTES.keys():
            yield from self.used(at, item)

    def sources(self, at: Location, item: Claim | Diagnostic) -> Problems:
        for key in CHOICES:
            if isinstance(value := getattr(item, key, None), From):
                yield from self.refer((*at, key), value.source, "claims")
                source = self.protocol.claims.get(value.source)
                if source and not (source.selects and getattr(source, key) is not None):
                    word = "smallest_of" if key == "rank" else "best_of"
                    yield (*at, key), f'"{value.source}" selects no {key}: name a claim with `{word}`'

    def resolves(self, item: Claim | Diagnostic, above: frozenset[str]) -> bool:
        """Whether every `from` leads somewhere. If not, that is reported where it breaks."""
        claims = self.protocol.claims
        return all(
            name in claims and name not in above and self.resolves(claims[name], above | {name})
            for name in sources_of(item)
        )

    def breadth(self, item: Claim | Diagnostic) -> int:
        own = (key for key in CHOICES if not isinstance(getattr(item, key, None), From))
        earlier = (self.breadth(self.protocol.claims[name]) for name in sources_of(item))
        return math.prod([*(len(self.protocol.options(item, key)) or 1 for key in own), *earlier])

    def carrier(self, at: Location, item: Claim | Diagnostic, name: str) -> Problems:
        if not (carrier := self.protocol.carriers.get(name)):
            return
        if len({self.slots(item.split), self.slots(carrier.fit[0])} - {None}) > 1:
            yield at, "was fitted on edits of other fields than this split's: use another"
        if isinstance(item, Diagnostic) and item.kind == "spectrum" and (carrier.basis != "svd" or carrier.method):
            yield at, "has no spectrum of its own: name a carrier with `basis: svd`"
        if item.split in self.protocol.splits and max(carrier.at) > self.protocol.horizon_of(item.split or "") > 0:
            yield at, f"{name} acts at step {max(carrier.at)}, after the horizon: shorten its `at`"

    def complete(self, at: Location, label: str, variant: Variant) -> Problems:
        if not any(ROUTES[name].needs_carrier for name in (variant.route, variant.base) if name):
            return
        carrier = self.protocol.carriers.get(variant.carrier)
        if not variant.carrier:
            yield (*at, "carrier"), f"is missing: the route {label} needs it"
        if not variant.rank and (carrier.needs_rank if carrier else not variant.carrier):
            which = f" with the carrier {variant.carrier}" if self.protocol.names("carrier") and carrier else ""
            yield (*at, "rank"), f"is missing: the route {label} needs it{which}"

    def used(self, at: Location, claim: Claim) -> Problems:
        """Every route has what it needs, and nothing is named in vain."""
        protocol, controls, used = self.protocol, self.protocol.controls_of(claim), set[str]()
        arms: list[tuple[str, str, dict[str, Any]]] = [
            (claim.route, claim.route, {}),
            *((each, each, {}) for each in claim.beside),
        ]
        arms += [(control.label, control.route, control.own) for control in controls]
        lacking: dict[Location, str] = {}
        for choice in every_candidate(protocol, claim):
            for label, route, own in arms:
                variant = variant_of(protocol, claim.route, route, varied(claim, choice, own), {})
                for place, text in self.complete(at, label, variant):
                    if own and place[-1] == "rank":
                        place, text = (
                            (*at, "controls"),
                            f"{label} needs a rank, and the claim may have none: give it one",
                        )
                    lacking.setdefault(place, text)
                # With a stand-in for each key, to see which ones the route would read.
                probe = variant_of(protocol, claim.route, route, Choice("?", variant.carrier or "?", 2.0, 1), {})
                read = {key for key in CHOICES if getattr(probe, key) != Variant._field_defaults[key]}
                used |= read - own.keys()
                for key in own.keys() - read:
                    lacking[*at, "controls"] = f"{label} has no use for a {key}: remove it"
        yield from lacking.items()
        for key in CHOICES:
            value = getattr(claim, key)
            if key not in used and value != Claim.model_fields[key].default and not isinstance(value, From):
                yield (*at, key), "is used by none of the claim's routes: remove it"
