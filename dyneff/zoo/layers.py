"""Building blocks of the built-in models.

A module holds the weights. Its bound form, made once for each update or job, does the arithmetic on
tensors laid out as [feature, unit]: there a gate or a part of the state is one contiguous block.
"""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with a GELU between each two."""
    modules: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        modules += [nn.Linear(inputs, outputs), nn.GELU()]
    return nn.Sequential(*modules[:-1])


class Affine(NamedTuple):
    """weight [output, input] and bias [output, 1], for values [input, unit]."""

    weight: Tensor
    bias: Tensor

    def __call__(self, value: Tensor) -> Tensor:
        return torch.addmm(self.bias, self.weight, value)

    def scaled(self, factor: Tensor | float) -> "Affine":
        return Affine(self.weight * factor, self.bias * factor)


def affines(network: nn.Module) -> list[Affine]:
    layers = [layer for layer in network.children() if isinstance(layer, nn.Linear)]
    return [Affine(layer.weight, layer.bias[:, None]) for layer in layers]


def finish(layers: list[Affine], value: Tensor) -> Tensor:
    """The rest of an MLP, from the output of its first linear layer."""
    for layer in layers:
        value = layer(gelu(value))
    return value


def run(layers: list[Affine], value: Tensor) -> Tensor:
    """A whole MLP."""
    return finish(layers[1:], layers[0](value))


def columns(rows: Tensor) -> Tensor:
    """[unit, feature] as [feature, unit], so that no result depends on how the caller laid it out."""
    return rows.mT.contiguous()


def tanh_of_half(value: Tensor, scale: float = 1.0) -> Tensor:
    """scale * tanh(value / 2). On a CPU, torch's sigmoid takes under a third of the time of its tanh."""
    return torch.add(torch.tensor(-scale), value.sigmoid(), alpha=2 * scale)


class GRU:
    """A bound `nn.GRUCell` whose last inputs are an encoded action, which is `rest` when there is none."""

    def __init__(self, cell: nn.GRUCell, rest: Tensor) -> None:
        self.sizes = [2 * cell.hidden_size, cell.hidden_size]
        # The candidate's rows are doubled for tanh_of_half.
        factor = torch.cat([rest.new_ones(self.sizes[0], 1), rest.new_full((self.sizes[1], 1), 2)])
        weight, self.action = (cell.weight_ih * factor).tensor_split([-len(rest)], dim=1)
        self.input = Affine(weight, torch.addmm(cell.bias_ih[:, None] * factor, self.action, rest))
        self.recurrent = Affine(cell.weight_hh, cell.bias_hh[:, None]).scaled(factor)

    def __call__(self, value: Tensor, push: Tensor | None, hidden: Tensor) -> Tensor:
        """`push` is the encoded action less `rest`."""
        driven = self.input(value)
        if push is not None:
            driven.addmm_(self.action, push)
        gates, candidate = driven.split(self.sizes)
        own_gates, own_candidate = self.recurrent(hidden).split(self.sizes)
        reset, keep = (gates + own_gates).sigmoid_().chunk(2)
        return torch.lerp(tanh_of_half(torch.addcmul(candidate, reset, own_candidate)), hidden, keep)
