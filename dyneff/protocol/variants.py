"""Which rollouts a claim's routes stand for. Planning and judging both ask here, so they cannot disagree."""

from collections.abc import Mapping

from dyneff.core.series import Variant, describe
from dyneff.protocol.claims import Claim, Diagnostic, RankFrom, SmallestOf
from dyneff.protocol.model import Protocol
from dyneff.routes import CARRIER_ROUTES, ROUTES


def routes_of(protocol: Protocol, claim: Claim) -> list[str]:
    controls = (control.route for control in protocol.controls_of(claim))
    return list(dict.fromkeys((claim.route, *controls, *claim.beside)))


def variant_of(protocol: Protocol, claim: Claim, route: str, rank: int | None, fit: Mapping[str, object]) -> Variant:
    if protocol.table:
        return Variant(route, rank=rank or 0)
    base = claim.route if ROUTES[route].derived else ""
    if ROUTES[route].needs_carrier or base in CARRIER_ROUTES:
        return Variant(route, base, claim.carrier or "", describe(fit), rank or 0)
    return Variant(route, base)


def metrics_in(protocol: Protocol) -> set[str]:
    """Every metric that some claim reads."""
    return {name for claim in protocol.claims.values() for name in protocol.metrics_of(claim)}


def features_in(protocol: Protocol) -> list[str]:
    """Every unit feature that some claim selects by."""
    return sorted({key for claim in protocol.claims.values() for key in claim.features})


def claim_ranks(item: Claim | Diagnostic, selected: Mapping[str, int]) -> tuple[int | None, ...]:
    """The ranks to run: (None,) for no rank, and none at all while `from` has nothing to give."""
    if isinstance(item.rank, RankFrom):
        return (selected[item.rank.source],) if item.rank.source in selected else ()
    return item.rank.smallest_of if isinstance(item.rank, SmallestOf) else (item.rank,)
