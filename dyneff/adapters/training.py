"""Training of any `Trainable` model on pairs of factual and edited episodes."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from dyneff.adapters.model import Frame, LoadedModel, bind
from dyneff.adapters.tree import concatenate, map_leaves
from dyneff.core.errors import InputError, RunError
from dyneff.core.model import State, Trainable
from dyneff.core.world import Array, read_out
from dyneff.protocol.setup import Recipe
from dyneff.units.source import Source
from dyneff.units.units import Units


class Episodes(NamedTuple):
    """Both branches of n units. Where there are 2n rows, the factual ones come first."""

    shared: Sequence[Frame]
    """The frames before the edit, n rows."""
    branched: Sequence[Frame]
    """From the edit to the anchor inclusive, 2n rows."""
    future: Sequence[Frame]
    """The horizon's frames, without observations, 2n rows."""
    truth: Tensor
    """[2n, anchor + 1 + horizon, field], in physical units."""


def episode_loss(model: nn.Module, episodes: Episodes) -> Tensor:
    """The model's own loss on both branches. What they share is computed once."""
    bound, device = bind(model), episodes.truth.device

    def run(state: State, frames: Sequence[Frame]) -> tuple[State, list[Tensor]]:
        decoded = []
        for frame in frames:
            state = bound.step(state, *frame.inputs)
            decoded.append(bound.decode(state))
        return state, decoded

    start = map_leaves(lambda _, leaf: leaf.to(device), bound.initial(len(episodes.truth) // 2))
    fork, shared = run(start, episodes.shared)
    _, branched = run(concatenate([fork, fork]), [*episodes.branched, *episodes.future])
    decoded = torch.stack([*(each.repeat(2, 1) for each in shared), *branched], dim=1)
    anchor = len(episodes.shared) + len(episodes.branched) - 1
    return cast(Trainable, model).loss(decoded[:, : anchor + 1], decoded[:, anchor:], episodes.truth)


def learning_rate(recipe: Recipe, update: int) -> float:
    """Cosine decay, held for `decay_every` updates at a time. Updates count from 0."""
    periods = math.ceil(recipe.updates / recipe.decay_every)
    remaining = (1 + math.cos(math.pi * (update // recipe.decay_every) / periods)) / 2
    return recipe.final_learning_rate + (recipe.learning_rate - recipe.final_learning_rate) * remaining


def train(model: nn.Module, draw: Callable[[int], Episodes], recipe: Recipe, progress: Callable[[int], None]) -> float:
    """Train in place with AdamW, and return the last loss.

    `draw` is given each update's index. `progress` is told how many are done, after each decay period.
    """
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, weight_decay=recipe.weight_decay, fused=True)
    model.train()
    last = math.nan
    for update in range(recipe.updates):
        model.zero_grad()
        loss = episode_loss(model, draw(update))
        loss.backward()
        norm = nn.utils.clip_grad_norm_(weights, recipe.clip, foreach=True)
        last = loss.item()
        if not (math.isfinite(last) and norm.isfinite()):
            raise RunError(
                f"training diverged at update {update + 1} of {recipe.updates}: the loss is {last:g} and "
                f"its gradient's norm is {norm.item():g}. Try a lower learning_rate"
            )
        optimiser.param_groups[0]["lr"] = learning_rate(recipe, update)
        optimiser.step()
        if (update + 1) % recipe.decay_every == 0 or update + 1 == recipe.updates:
            progress(update + 1)
    model.zero_grad()
    model.eval()
    return last


def require_trainable(model: LoadedModel, panel: str) -> None:
    if not isinstance(model.module, Trainable):
        raise InputError(f"panels.{panel}.train: the model has no `loss`, so dyneff cannot train it: add one")


def learn(
    model: LoadedModel,
    source: Source,
    blocks: Sequence[Units],
    recipe: Recipe,
    seed: int,
    progress: Callable[[int], None],
) -> float:
    def episodes(update: int) -> Episodes:
        block = blocks[update % len(blocks)]
        units = block[np.random.default_rng([seed, update]).choice(len(block), recipe.batch, replace=False)]
        factual, edited = (source.observer(units, request) for request in (None, units.request))

        def frame(index: int, observer: Callable[[int], Array] | None) -> Frame:
            # A stochastic model gets new noise at each update. Both branches share it.
            seen = observer(index) if observer and model.sees(units, index) else None
            return model.frame(units, index, seen, f" update {update}")

        watched = range(units.edit_frame, units.anchor + 1)
        future = range(units.anchor + 1, units.anchor + 1 + units.horizon)
        return Episodes(
            shared=[frame(index, factual) for index in range(units.edit_frame)],
            branched=[concatenate([frame(index, factual), frame(index, edited)]) for index in watched],
            future=[concatenate([frame(index, None)] * 2) for index in future],
            truth=model.tensor(read_out(source.world, np.concatenate([units.factual, units.edited])[:, : future.stop])),
        )

    for weight in model.learning:
        weight.requires_grad_()
    with torch.enable_grad():
        return train(model.module, episodes, recipe, progress)
