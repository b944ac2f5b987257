"""One core's GFLOP/s in `linear`, as torch comes and as a worker has it. It prints one line of JSON."""

import json
import timeit
from statistics import median

import torch

from dyneff.adapters.products import speed_up_products

SHAPES = [(128, 128, 128), (256, 128, 384), (256, 768, 3072)]
"""Units, inputs and outputs: a layer of the DreamerV3 example, of the scan's transformer, and of GPT-2."""


def rate(units: int, inputs: int, outputs: int) -> float:
    layer, values = torch.nn.Linear(inputs, outputs).requires_grad_(False), torch.randn(units, inputs)
    return 2 * units * inputs * outputs / median(timeit.repeat(lambda: layer(values), number=1, repeat=500)) / 1e9


if __name__ == "__main__":
    torch.set_num_threads(1)
    default = [rate(*shape) for shape in SHAPES]
    speed_up_products()
    rates = {" × ".join(map(str, shape)): [rate(*shape), before] for shape, before in zip(SHAPES, default, strict=True)}
    print(json.dumps(rates))
