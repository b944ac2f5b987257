"""Running the user's code in a worker: only what is pinned, and as it was pinned."""

import ast
import importlib
import os
import sys
import traceback
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from zipimport import zipimporter

from dyneff.core.errors import InputError, RunError, suggest
from dyneff.engine import seen
from dyneff.engine.installed import Installed, find_installed, is_kernel_cache
from dyneff.registry.packages import package_name, package_pins


class UserCodeError(RunError):
    """An exception in the user's code, with the user's part of the traceback."""


def _origin(module: object) -> str | None:
    """The file or archive that a module came from. This wakes no lazy module."""
    try:
        spec = object.__getattribute__(module, "__spec__")
    except AttributeError:
        return None
    if not (isinstance(spec, ModuleSpec) and spec.has_location):
        return None
    return spec.loader.archive if isinstance(spec.loader, zipimporter) else spec.origin


class _FromSource(SourceFileLoader):
    """A stale `.pyc` of the same size and second would otherwise run in place of the pinned source."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class UserCode:
    """While one is open, the protocol's folder is the working directory and is first on the import path."""

    def __init__(self, folder: Path, pins: Mapping[str, str]) -> None:
        self.folder = folder
        self._packages = package_pins(pins)
        files = [folder / name for name in pins if name not in self._packages]
        self.pins = {path.resolve() for path in files}
        self.loaded = set(self.pins)
        self._stems = {part.removesuffix(".py") for path in files for part in path.parts[-2:]}
        self._seen: set[str] = set()
        self._modules: set[str] = set()
        """The names under which `loaded` files are in `sys.modules`."""
        self._before: tuple[list[str], str] | None = None
        """While open, the import path and the working directory to go back to."""

    @cached_property
    def installed(self) -> Installed:
        return find_installed(self._before[0] if self._before else sys.path)

    def open(self) -> None:
        if self._before:
            return
        try:
            directory = str(Path.cwd())
        except OSError:  # a worker can outlive the folder that it started in
            directory = str(self.folder)
        os.chdir(self.folder)
        self._before, self._seen = (list(sys.path), directory), set(sys.modules)
        seen.listen()
        seen.executed.clear()
        # On a cluster, other work may have imported an earlier state of a pinned module.
        for name in self._seen:
            if name.rpartition(".")[2] in self._stems and self._is_pinned(_origin(sys.modules.get(name))):
                self._modules.add(name)
        self._forget()
        sys.path.insert(0, str(self.folder))
        sys.meta_path.insert(0, self)
        importlib.invalidate_caches()

    def close(self) -> None:
        if self._before:
            self._note_loaded()
            (sys.path[:], directory), self._before = self._before, None
            sys.meta_path.remove(self)
            self._forget()
            with suppress(OSError):
                os.chdir(directory)

    def _forget(self) -> None:
        while self._modules:
            self._seen.discard(name := self._modules.pop())
            sys.modules.pop(name, None)
            # A folder with no `__init__.py` stays imported, and would hand out the old module as its attribute.
            parent, _, child = name.rpartition(".")
            getattr(sys.modules.get(parent), "__dict__", {}).pop(child, None)

    def forget_package(self, modules: Collection[str]) -> None:
        """Have the next import read an installed package afresh."""
        self._modules |= {name for name in sys.modules.copy() if name.partition(".")[0] in modules}
        self._forget()

    def _is_pinned(self, file: str | None) -> bool:
        return file is not None and Path(file).resolve() in self.pins

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.rpartition(".")[2] not in self._stems:
            return None
        # Every finder is asked, since an editable install may have one of its own.
        finders = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        if spec and spec.origin and spec.origin.endswith(".py") and self._is_pinned(spec.origin):
            spec.loader = _FromSource(name, spec.origin)
        return spec

    def resolve(self, reference: str, label: str) -> Any:
        """What `module:name` stands for."""
        self.open()
        module, _, name = reference.partition(":")
        try:
            found: Any = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise InputError(f'{label}: there is no module "{module}" beside the protocol or installed') from None
        for part in name.split("."):
            known, found = dir(found), getattr(found, part, None)
            if found is None:
                break
        if not callable(found):
            hint = suggest(part, (each for each in known if each != part and not each.startswith("_")))
            raise InputError(f'{label}: the module "{module}" has no function or class "{name}" {hint}')
        return found

    def _note(self, file: str) -> bool:
        """Whether a file is the user's. If so, it now counts as loaded."""
        if self.installed.holds(file) or not os.path.isfile(file):  # noqa: PTH113 (Path raises on a long name)
            return False
        if is_kernel_cache(path := Path(file).resolve(), self.folder):
            return False
        self.loaded.add(path)
        return True

    def _note_loaded(self) -> None:
        if not self._before:
            return
        # Bytecode and archives name no source that exists, so the audit hook alone would miss them.
        for name in sys.modules.copy().keys() - self._seen:
            self._seen.add(name)
            if file := _origin(sys.modules.get(name)):
                seen.executed.discard(file)
                if self._note(file):
                    self._modules.add(name)
        while seen.executed:
            self._note(seen.executed.pop())

    def unpinned_modules(self) -> list[str]:
        """A sentence for each."""
        self._note_loaded()
        names = sorted(Path(os.path.relpath(path, self.folder)).as_posix() for path in self.loaded - self.pins)
        return [f"{name} was loaded, but is neither pinned nor installed: add it to `files`" for name in names]

    def blame(self, error: BaseException) -> UserCodeError:
        """The error, from the first frame that is the user's."""
        self._note_loaded()
        report = traceback.TracebackException.from_exception(error)
        frames = list(report.stack)
        first = next((k for k, each in enumerate(frames) if Path(each.filename).resolve() in self.loaded), None)
        if first is None and isinstance(error, SyntaxError) and self._note(error.filename or ""):
            first = len(frames)  # the file never ran, so it has no frame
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
            modules |= {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
        names = {name for module in modules for name in self.installed.owners(module)}
        names |= {metadata.distribution(package_name(pin)).name for pin in self._packages}
        return {name: metadata.version(name) for name in sorted(names)}
