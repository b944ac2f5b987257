"""Float32 matrix products through oneDNN or OpenBLAS, where torch's default leaves half of a core unused.

MKL, torch's default, uses AVX-512 only on Intel's processors. The choice rests on the processor and the shapes, and
never on a timing, so every worker makes the same one. The precision is float32 in each.
"""

import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

ONEDNN_MULTIPLICATIONS, OPENBLAS_MULTIPLICATIONS = 8_000_000, 1_000_000
SHORTEST_SIDE = 48
"""Below these, a call costs more than it saves."""
OPENBLAS_WEIGHTS = 200_000
"""OpenBLAS repacks the right operand in every call, so oneDNN is faster from this size on."""
AVX512_KERNELS = ("SkylakeX", "Cooperlake", "SapphireRapids")


def uses_onednn() -> bool:
    return (
        torch.backends.mkl.is_available()
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and "AMD" in torch.cpu.get_capabilities()["cpu_name"]
    )


@cache
def uses_openblas() -> bool:
    """The one in numpy's wheel, if it runs its kernels for AVX-512. Other packages may have loaded their own."""
    own = (each for each in threadpool_info() if Path(each["filepath"]).parent.name == "numpy.libs")
    return uses_onednn() and any(each.get("architecture") in AVX512_KERNELS for each in own)


@cache
def speed_up_products() -> torch.library.Library:
    """For the rest of this process: the cache holds the library, and its kernels last as long as it does."""
    library = torch.library.Library("aten", "IMPL")
    if uses_onednn():
        with warnings.catch_warnings(action="ignore"):  # that a kernel is replaced
            library.impl("mm", mm, "CPU")
            library.impl("addmm", addmm, "CPU")
    return library


def _faster_product(left: Tensor, right: Tensor) -> Callable[[Tensor, Tensor], Tensor] | None:
    if not (left.ndim == right.ndim == 2 and left.dtype == right.dtype == torch.float32):
        return None
    (rows, inner), (same, columns) = left.shape, right.shape
    weights = inner * columns if inner == same else 0
    small_layer = weights < OPENBLAS_WEIGHTS and rows >= SHORTEST_SIDE
    if rows * weights >= OPENBLAS_MULTIPLICATIONS and small_layer and uses_openblas():
        return _openblas
    if rows * weights >= ONEDNN_MULTIPLICATIONS and min(inner, columns) >= SHORTEST_SIDE:
        return _onednn
    return None


def _openblas(left: Tensor, right: Tensor) -> Tensor:
    found = left.new_empty(len(left), right.shape[1])  # aligned as torch's are, on which later sums may depend
    with np.errstate(all="ignore"):
        np.matmul(left.numpy(force=True), right.numpy(force=True), out=found.numpy())
    return found


def _onednn(left: Tensor, right: Tensor) -> Tensor:
    # Each of the two takes `right` as it lies in memory. A transposed copy of a large weight would cost the gain.
    if right.is_contiguous():
        found = torch.ops.aten.mkldnn_linear_backward_input((len(left), right.shape[1]), left.to_mkldnn(), right)
    else:
        found = torch.nn.functional.linear(left.to_mkldnn(), right.mT)
    dense: Tensor = found.to_dense()
    return dense


def mm(left: Tensor, right: Tensor) -> Tensor:
    if product := _faster_product(left, right):
        return product(left, right)
    return torch.mm(left, right, out=left.new_empty(0))  # with `out` it is another operator, which is torch's own


def addmm(bias: Tensor, left: Tensor, right: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    if beta == alpha == 1 and (product := _faster_product(left, right)):
        return product(left, right).add_(bias)
    return torch.addmm(bias, left, right, beta=beta, alpha=alpha, out=left.new_empty(0))
