"""Progress with time left, on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

LOG_EVERY = 15.0


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share that is done."""
    if not sys.stderr.isatty():
        yield _log(label)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, speed_estimate_period=300) as bars:
        task = bars.add_task(label, total=1.0)
        yield lambda share: bars.update(task, completed=share)


def _log(label: str) -> Callable[[float], None]:
    start = last = time.monotonic()

    def update(share: float) -> None:
        nonlocal last
        if (now := time.monotonic()) - last >= LOG_EVERY and 0 < share < 1:
            last, left = now, timedelta(seconds=round((now - start) * (1 - share) / share))
            print(f"{label}: {share:.0%}, {left} left", file=sys.stderr, flush=True)

    return update
