"""Putting a checkpoint's tensors into a model, under whatever names its trainer gave them."""

import io
import re
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from dyneff.adapters.weight_files import read_checkpoint, unpickle
from dyneff.core.errors import InputError, suggest
from dyneff.core.text import listed

PICKLED = ":pickled"
"""Ends the name of a module's extra state in a file that dyneff wrote, since safetensors holds only tensors."""


def load_weights(module: nn.Module, path: Path, label: str, key: str | None, prefix: str | None) -> None:
    """From a file or a folder. Each of the module's tensors must be there, and each one there must be the module's."""
    saved = _under_key(read_checkpoint(path, label), label, key)
    state = _renamed(module, saved, label, prefix or "")
    _fill_meta(module, state, label)
    wanted = module.state_dict(keep_vars=True)
    try:
        result = module.load_state_dict(state, strict=False)
    except RuntimeError as error:
        shapes = [
            f"{name} is {list(value.shape)}, not {list(own.shape)}"
            for name, value in state.items()
            if isinstance(own := wanted.get(name), Tensor) and isinstance(value, Tensor)
            if not nn.parameter.is_lazy(own) and value.shape != own.shape
        ]
        cause = f"Tensors of another shape: {listed(shapes)}" if shapes else " ".join(str(error).split()).rstrip(".")
        raise InputError(f"{label} does not fit the model. {cause}. Check the model's arguments") from None
    # safetensors keeps only one name of tied weights.
    loaded = {id(value) for name, value in wanted.items() if name in state and isinstance(value, Tensor)}
    missing = [name for name in result.missing_keys if id(wanted.get(name)) not in loaded]
    # transformers lists here the constants that its older versions saved, such as GPT-2's attention masks.
    dropped = [
        name for each in module.modules() for name in getattr(each, "_keys_to_ignore_on_load_unexpected", None) or ()
    ]
    surplus = [name for name in result.unexpected_keys if not any(re.search(each, name) for each in dropped)]
    if missing or surplus:
        faults = {"missing": missing, "not in the model": surplus}
        found = "; ".join(f"{fault}: {listed(names)}" for fault, names in faults.items() if names)
        raise InputError(f"{label} does not fit the model. Tensors {found}. {_remedy(wanted, state)}")


def _under_key(found: Any, label: str, key: str | None) -> Mapping[Any, Any]:
    if key is None and isinstance(found, Mapping) and "state_dict" in found:
        key = "state_dict"
    if key:
        for part in [key] if isinstance(found, Mapping) and key in found else key.split("."):
            names = list(map(str, found)) if isinstance(found, Mapping) else []
            if part not in names:
                raise InputError(f'{label} has no entry "{part}" for the panel\'s `key` {suggest(part, names)}')
            found = found[part]
    return found if isinstance(found, Mapping) else {}


def _unwrapped(name: str) -> str:
    """Without what `torch.compile` and `DataParallel` add."""
    return re.sub(r"^(module\.)+", "", re.sub(r"(?<![^.])_orig_mod\.", "", name))


