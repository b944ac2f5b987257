"""Where units come from."""

from collections.abc import Callable, Set
from typing import Protocol

from dyneff.core.world import Array, World
from dyneff.protocol.plan import Block
from dyneff.units.units import Units

MAY_REPEAT = ("training", "fit")
"""The roles whose units need not be independent, so that a split may use one of its own histories again."""


class Source(Protocol):
    @property
    def world(self) -> World:
        """It names the fields, and the metrics ask it about them."""

    def draw(self, block: Block, seed: int, taken: Set[str] = frozenset()) -> Units:
        """The units of all strata at one of a split's conditions, with none of the `taken` histories."""

    def observer(self, units: Units, request: Array | None) -> Callable[[int], Array]:
        """What the model sees at each frame, on the branch where `request` is made. None is the factual branch."""

    def gap(self, units: Units) -> float | None:
        """How far the truth is from following its own laws, if those are known."""
