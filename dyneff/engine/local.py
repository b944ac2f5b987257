"""Workers on this machine."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, wait
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import loky

from dyneff.core.errors import RunError
from dyneff.engine import process

if TYPE_CHECKING:
    from dyneff.engine.context import Context
    from dyneff.engine.pool import Pool

_ENVIRONMENT = {
    **process.ONE_THREAD,
    # glibc would hand each freed activation back to the kernel, and fault it in again a moment later.
    "MALLOC_TRIM_THRESHOLD_": "256000000",
    "MALLOC_MMAP_THRESHOLD_": "32000000",
    # Its caches of small blocks keep the gaps between freed tensors from merging, and a wide site's memory trebles.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
    # loky would take a worker that has loaded a model for one that leaks, and restart it.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
IDLE_SECONDS = 120
"""How long local workers wait for another call, which then need not import torch again."""
_used: WeakSet[Any] = WeakSet()
"""The executors that have been given work."""


def default_workers(device: str) -> int:
    # Beyond this, importing torch in each worker costs more than the workers save on most studies.
    return min(int(loky.cpu_count()), 8 if device == "cpu" else 3)


def _executor(workers: int) -> Any:
    """The one that is running, if it has that many workers."""
    return loky.get_reusable_executor(
        workers, timeout=IDLE_SECONDS, initializer=process.start, initargs=(os.getpid(),), env=_ENVIRONMENT
    )


@contextmanager
def started(workers: int) -> Iterator[None]:
    executor = _executor(workers)
    executor.submit(int)  # loky starts its processes with the first call
    try:
        yield
    except BaseException:
        if executor not in _used:
            executor.shutdown(kill_workers=True)  # or bad input would wait at exit for them to import torch
        raise


@contextmanager
def local_pool(context: Context, workers: int) -> Iterator[Pool]:
    from dyneff.engine.pool import Pool

    _used.add(executor := _executor(workers))
    pool = Pool(executor, workers, context, _explained)
    try:
        yield pool
    except BaseException as error:
        # After an error, workers that soon fall idle are worth keeping. After Ctrl-C none is.
        if not isinstance(error, Exception) or wait(pool.running, timeout=1).not_done:
            executor.shutdown(kill_workers=True)
        raise


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise RunError(f"a worker process died. {_cause(error)}") from None


def _cause(error: BrokenExecutor) -> str:
    """loky gives a dead worker's end only in its message, as `{EXIT(0)}` or `{SIGKILL(-9)}`."""
    if not (end := re.search(r"\{(EXIT|SIG\w+)\((-?\d+)\)", str(error))):
        return f"Its end is not known: {' '.join(str(error).split())}"
    if end[1] == "EXIT":
        return f"It exited with code {end[2]}: look for `os._exit`, or `exit` in compiled code, in what your code calls"
    if end[1] == "SIGKILL":
        return "It was killed with SIGKILL, perhaps for lack of memory: lower `batch` or --jobs"
    if end[1] in ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE"):
        return f"It crashed in compiled code, with {end[1]}: the traceback above shows where"
    return f"Something stopped it with {end[1]}: run the same command to go on"
