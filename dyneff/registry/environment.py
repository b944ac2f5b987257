"""What an attempt ran on. It is recorded, and is no part of the digest."""

import platform
from importlib import metadata

from dyneff.registry.events import Environment


def versions(*names: str) -> dict[str, str]:
    return {name: metadata.version(name) for name in names}


def environment(libraries: dict[str, str], device: str | None = None, workers: int | None = None) -> Environment:
    return Environment(
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        libraries=libraries | versions("dyneff", "numpy", "duckdb"),
        device=device,
        workers=workers,
    )
