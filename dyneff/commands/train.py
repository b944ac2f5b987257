"""`train`: make the checkpoints that a protocol's recipes describe."""

import os
from pathlib import Path

from dyneff.core.errors import InputError
from dyneff.core.files import write_file
from dyneff.core.record import Record
from dyneff.engine.checkpoints import trained
from dyneff.engine.compute import LOCAL, Compute, require_world
from dyneff.engine.context import Weights
from dyneff.engine.drawing import draw_splits
from dyneff.protocol.seeds import fixed_seeds
from dyneff.registry.recipes import require_true_recipes
from dyneff.registry.workspace import PathLike, command, read_draft, turn


class TrainedFile(Record):
    panel: str
    checkpoint: str
    file: str
    loss: float | None
    """The last loss. None if the weights were there already."""


class Training(Record):
    study: str
    checkpoints: tuple[TrainedFile, ...]

    def __str__(self) -> str:
        return "\n".join(
            f"{each.panel} {each.checkpoint}: {each.file} "
            + ("(there already)" if each.loss is None else f"(last loss {each.loss:.4g})")
            for each in self.checkpoints
        )


@command
def train(file: PathLike, *, workspace: PathLike = ".", compute: Compute = LOCAL) -> Training:
    """Train each checkpoint that has a recipe. A weight file that exists is never replaced."""
    draft = read_draft(file, workspace)
    protocol = require_world(draft, "train")
    draft.require_files(unless_trainable=True)
    require_true_recipes(draft)
    recipes = {name: panel.train for name, panel in protocol.panels.items() if panel.train}
    if not recipes:
        raise InputError(f"{file}: no panel has a `train` recipe, so there is nothing to train")
    homes = {
        Weights(name, each): (given := protocol.panels[name].weight_file(each)) and draft.source.folder / given
        for name in recipes
        for each in protocol.panels[name].checkpoints
    }
    missing = [each for each, home in homes.items() if not (home and home.exists())]
    losses = {}
    with turn(draft.workspace, protocol.name) as study, compute.pool(draft) as pool:
        drawn = draw_splits(pool, fixed_seeds(protocol, {recipes[each.panel].split for each in missing}))
        for each, ready in zip(missing, trained(pool, study, draft.lock, missing, drawn.units), strict=True):
            stored = draft.workspace / (ready.weights.path or "")
            if home := homes[each]:
                write_file(home, stored.read_bytes())
            homes[each], losses[each] = home or stored, ready.loss
    files = (
        TrainedFile(
            panel=each.panel,
            checkpoint=each.checkpoint,
            file=Path(os.path.relpath(home or "", draft.workspace)).as_posix(),
            loss=losses.get(each),
        )
        for each, home in homes.items()
    )
    return Training(study=protocol.name, checkpoints=tuple(files))
