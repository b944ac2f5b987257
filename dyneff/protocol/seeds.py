"""The seed that each split is drawn with."""

from collections.abc import Iterable

from dyneff.core.record import derive_seed
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import splits_used


def fixed_seeds(protocol: Protocol, splits: Iterable[str]) -> dict[str, int]:
    """The seeds of those splits that have a number."""
    return {name: seed for name in splits if isinstance(seed := protocol.splits[name].seed, int)}


def registered_seeds(protocol: Protocol, first_digest: str) -> dict[str, int]:
    """Those of a verification. `seed: registration` follows from the digest of the study's first version."""
    splits = splits_used(protocol)
    return {name: derive_seed(first_digest, name) for name in splits} | fixed_seeds(protocol, splits)
