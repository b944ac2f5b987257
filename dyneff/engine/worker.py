"""Running one job in a worker, local or on a cluster. The user's code is imported here and nowhere else."""

import os
import threading
from pathlib import Path
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from dyneff.core.errors import DyneffError, InputError, RefusedError
from dyneff.engine import seen
from dyneff.engine.cache import WorkerCache
from dyneff.engine.context import Context, engine_digest
from dyneff.engine.inputs import Inputs
from dyneff.engine.jobs import Job
from dyneff.engine.process import ONE_THREAD
from dyneff.protocol.plan import panels_used

Result = TypeVar("Result")


class _Command:
    """What a worker keeps from one job of a command to the next."""

    def __init__(self, context: Context) -> None:
        if context.engine and context.engine != engine_digest():
            raise RefusedError("a worker has a different dyneff from this one: install the same on every worker")
        elsewhere = os.environ.get("DYNEFF_WORKSPACE") if context.engine else None
        workspace = Path(elsewhere or context.workspace)
        self.token, self.cache = context.token, WorkerCache(context, workspace)
        self.inputs = Inputs(context, workspace, self.cache.code)
        self.unimported = list(panels_used(context.protocol))
        # Sums differ in their last bits with the number of threads. The variables hold libraries that load later.
        os.environ.update(ONE_THREAD)
        self.threads = ThreadpoolController()

    def _import_models(self) -> None:
        """With the first job, so that workers import a large library side by side, and not each in a later stage."""
        for name in self.unimported:
            if (model := self.cache.protocol.panels[name].model) and not model.built_in:
                self.cache.code.resolve(model.use, f"panels.{name}.model")
        self.unimported = []

    def run(self, job: Job[Result]) -> Result:
        code, inputs = self.cache.code, self.inputs
        inputs.require_unchanged()
        seen.read.clear()
        try:
            with self.threads.limit(limits=1):
                self._import_models()
                result = job.run(self.cache)
        except DyneffError:
            raise
        except (Exception, SystemExit) as error:
            inputs.require_unchanged()
            raise code.blame(error) from None
        # Again, so that nothing computed from a file that changed meanwhile is ever stored.
        inputs.require_unchanged()
        if problems := [*code.unpinned_modules(), *inputs.unpinned_data()]:
            raise InputError(*problems)
        return result


_current: _Command | None = None
_turn = threading.Lock()
"""Jobs share the import path, the working directory and torch's seed, so they take turns."""


def execute(context: Context, job: Job[Result]) -> Result:
    global _current
    with _turn:
        if not _current or _current.token != context.token:
            close()
            _current = _Command(context)
        return _current.run(job)


def close() -> None:
    """Drop the last command's code and weights."""
    global _current
    if _current:
        _current.cache.code.close()
    _current = None
