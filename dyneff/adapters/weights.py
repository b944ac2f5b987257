"""Reading, fingerprinting and loading weight files. Nothing in one is ever executed."""

import hashlib
import io
from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from dyneff.core.errors import InputError, suggest
from dyneff.core.record import digest
from dyneff.core.text import listed


def read_tensors(content: bytes, label: str, key: str | None, prefix: str | None) -> dict[str, Tensor]:
    found: Any
    try:
        if label.endswith(".safetensors"):
            found = safetensors.torch.load(content)
        else:
            found = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception as error:  # both libraries raise many kinds for a bad file
        raise InputError(
            f"{label} cannot be read as weights ({type(error).__name__}). It must hold only tensors and "
            "plain values: save `model.state_dict()` with torch.save, or as .safetensors"
        ) from None
    if key is None and isinstance(found, Mapping) and "state_dict" in found:
        key = "state_dict"
    for part in ([key] if isinstance(found, Mapping) and key in found else key.split(".")) if key else ():
        names = list(map(str, found)) if isinstance(found, Mapping) else []
        if part not in names:
            raise InputError(f'{label} has no entry "{part}" for the panel\'s `key` {suggest(part, names)}')
        found = found[part]
    entries = found.items() if isinstance(found, Mapping) else ()
    prefix = prefix or ""
    if any(str(name).startswith(f"{prefix}.") for name, _ in entries):
        prefix += "."  # so that `model` does not also take `model_ema`
    tensors = {
        str(name).removeprefix(prefix): value
        for name, value in entries
        if isinstance(value, Tensor) and str(name).startswith(prefix)
    }
    if not tensors:
        others = listed([str(name) for name, _ in entries]) or "nothing"
        raise InputError(f"{label} has no tensors there, only {others}: set the panel's `key` or `prefix`")
    return tensors


def write_tensors(model: nn.Module) -> bytes:
    # Copies, because safetensors refuses tied weights.
    tensors = {name: value.detach().cpu().contiguous().clone() for name, value in model.state_dict().items()}
    return safetensors.torch.save(tensors)


def digest_tensors(model: nn.Module) -> str:
    """The same for the same weights, whatever file, key or prefix they came under."""

    def one(value: Tensor) -> list[Any]:
        data = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        return [str(value.dtype), list(value.shape), hashlib.sha256(data.tobytes()).hexdigest()]

    return digest({name: one(value) for name, value in model.state_dict().items() if isinstance(value, Tensor)})


def load_tensors(model: nn.Module, tensors: Mapping[str, Tensor], label: str) -> None:
    wanted = model.state_dict(keep_vars=True)
    # safetensors keeps only one name of tied weights.
    tied = {id(wanted[name]): value for name, value in tensors.items() if name in wanted}
    tensors = {name: tied[id(value)] for name, value in wanted.items() if id(value) in tied} | dict(tensors)
    shapes = [
        f"{name} is {list(value.shape)}, not {list(wanted[name].shape)}"
        for name, value in tensors.items()
        if name in wanted and not nn.parameter.is_lazy(wanted[name]) and value.shape != wanted[name].shape
    ]
    faults = {
        "missing": [name for name in wanted if name not in tensors],
        "not in the model": [name for name in tensors if name not in wanted],
        "of another shape": shapes,
    }
    if any(faults.values()):
        found = "; ".join(f"{fault}: {listed(names)}" for fault, names in faults.items() if names)
        raise InputError(f"{label} does not fit the model. Tensors {found}. {_remedy(wanted, tensors)}")
    model.load_state_dict(tensors)


def _remedy(wanted: Mapping[str, Tensor], tensors: Mapping[str, Tensor]) -> str:
    first = next(iter(wanted), "")
    for prefix in (name.removesuffix(first) for name in tensors if name.endswith(f".{first}")):
        if all(prefix + name in tensors for name in wanted):
            return f'They are all there after "{prefix}": add that to the panel\'s `prefix`'
    return "Check the model's arguments, `key` and `prefix`"
