"""The faults that earlier judges had. They are what tells a mended judge from an edited ledger.

An attempt records how many of these were mended when it was judged. Its scores may give other outcomes today
only if a later one concerns its protocol. So a change that can move an outcome adds a line here, at the end.
"""

from collections.abc import Callable

from dyneff.core.decisions import Judgement
from dyneff.protocol.model import Protocol
from dyneff.registry.events import Ended


def _shows_routes_beside(protocol: Protocol) -> bool:
    return bool(protocol.table) and any(claim.beside for claim in protocol.claims.values())


def _panels_share_ids(protocol: Protocol) -> bool:
    return bool(protocol.table) and protocol.shares_checkpoints


MENDS: tuple[tuple[str, Callable[[Protocol], bool]], ...] = (
    ("took missing rows of a `beside` route for incomplete evidence", _shows_routes_beside),
    ("read the same rows for two panels with the same checkpoint ids", _panels_share_ids),
)


def mended_since(protocol: Protocol, recorded: Ended) -> str:
    """What the judge of that time got wrong in a study like this, in words. Empty if nothing."""
    return ", and ".join(fault for fault, concerns in MENDS[recorded.mends :] if concerns(protocol))


def agrees(judgement: Judgement, recorded: Ended) -> bool:
    """On all that the entry holds, but for the wording of reasons."""
    return (judgement.outcome, judgement.complete) == (recorded.outcome, recorded.complete) and all(
        getattr(claim, field) == getattr(judgement.claims[name], field)
        for name, claim in recorded.claims.items()
        for field in claim.model_fields_set - {"reason"}
    )
