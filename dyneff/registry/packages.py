"""The user's own packages. One that was installed from a folder or a URL can change and keep its version.

So its content is pinned, among the lock's files, as `<installed>/NAME==VERSION`.
"""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from dyneff.core.errors import InputError
from dyneff.core.record import digest
from dyneff.protocol.model import Protocol
from dyneff.registry.hashing import digest_file

INSTALLED = "<installed>/"
ALWAYS_LIBRARIES = frozenset({"dyneff", "numpy", "torch"})
"""Every attempt records their versions, however they were installed."""
NAMING_SUFFIXES = frozenset({".py", ".json", ".toml", ".yaml", ".yml"})
"""Files that can name a module: in an import, or in a string that a library imports."""


@dataclass(frozen=True)
class Package:
    info: Path
    """Its folder `NAME-VERSION.dist-info`."""

    @property
    def name(self) -> str:
        return re.sub(r"[_.]+", "_", self.info.stem.partition("-")[0]).lower()

    @property
    def pin(self) -> str:
        return f"{INSTALLED}{self.name}=={self.info.stem.partition('-')[2]}"

    def _text(self, name: str) -> str:
        path = self.info / name
        return path.read_text("utf-8") if path.is_file() else ""

    @cached_property
    def source(self) -> str | None:
        """The folder or URL that it was installed from. None for an index, or an editable install."""
        # conda's packages keep the record of the folder that they were built in.
        if not (text := self._text("direct_url.json")) or self._text("INSTALLER").strip() == "conda":
            return None
        try:
            origin = json.loads(text)
            return None if origin.get("dir_info", {}).get("editable") else str(origin["url"])
        except (ValueError, KeyError, AttributeError):
            raise InputError(f"{self.info / 'direct_url.json'} is damaged: install {self.name} again") from None

    @property
    def is_release(self) -> bool:
        """Whether it came ready made, from an index or as a wheel."""
        return self.source is None or self.source.endswith(".whl")

    @property
    def is_own(self) -> bool:
        """A compiled wheel is taken for a library: its files differ from one platform to the next."""
        if self.source is None or self.name in ALWAYS_LIBRARIES:
            return False
        return not self.is_release or self.source.endswith("-none-any.whl")

    @cached_property
    def files(self) -> dict[str, Path]:
        """Without what an installer adds, so that the same source has the same digest everywhere."""
        names = (PurePosixPath(row[0]) for row in csv.reader(self._text("RECORD").splitlines()) if row)
        added = {self.info.name, "..", "/", "bin", "__pycache__"}
        kept = (name for name in names if name.parts[0] not in added and "__pycache__" not in name.parts)
        return {name.as_posix(): self.info.parent / name for name in kept}

    @cached_property
    def modules(self) -> set[str]:
        """The top-level names that it provides."""
        return {name.partition("/")[0].partition(".")[0] for name in self.files}

    def digest(self) -> str:
        return digest({name: digest_file(path) for name, path in self.files.items() if path.is_file()})

    def keeps(self, pin: str, pinned: str) -> bool:
        """Another release is no deviation: the verdict shows both versions, as it does for any library."""
        return (self.pin != pin and self.is_release) or self.digest() == pinned


def installed_packages() -> dict[str, Package]:
    """By name. Of two with one name, the one that an import finds."""
    found: dict[str, Package] = {}
    for entry in sys.path:
        for package in map(Package, sorted(Path(entry).absolute().glob("*.dist-info"))):
            found.setdefault(package.name, package)
    return found


def package_name(pin: str) -> str:
    return pin.removeprefix(INSTALLED).partition("==")[0]


def package_pins(files: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in files.items() if name.startswith(INSTALLED)}


def pin_packages(protocol: Protocol, sources: Iterable[Path]) -> dict[str, str]:
    """Each own package that the protocol, a pinned file or another such package names. Nothing is imported."""
    unnamed = [each for each in installed_packages().values() if each.is_own] if protocol.world else []
    text = protocol.model_dump_json(include={"world", "edits", "panels", "carriers", "metrics"}).encode()
    pins: dict[str, str] = {}
    while unnamed:
        text += b"\n".join(path.read_bytes() for path in sources if path.suffix in NAMING_SUFFIXES and path.is_file())
        if not (named := [each for each in unnamed if _names(text, each)]):
            break
        pins |= {each.pin: each.digest() for each in named}
        unnamed = [each for each in unnamed if each not in named]
        text, sources = b"", [path for each in named for path in each.files.values()]
    return dict(sorted(pins.items()))


def _names(text: bytes, package: Package) -> bool:
    words = (module.encode() for module in package.modules if module.isidentifier())
    return any(word in text and re.search(rb"(?<![\w.])" + word + rb"\b", text) for word in words)
