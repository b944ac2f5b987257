"""A script that kills a local worker once its coordinator is gone: `guard.py COORDINATOR WORKER`.

It is a process of its own because no thread of a worker runs while compiled code holds the interpreter's lock.
"""

import sys
import time
from contextlib import suppress

import psutil


def _alive(process: psutil.Process) -> bool:
    return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)


def guard(coordinator_id: int, worker_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_id)
        with suppress(psutil.NoSuchProcess):
            coordinator = psutil.Process(coordinator_id)
            while _alive(coordinator) and _alive(worker):
                time.sleep(0.2)
        worker.kill()  # psutil never signals another process that has taken over the id


if __name__ == "__main__":
    guard(*map(int, sys.argv[1:]))
