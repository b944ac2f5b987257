"""Reading what a trainer saved: one file, or a `save_pretrained` folder. No pickled code runs."""

import argparse
import io
import json
import re
import types
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
import safetensors.torch
import torch

from dyneff.core.errors import InputError
from dyneff.core.text import listed

WEIGHTS_IN_A_FOLDER = (
    "model.safetensors", "*.safetensors.index.json", "*.safetensors", "*pytorch_model.bin", "*.bin.index.json",
)  # fmt: skip
"""In order of preference."""


def _plain_values() -> list[Callable[..., Any] | tuple[Callable[..., Any], str]]:
    """What trainers save beside their weights, under each name that a version of Python or numpy gives it."""
    paths = {"PosixPath": PurePosixPath, "PurePosixPath": PurePosixPath}
    windows = {"WindowsPath": PureWindowsPath, "PureWindowsPath": PureWindowsPath}
    makers: dict[str, Any] = {"scalar": np.float64().__reduce__()[0], "_reconstruct": np.empty(0).__reduce__()[0]}
    return [
        argparse.Namespace,
        types.SimpleNamespace,
        *(
            (kind, f"{home}.{name}")
            for home in ("pathlib", "pathlib._local")
            for name, kind in (paths | windows).items()
        ),
        *((make, f"numpy.{home}.multiarray.{name}") for home in ("core", "_core") for name, make in makers.items()),
        np.ndarray,
        np.dtype,
        # Every type of element but Python's objects.
        *{type(np.dtype(code)) for code in np.typecodes["All"] if code not in "OV"},
    ]


def unpickle(source: Path | io.BytesIO) -> Any:
    # Mapped, so that an optimiser's state beside the weights is never read. torch's oldest format cannot be.
    mapped = isinstance(source, Path) and zipfile.is_zipfile(source)
    with torch.serialization.safe_globals(_plain_values()):
        return torch.load(source, map_location="cpu", weights_only=True, mmap=mapped)


def read_checkpoint(path: Path, label: str) -> Any:
    if not path.is_dir():
        return _read_file(path, label)
    found = next(filter(None, (sorted(path.glob(pattern)) for pattern in WEIGHTS_IN_A_FOLDER)), [])
    if len(found) != 1:
        held = listed([each.name for each in found or sorted(path.iterdir())])
        raise InputError(
            f"{label} is a folder with no one set of weights as `save_pretrained` writes them. It holds {held}: "
            "give the path of the weights' file, or load them yourself with the panel's `load: factory`"
        )
    names = _shards(found[0], label) if found[0].suffix == ".json" else [found[0].name]
    parts = [_read_file(path / name, f"{label.rstrip('/')}/{name}") for name in names]
    return parts[0] if len(parts) == 1 else {name: value for part in parts for name, value in part.items()}


def _shards(index: Path, label: str) -> list[str]:
    try:
        names = sorted({str(each) for each in json.loads(index.read_bytes())["weight_map"].values()})
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{label}: {index.name} has no `weight_map` of shards: save the model again") from None
    # A shard that is hidden or elsewhere would not be pinned with the folder.
    present = {each.name for each in index.parent.iterdir() if each.is_file() and not each.name.startswith(".")}
    if absent := [name for name in names if name not in present]:
        raise InputError(f"{label} lacks shards that {index.name} lists: {listed(absent)}")
    return names


def _read_file(path: Path, label: str) -> Any:
    try:
        return safetensors.torch.load_file(path) if path.suffix == ".safetensors" else unpickle(path)
    except Exception as error:  # both libraries raise many kinds for a bad file
        if refused := re.search(r"GLOBAL (\S+)|but got <class '([^']+)'>", str(error)):
            raise InputError(
                f"{label} holds a pickled `{refused[1] or refused[2]}`, and dyneff runs no pickled code: "
                "save `model.state_dict()` without it, or load the file yourself with the panel's `load: factory`"
            ) from None
        raise InputError(
            f"{label} cannot be read as weights ({type(error).__name__}). It is damaged, or of another format or "
            "`pickle_protocol`: save `model.state_dict()` with torch.save's defaults, or as .safetensors"
        ) from None
