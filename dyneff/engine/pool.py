"""Running jobs through `concurrent.futures`: in local processes, or on a Dask cluster.

A job always has one thread and a fixed batch, so results do not depend on the number of workers.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar

from dyneff.engine import worker
from dyneff.engine.context import Context
from dyneff.engine.jobs import Job
from dyneff.engine.progress import progress

Result = TypeVar("Result")


@dataclass(frozen=True)
class Pool:
    executor: Executor
    workers: int
    context: Context
    explained: Callable[[], AbstractContextManager[None]]
    """Turns the executor's own failures into errors that name their cause."""
    while_waiting: Callable[[], None] = lambda: None
    """Called twice a second while no job finishes."""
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
        with progress(label) as show, self.explained():
            while True:
                # A short queue keeps workers fed without holding every job's pickle at once.
                for number, job in islice(waiting, 3 * self.workers - len(running)):
                    running[self.executor.submit(worker.execute, self.context, job)] = number
                if not running:
                    return
                finished, _ = wait(running, timeout=0.5, return_when=FIRST_COMPLETED)
                if not finished:
                    self.while_waiting()
                for future in sorted(finished, key=lambda each: each.exception() is not None):
                    number = running.pop(future)
                    done += sizes[number]
                    yield number, future.result()
                show((done + sum(map(partly, running.values()))) / total)

    def map(self, label: str, jobs: Sequence[Job[Result]]) -> list[Result]:
        results = dict(self.stream(label, jobs))
        return [results[number] for number in range(len(jobs))]
