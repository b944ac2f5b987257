"""What `check` asks of a model before anything is frozen. Each problem says what to fix."""

import inspect
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.loop import Frame
from dyneff.adapters.model import LoadedModel, clone, flatten, float_leaves
from dyneff.adapters.tree import leaves
from dyneff.core.errors import InputError
from dyneff.core.model import State
from dyneff.units.units import Units


def _differing(first: State, second: State, tolerance: float = 0.0) -> list[str]:
    """The names of the leaves that differ."""
    ours, theirs = leaves(first), leaves(second)

    def close(left: Tensor, right: Tensor) -> bool:
        return left.shape == right.shape and torch.allclose(
            left.double(), right.double(), rtol=tolerance, atol=tolerance, equal_nan=True
        )

    return [name for name in ours | theirs if not (name in ours and name in theirs and close(ours[name], theirs[name]))]


def check_shapes(subject: LoadedModel, units: Units, probed: bool) -> int:
    """The width of the patchable vector. Raises on a wrong shape, since no other check would make sense."""
    count, fields = len(units), len(subject.world.fields)
    if (shape := units.observe(subject.world, units.factual, 0).shape)[:1] != (count,):
        raise InputError(f"the world's `observe` gave shape {shape} for {count} states: put the unit first")
    try:
        inspect.signature(subject.model.step).bind("state", "action", "observation", "noise")
    except TypeError:
        raise InputError("`step` must take (state, action, observation, noise), even if it ignores some") from None
    except ValueError:
        pass  # compiled code may have no signature

    def checked(method: str, state: State) -> State:
        if not float_leaves(state):
            raise InputError(f"`{method}` must return the state: a float tensor, or a nest of tensors")
        for name, leaf in leaves(state).items():
            if leaf.shape[:1] != (count,):
                raise InputError(f"`{method}` gave '{name}' the shape {list(leaf.shape)}: put the {count} units first")
        return state

    def step(state: State, frame: Frame) -> State:
        return checked("step", subject.model.step(clone(state), *frame))

    first = checked("initial", subject.initial(count))
    seen = step(first, subject.frame(units, units.edit_frame, units.factual))
    imagined = step(seen, subject.frame(units, units.anchor + 1))
    if [(name, leaf.shape) for name, leaf in float_leaves(seen).items()] != [
        (name, leaf.shape) for name, leaf in float_leaves(imagined).items()
    ]:
        raise InputError("`step` must give a state of the same form with and without an observation")
    if not probed and (found := _shape("decode", subject.model.decode(clone(seen)))) != [count, fields]:
        raise InputError(f"`decode` gave shape {found}: make it [{count}, {fields}], one column for each field")
    if len(found := _shape("read", subject.read(clone(seen)))) != 2 or found[0] != count:
        raise InputError(f"`read` gave shape {found}: make it [{count}, hidden]")
    return found[1]


def _shape(method: str, result: object) -> list[int]:
    if not isinstance(result, Tensor):
        raise InputError(f"`{method}` gave a {type(result).__name__}: return one tensor")
    return list(result.shape)


def check_behaviour(subject: LoadedModel, units: Units, probed: bool, whole: bool) -> Iterator[str]:
    """`whole` says that the protocol needs `full_hidden` to equal `native`."""
    stage = History(subject, units)
    if live := [
        name for name, each in subject.module.named_modules() if each.training and "Dropout" in type(each).__name__
    ]:
        yield f"dropout is left on in {', '.join(live)}: let `eval()` turn it off"
    # Each of these faults would set off later checks too, with a remedy that misleads.
    changing = list(dict.fromkeys(_inputs_unchanged(subject, stage, probed)))
    yield from changing
    if live or changing:
        return

    def future(on: History) -> State:
        states = on.imagine(on.factual)
        return [states[0], states[-1], None if probed else subject.decode(states)]

    reference = future(stage)
    if _differing(reference, future(History(subject, units))):
        yield (
            "the same noise gave two different rollouts: draw from `noise` (and set `noise_size`) instead of a "
            "random generator, in the model and in the world's `observe`, and leave no dropout on"
        )
        return
    if not all(leaf.isfinite().all() for leaf in float_leaves(reference).values()):
        yield "a factual rollout is not finite: check the weights and the units of the observations"
        return
    half = History(subject, units[: len(units) // 2 + 1])
    part = {name: leaf[: len(half.units)] for name, leaf in float_leaves(stage.factual).items()}
    if _differing(part, float_leaves(half.factual), 1e-3):
        yield "a unit's state depends on the others in its batch: use no batch statistics, and keep rows apart"
        return
    if names := _differing(stage.factual, stage.write(stage.vector), 1e-6):
        yield f"write(read(state)) changes {', '.join(names)}: make `write` and `redraw` undo `read` exactly"
        return
    native = stage.watch(units.request)
    if not np.abs(stage.delta(units.request)).max() > 0:
        yield (
            "the edit does not reach the patch site: if an observation cannot show it, as an image shows no "
            "velocity, set the edit's `reveal`; otherwise add the leaves that an observation changes to `site`"
        )
        return
    written = stage.write(subject.read(native))
    if _differing(subject.read(written), subject.read(native), 1e-5):
        yield "`write` loses part of the vector: `read` must give back what was written"
    elif not _differing(_effect(stage, stage.factual, probed), _effect(stage, written, probed)):
        yield "patching the site changes nothing downstream: if it holds a distribution, give the model `redraw`"
    elif whole and _differing(_effect(stage, native, probed), _effect(stage, written, probed), 1e-4):
        names = _differing(native, written, 1e-5)
        yield f"full_hidden cannot equal native, as {', '.join(names)} would differ: add to `site`, or to `redraw`"


def _effect(stage: History, state: State, probed: bool) -> Tensor:
    states = stage.imagine(state)
    return flatten(list(float_leaves(states[1:]).values())) if probed else stage.subject.decode(states)


def _inputs_unchanged(subject: LoadedModel, stage: History, probed: bool) -> Iterator[str]:
    calls = [
        ("step", subject.model.step, [stage.before, *stage.anchor_frame]),
        ("step", subject.model.step, [stage.factual, *stage.future[0]]),
        ("read", subject.read, [stage.factual]),
        *([] if probed else [("decode", subject.model.decode, [stage.factual])]),
    ]
    for name, method, inputs in calls:
        given = clone(inputs)
        method(*given)
        if _differing(inputs, given):
            yield f"`{name}` changes its inputs in place, and routes share them: return new tensors"
