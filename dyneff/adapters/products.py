"""Large float32 matrix products through oneDNN, on the processors where torch's default leaves half of a core unused.

MKL, torch's default, uses AVX-512 only on Intel's processors. The choice rests on the processor and the shapes, and
never on a timing, so every worker makes the same one. The precision is float32 either way.
"""

import warnings
from functools import cache

import torch
from torch import Tensor

FEWEST_MULTIPLICATIONS = 8_000_000
SHORTEST_SIDE = 48
"""Below either, converting the operands costs more than oneDNN saves."""


def uses_onednn() -> bool:
    return (
        torch.backends.mkl.is_available()
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and "AMD" in torch.cpu.get_capabilities()["cpu_name"]
    )


@cache
def speed_up_products() -> torch.library.Library:
    """For the rest of this process: the cache holds the library, and its kernels last as long as it does."""
    library = torch.library.Library("aten", "IMPL")
    if uses_onednn():
        with warnings.catch_warnings(action="ignore"):  # that a kernel is replaced
            library.impl("mm", mm, "CPU")
            library.impl("addmm", addmm, "CPU")
    return library


def _is_large(left: Tensor, right: Tensor) -> bool:
    sides = (*left.shape, *right.shape)
    return (
        len(sides) == 4
        and sides[0] * sides[1] * sides[3] >= FEWEST_MULTIPLICATIONS
        and min(sides) >= SHORTEST_SIDE
        and sides[1] == sides[2]
        and left.dtype == right.dtype == torch.float32
    )


def _product(left: Tensor, right: Tensor) -> Tensor:
    # Each of the two takes `right` as it lies in memory. A transposed copy of a large weight would cost the gain.
    if right.is_contiguous():
        found = torch.ops.aten.mkldnn_linear_backward_input((len(left), right.shape[1]), left.to_mkldnn(), right)
    else:
        found = torch.nn.functional.linear(left.to_mkldnn(), right.mT)
    dense: Tensor = found.to_dense()
    return dense


def mm(left: Tensor, right: Tensor) -> Tensor:
    if _is_large(left, right):
        return _product(left, right)
    return torch.mm(left, right, out=left.new_empty(0))  # with `out` it is another operator, which is torch's own


def addmm(bias: Tensor, left: Tensor, right: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    if _is_large(left, right) and beta == alpha == 1:
        return _product(left, right).add_(bias)
    return torch.addmm(bias, left, right, beta=beta, alpha=alpha, out=left.new_empty(0))
