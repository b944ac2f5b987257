"""Noise that belongs to a unit, whichever batch, route or machine asks for it.

Each draw is a hash (SplitMix64) of the unit's key, a stream name and an index, so there is no
generator state to depend on the order or the size of batches.
"""

import numpy as np
from numpy.typing import NDArray

from dyneff.core.record import derive_seed

Keys = NDArray[np.uint64]
_PIECE = 1 << 20
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _mix(value: Keys) -> Keys:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def unit_keys(seed: int, count: int) -> Keys:
    return _mix(np.uint64(seed) + _GOLDEN * np.arange(1, count + 1, dtype=np.uint64))


def normal(keys: Keys, stream: str, size: int) -> NDArray[np.float64]:
    """Standard normal draws [unit, size]."""
    if len(keys) > 1 and len(keys) * size > _PIECE:  # the arithmetic takes several times the memory of its result
        return np.concatenate([normal(half, stream, size) for half in np.array_split(keys, 2)])
    start = _mix(keys ^ np.uint64(derive_seed(stream)))
    bits = _mix(start[:, None] + _GOLDEN * np.arange(1, 2 * size + 1, dtype=np.uint64))
    uniform = ((bits >> np.uint64(11)) + 0.5) / 2.0**53
    draws: NDArray[np.float64] = np.sqrt(-2 * np.log(uniform[:, 0::2])) * np.cos(2 * np.pi * uniform[:, 1::2])
    return draws
