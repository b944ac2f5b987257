"""Observations that are rendered once, and kept for the next checkpoint."""

from collections.abc import Callable, Set
from functools import cache

from dyneff.core.world import Array
from dyneff.protocol.plan import Block
from dyneff.units.source import Source
from dyneff.units.units import Units

MOST_BYTES = 256_000_000


class Rendered:
    """A source in front of another. Once it is full it keeps what it has, since checkpoints go through it in turn."""

    def __init__(self, source: Source) -> None:
        self.source, self.world, self.room = source, source.world, MOST_BYTES
        self.kept: dict[tuple[bytes, bytes], dict[int, Array]] = {}

    def draw(self, block: Block, seed: int, taken: Set[str] = frozenset()) -> Units:
        return self.source.draw(block, seed, taken)

    def gap(self, units: Units) -> float | None:
        return self.source.gap(units)

    def observer(self, units: Units, request: Array | None) -> Callable[[int], Array]:
        key = units.keys.tobytes(), b"" if request is None else request.tobytes()
        render = cache(lambda: self.source.observer(units, request))

        def observe(frame: int) -> Array:
            if frame in self.kept.get(key, ()):
                return self.kept[key][frame]
            seen = render()(frame)
            if (size := seen.nbytes + len(key[1])) <= self.room:
                self.room -= size
                self.kept.setdefault(key, {})[frame] = seen = seen.copy()  # a renderer may hand out its own buffer
            return seen

        return observe
