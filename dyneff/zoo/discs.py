"""What the built-in models of the two-ball world share: the normaliser, the decoder and the loss."""

import torch
from torch import Tensor, nn

from dyneff import InputError
from dyneff.zoo.layers import Affine, affines
from dyneff.zoo.two_ball import MEAN, STD

FLAG = 4
"""The column of an observation that says whether the disc is visible."""

JUMP_SCALE = 1.276299218698019
"""The change of velocity at which a step counts double in the loss."""


def check_width(name: str, width: int, multiple: int) -> None:
    if isinstance(width, bool) or not isinstance(width, int) or width <= 0 or width % multiple:
        raise InputError(
            f"{name} cannot have width {width!r}: use a positive multiple of {multiple}, such as 96 or 192"
        )


class DiscModel(nn.Module):
    """A model whose networks work in normalised units, and whose interface is in physical ones."""

    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        # Checkpoint files hold the weights alone.
        self.register_buffer("mean", torch.tensor([*MEAN, *MEAN]), persistent=False)
        self.register_buffer("std", torch.tensor([*STD, *STD]), persistent=False)

    def physical(self, decoder: nn.Module) -> list[Affine]:
        """The decoder's layers, with the normaliser undone in the last."""
        *layers, last = affines(decoder)
        weight, bias = last.scaled(self.std[:, None])
        return [*layers, Affine(weight, bias + self.mean[:, None])]

    def loss(self, filtered: Tensor, imagined: Tensor, truth: Tensor) -> Tensor:
        """Squared errors of the rollout, its anchor, the history, B less A and the changes of velocity."""
        seen = filtered.shape[1]
        future = truth[:, seen - 1 :]
        filtering = ((filtered - truth[:, :seen]) / self.std).square().mean()
        error = ((imagined - future) / self.std).unflatten(2, (2, 4))  # [unit, time, disc, field]
        squared = error.square()
        relative = 2 * error.diff(dim=2).square().mean()
        # Collisions are rare, so steps in which the true velocities jump weigh up to twice as much.
        jump = future.unflatten(2, (2, 4))[..., 2:].diff(dim=1).square().sum((2, 3)).sqrt()
        weight = (jump / JUMP_SCALE).clamp(max=1) + 1
        change = (weight * error[..., 2:].diff(dim=1).square().mean((2, 3))).sum() / weight.sum()
        total: Tensor = squared.mean() + 0.2 * (squared[:, 0].mean() + filtering) + 0.25 * (relative + change)
        return total
