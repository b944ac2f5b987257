"""A checkpoint under study: its model, its patch site, its decoder, and what it is fed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from dyneff.adapters import loop
from dyneff.adapters.tree import leaves, map_leaves
from dyneff.adapters.weights import load_tensors, read_tensors
from dyneff.core.errors import InputError, RefusedError, suggest
from dyneff.core.model import State
from dyneff.core.noise import normal
from dyneff.core.record import digest_bytes
from dyneff.core.world import Array, World
from dyneff.engine.cache import MODELS
from dyneff.engine.context import Weights
from dyneff.units.units import Units

if TYPE_CHECKING:
    from dyneff.engine.cache import WorkerCache


def load_subject(cache: WorkerCache, weights: Weights) -> LoadedModel:
    # Weights and scores differ in their last bits between one thread and two, and with TF32.
    torch.set_num_threads(1)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    panel, label = cache.protocol.panels[weights.panel], f"panels.{weights.panel}"
    assert panel.model
    # The same whatever ran before, and for a recipe the checkpoint's own seed.
    torch.manual_seed(int(weights.checkpoint) if panel.train else 0)
    module = cache.build(panel.model, MODELS, f"{label}.model")
    if not isinstance(module, nn.Module):
        raise InputError(f"{label}.model: {panel.model.use} must return a torch.nn.Module")
    for method in ("initial", "step", *(() if panel.probe else ("decode",))):
        if not hasattr(module, method):
            remedy = ", or give the panel a `probe`" * (method == "decode")
            raise InputError(f"{label}.model: the model has no `{method}`: add it{remedy}")
    if hasattr(module, "read") != hasattr(module, "write") or (panel.site and hasattr(module, "read")):
        raise InputError(f"{label}: give the model both `read` and `write`, or neither and use `site`")
    if weights.path:
        name = Path(weights.path).name if weights.trained else panel.weight_file(weights.checkpoint) or ""
        path = cache.workspace / weights.path
        if not path.is_file() or digest_bytes(content := path.read_bytes()) != weights.digest:
            raise RefusedError(f"{name} is not the pinned file where a worker reads it: put that back")
        inside = (None, None) if weights.trained else (panel.key, panel.prefix)
        load_tensors(module, read_tensors(content, name, *inside), name)
    try:
        device = torch.empty(0, device=cache.context.device).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"--device {cache.context.device}: {str(error).splitlines()[0]}") from None
    module.to(device).eval()
    dtype = next((each.dtype for each in module.parameters() if each.is_floating_point()), torch.float32)
    learning = [each for each in module.parameters() if each.requires_grad]
    module.requires_grad_(False)
    model = loop.bind(module)  # type: ignore[arg-type]
    return LoadedModel(module, model, learning, cache.world, cache.protocol.visible, panel.site, device, dtype)


def flatten(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([each.reshape(len(each), -1) for each in tensors], dim=1)


def float_leaves(state: State) -> dict[str, Tensor]:
    """In order of name, so that a model may build its dicts in any order."""
    return {name: leaf for name, leaf in sorted(leaves(state).items()) if leaf.is_floating_point()}


@dataclass(frozen=True)
class LoadedModel:
    module: Any
    model: Any
    """The module, bound."""
    learning: list[nn.Parameter]
    """The parameters that training changes."""
    world: World
    visible: tuple[int, ...] | None
    site: tuple[str, ...] | None
    device: torch.device
    dtype: torch.dtype
    probe: Tensor | None = None
    """[float leaves + 1, field]. Its last row is the intercept."""

    def with_probe(self, probe: Array | None) -> LoadedModel:
        return self if probe is None else replace(self, probe=self.tensor(probe))

    def tensor(self, values: Array) -> Tensor:
        """Floats in the model's precision. Integers, such as pixels or discrete actions, as they are."""
        dtype = self.dtype if values.dtype.kind == "f" else None
        return torch.tensor(np.ascontiguousarray(values), dtype=dtype, device=self.device)

    def initial(self, count: int) -> State:
        return map_leaves(lambda _, leaf: leaf.to(self.device), self.model.initial(count))

    def frame(self, units: Units, index: int, states: Array | None = None, draw: str = "") -> loop.Frame:
        """What leads the model to a frame. With a branch's `states` it observes them, if the frame is visible."""
        seen = self.visible is None or index in self.visible or index >= units.edit_frame
        size = getattr(self.module, "noise_size", 0)
        return loop.Frame(
            self.tensor(units.actions[:, index - 1]) if units.actions is not None and index else None,
            self.tensor(units.observe(self.world, states, index)) if states is not None and seen else None,
            self.tensor(normal(units.keys, f"model {index}{draw}", size)) if size else None,
        )

    def _site(self, state: State) -> dict[str, Tensor]:
        found = float_leaves(state)
        for name in self.site or ():
            if name not in found:
                raise InputError(f'site: the model\'s state has no float leaf "{name}" {suggest(name, found)}')
        return {name: found[name] for name in self.site or found}

    def read(self, state: State) -> Tensor:
        """The patchable vector [unit, hidden]."""
        if hasattr(self.module, "read"):
            vector: Tensor = self.module.read(state)
            return vector
        return flatten(list(self._site(state).values()))

    def write(self, state: State, vector: Tensor, noise: Tensor | None) -> State:
        """A new state. `noise` is that of the step which made the old one."""
        if hasattr(self.module, "write"):
            state = self.module.write(clone(state), vector)
        else:
            site = self._site(state)
            parts = dict(zip(site, vector.split([leaf[0].numel() for leaf in site.values()], dim=1), strict=True))
            state = map_leaves(
                lambda name, leaf: parts[name].reshape(leaf.shape).to(leaf.dtype) if name in parts else leaf, state
            )
        return self.module.redraw(clone(state), noise) if hasattr(self.module, "redraw") else state

    def imagine(self, state: State, frames: Sequence[loop.Frame]) -> list[State]:
        """The state, and the one after each frame."""
        return [state, *loop.advance(self.model, clone(state), frames)]

    def roll(self, given: tuple[State, Sequence[loop.Frame]]) -> list[Tensor]:
        """From a state and frames to the decoded rollout, and each unit's largest squared norm, hidden or decoded."""
        return _roll(self, given)

    def decode(self, states: Sequence[State]) -> Tensor:
        """[unit, time, field]."""
        if self.probe is None:
            return loop.decode(self.model, states)
        inputs = torch.stack([flatten(list(float_leaves(state).values())) for state in states], dim=1)
        return inputs @ self.probe[:-1] + self.probe[-1]


def _roll(subject: LoadedModel, given: tuple[State, Sequence[loop.Frame]]) -> list[Tensor]:
    states = subject.imagine(*given)
    decoded = subject.decode(states)
    largest = torch.linalg.vector_norm(decoded, dim=2).amax(1).square()
    for state in states:
        parts = (leaf.reshape(len(leaf), -1) for leaf in float_leaves(state).values())
        largest = largest.maximum(reduce(torch.add, ((part * part).sum(1) for part in parts)))
    return [decoded, largest]


def clone(state: State) -> State:
    return map_leaves(lambda _, leaf: leaf.clone(), state)


def to_array(values: Tensor) -> Array:
    return values.detach().to("cpu", torch.float64, copy=True).numpy()
