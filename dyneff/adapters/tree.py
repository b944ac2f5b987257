"""Operations on a model's state, which is any nest of batch-first tensors."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from dyneff.core.errors import InputError
from dyneff.core.model import State


def map_leaves(change: Callable[..., object], *states: State, path: str = "") -> State:
    """A state like the first, whose leaves are `change(name, *leaves)`. Names are dotted paths."""
    first = states[0]
    if isinstance(first, Tensor):
        return change(path or "state", *states)
    if first is None:
        return None

    def branch(key: str | int, name: object) -> State:
        return map_leaves(change, *(state[key] for state in states), path=f"{path}.{name}".lstrip("."))

    if isinstance(first, Mapping):
        # A TensorDict iterates over its units, not its keys.
        return {key: branch(key, key) for key in first.keys()}  # noqa: SIM118
    if isinstance(first, tuple) and hasattr(first, "_fields"):
        return type(first)(*(branch(index, name) for index, name in enumerate(first._fields)))
    if isinstance(first, tuple | list):
        return type(first)(branch(index, index) for index in range(len(first)))
    raise InputError(
        f"the model's state holds a {type(first).__name__} at '{path or 'state'}': "
        "use tensors, nested in tuples, lists or dicts"
    )


def leaves(state: State) -> dict[str, Tensor]:
    found: dict[str, Tensor] = {}
    map_leaves(found.setdefault, state)
    return found


def concatenate(states: Sequence[State]) -> State:
    """Join states along the unit axis."""
    return map_leaves(_join, *states)


def _join(_: str, *parts: Tensor) -> Tensor:
    """A model that keeps its matrices column by column gets them back so, which saves transposing them twice."""
    if parts[-1].ndim == 2 and not parts[-1].is_contiguous() and parts[-1].mT.is_contiguous():
        return torch.cat([part.mT for part in parts], 1).mT
    return torch.cat(parts)
