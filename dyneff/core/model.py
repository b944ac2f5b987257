"""What dyneff asks of a world model. A model need not inherit from any of these."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:
    from torch import Tensor

State: TypeAlias = Any
"""Anything that can be deep-copied. A tensor that is patched has the unit as its first axis."""


class Model(Protocol):
    """A `torch.nn.Module` with these methods. docs/adapters.md lists the optional ones."""

    def initial(self, batch: int) -> State:
        """The state before the first frame."""

    def step(self, state: State, action: Tensor | None, observation: Tensor | None, noise: Tensor | None) -> State:
        """The next state. It may change `state` in place. No observation means imagine."""

    def decode(self, state: State) -> Tensor:
        """The world's outputs [unit, output], in physical units."""


@runtime_checkable
class Trainable(Protocol):
    """What a model adds so that `dyneff train` can train it."""

    def loss(self, filtered: Tensor, imagined: Tensor, truth: Tensor) -> Tensor:
        """A scalar, from decoded and true fields in physical units.

        filtered [unit, anchor + 1, field] runs up to the anchor, imagined [unit, horizon + 1, field]
        runs from it, and truth [unit, anchor + 1 + horizon, field] spans both.
        """
