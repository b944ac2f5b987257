"""Feeding a training split to the trainer."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from dyneff.adapters.model import LoadedModel
from dyneff.adapters.training import Episodes, train
from dyneff.adapters.tree import concatenate
from dyneff.core.errors import InputError
from dyneff.core.model import Trainable
from dyneff.protocol.setup import Recipe
from dyneff.units.units import Units


def require_trainable(subject: LoadedModel, panel: str) -> None:
    if not isinstance(subject.module, Trainable):
        raise InputError(f"panels.{panel}.train: the model has no `loss`, so dyneff cannot train it: add one")


def learn(
    subject: LoadedModel, blocks: Sequence[Units], recipe: Recipe, seed: int, progress: Callable[[int], None]
) -> float:
    def episodes(update: int) -> Episodes:
        block = blocks[update % len(blocks)]
        units = block[np.random.default_rng([seed, update]).choice(len(block), recipe.batch, replace=False)]
        # A stochastic model gets new noise at each update. Both branches share it.
        draw, branches = f" update {update}", (units.factual, units.edited)
        watched = range(units.edit_frame, units.anchor + 1)
        future = range(units.anchor + 1, units.anchor + 1 + units.horizon)
        return Episodes(
            shared=[subject.frame(units, index, units.factual, draw) for index in range(units.edit_frame)],
            branched=[concatenate([subject.frame(units, index, each, draw) for each in branches]) for index in watched],
            future=[concatenate([subject.frame(units, index, None, draw)] * 2) for index in future],
            truth=subject.tensor(np.concatenate(branches)),
        )

    for weight in subject.learning:
        weight.requires_grad_()
    with torch.enable_grad():
        return train(subject.module, episodes, recipe, progress)
