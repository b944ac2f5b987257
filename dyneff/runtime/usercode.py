"""Running the user's code in a worker: only what is pinned, and as it was pinned."""

import ast
import importlib
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from dyneff.core.errors import InputError, RefusedError, RunError
from dyneff.freeze.lock import digest_file
from dyneff.runtime.context import PACKAGE


class UserCodeError(RunError):
    """An exception in the user's code, with the user's part of the traceback."""


_executed: set[str] = set()
_owners = cache(metadata.packages_distributions)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec":
        _executed.add(getattr(arguments[0], "co_filename", ""))
    elif event == "import" and arguments[1]:
        _executed.add(str(arguments[1]))


@cache
def _listen() -> None:
    """An audit hook sees a file that is run by any means, where `sys.modules` would miss some."""
    sys.addaudithook(_audit)


@cache
def _sites() -> list[Path]:
    targets = [entry for entry in sys.path if any(Path(entry).glob("*.dist-info"))]
    return [
        Path(entry).resolve() for entry in (*site.getsitepackages(), site.getusersitepackages(), *targets)
    ]


def _is_library(path: Path) -> bool:
    if home := next((home for home in _sites() if path.is_relative_to(home)), None):
        return path.relative_to(home).parts[0].split(".")[0] in _owners()
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    compiled = any(part.startswith("torchinductor_") for part in path.parts)
    return path.is_relative_to(standard) or path.is_relative_to(PACKAGE) or compiled


class _FromSource(SourceFileLoader):
    """A stale `.pyc` of the same size and second would otherwise run in place of the pinned source."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class UserCode:
    """While one is open, the protocol's folder is the working directory and is first on the import path."""

    def __init__(self, folder: Path, pins: Mapping[str, str]) -> None:
        self.folder = folder
        self.pins = {(folder / name).resolve(): (name, value) for name, value in pins.items()}
        self.loaded: set[Path] = set(self.pins)
        self.unpinned: set[Path] = set()
        self._verified: dict[Path, tuple[int, int, int]] = {}
        self._open = False
        self._path = list(sys.path)

    def open(self) -> None:
        if not self._open:
            self._open = True
            _sites()
            _listen()
            _executed.clear()
            self._forget()
            os.chdir(self.folder)
            sys.path.insert(0, str(self.folder))
            sys.meta_path.insert(0, self)
            importlib.invalidate_caches()

    def close(self) -> None:
        if self._open:
            self._note_loaded()
            sys.path[:] = self._path
            sys.meta_path.remove(self)
            self._forget()

    def _forget(self) -> None:
        files = {str(path) for path in self.loaded}
        names = {path.name for path in self.loaded}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if (
                isinstance(file, str)
                and file.rpartition(os.sep)[2] in names
                and os.path.realpath(file) in files
            ):
                del sys.modules[name]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if not (
            spec and spec.origin and spec.origin.endswith(".py") and Path(spec.origin).resolve() in self.pins
        ):
            return None
        spec.loader = _FromSource(name, spec.origin)
        return spec

    def resolve(self, reference: str, label: str) -> Any:
        """What `module:name` stands for."""
        self.open()
        module, _, name = reference.partition(":")
        try:
            found = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise InputError(
                f'{label}: there is no module "{module}" beside the protocol or installed'
            ) from None
        if not callable(factory := getattr(found, name, None)):
            raise InputError(f'{label}: the module "{module}" has no function or class "{name}"')
        return factory

    def check_files(self) -> None:
        for path, (name, pinned) in self.pins.items():
            stat = path.stat() if path.is_file() else None
            seen = (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size) if stat else (0, 0, -1)
            if self._verified.get(path) != seen:
                if not stat or digest_file(path) != pinned:
                    raise RefusedError(
                        f"{name} is not the pinned file where a worker reads it: put that back"
                    )
                self._verified[path] = seen

    def _note_loaded(self) -> None:
        while self._open and _executed:
            path = Path(_executed.pop())
            if os.path.isfile(path) and not _is_library(path := path.resolve()):  # noqa: PTH113 (names too long)
                self.loaded.add(path)
        self.unpinned = self.loaded - set(self.pins)

    def check_modules(self) -> None:
        self._note_loaded()
        if self.unpinned:
            names = sorted(os.path.relpath(path, self.folder) for path in self.unpinned)
            raise InputError(
                *(
                    f"{name} was loaded, but is neither pinned nor installed: add it to `files`"
                    for name in names
                )
            )

    def blame(self, error: BaseException) -> UserCodeError:
        """The error, from the first frame that is the user's."""
        self._note_loaded()
        report = traceback.TracebackException.from_exception(error)
        frames = list(report.stack)
        first = next(
            (k for k, each in enumerate(frames) if Path(each.filename).resolve() in self.loaded), None
        )
        report.stack = traceback.StackSummary.from_list(frames[first:])
        whose = "The run raised an exception" if first is None else "Your code raised an exception"
        return UserCodeError(f"{whose}:\n" + "".join(report.format()).rstrip())

    def distributions(self, references: Sequence[str]) -> dict[str, str]:
        """The versions of what the pinned source imports, anywhere in it, and of these `module:name`s."""
        modules = {reference.partition(":")[0] for reference in references}
        for path in (path for path in self.pins if path.suffix == ".py"):
            try:
                nodes = list(ast.walk(ast.parse(path.read_bytes())))
            except SyntaxError:
                continue  # reported with its traceback if it is ever imported
            modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
            modules |= {
                node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level
            }
        names = {name for module in modules for name in _owners().get(module.partition(".")[0], ())}
        return {name: metadata.version(name) for name in sorted(names)}
