"""Timing one command, through the command line or the Python API."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

DYNEFF = str(Path(sys.executable).with_name("dyneff"))


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    """The largest resident size of any one process."""
    output: dict[str, Any]


def cli(folder: Path, *arguments: str, codes: tuple[int, ...] = (0, 10, 12)) -> Timed:
    """A cold start: a new interpreter and new workers."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([DYNEFF, *arguments, "--json"], cwd=folder, stdout=out, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error):  # the wait times out, or a process has just ended
                process.wait(0.1)
                break
            with suppress(psutil.Error):
                peak = max(peak, *(each.memory_info().rss for each in (process, *process.children())))
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if process.wait() not in codes:
            raise SystemExit(f"dyneff {' '.join(arguments)} failed:\n{errors.read()}")
        return Timed(seconds, peak / 1e6, {} if "--help" in arguments else json.load(out))


def quickest(folder: Path, *arguments: str, before: Callable[[], object] = lambda: None) -> float:
    """The median of five, for commands so short that polling would blur them."""
    times = []
    for _ in range(5):
        before()
        start = time.perf_counter()
        code = subprocess.run([DYNEFF, *arguments], cwd=folder, capture_output=True).returncode
        times.append(time.perf_counter() - start)
        if code in (1, 2):
            raise SystemExit(f"dyneff {' '.join(arguments)} failed with exit {code}")
    return sorted(times)[2]


def api(function: Callable[..., object], folder: Path, *arguments: str) -> float:
    start = time.perf_counter()
    function(*arguments, workspace=folder)
    return time.perf_counter() - start
