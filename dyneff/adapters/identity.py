"""A checkpoint's fingerprints, by which another study knows it again."""

import hashlib

import torch
from torch import Tensor, nn

from dyneff.core.record import digest


def fingerprint(model: nn.Module) -> tuple[str, tuple[str, ...]]:
    """The digest of the tensors with their names and types, and a mark for the values of each alone."""
    tensors = {name: value for name, value in model.state_dict(keep_vars=True).items() if isinstance(value, Tensor)}
    named = digest({name: [str(value.dtype), list(value.shape), _hash(value)] for name, value in tensors.items()})
    return named, tuple(sorted({_hash(value.float())[:12] for value in tensors.values() if _tells_apart(value)}))


def _tells_apart(value: Tensor) -> bool:
    """Counters, masks and tensors of one value are alike in unrelated models. A learned scalar is not."""
    if not value.is_floating_point() or not value.numel():
        return False
    if value.numel() == 1:
        return isinstance(value, nn.Parameter)
    return bool(value.min() != value.max())


def _hash(value: Tensor) -> str:
    return hashlib.sha256(value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data).hexdigest()