def _after_prefix(entries: Mapping[Any, Any], prefix: str) -> dict[str, Any]:
    """The entries whose names start with the prefix, as they are or else unwrapped, by the rest of their names."""
    named = {str(name): value for name, value in entries.items()}
    if not any(name.startswith(prefix) for name in named):
        named = {_unwrapped(name): value for name, value in named.items()}
    if prefix and any(name.startswith(f"{prefix}.") for name in named):
        prefix += "."  # so that `model` does not also take `model_ema`
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def _renamed(module: nn.Module, saved: Mapping[Any, Any], label: str, prefix: str) -> dict[str, Any]:
    """The saved state, under the names that the module has for it."""
    entries, wanted = _after_prefix(saved, prefix), module.state_dict(keep_vars=True).keys()
    for name in [name for name in entries if name.endswith(PICKLED)]:
        entries[name.removesuffix(PICKLED)] = unpickle(io.BytesIO(entries.pop(name).numpy().tobytes()))
    tensors = {_unwrapped(name) for name, value in entries.items() if isinstance(value, Tensor)}
    if not tensors:
        others = listed([str(name) for name in saved]) or "nothing"
        raise InputError(f"{label} has no tensors there, only {others}: set the panel's `key` or `prefix`")
    paths = (f"{path}." if path else "" for path, _ in module.named_modules(remove_duplicate=False))
    homes, plain = {_unwrapped(path): path for path in paths}, {_unwrapped(name) for name in wanted}
    # An adapter often holds the trained network as an attribute, of which the file knows nothing.
    inside = ""
    if not tensors & plain:
        inside = max(homes, key=lambda home: sum(home + name in plain for name in tensors))

    def rename(name: str) -> str:
        parent, dot, leaf = (inside + _unwrapped(name)).rpartition(".")
        return homes.get(parent + dot, parent + dot) + leaf

    state: OrderedDict[str, Any] = OrderedDict()
    for name, value in entries.items():
        taken = rename(name) in state or (rename(name) in entries and rename(name) in wanted)
        own = name if name in wanted or taken else rename(name)
        if isinstance(value, Tensor) or own in wanted:
            state[own] = value
    # Each submodule's version, by which it tells an old layout of its tensors from the present one.
    versions = _after_prefix({f"{k}." if k else "": v for k, v in getattr(saved, "_metadata", {}).items()}, prefix)
    vars(state)["_metadata"] = {rename(path).removesuffix("."): version for path, version in versions.items()}
    return state


def _fill_meta(module: nn.Module, state: dict[str, Any], label: str) -> None:
    """Give storage to the module's tensors on the `meta` device, for the file to fill.

    One that is meta in the file too is a placeholder, as in a functional ensemble. It is NaN, so a use of it shows.
    """
    wanted = module.state_dict(keep_vars=True)
    blank = [name for name, value in state.items() if isinstance(value, Tensor) and value.is_meta]
    lost = [name for name in blank if name in wanted and not wanted[name].is_meta]
    if lost or len(blank) == len(state):
        raise InputError(
            f"{label} has no values for {listed(lost or blank)}: they were saved on the `meta` device. "
            "Save the model again, with its weights in memory"
        )
    stored = {id(value) for value in wanted.values()}
    if unsaved := [name for name, each in module.named_buffers() if each.is_meta and id(each) not in stored]:
        raise InputError(
            f"{label} cannot give values to {listed(unsaved)}, which no `state_dict` holds: "
            "build the model off the `meta` device"
        )
    real: dict[Tensor, Tensor] = {}  # one for each, so that tied weights stay tied
    for owner in module.modules():
        parameters = owner.named_parameters(recurse=False, remove_duplicate=False)
        for name, value in [*parameters, *owner.named_buffers(recurse=False, remove_duplicate=False)]:
            if value.is_meta:
                setattr(owner, name, real.setdefault(value, _blank_like(value)))
    state.update({name: real[wanted[name]].detach() for name in blank if name in wanted})


def _blank_like(value: Tensor) -> Tensor:
    blank = torch.full_like(value, torch.nan if value.is_floating_point() else 0, device="cpu")
    return nn.Parameter(blank, value.requires_grad) if isinstance(value, nn.Parameter) else blank


def _remedy(wanted: Mapping[str, Any], state: Mapping[str, Any]) -> str:
    first = next(iter(wanted), "")
    for prefix in (name.removesuffix(first) for name in state if name.endswith(f".{first}")):
        if all(prefix + name in state for name in wanted):
            return f'They are all there after "{prefix}": add that to the panel\'s `prefix`'
    return "Check the model's arguments, `key` and `prefix`, or load it yourself with the panel's `load: factory`"


def write_tensors(model: nn.Module) -> bytes:
    tensors = {}
    for name, value in model.state_dict().items():
        if isinstance(value, Tensor):
            # A copy, because safetensors refuses tied weights.
            tensors[name] = value.detach().cpu().contiguous().clone()
        else:
            torch.save(value, pickled := io.BytesIO())
            tensors[name + PICKLED] = torch.frombuffer(bytearray(pickled.getvalue()), dtype=torch.uint8)
    return safetensors.torch.save(tensors)
