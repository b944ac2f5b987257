"""Which rollouts a claim's routes stand for. Planning and judging both ask here, so they cannot disagree."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from dyneff.core.series import Choice, Variant, describe
from dyneff.protocol.claims import CHOICES, Claim, Diagnostic, From, sources_of
from dyneff.protocol.model import Protocol
from dyneff.routes import FACTUAL, NATIVE, ROUTES


def routes_of(protocol: Protocol, claim: Claim) -> list[str]:
    controls = (control.route for control in protocol.controls_of(claim))
    return list(dict.fromkeys((claim.route, *controls, *claim.beside)))


def reference_routes(protocol: Protocol, claim: Claim) -> list[str]:
    """What is scored for every claim, since an effect says nothing of whether the model is any good."""
    if protocol.table:
        return []
    return [FACTUAL, NATIVE] if protocol.edit_of(claim.split or "").seen else [FACTUAL]


def _ranked(protocol: Protocol, choice: Choice) -> Choice:
    carrier = protocol.carriers.get(choice.carrier)
    return choice._replace(rank=None) if carrier and not carrier.has_rank else choice


def candidates(protocol: Protocol, item: Claim | Diagnostic, chosen: Mapping[str, Choice]) -> list[Choice]:
    """By ascending rank, and then as written. There are none while a `from` has nothing to give."""
    if not all(source in chosen for source in sources_of(item)):
        return []
    options: list[tuple[Any, ...]] = []
    for key in CHOICES:
        if isinstance(value := getattr(item, key, None), From):
            options.append((getattr(chosen[value.source], key),))
        else:
            options.append(protocol.options(item, key) or (Choice._field_defaults[key],))
    found = dict.fromkeys(_ranked(protocol, Choice(*values)) for values in product(*options))
    return sorted(found, key=lambda choice: choice.rank or 0)


def first_choices(protocol: Protocol) -> dict[str, Choice]:
    """What each claim would choose if its first candidate passed."""
    chosen: dict[str, Choice] = {}
    for name in protocol.claim_order:
        chosen[name] = candidates(protocol, protocol.claims[name], chosen)[0]
    return chosen


def every_candidate(protocol: Protocol, item: Claim | Diagnostic) -> list[Choice]:
    """Whatever the claims before it select."""
    sources = sources_of(item)
    earlier = product(*(every_candidate(protocol, protocol.claims[source]) for source in sources))
    found = (each for picks in earlier for each in candidates(protocol, item, dict(zip(sources, picks, strict=True))))
    return sorted(dict.fromkeys(found), key=lambda choice: choice.rank or 0)


def variant_of(protocol: Protocol, own: str, route: str, choice: Choice, fit: Mapping[str, object]) -> Variant:
    """`own` is the claim's route."""
    site, carrier, beta, rank = _ranked(protocol, choice)
    if protocol.table:
        return Variant(route, carrier=carrier, rank=rank or 0, beta=beta, site=site)
    base = own if ROUTES[route].derived else ""
    involved = [ROUTES[name] for name in (route, base) if name]
    if any(each.needs_carrier for each in involved):
        return Variant(route, base, carrier, describe(fit), rank or 0, beta, site)
    return Variant(route, base, site=site if any(each.at_site for each in involved) else "")


def varied(claim: Claim, choice: Choice, own: Mapping[str, Any]) -> Choice:
    """A control's choice. It has the rank that the claim gives, even if the claim's own carrier has none."""
    return choice._replace(**{"rank": claim.rank if isinstance(claim.rank, int) else choice.rank, **own})


def judged_variants(protocol: Protocol, claim: Claim, choice: Choice, fit: Mapping[str, object]) -> dict[str, Variant]:
    """The claim's own route and its controls, by label."""
    found = {claim.route: variant_of(protocol, claim.route, claim.route, choice, fit)}
    for control in protocol.controls_of(claim):
        found[control.label] = variant_of(protocol, claim.route, control.route, varied(claim, choice, control.own), fit)
    return found


def metrics_in(protocol: Protocol, panel: str | None = None) -> set[str]:
    """Every metric that some claim reads, of one panel or of any."""
    claims = (claim for claim in protocol.claims.values() if panel in (None, claim.panel))
    return {name for claim in claims for name in protocol.metrics_of(claim)}


def features_in(protocol: Protocol) -> list[str]:
    """Every unit feature that some claim selects by."""
    return sorted({key for claim in protocol.claims.values() for key in claim.features})
