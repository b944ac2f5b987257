"""A worker's check of a study's files: each pinned one is as it was pinned, and no other was read."""

import os
from pathlib import Path

from dyneff.core.errors import RefusedError
from dyneff.engine import seen
from dyneff.engine.context import Context
from dyneff.engine.installed import is_library_data
from dyneff.engine.usercode import UserCode
from dyneff.registry.hashing import files_in, reset_digests
from dyneff.registry.packages import installed_packages, package_name, package_pins
from dyneff.registry.pins import require_unchanged

_imported: dict[str, str] = {}
"""The digest of each pinned package as this process last imported it."""


class Inputs:
    """One for each command."""

    def __init__(self, context: Context, workspace: Path, code: UserCode) -> None:
        reset_digests(context.digests)
        seen.made.clear()
        self.code, self.workspace = code, workspace.resolve()
        pins = package_pins(context.sources)
        self.files = {name: value for name, value in context.sources.items() if name not in pins} | context.checkpoints
        installed = installed_packages() if pins else {}
        self.packages = [(pin, value, installed.get(package_name(pin))) for pin, value in pins.items()]
        self.require_unchanged()
        for pin, _, package in self.packages:
            if package and _imported.get(package.name) != (found := package.digest()):
                code.forget_package(package.modules)
                _imported[package_name(pin)] = found
        pinned = (each for name in (*self.files, context.file) if name for each in files_in(code.folder / name))
        self.allowed = {each.resolve() for each in pinned}
        self.unpinned: set[Path] = set()

    def require_unchanged(self) -> None:
        for name, value in self.files.items():
            require_unchanged(self.code.folder / name, value, name)
        for pin, value, package in self.packages:
            if not (package and package.keeps(pin, value)):
                raise RefusedError(f"a worker's {package_name(pin)} is not the pinned package: install that again")

    def unpinned_data(self) -> list[str]:
        """A sentence for each file of the workspace that the command's jobs have read, and that nothing pins."""
        while seen.read:
            if not self.code.installed.holds(file := seen.read.pop()) and os.path.isfile(file):  # noqa: PTH113
                self._note(Path(os.path.normpath(file)), Path(file).resolve())
        names = sorted(
            Path(os.path.relpath(path, self.code.folder)).as_posix()
            for path in self.unpinned
            if path.resolve() not in self.code.loaded
        )
        return [f"{name} was read, but is not pinned: add it to `files`" for name in names]

    def _note(self, named: Path, real: Path) -> None:
        folder = self.code.folder
        if real in self.allowed or named.is_relative_to(self.workspace / "runs/_weights"):
            return
        # A link in the workspace makes its target the workspace's, wherever that lies.
        for path in (named, real):
            if path.is_relative_to(self.workspace) or path.is_relative_to(folder):
                if not is_library_data(path, folder):
                    self.unpinned.add(path)
                return
