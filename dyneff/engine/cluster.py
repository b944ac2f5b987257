"""Workers of a Dask scheduler."""

import logging
import sys
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from dyneff.core.errors import DyneffError, InputError, RunError
from dyneff.engine.context import Context
from dyneff.engine.pool import Pool

TIMEOUT_SECONDS = 10


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address, self.empty = client, address, False

    def say_if_empty(self) -> None:
        """A cluster that grows on demand has no workers at first, so that is worth a line but is no error."""
        was_empty, self.empty = self.empty, not self.client.nthreads()
        if self.empty and not was_empty:
            text = f"The scheduler at {self.address} has no workers. Waiting for one: `dask worker {self.address}`"
            print(text, file=sys.stderr, flush=True)

    @contextmanager
    def explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        try:
            yield
        except DyneffError:
            raise
        except KilledWorker:
            raise RunError(
                "a job ended every worker that tried it, by a crash, an exit or a lack of memory: their logs say which"
            ) from None
        except Exception as error:
            # Dask tells of a lost connection in many ways, depending on what it was doing.
            if self.client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            # No address, since the ledger keeps this sentence.
            raise RunError(
                "the Dask scheduler was lost. What had finished is kept: run the same command to go on"
            ) from None


@contextmanager
def cluster_pool(context: Context, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError("--scheduler needs Dask: install dyneff with the extra [cluster]") from None
    try:
        client = Client(address, timeout=TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no scheduler answers there ({error})") from None
    cluster = _Cluster(client, address)
    try:
        with cluster.explained():
            workers = max(16, len(client.nthreads()))
        # Equal calls must not be merged: a repeat computes afresh.
        yield Pool(client.get_executor(pure=False), workers, context, cluster.explained, cluster.say_if_empty)
    finally:
        with silence_logging_cmgr(logging.CRITICAL):  # a client that is closed as it reconnects logs a traceback
            client.close()
