"""A checkpoint's fingerprints, by which another study knows it again."""

import hashlib

import torch
from torch import Tensor, nn

from dyneff.core.record import digest

_OTHER_FLOATS = (torch.float16, torch.bfloat16, torch.float64)
"""These are hashed as float32, so that a cast which loses nothing changes nothing."""


def fingerprint(model: nn.Module) -> tuple[str, tuple[str, ...]]:
    """The digest of the tensors with their names and types, and a mark for the values of each alone."""
    tensors = {name: value for name, value in model.state_dict(keep_vars=True).items() if isinstance(value, Tensor)}
    named, marks = {}, set()
    for name, value in tensors.items():
        content = _hash(value)
        named[name] = [str(value.dtype), list(value.shape), content]
        if _tells_apart(value):
            marks.add((_hash(value.float()) if value.dtype in _OTHER_FLOATS else content)[:12])
    return digest(named), tuple(sorted(marks))


def _tells_apart(value: Tensor) -> bool:
    """Counters, masks and tensors of one value are alike in unrelated models. A learned scalar is not."""
    if value.dtype == torch.bool or not value.numel():
        return False
    if value.numel() == 1:
        return isinstance(value, nn.Parameter)
    return bool((value != value.reshape(-1)[0]).any() and not value.isnan().all())


def _hash(value: Tensor) -> str:
    return hashlib.sha256(value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data).hexdigest()
