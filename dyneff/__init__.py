"""Preregistered intervention studies on learned world models.

Each name is imported when it is first used, so that the quick commands stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dyneff.commands.amend import amend
    from dyneff.commands.audit import audit
    from dyneff.commands.calibrate import calibrate
    from dyneff.commands.check import check
    from dyneff.commands.demo import demo
    from dyneff.commands.export import export
    from dyneff.commands.init import init
    from dyneff.commands.pilot import pilot
    from dyneff.commands.query import query
    from dyneff.commands.register import register
    from dyneff.commands.render import render
    from dyneff.commands.status import status
    from dyneff.commands.train import train
    from dyneff.commands.verify import verify
    from dyneff.core.errors import DyneffError, InputError, RefusedError, RunError
    from dyneff.core.model import Model, Trainable
    from dyneff.core.verdict import Verdict
    from dyneff.core.world import Branches, Rollout, Scenes, SingleWorld, World
    from dyneff.engine.compute import Compute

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
    "Compute": "engine.compute",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'dyneff' has no attribute '{name}'")
    return getattr(import_module(f"dyneff.{_HOMES.get(name, f'commands.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
