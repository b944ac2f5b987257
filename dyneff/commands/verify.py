"""`verify`: refuse, or run the latest version, store, judge and report."""

import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

from dyneff.attempts.refusal import admit
from dyneff.core.errors import InputError
from dyneff.engine.compute import LOCAL, Compute
from dyneff.registry.workspace import PathLike, command, draft_of, find_study, turn

if TYPE_CHECKING:
    from dyneff.verdicts.result import Result


@command
def verify(
    study: PathLike,
    *,
    scores: PathLike | None = None,
    retrain: bool = False,
    workspace: PathLike = ".",
    compute: Compute = LOCAL,
) -> "Result":
    """The verdict of the binding attempt. Once there is one, a call makes a repeat, which is shown beside it."""
    found, draft = find_study(study, workspace)
    draft = draft or draft_of(found, found.versions[-1])
    protocol = admit(found, draft).lock.protocol
    if protocol.table and scores is None:
        raise InputError(f"{found.name} is a table study: give its scores with --scores FILE")
    if protocol.world and scores is not None:
        raise InputError(f"--scores is for table studies, and {found.name} runs its own models")
    if retrain and not any(panel.train for panel in protocol.panels.values()):
        raise InputError(f"--retrain needs a panel with a `train` recipe, and {found.name} has none")
    if not draft.path.exists():
        print(f"{draft.relative} is gone, so the registered protocol is run as it was frozen", file=sys.stderr)
    with compute.started() if protocol.world else nullcontext(), turn(found.workspace, found.name) as current:
        from dyneff.attempts.sequence import Verification  # a refusal needs none of this

        return Verification(current, admit(current, draft), draft, compute).run(scores, retrain)
