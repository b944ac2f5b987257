"""Reading a file of recorded pairs, and holding its arrays to one another."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dyneff.core.errors import InputError, suggest
from dyneff.core.world import Array

_REQUIRED = ("observations", "edited_observations", "edit")
_OPTIONAL = ("states", "edited_states", "actions", "group", "split")


def read_pairs(path: Path, label: str, fields: Sequence[str]) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as file:
            names = list(file.files)
            arrays = {name: file[name] for name in names if name in _REQUIRED + _OPTIONAL}
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{label} cannot be read ({error}): write plain arrays with numpy.savez") from None
    # A misspelt `group` would otherwise pass dependent pairs off as independent.
    problems = [
        f'has an array "{name}" that is not read {suggest(name, _REQUIRED + _OPTIONAL)}'
        for name in names
        if name not in arrays
    ]
    problems += [f'has no array "{name}": add it' for name in _REQUIRED if name not in arrays]
    if "edit" in arrays and arrays["edit"].ndim == 1:
        arrays["edit"] = arrays["edit"][:, None]
    if problems or (problems := _misshapen(arrays, fields)):
        raise InputError(*(f"{label} {text}" for text in problems))
    for name, values in arrays.items():
        if name in ("group", "split"):
            arrays[name] = values.astype(str).astype(object)
        else:  # torch takes no other byte order, and rounding depends on the layout
            arrays[name] = values.astype(values.dtype.newbyteorder("="), order="C", copy=False)
    return arrays


def _misshapen(arrays: dict[str, Array], fields: Sequence[str]) -> list[str]:
    seen, problems = arrays["observations"], []
    if seen.ndim < 2 or not seen.size:
        return [f"has observations of shape {seen.shape}: make them [pair, frame, ...]"]
    if ("states" in arrays) != ("edited_states" in arrays):
        return ["has only one of `states` and `edited_states`: give both, or neither"]
    pairs = len(seen)
    if seen.shape[:1] != arrays["edit"].shape[:1] == seen.shape[1:2]:
        return ["has observations that seem to be [frame, pair, ...]: swap the first two axes"]
    frames = arrays["states"].shape[1:2] if "states" in arrays else ()
    wanted = {
        "edited_observations": seen.shape,
        "edit": (pairs, *(arrays["edit"].shape[1:2] or (1,))),
        "states": (pairs, *frames, len(fields)),
        "edited_states": (pairs, *frames, len(fields)),
        "group": (pairs,),
        "split": (pairs,),
    }
    for name, values in arrays.items():
        if name in wanted and values.shape != wanted[name]:
            more = ", with a column for each of the world's `fields`" if name.endswith("states") else ""
            problems.append(f"has `{name}` of shape {values.shape}: make it {wanted[name]}{more}")
        elif name == "actions" and (values.ndim < 2 or len(values) != pairs):
            problems.append(f"has `actions` of shape {values.shape}: make it ({pairs}, steps, ...)")
        elif name not in ("group", "split") and (values.dtype.kind not in "biuf" or not np.isfinite(values).all()):
            problems.append(f"has values in `{name}` that are not finite numbers: remove those pairs")
    return problems
