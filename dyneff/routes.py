"""Routes: the experimental conditions. Validation, planning, rollouts and the report all read this one table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

if TYPE_CHECKING:
    from dyneff.core.world import Array
    from dyneff.experiment.intervention import Intervention

Groups: TypeAlias = Sequence[Sequence[Any]]
"""An edit's fields, or their columns, by the name before their last dot."""


@dataclass(frozen=True)
class Route:
    name: str
    meaning: str
    roll: Callable[[Intervention], Any]
    ideal: Literal["nothing", "edit", "request"] = "nothing"
    """What follows in a perfect model: no change, the edit, or whatever a working patch is asked for."""
    derived: bool = False
    """Whether it is a control made from the claim's own route, which is then its `base`."""
    needs_carrier: bool = False
    at_site: bool = False
    """Whether it writes to the site even where it has no carrier."""
    observes: bool = False
    """Whether the model must be able to see the edit."""
    recast: Callable[[Array], Array] | None = None
    """For a control that runs no model: its effect [unit, step, output], from that of the claim's route."""
    request: Callable[[Array, Groups], Array] | None = None
    """What it asks for [unit, field], in place of the true edit."""
    objection: Callable[[Groups], str | None] = lambda groups: None
    """Why it cannot be used with an edit."""


def _own(run: Intervention) -> Any:
    return run.intervene()


def _random(inside: bool) -> Callable[[Intervention], Any]:
    def length(vectors: Array) -> Array:
        found: Array = (vectors * vectors).sum(axis=1, keepdims=True) ** 0.5
        return found

    def roll(run: Intervention) -> Any:
        def alter(patch: Array) -> Array:
            direction = run.direction(inside, patch.shape[1])
            same_length: Array = direction * (length(patch) / length(direction).clip(min=1e-300))
            return same_length

        return run.intervene(alter)

    return roll


def _other_object(request: Array, groups: Groups) -> Array:
    wrong = request.copy()
    for group, following in zip(groups, [*groups[1:], groups[0]], strict=True):
        wrong[:, following] = request[:, group]
    return wrong


def _needs_like_groups(groups: Groups) -> str | None:
    if len(groups) < 2 or len({len(group) for group in groups}) > 1:
        return "needs an edit over groups of the same size, as A.x, B.x"
    return None


def _turned(request: Array, groups: Groups) -> Array:
    wrong = request.copy()
    for first, second in groups:
        wrong[:, first], wrong[:, second] = -request[:, second], request[:, first]
    return wrong


def _needs_pairs(groups: Groups) -> str | None:
    if any(len(group) != 2 for group in groups):
        return "needs an edit with two fields in each group, to rotate"
    return None


def _held(effect: Array) -> Array:
    """A patch may not be decoded until a later step, and a trace of it before then is not the effect to hold."""
    import numpy as np  # the quick commands read this table

    sizes = np.linalg.norm(effect, axis=2)
    begun = sizes > 0.01 * sizes.max(axis=1, keepdims=True)
    begun[:, 0] &= sizes[:, 0] >= 0.5 * sizes[:, 1]
    steps = np.minimum(np.arange(effect.shape[1]), begun.argmax(axis=1)[:, None])
    return np.take_along_axis(effect, steps[:, :, None], axis=1)


def _wrong(name: str, meaning: str, **more: Any) -> Route:
    return Route(name, meaning, _own, "request", derived=True, **more)


_ALL = (
    Route("factual", "no edit, scored against the unedited future", lambda run: run.leave()),
    Route(
        "native",
        "the model is shown the edit through its own observations",
        lambda run: run.show(),
        "edit",
        observes=True,
    ),
    Route(
        "full_hidden",
        "native's whole hidden vector, written in as a patch",
        lambda run: run.swap(),
        "edit",
        at_site=True,
        observes=True,
    ),
    Route("sham", "an edit of size zero, through the observations", lambda run: run.show(0.0)),
    Route(
        "no_patch",
        "nothing is done, and the edited future is still expected",
        lambda run: run.add_nothing(),
        at_site=True,
    ),
    Route(
        "oracle",
        "the true hidden difference, projected on the carrier",
        _own,
        "request",
        needs_carrier=True,
        observes=True,
    ),
    Route("addressable", "a patch made without seeing the edited branch", _own, "request", needs_carrier=True),
    Route(
        "random",
        "a random patch of the same length, outside the carrier",
        _random(inside=False),
        derived=True,
        needs_carrier=True,
    ),
    Route(
        "random_in_carrier",
        "a random patch of the same length, inside the carrier",
        _random(inside=True),
        derived=True,
        needs_carrier=True,
    ),
    _wrong("wrong_object", "the edit, asked of another object", request=_other_object, objection=_needs_like_groups),
    _wrong("wrong_vector", "the edit, turned by a right angle", request=_turned, objection=_needs_pairs),
    _wrong("wrong_sign", "the edit, with its sign flipped", request=lambda request, groups: -request),
    Route(
        "wrong_time",
        "the intended patch, one frame early",
        lambda run: run.intervene(early=True),
        derived=True,
        at_site=True,
    ),
    Route(
        "held",
        "the claim's first effect, kept constant and added to the factual rollout",
        _own,
        derived=True,
        recast=_held,
    ),
)
ROUTES = {route.name: route for route in _ALL}

FACTUAL, NATIVE, FULL_HIDDEN, SHAM = "factual", "native", "full_hidden", "sham"
NO_PATCH, ORACLE, HELD = "no_patch", "oracle", "held"
CLAIMABLE = tuple(route.name for route in _ALL if not route.derived)
CARRIER_ROUTES = tuple(name for name in CLAIMABLE if ROUTES[name].needs_carrier)
FREE_ROUTES = tuple(name for name in CLAIMABLE if name not in CARRIER_ROUTES)
