"""Which files belong to the standard library, to an installed distribution or to a cache, and so need no pin.

Paths are plain text here: importing a large library asks about thousands of them.
"""

import os
import re
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path

from dyneff.engine.context import PACKAGE

KERNEL_CACHES = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
DATA_CACHES = ("XDG_CACHE_HOME", "HF_HOME", "TORCH_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX")
"""The variables that move a cache from its usual place."""


def _prefix(folder: str | Path) -> str:
    """What the real path of each file in a folder starts with."""
    return os.path.normcase(os.path.realpath(folder)).rstrip(os.sep) + os.sep


class Installed:
    """The standard library and the distributions. An editable one's source is in neither."""

    def __init__(self, sites: Iterable[Path]) -> None:
        self._whole = {
            _prefix(each) for each in (sysconfig.get_path("stdlib"), Path(sys.base_exec_prefix, "DLLs"), PACKAGE)
        }
        # The deepest first: site-packages may lie in the standard library, and on Windows both lie in another site.
        self._roots = sorted({*self._whole, *map(_prefix, sites)}, key=len, reverse=True)
        self._real_folder = cache(_prefix)
        self._owners: dict[str, list[metadata.Distribution]] = {}
        self._editable: set[str] = set()
        for each in metadata.distributions():
            listed = f"{each.read_text('RECORD') or ''}\n{each.read_text('top_level.txt') or ''}"
            tops = {os.path.normcase(top) for top in set(re.findall(r"\n([^/,.\n]+)", f"\n{listed}"))}
            for top in tops:
                self._owners.setdefault(top, []).append(each)
            if re.search(r'"editable":\s*true', each.read_text("direct_url.json") or ""):
                self._editable |= tops

    def holds(self, file: str) -> bool:
        folder, name = os.path.split(file)
        # Some installers link each file in from their cache, so a link counts where it stands.
        return self._holds(self._real_folder(folder) + name) or self._holds(os.path.realpath(file), followed=True)

    def _holds(self, path: str, followed: bool = False) -> bool:
        path = os.path.normcase(path)
        root = next((each for each in self._roots if path.startswith(each)), None)
        if root is None or root in self._whole:
            return root is not None
        top = path.removeprefix(root).partition(os.sep)[0].partition(".")[0]
        # An editable install may link to the user's source.
        return top in self._owners and (followed or top not in self._editable)

    def owners(self, module: str) -> list[str]:
        """The distributions that provide a module."""
        return [each.name for each in self._owners.get(os.path.normcase(module.partition(".")[0]), ())]


@lru_cache(maxsize=1)
def _installed_in(*sites: tuple[Path, int]) -> Installed:
    return Installed(path for path, _ in sites)


def find_installed(search: Sequence[str]) -> Installed:
    """Read again after an install, which a notebook may make while its workers live on."""
    targets = [entry for entry in search if any(Path(entry).glob("*.dist-info"))]
    sites = [Path(each).resolve() for each in (*site.getsitepackages(), site.getusersitepackages(), *targets)]
    return _installed_in(*((each, each.stat().st_mtime_ns) for each in sites if each.is_dir()))


def is_kernel_cache(path: Path, folder: Path) -> bool:
    """Whether a file is what inductor or Triton compiled from code that was itself checked."""
    return any(
        each.name == ".triton" or each.name.startswith("torchinductor_") or each in _moved(KERNEL_CACHES)
        for each in _apart(path, folder)
    )


def is_library_data(path: Path, folder: Path) -> bool:
    """Whether a file is a library's cache, settings or metadata, which may well lie in the workspace."""
    homes = _moved(DATA_CACHES) | {
        Path(each).resolve() for each in (sys.prefix, sys.base_prefix, tempfile.gettempdir())
    }
    user = Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (Path.home raises for a user who has none)
    return is_kernel_cache(path, folder) or any(
        each in homes
        or each.name in (".cache", ".git")
        or each.suffix in (".dist-info", ".egg-info")
        or (each.parent == user and each.name.startswith("."))
        for each in _apart(path, folder)
    )


def _moved(variables: Iterable[str]) -> set[Path]:
    return {Path(os.environ[name]).resolve() for name in variables if os.environ.get(name)}


def _apart(path: Path, folder: Path) -> list[Path]:
    """A path and the folders above it, up to where it joins the protocol's: a study kept in a cache is not excused."""
    return [each for each in (path, *path.parents) if not folder.is_relative_to(each)]
