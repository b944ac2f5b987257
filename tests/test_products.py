"""Matrix products keep their values and gradients once large ones may go through oneDNN or OpenBLAS."""

import subprocess
import sys

import pytest
import torch

from dyneff.adapters import products


def operand(rows, columns, layout):
    values = torch.randn(rows, 2 * columns, generator=torch.Generator().manual_seed(rows + columns))
    if layout == "transposed":
        return values[:, :columns].mT.contiguous().mT
    return values[:, :columns].contiguous() if layout == "contiguous" else values[:, :columns]


@pytest.mark.parametrize("openblas", [False, True], ids=["oneDNN", "OpenBLAS"])
@pytest.mark.parametrize("right_layout", ["contiguous", "transposed", "slice"])
@pytest.mark.parametrize("left_layout", ["contiguous", "transposed", "slice"])
def test_a_product_is_as_exact_as_float32_allows(monkeypatch, left_layout, right_layout, openblas):
    monkeypatch.setattr(products, "uses_openblas", lambda: openblas)
    left, right = operand(256, 160, left_layout), operand(160, 300, right_layout)
    for bias in (torch.ones(300), torch.arange(256.0)[:, None], operand(256, 300, "slice")):
        exact = bias.double() + left.double() @ right.double()
        torch.testing.assert_close(products.addmm(bias, left, right), exact.float(), rtol=1e-5, atol=1e-4)
        scaled = products.addmm(bias, left, right, beta=2, alpha=2)
        torch.testing.assert_close(scaled, 2 * exact.float(), rtol=1e-5, atol=2e-4)


GRADIENTS = """
import torch
from dyneff.adapters import products

def gradients():
    torch.manual_seed(0)
    cell, values = torch.nn.GRUCell(256, 128), torch.randn(256, 256, requires_grad=True)
    cell(values).square().sum().backward()
    with torch.inference_mode():
        state = cell(values)
    tangent = torch.func.jvp(lambda each: each @ cell.weight_ih.mT, (values,), (values,))[1]
    return [state, tangent, values.grad, *(each.grad for each in cell.parameters())]

torch.set_num_threads(1)
before = gradients()
products.speed_up_products()
for openblas in (False, True):
    products.uses_openblas = lambda: openblas
    torch.testing.assert_close(gradients(), before, rtol=1e-4, atol=1e-4)
    assert (torch.full((128, 128), 1e30) @ torch.full((128, 128), 1e30)).isinf().all()  # and nothing is printed
with torch.autocast("cpu"):
    assert torch.nn.Linear(256, 256)(torch.ones(256, 256)).dtype == torch.bfloat16
"""


def test_gradients_are_torchs_own():
    """In another process, since the kernels last as long as it does."""
    done = subprocess.run([sys.executable, "-c", GRADIENTS], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
