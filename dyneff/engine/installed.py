"""Which files belong to the standard library or to an installed distribution, and so need no pin."""

import re
import site
import sysconfig
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib import metadata
from pathlib import Path

from dyneff.engine.context import PACKAGE


class Installed:
    """The standard library and the distributions. An editable one's source is in neither."""

    def __init__(self, sites: Sequence[Path]) -> None:
        self.sites, self.standard = sites, Path(sysconfig.get_path("stdlib")).resolve()
        self.owners = metadata.packages_distributions()

    @cached_property
    def recorded(self) -> set[str]:
        """The top-level names in each RECORD. `owners` lacks some, such as lone extension modules."""
        records = (each.read_text("RECORD") or "" for each in metadata.distributions())
        return {line.partition(",")[0].partition("/")[0] for text in records for line in text.splitlines()}

    @cached_property
    def editable(self) -> set[str]:
        """The top-level names of editable distributions."""
        origins = {each.name: each.read_text("direct_url.json") for each in metadata.distributions()}
        names = {name for name, text in origins.items() if re.search(r'"editable":\s*true', text or "")}
        return {top for top, owners in self.owners.items() if names.intersection(owners)}

    def holds(self, file: Path) -> bool:
        # Some installers link each file in from their cache. An editable one links to the user's source.
        linked = file.is_symlink() and file.stem not in self.editable
        path = file.parent.resolve() / file.name if linked else file.resolve()
        return self._holds(path) or (linked and self._holds(file.resolve()))

    def _holds(self, path: Path) -> bool:
        if home := next((home for home in self.sites if path.is_relative_to(home)), None):
            top = path.relative_to(home).parts[0]
            return top.partition(".")[0] in self.owners or top in self.recorded
        compiled = any(part.startswith("torchinductor_") for part in path.parts)
        return path.is_relative_to(self.standard) or path.is_relative_to(PACKAGE) or compiled


@lru_cache(maxsize=1)
def _installed_in(*sites: tuple[Path, int]) -> Installed:
    return Installed([path for path, _ in sites])


def find_installed(search: Sequence[str]) -> Installed:
    """Read again after an install, which a notebook may make while its workers live on."""
    targets = [entry for entry in search if any(Path(entry).glob("*.dist-info"))]
    sites = [Path(each).resolve() for each in (*site.getsitepackages(), site.getusersitepackages(), *targets)]
    return _installed_in(*((each, each.stat().st_mtime_ns) for each in sites if each.is_dir()))
