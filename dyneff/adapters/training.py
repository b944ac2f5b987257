"""Training of any `Trainable` model on pairs of factual and edited episodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import torch
from torch import Tensor, nn

from dyneff.adapters.loop import Frame, advance, bind, decode
from dyneff.adapters.tree import concatenate
from dyneff.core.errors import RunError
from dyneff.core.model import Model, Trainable

if TYPE_CHECKING:
    from dyneff.protocol.setup import Recipe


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
    bound = bind(cast(Model, model))
    start = bound.initial(len(episodes.truth) // 2)
    shared = advance(bound, start, episodes.shared)
    fork = shared[-1] if shared else start
    branched = advance(bound, concatenate([fork, fork]), [*episodes.branched, *episodes.future])
    decoded = decode(bound, branched)
    if shared:
        decoded = torch.cat([decode(bound, shared).repeat(2, 1, 1), decoded], 1)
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
