"""What is asked of a model before anything is frozen or bound. Each problem says what to fix."""

import inspect
from collections.abc import Iterator

import torch
from torch import Tensor

from dyneff.adapters.history import History
from dyneff.adapters.sites.site import Step
from dyneff.adapters.sites.state import StateSite
from dyneff.adapters.tree import float_leaves, leaves
from dyneff.core.errors import InputError
from dyneff.core.model import State
from dyneff.experiment.setting import Setting
from dyneff.units.units import Units


def _differing(first: State, second: State, tolerance: float = 0.0) -> list[str]:
    """The names of the leaves that differ."""
    ours, theirs = leaves(first), leaves(second)

    def close(left: Tensor, right: Tensor) -> bool:
        return left.shape == right.shape and torch.allclose(
            left.cpu().double(), right.cpu().double(), rtol=tolerance, atol=tolerance, equal_nan=True
        )

    return [name for name in ours | theirs if not (name in ours and name in theirs and close(ours[name], theirs[name]))]


def check_shapes(setting: Setting, units: Units, probed: bool) -> int:
    """The width of the patchable vector. Raises on a wrong shape, since no other check would make sense."""
    model, count, fields = setting.model, len(units), len(setting.source.world.fields)
    seen = setting.source.observer(units, None)(units.edit_frame)
    if seen.shape[:1] != (count,):
        raise InputError(f"the world's `observe` gave shape {seen.shape} for {count} states: put the unit first")
    try:
        inspect.signature(model.bound.step).bind("state", "action", "observation", "noise")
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

    state = checked("step", model.step(checked("initial", model.initial(count)), model.frame(units, 1, seen)))
    if not probed:
        if not isinstance(decoded := model.bound.decode(state), Tensor):
            raise InputError(f"`decode` gave a {type(decoded).__name__}: return one tensor")
        if (found := list(decoded.shape)) != [count, fields]:
            raise InputError(f"`decode` gave shape {found}: make it [{count}, {fields}], one column for each field")
    return setting.history(units).anchor.vectors[""].shape[1]


def check_behaviour(setting: Setting, units: Units, probed: bool, whole: bool) -> Iterator[str]:
    """`whole` says that the protocol needs `full_hidden` to equal `native`. One fault would set off later tests."""
    model, history = setting.model, setting.history(units)
    modules = model.module.named_modules()
    if live := [name for name, each in modules if each.training and "Dropout" in type(each).__name__]:
        yield f"dropout is left on in {', '.join(live)}: let `eval()` turn it off"
        return
    site, anchor = history.sites[""], history.anchor
    readers = {"read": site.read} if isinstance(site, StateSite) else {}
    for name, reader in (readers if probed else readers | {"decode": model.decode}).items():
        reader(given := model.copy(anchor.after))
        if _differing(given, anchor.after):
            yield f"`{name}` changes its inputs in place: return new tensors"
            return

    def effect(on: History, state: State) -> State:
        return [float_leaves(model.copy(each)) for each in on.states(state)][1:] if probed else on.roll(state)

    def future(on: History, step: Step | None = None) -> State:
        return effect(on, model.copy((step or on.anchor).after))

    reference, native = future(history), history.shown(units.request)
    half = setting.history(units[: len(units) // 2 + 1])
    written = site.write(anchor, native.vectors[""])
    if _differing(reference, future(setting.history(units))):
        yield (
            "the same noise gave two different rollouts: draw from `noise` (and set `noise_size`) instead of a "
            "random generator, in the model and in the world's `observe`, and leave no dropout on"
        )
    elif not all(leaf.isfinite().all() for leaf in float_leaves(reference).values()):
        yield "a factual rollout is not finite: check the weights and the units of the observations"
    elif _differing(anchor.vectors[""][: len(half.units)], half.anchor.vectors[""], 1e-3):
        yield "a unit's state depends on the others in its batch: use no batch statistics, and keep rows apart"
    elif names := _differing(anchor.after, site.write(anchor, anchor.vectors[""]), 1e-6):
        yield f"write(read(state)) changes {', '.join(names)}: make `write` and `redraw` undo `read` exactly"
    elif not _differing(anchor.vectors[""], native.vectors[""]):
        yield (
            "the edit does not reach the patch site: if an observation cannot show it, as an image shows no "
            "velocity, set the edit's `reveal`; otherwise add the leaves that an observation changes to `site`"
        )
    elif isinstance(site, StateSite) and _differing(site.read(written), native.vectors[""], 1e-5):
        yield "`write` loses part of the vector: `read` must give back what was written"
    elif not _differing(reference, swapped := effect(history, model.copy(written))):
        yield "patching the site changes nothing downstream: if it holds a distribution, give the model `redraw`"
    elif whole and _differing(future(history, native), swapped, 1e-4):
        names = _differing(native.after, written, 1e-5)
        yield f"full_hidden cannot equal native, as {', '.join(names)} would differ: add to `site`, or to `redraw`"
