"""Requests: changes [unit, field] to the state. The cycle that units go through, and the wrong ones."""

import math
from collections.abc import Sequence

import numpy as np

from dyneff.core.world import Array
from dyneff.protocol.setup import Edit
from dyneff.routes import ROUTES


def columns(fields: Sequence[str], names: Sequence[str]) -> list[int]:
    return [list(fields).index(name) for name in names]


def _both(index: int, first: int, second: int) -> tuple[int, int]:
    """A walk through all pairs that advances both at once, so that any stretch of it is balanced."""
    return index % first, (index + index // math.lcm(first, second)) % second


def requests(edit: Edit, fields: Sequence[str], start: int, count: int) -> Array:
    """The requests of the units numbered from `start`."""
    targets = edit.groups if edit.together else [[name] for name in edit.fields]
    width = max(map(len, targets))
    levels = math.lcm(*(len(edit.sizes(name)) for name in edit.fields))
    signed = len(targets) * 2**width
    request = np.zeros((count, len(fields)))
    for row in range(count):
        place, level = _both(start + row, signed, levels**width)
        target, signs = _both(place, len(targets), 2**width)
        for name, column in zip(targets[target], columns(fields, targets[target]), strict=True):
            sizes = edit.sizes(name)
            request[row, column] = sizes[level % len(sizes)] * (-1 if signs % 2 else 1)
            signs, level = signs // 2, level // levels
    return request


def asked(route: str, request: Array, edit: Edit, fields: Sequence[str]) -> Array:
    """What a route asks for, when the true edit is `request`."""
    if (change := ROUTES[route].request) is None:
        return request
    return change(request, [columns(fields, group) for group in edit.groups])
