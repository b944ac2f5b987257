"""Timing one command, through the command line or the Python API."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DYNEFF = str(Path(sys.executable).with_name("dyneff"))


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    """The largest resident size of any one process."""
    output: dict[str, Any]


def cli(folder: Path, *arguments: str, codes: tuple[int, ...] = (0, 10, 11, 12)) -> Timed:
    """A cold start: a new interpreter and new workers."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen([DYNEFF, *arguments, "--json"], cwd=folder, stdout=out, stderr=errors)
        # The kernel keeps the peak of a process and of those that it waited for, so nothing need poll.
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode not in codes:
            raise SystemExit(f"dyneff {' '.join(arguments)} failed:\n{errors.read()}")
        return Timed(seconds, usage.ru_maxrss * 1024 / 1e6, {} if "--help" in arguments else json.load(out))


def median_of_five(folder: Path, *arguments: str, before: Callable[[], object] = lambda: None, code: int = 0) -> float:
    times = []
    for _ in range(5):
        before()
        times.append(cli(folder, *arguments, codes=(code,)).seconds)
    return sorted(times)[2]


def api(function: Callable[..., object], *arguments: str, **options: object) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start
