"""What a protocol needs of each site, and so what the self-tests hold a model to."""

from dataclasses import dataclass

from dyneff.protocol.claims import Claim
from dyneff.protocol.model import Protocol
from dyneff.protocol.variants import routes_of
from dyneff.routes import FULL_HIDDEN, NATIVE, ROUTES


@dataclass
class SiteDemands:
    effect: bool = False
    """A patch there must change the rollout."""
    differences: bool = False
    """Seeing the edit must change it."""
    whole: bool = False
    """`full_hidden` must be able to equal `native`."""


def site_demands(protocol: Protocol, panel: str, edits: str) -> dict[str, SiteDemands]:
    """A site that a scan or a control merely tries may be dead: it then loses, and is no error."""
    found: dict[str, SiteDemands] = {}
    for item in protocol.subjects:
        if item.panel != panel or (item.split and protocol.splits[item.split].edits != edits):
            continue
        names = [item.route]
        if isinstance(item, Claim):
            names = routes_of(protocol, item) + [each.to for each in protocol.controls_of(item) if each.to]
        routes = [ROUTES[name] for name in names]
        for name in protocol.touched(item, "site"):
            found.setdefault(name, SiteDemands())
        if isinstance(item.site, str | None) and any(route.needs_carrier or route.at_site for route in routes):
            demands = found.setdefault(item.site or "", SiteDemands())
            carriers = [protocol.carriers[name] for name in protocol.options(item, "carrier")]
            demands.effect = True
            if item.split and protocol.edits[edits].seen:
                demands.differences |= not carriers or any(each.needs_differences for each in carriers)
                demands.whole |= ROUTES[FULL_HIDDEN] in routes and protocol.references.get(FULL_HIDDEN) == NATIVE
    return found
