"""Timing one command, through the command line or the Python API, and one baseline script."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DYNEFF = str(Path(sys.executable).with_name("dyneff"))
VERDICTS = (0, 10, 11, 12)
_OWN_PEAK = """
import atexit, pathlib, resource, sys
from dyneff.cli import main
file = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: file.write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)))
main()
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    """The largest resident size of any one process."""
    output: dict[str, Any]


def _megabytes(kibibytes: int) -> float:
    return kibibytes * 1024 / 1e6


def _timed(folder: Path, command: Sequence[str | Path], codes: Sequence[int]) -> Timed:
    """From before the process starts until it has ended."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors)
        # The kernel keeps the peak of a process and of those that it waited for, so nothing need poll.
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode not in codes:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.read()}{out.read()}")
        return Timed(seconds, _megabytes(usage.ru_maxrss), {} if "--help" in command else json.load(out))


def cli(folder: Path, *arguments: str, codes: Sequence[int] = VERDICTS) -> Timed:
    """A cold start: a new interpreter and new workers."""
    return _timed(folder, [DYNEFF, *arguments, "--json"], codes)


def cli_with_own_peak(folder: Path, *arguments: str) -> tuple[Timed, float]:
    """Also the megabytes of the coordinator alone."""
    with tempfile.NamedTemporaryFile("r") as peak:
        run = _timed(folder, [sys.executable, "-c", _OWN_PEAK, peak.name, *arguments, "--json"], VERDICTS)
        return run, _megabytes(int(peak.read()))


def script(path: Path, *arguments: str | Path) -> Timed:
    """A baseline, which prints one line of JSON."""
    if not path.exists():
        raise SystemExit(f"the baseline {path} is not there: give its folder with --yardsticks, or choose other rows")
    return _timed(Path.cwd(), [sys.executable, path, *arguments], (0,))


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
