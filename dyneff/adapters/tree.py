"""The tensors in a model's state. Whatever else it holds is left alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import optree
import torch
from torch import Tensor

from dyneff.core.errors import InputError, suggest
from dyneff.core.model import State


def map_leaves(change: Callable[..., object], *states: State, path: str = "") -> State:
    """A state like the first, whose tensors are `change(name, *tensors)`. Names are dotted paths."""

    def visit(accessor: optree.PyTreeAccessor, first: Any, *others: Any) -> Any:
        name = ".".join([path, *(str(getattr(step, "field", step.entry)) for step in accessor)]).lstrip(".")
        if isinstance(first, Mapping):  # of a kind that optree does not open, such as a TensorDict
            return map_leaves(change, *(dict(each.items()) for each in (first, *others)), path=name)
        return change(name or "state", first, *others) if isinstance(first, Tensor) else first

    return optree.tree_map_with_accessor(visit, *states)


def leaves(state: State) -> dict[str, Tensor]:
    found: dict[str, Tensor] = {}
    map_leaves(found.setdefault, state)
    return found


def float_leaves(state: State) -> dict[str, Tensor]:
    """In order of name, so that a model may build its dicts in any order."""
    return {name: leaf for name, leaf in sorted(leaves(state).items()) if leaf.is_floating_point()}


def named_leaves(state: State, names: Sequence[str] | None, label: str) -> dict[str, Tensor]:
    """These float leaves in this order, or all of them."""
    found = float_leaves(state)
    if not found:
        raise InputError(
            f"{label}: the model's state has no float tensor in tuples, lists or dicts. Name a `module` under `sites`, "
            "or give the model `read` and `write`"
        )
    for name in names or ():
        if name not in found:
            raise InputError(f'{label}: the model\'s state has no float leaf "{name}" {suggest(name, found)}')
    return {name: found[name] for name in names or found}


def flatten(tensors: Mapping[str, Tensor]) -> Tensor:
    """[unit, value], in new memory."""
    return torch.cat([each.reshape(len(each), -1) for each in tensors.values()], dim=1)


def concatenate(states: Sequence[State]) -> State:
    """Join states along the unit axis."""
    return map_leaves(lambda _, *parts: torch.cat(parts), *states)
