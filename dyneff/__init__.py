"""Preregistered intervention studies on learned world models.

Each name is imported when it is first used, so that the quick commands stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dyneff.core.errors import DyneffError, InputError, RefusedError, RunError
    from dyneff.core.model import Model, Trainable
    from dyneff.core.verdict import Verdict
    from dyneff.core.world import Branches, Rollout, Scenes, SingleWorld, World
    from dyneff.workflow.audit import audit
    from dyneff.workflow.calibrate import calibrate
    from dyneff.workflow.check import check
    from dyneff.workflow.compute import Compute
    from dyneff.workflow.export import export
    from dyneff.workflow.init import demo, init
    from dyneff.workflow.pilot import pilot
    from dyneff.workflow.query import query
    from dyneff.workflow.register import amend, register
    from dyneff.workflow.render import render
    from dyneff.workflow.status import status
    from dyneff.workflow.train import train
    from dyneff.workflow.verify import verify

__all__ = [
    "Branches", "Compute", "DyneffError", "InputError", "Model", "RefusedError", "Rollout", "RunError",
    "Scenes", "SingleWorld", "Trainable", "Verdict", "World", "amend", "audit", "calibrate", "check", "demo",
    "export", "init", "pilot", "query", "register", "render", "status", "train", "verify",
]  # fmt: skip

_HOMES = {
    **dict.fromkeys(("DyneffError", "InputError", "RefusedError", "RunError"), "core.errors"),
    **dict.fromkeys(("Model", "Trainable"), "core.model"),
    **dict.fromkeys(("Branches", "Rollout", "Scenes", "SingleWorld", "World"), "core.world"),
    "Verdict": "core.verdict",
    "Compute": "workflow.compute",
    "amend": "workflow.register",
    "demo": "workflow.init",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dyneff' has no attribute '{name}'")
    return getattr(import_module(f"dyneff.{_HOMES.get(name, f'workflow.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
