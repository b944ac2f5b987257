"""How a local worker's process starts and ends. This imports little, so that a command can start its workers first."""

import atexit
import gc
import importlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def start(coordinator: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # a print in the user's code must not land in `--json`
    gc.set_threshold(200_000)
    guard = subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("guard.py")), str(coordinator), str(os.getpid())],
        stdin=subprocess.DEVNULL,
        start_new_session=True,  # so that it outlives a signal to the whole group, which the worker may not obey
    )
    atexit.register(_leave, guard)  # first in, so it runs after the user's own
    # Now, while the coordinator is still reading the protocol. Their objects last, so no collection need visit them.
    gc.disable()
    for name in ("torch", "dyneff.engine.worker"):
        importlib.import_module(name)
    gc.freeze()
    gc.enable()


def _leave(guard: "subprocess.Popen[bytes]") -> None:
    """Taking torch apart object by object would keep the coordinator waiting for half a second."""
    guard.kill()
    guard.wait()
    sys.stdout.flush()
    os._exit(0)
