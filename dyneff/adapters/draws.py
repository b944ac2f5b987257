"""Routes share their random numbers, so the slow ones are drawn once.

`multinomial`, and so every categorical sample, draws one exponential value for each class, at about 20 ns apiece.
What comes out depends only on the generator's state and on the tensor's layout, so keeping it changes no bit.
"""

import warnings
from functools import cache

import torch
from torch import Tensor

FEWEST_VALUES = 1024
MOST_BYTES = 64_000_000


@cache
def keep_draws() -> torch.library.Library:
    """For the rest of this process: the cache holds the library, and its kernel lasts as long as it does."""
    original = torch.library.get_kernel("aten::exponential_", "CPU")
    kept: dict[tuple[object, ...], tuple[Tensor, Tensor]] = {}

    def exponential_(
        keys: torch.DispatchKeySet, values: Tensor, rate: float = 1, *, generator: torch.Generator | None = None
    ) -> Tensor:
        if generator is not None or values.numel() < FEWEST_VALUES or values.nbytes > MOST_BYTES:
            original.call_boxed(keys, values, rate, generator=generator)
            return values
        key = torch.get_rng_state().numpy().tobytes(), values.shape, values.stride(), values.dtype, rate
        if key in kept:
            drawn, state_after = kept[key]
            torch.set_rng_state(state_after)
            return values.copy_(drawn)
        original.call_boxed(keys, values, rate)
        if values.nbytes + sum(drawn.nbytes for drawn, _ in kept.values()) > MOST_BYTES:
            kept.clear()
        kept[key] = values.detach().clone(), torch.get_rng_state()
        return values

    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings(action="ignore"):  # that a kernel is replaced
        library.impl("exponential_", exponential_, "CPU", with_keyset=True)
    return library
