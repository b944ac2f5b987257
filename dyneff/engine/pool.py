"""Running jobs through `concurrent.futures`: in local processes, or on a Dask cluster.

A job always has one thread and a fixed batch, so results do not depend on the number of workers.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

import loky

from dyneff.core.errors import InputError, RunError
from dyneff.engine import worker
from dyneff.engine.context import Context
from dyneff.engine.jobs import Job
from dyneff.engine.progress import progress

Result = TypeVar("Result")
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # glibc would hand each freed activation back to the kernel, and fault it in again a moment later.
    **dict.fromkeys(("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"), "1000000000"),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # loky would take a worker that has loaded a model for one that leaks, and restart it.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
IDLE_SECONDS = 120
"""How long local workers wait for another call, which then need not import torch again."""


@dataclass(frozen=True)
class Pool:
    executor: Executor
    workers: int
    context: Context
    running: dict[Future[Any], int] = field(default_factory=dict)
    """The number of each job that has been handed out and not yet taken back."""

    def stream(
        self,
        label: str,
        jobs: Sequence[Job[Result]],
        sizes: Sequence[float] | None = None,
        partly: Callable[[int], float] = lambda _: 0.0,
    ) -> Iterator[tuple[int, Result]]:
        """Each job's number and result, as it finishes. `partly` is how much of a running job's size is done."""
        sizes = sizes or [1.0] * len(jobs)
        waiting, running, done, total = enumerate(jobs), self.running, 0.0, sum(sizes)
        with progress(label) as show:
            while True:
                # A short queue keeps workers fed without holding every job's pickle at once.
                for number, job in islice(waiting, 3 * self.workers - len(running)):
                    running[self.executor.submit(worker.execute, self.context, job)] = number
                if not running:
                    return
                finished, _ = wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
                for future in sorted(finished, key=lambda each: each.exception() is not None):
                    number = running.pop(future)
                    done += sizes[number]
                    yield number, future.result()
                show((done + sum(map(partly, running.values()))) / total)

    def map(self, label: str, jobs: Sequence[Job[Result]]) -> list[Result]:
        results = dict(self.stream(label, jobs))
        return [results[number] for number in range(len(jobs))]


def default_workers(device: str) -> int:
    # Beyond this, importing torch in each worker costs more than the workers save on most studies.
    return min(int(loky.cpu_count()), 8 if device == "cpu" else 3)


@contextmanager
def local_pool(context: Context, workers: int) -> Iterator[Pool]:
    executor = loky.get_reusable_executor(
        workers, timeout=IDLE_SECONDS, initializer=worker.start, initargs=(os.getpid(),), env=_ENVIRONMENT
    )
    pool = Pool(executor, workers, context)
    try:
        yield pool
    except BrokenExecutor:
        raise RunError("a worker process died, perhaps for lack of memory: lower `batch` or --jobs") from None
    except BaseException as error:
        # After an error, workers that soon fall idle are worth keeping. After Ctrl-C none is.
        if not isinstance(error, Exception) or wait(pool.running, timeout=1).not_done:
            executor.shutdown(kill_workers=True)
        raise


@contextmanager
def cluster_pool(context: Context, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: install dyneff with the extra [cluster]") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no scheduler answers there ({error})") from None
    with client:
        try:
            # Equal calls must not be merged: a repeat computes afresh.
            yield Pool(client.get_executor(pure=False), max(16, len(client.nthreads())), context)
        except KilledWorker:
            raise RunError("a job killed every worker that tried it, perhaps for lack of memory") from None
