"""What runs in a worker process. The user's code is imported here and nowhere else."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TypeVar

from dyneff.core.errors import DyneffError, RefusedError
from dyneff.engine.cache import WorkerCache
from dyneff.engine.context import Context, engine_digest
from dyneff.engine.jobs import Job

Result = TypeVar("Result")
_benches: list[WorkerCache] = []
_turn = threading.Lock()
"""Jobs share the import path, the working directory and torch's seed, so they take turns."""


def start(parent: int) -> None:
    """Set up a local worker, which never outlives its coordinator."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # a print in the user's code must not land in `--json`
    gc.set_threshold(200_000)
    atexit.register(_leave)  # first in, so it runs after the user's own

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _leave() -> None:
    """Taking torch apart object by object would keep the coordinator waiting for half a second."""
    sys.stdout.flush()
    os._exit(0)


def execute(context: Context, job: Job[Result]) -> Result:
    with _turn:
        cache = _bench(context)
        cache.code.check_files()
        try:
            result = job.run(cache)
        except DyneffError:
            raise
        except (Exception, SystemExit) as error:
            cache.code.check_files()
            raise cache.code.blame(error) from None
        # Again, so that nothing computed from a file that changed meanwhile is ever stored.
        cache.code.check_files()
        cache.code.check_modules()
        return result


def _bench(context: Context) -> WorkerCache:
    if context.engine and context.engine != engine_digest():
        raise RefusedError("a worker has a different dyneff from this one: install the same on every worker")
    if _benches and _benches[0].context.token != context.token:
        _benches.pop().code.close()
    if not _benches:
        elsewhere = os.environ.get("DYNEFF_WORKSPACE") if context.engine else None
        _benches.append(WorkerCache(context, Path(elsewhere or context.workspace)))
    return _benches[0]
