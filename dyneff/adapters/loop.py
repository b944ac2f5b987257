"""The one observe-and-imagine loop, shared by training and by every route."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from torch import Tensor

from dyneff.adapters.tree import concatenate
from dyneff.core.model import Model, State


class Frame(NamedTuple):
    """What a model is given to reach one frame. Each tensor's first axis is the unit."""

    action: Tensor | None = None
    observation: Tensor | None = None
    noise: Tensor | None = None


def bind(model: Model) -> Model:
    """The model with its weights folded, if it can do that."""
    bound: Model = model.bind() if hasattr(model, "bind") else model
    return bound


def advance(model: Model, state: State, frames: Iterable[Frame]) -> list[State]:
    """The state after each frame."""
    states = []
    for frame in frames:
        state = model.step(state, *frame)
        states.append(state)
    return states


def decode(model: Model, states: Sequence[State]) -> Tensor:
    """The fields of consecutive states, [unit, time, field], in one call of the decoder."""
    decoded: Tensor = model.decode(concatenate(states)).unflatten(0, (len(states), -1))
    return decoded.transpose(0, 1)
