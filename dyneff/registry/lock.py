"""The lock: a protocol with every default filled in, and the hash of each file that it depends on."""

import json
from pathlib import Path
from typing import Any, Literal

from dyneff.core.errors import InputError
from dyneff.core.record import Digest, Record, digest
from dyneff.core.verdict import Difference
from dyneff.protocol.diff import differences
from dyneff.protocol.model import Protocol
from dyneff.protocol.values import is_absolute
from dyneff.registry.hashing import digest_path
from dyneff.registry.packages import INSTALLED, installed_packages, package_name, package_pins, pin_packages
from dyneff.registry.pins import outside, source_files, weight_paths, weight_pin


class Lock(Record):
    """What `register` freezes. Its digest is SHA-256 of its RFC 8785 form."""

    format: Literal[1] = 1
    protocol: Protocol
    files: dict[str, Digest]

    @property
    def digest(self) -> str:
        return digest(self.plain())

    def text(self) -> str:
        """In the author's own order of keys, which the digest does not see."""
        return json.dumps(self.plain(), indent=2, ensure_ascii=False) + "\n"


def make_lock(protocol: Protocol, folder: Path) -> Lock:
    """The lock of what is there now. A file that is absent has no hash in it."""
    plain = protocol.plain()
    for name, panel in plain["panels"].items():
        if isinstance(panel["checkpoints"], dict):
            panel["checkpoints"] = {each: weight_pin(protocol, name, each) for each in panel["checkpoints"]}
        elif panel["weights"] and is_absolute(panel["weights"]):
            panel["weights"] = outside(panel["weights"], name)
    weights = {pin: folder / path for pin, path in weight_paths(protocol).items()}
    for name, path in weights.items():
        if folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f'the checkpoint "{name}" takes in the protocol: move its files to a folder of their own')
    try:
        sources = source_files(protocol, folder)
        files = {pin: found for pin, path in (sources | weights).items() if (found := digest_path(path))}
        files |= pin_packages(protocol, sources.values())
    except OSError as error:
        raise InputError(f"a pinned file cannot be read: {error}") from None
    return Lock(protocol=Protocol.model_validate(plain), files=files)


def as_registered(found: Lock, registered: Lock) -> Lock:
    """`found`, with the packages that `registered` pins if nothing has changed.

    Which packages a new lock pins depends on how each was installed here, and that is no deviation.
    """
    pins = package_pins(registered.files)
    if package_pins(found.files) == pins:
        return found
    files = {name: value for name, value in found.files.items() if not name.startswith(INSTALLED)}
    candidate, packages = Lock(protocol=found.protocol, files=files | pins), installed_packages()
    kept = all((each := packages.get(package_name(pin))) and each.keeps(pin, value) for pin, value in pins.items())
    return candidate if kept and candidate.digest == registered.digest else found


def compare(registered: Lock, found: Lock) -> list[Difference]:
    def view(lock: Lock) -> dict[str, Any]:
        return {f"file {name}": value for name, value in lock.files.items()}

    changed = differences(registered.protocol.plain(), found.protocol.plain())
    return [*changed, *differences(view(registered), view(found))]
