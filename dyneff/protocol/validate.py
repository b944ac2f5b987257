"""What a schema cannot see: names that refer to nothing, and designs that would leak."""

from graphlib import CycleError

from dyneff.protocol.checks.claims import ClaimChecks
from dyneff.protocol.checks.names import Problems
from dyneff.protocol.checks.setup import SetupChecks
from dyneff.protocol.document import Location
from dyneff.protocol.model import Protocol
from dyneff.protocol.values import MAX_CLAIMS, MAX_CONTROLS


def cross_check(protocol: Protocol, unread: frozenset[Location] = frozenset()) -> Problems:
    """`unread` lists entries that were left out for errors of their own. Their names still count."""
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
    yield from SetupChecks(protocol, unread).all()
    yield from ClaimChecks(protocol, unread).all()
    try:
        _ = protocol.claim_order
    except CycleError as error:
        cycle = error.args[1]
        yield ("claims", cycle[0], "needs"), f"goes round in a cycle ({' → '.join(cycle)}): break it"
