"""Runs a function of CPU tensors again from a recording of its kernels, as a CUDA graph does on a GPU.

In an update of a small model, Python, autograd, views and allocation take a sixth of the time. A replay has none of
them: it calls the same kernels on the same layouts, so it gives the same bits, in memory that was laid out once.

The function may branch on a tensor's value, which each replay checks. It must not depend on Python state that
changes, read tensors through numpy, draw random numbers or make shapes that depend on values. Recording rests on a
hook that torch may change, so a recording is used only once it has matched the function, bit for bit, on a later call.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from dyneff.core.model import State
from dyneff.models.belief_gru import BeliefGRU
from dyneff.models.lstm import LSTM
from dyneff.models.tree import leaves, map_leaves

Function = Callable[[State], list[Tensor]]

ALIGNMENT = 64
"""In bytes, that of torch's own allocations."""

_WRITERS: dict[str, tuple[Callable[..., Any], str]] = {
    **{name: (getattr(torch, name), "out") for name in ("add", "addcmul", "addmm", "cat", "lerp", "mm", "mul")},
    **{name: (getattr(torch, name), "out") for name in ("neg", "sigmoid", "sub")},
    "sum.dim_IntList": (torch.sum, "out"),
    "gelu": (torch.nn.functional.gelu, "out"),
    "gelu_backward": (torch.ops.aten.gelu_backward.grad_input, "grad_input"),
    "sigmoid_backward": (torch.ops.aten.sigmoid_backward.grad_input, "grad_input"),
}
"""The frequent kernels, and the keyword that tells each where to write. The results of others are copied."""


@dataclass(eq=False)
class _Buffer:
    """The memory of one result."""

    size: int
    last_use: int = -1
    start: int = -1


class _View(NamedTuple):
    buffer: _Buffer
    dtype: torch.dtype
    shape: torch.Size
    strides: tuple[int, ...]
    offset: int


class _Call(NamedTuple):
    kernel: Any
    arguments: list[Any]
    options: dict[str, Any]
    result: Any
    """A view of a new buffer, a number that the function was given, or None if the kernel works in place."""
    used: list[_Buffer]


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[_Call] = []
        self.buffers: WeakKeyDictionary[torch.UntypedStorage, _Buffer] = WeakKeyDictionary()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing here is compiled, and guarding against torch's compiler would take a second to import it."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.is_view or func is torch.ops.aten._unsafe_view.default:
            return result
        made = None if func._schema.is_mutable else result
        if isinstance(made, Tensor):
            storage = made.untyped_storage()
            self.buffers[storage] = _Buffer(math.ceil(storage.nbytes() / ALIGNMENT) * ALIGNMENT)
        used: list[_Buffer] = []
        options = {key: self.describe(value, used) for key, value in (kwargs or {}).items()}
        self.calls.append(_Call(func, self.describe(args, used), options, self.describe(made, used), used))
        return result

    def describe(self, value: Any, used: list[_Buffer]) -> Any:
        """Tensors that the function made become views. Others, such as weights, are read where they lie."""
        if isinstance(value, list | tuple):
            return [self.describe(each, used) for each in value]
        if isinstance(value, Tensor) and (buffer := self.buffers.get(value.untyped_storage())):
            buffer.last_use = len(self.calls)
            used.append(buffer)
            return _View(buffer, value.dtype, value.shape, value.stride(), int(value.storage_offset()))
        return value


def _lay_out(calls: Sequence[_Call]) -> int:
    """Give each buffer the memory that was last in use, and so is still in cache. Returns the bytes needed."""
    free: defaultdict[int, list[int]] = defaultdict(list)
    end = 0
    for number, call in enumerate(calls):
        if isinstance(call.result, _View):
            new = call.result.buffer
            new.start = free[new.size].pop() if free[new.size] else end
            end = max(end, new.start + new.size)
        for buffer in dict.fromkeys(call.used):
            if buffer.last_use == number:
                free[buffer.size].append(buffer.start)
    return end


class _OtherBranchError(Exception):
    """The function would not have done what it did when it was recorded."""


def _placed(value: Any, memory: Tensor) -> Any:
    if isinstance(value, _View):
        offset = value.buffer.start // value.dtype.itemsize + value.offset
        return memory.view(value.dtype).as_strided(value.shape, value.strides, offset)
    return [_placed(each, memory) for each in value] if isinstance(value, list) else value


def _step(call: _Call, memory: Tensor) -> Callable[[], object]:
    arguments, result = _placed(call.arguments, memory), _placed(call.result, memory)
    options = {key: _placed(value, memory) for key, value in call.options.items()}
    name = call.kernel.overloadpacket.__name__
    if result is None:
        return partial(getattr(torch if "out" in options else Tensor, name, call.kernel), *arguments, **options)
    if writer := _WRITERS.get(name) or _WRITERS.get(call.kernel.__name__):
        return partial(writer[0], *arguments, **options, **{writer[1]: result})
    kernel = partial(call.kernel, *arguments, **options)

    def check() -> None:
        if kernel() != result:
            raise _OtherBranchError

    return (lambda: result.copy_(kernel())) if isinstance(result, Tensor) else check


@dataclass
class _Recording:
    inputs: list[Tensor]
    steps: list[Callable[[], object]]
    outputs: list[Tensor]
    proven: bool = False

    def play(self, given: State) -> list[Tensor] | None:
        """None if the function would branch another way, or a kernel cannot be called as it was recorded."""
        with suppress(_OtherBranchError, *(() if self.proven else (RuntimeError, TypeError))), torch.inference_mode():
            for kept, leaf in zip(self.inputs, leaves(given).values(), strict=True):
                kept.copy_(leaf)
            for step in self.steps:
                step()
            return self.outputs
        return None


class Replayed:
    """A function from a nest of tensors to a list of them. The next call overwrites the list's tensors."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.recordings: dict[str, _Recording | None] = {}
        """For each shape of input. None where the recording failed its proof."""
        self.memory = torch.empty(0, dtype=torch.uint8)

    def __call__(self, given: State) -> list[Tensor]:
        key = repr(map_leaves(lambda _, leaf: (leaf.shape, leaf.dtype), given))
        recording = self.recordings.get(key)
        played = recording.play(given) if recording else None
        if played and recording and recording.proven:
            return played
        given = map_leaves(lambda _, leaf: leaf.clone(memory_format=torch.contiguous_format), given)
        if key not in self.recordings:
            return self._record(key, given)
        results = self.function(given)
        if played and recording:
            recording.proven = all(map(torch.equal, leaves(played).values(), leaves(results).values()))
            self.recordings[key] = recording if recording.proven else None
        return results

    def _record(self, key: str, given: State) -> list[Tensor]:
        with _Recorder() as recorder:
            results = self.function(given)
        outputs = recorder.describe(results, [])  # their last use is after every call
        # Growing it moves the views of earlier recordings too.
        self.memory.resize_(max(len(self.memory), _lay_out(recorder.calls)))
        steps = [_step(call, self.memory) for call in recorder.calls if "empty" not in call.kernel.__name__]
        self.recordings[key] = _Recording(list(leaves(given).values()), steps, _placed(outputs, self.memory))
        return results


def replaying(model: nn.Module, function: Function) -> Function:
    """The function, replayed if it runs a built-in model on the CPU. Of other code too little is known."""
    return Replayed(function) if type(model) in (BeliefGRU, LSTM) and next(model.parameters()).is_cpu else function
