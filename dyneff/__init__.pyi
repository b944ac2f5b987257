from .commands.amend import amend as amend
from .commands.audit import audit as audit
from .commands.calibrate import calibrate as calibrate
from .commands.check import check as check
from .commands.demo import demo as demo
from .commands.export import export as export
from .commands.init import init as init
from .commands.pilot import pilot as pilot
from .commands.query import query as query
from .commands.register import register as register
from .commands.render import render as render
from .commands.status import status as status
from .commands.train import train as train
from .commands.verify import verify as verify
from .core.errors import (
    DyneffError as DyneffError,
    InputError as InputError,
    RefusedError as RefusedError,
    RunError as RunError,
)
from .core.method import Examples as Examples, Method as Method, Request as Request
from .core.model import Model as Model, Trainable as Trainable
from .core.rollout import Rollout as Rollout
from .core.verdict import Verdict as Verdict
from .core.world import (
    Array as Array,
    Branches as Branches,
    Scenes as Scenes,
    SingleWorld as SingleWorld,
    World as World,
    simulate as simulate,
)
from .engine.compute import Compute as Compute
from .methods.svd import SVD as SVD
