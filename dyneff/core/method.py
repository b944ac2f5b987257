"""What dyneff asks of a method. The built-in ones use nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from dyneff.core.world import Array

if TYPE_CHECKING:
    from torch import Tensor

Fitted: TypeAlias = Mapping[str, Array]


@dataclass(frozen=True)
class Examples:
    """The units of a carrier's `fit` splits, on one checkpoint and site. Arrays are unit-first and read-only."""

    hidden: Array
    """[unit, hidden]: the factual vector at the site."""
    difference: Array
    """[unit, hidden]: what observing the edit adds to it. It has no columns if the edit has `seen: false`."""
    edit: Array
    """[unit, slot]."""
    state: Array
    """[unit, field]: the factual fields at the anchor."""
    rank: int | None
    """None if the claim gives none."""
    checkpoint: str
    slots: Sequence[str]
    fields: Sequence[str]
    batches: Callable[[int], Iterator[tuple[Array, Callable[[Tensor], Tensor]]]]
    """Given a size, shuffled batches: each one's rows, and a differentiable loss of a patch [row, hidden]."""
    shared: dict[str, Any] = field(default_factory=dict)
    """Common to the fits on these units at every rank, so that a decomposition is made once."""


@dataclass(frozen=True)
class Request:
    """What a patch may depend on. It holds nothing of the edited branch."""

    hidden: Array
    """[unit, hidden]: the vector at the site, as this route has it now. At the anchor, the factual one."""
    edit: Array
    state: Array
    slots: Sequence[str]
    step: int = 0
    """One of the carrier's `at`. 0 is the anchor."""
    factual: Array = field(default_factory=lambda: np.empty((0, 0)))
    """[unit, hidden]: the factual route's vector at this step."""
    follow: Callable[[Array], Array] | None = None
    """From a patch [unit, hidden] at the anchor to the site's vectors [unit, horizon + 1, hidden] that follow it."""


class Method:
    """Answers a request for an edit with a patch.

    It keeps nothing on itself from `fit` to `patch`. Each rollout has its own copy, to keep things between steps.
    """

    def fit(self, examples: Examples) -> dict[str, Array]:
        """Arrays, which are stored and hashed. `basis` [hidden, rank] serves `oracle` and the random controls."""
        return {}

    def patch(self, fitted: Fitted, request: Request) -> Array:
        """[unit, hidden]: what to add at the site."""
        raise NotImplementedError("a Method needs `patch`")

    def project(self, fitted: Fitted, request: Request, change: Array) -> Array:
        """[unit, hidden]: what the carrier keeps of a change to `request.factual`. Here `basis` is orthonormal.

        `oracle` adds this for the true difference, and the diagnostic `closure` measures it at each step.
        """
        # Two thin products avoid a hidden-by-hidden projector.
        kept: Array = (change @ fitted["basis"]) @ fitted["basis"].T
        return kept
