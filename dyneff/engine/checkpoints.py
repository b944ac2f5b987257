"""Getting a panel's weights: from their pinned files, from an earlier training, or by training now."""

import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dyneff.core.errors import RefusedError
from dyneff.core.files import write_file
from dyneff.core.record import digest, digest_bytes
from dyneff.engine.context import Context, Weights
from dyneff.engine.jobs import Identify, Train
from dyneff.engine.pool import Pool
from dyneff.registry.events import Checkpoint, Trained
from dyneff.registry.hashing import digest_file
from dyneff.registry.identity import recipe_digest, units_used
from dyneff.registry.lock import Lock
from dyneff.registry.pins import weight_pin
from dyneff.registry.study import Study, readable_studies, stored_path
from dyneff.units.units import Units


@dataclass(frozen=True)
class Ready:
    weights: Weights
    checkpoint: Checkpoint
    loss: float | None = None
    """The last loss, if it was trained just now."""


def pinned_weights(context: Context, lock: Lock, panel: str, checkpoint: str) -> Weights:
    """With no path if the panel pins a recipe, or the file is not there yet."""
    file, pin = (
        context.protocol.panels[panel].weight_file(checkpoint),
        weight_pin(context.protocol, panel, checkpoint),
    )
    if not file or pin not in lock.files:
        return Weights(panel, checkpoint)
    return Weights(panel, checkpoint, os.path.join(context.folder, file), lock.files[pin])  # noqa: PTH118


def identify(pool: Pool, lock: Lock, wanted: Sequence[Weights]) -> list[Ready]:
    with_files = [each for each in wanted if each.path]
    found = dict(zip(with_files, pool.map("Reading weights", [Identify(each) for each in with_files]), strict=True))
    return [Ready(each, _checkpoint(lock, each, *found.get(each, (None, ())))) for each in wanted]


def _checkpoint(lock: Lock, weights: Weights, tensors: str | None, values: tuple[str, ...]) -> Checkpoint:
    recipe = recipe_digest(lock, weights.panel, weights.checkpoint)
    panel = lock.protocol.panels[weights.panel]
    file = digest([weights.digest, panel.key, panel.prefix]) if weights.digest else None
    return Checkpoint(
        panel=weights.panel, id=weights.checkpoint, tensors=tensors, recipe=recipe, file=file, values=values
    )


def trained(
    pool: Pool,
    study: Study,
    lock: Lock,
    wanted: Sequence[Weights],
    drawn: Mapping[str, Sequence[Units]],
    prefer: Collection[str | None] = (),
    since: str = "",
) -> list[Ready]:
    """A recipe's weights are trained once in a workspace. Trainings from before `since` are passed over."""
    ledgers = [study.ledger, *(other.ledger for other in readable_studies(study.workspace, besides=study.name)[0])]
    earlier = [
        (each.time(name), event) for each in ledgers for name, event in each.of(Trained) if each.time(name) > since
    ]
    earlier.sort(key=lambda pair: (pair[1].checkpoint.tensors not in prefer, pair[0]))
    found: dict[Weights, Ready] = {}
    for weights in wanted:
        recipe = recipe_digest(lock, weights.panel, weights.checkpoint)
        for _, event in earlier:
            if event.checkpoint.recipe == recipe and (path := study.workspace / stored_path(event.file)).exists():
                if digest_file(path) != event.file:
                    raise RefusedError(f"{stored_path(event.file)} was edited: delete it, and it is trained again")
                found[weights] = _ready(lock, weights, event)
                break
    missing = [each for each in wanted if each not in found]
    recipes = [spec for each in missing if (spec := lock.protocol.panels[each.panel].train)]
    with tempfile.TemporaryDirectory() as beacons:
        jobs = [
            Train(each, drawn[recipe.split], Path(beacons, str(number)))
            for number, (each, recipe) in enumerate(zip(missing, recipes, strict=True))
        ]

        def partly(number: int) -> float:
            return float(jobs[number].beacon.read_text() or 0) if jobs[number].beacon.exists() else 0

        for number, (content, fingerprint, loss) in pool.stream("Training", jobs, [r.updates for r in recipes], partly):
            weights, units = missing[number], units_used(lock, jobs[number].blocks)
            checkpoint = _checkpoint(lock, weights, *fingerprint)
            settings = recipe_digest(lock, weights.panel, weights.checkpoint, code=False)
            event = Trained(
                checkpoint=checkpoint,
                file=digest_bytes(content),
                settings=None if settings == checkpoint.recipe else settings,
                loss=loss,
                units=(units,),
            )
            write_file(study.workspace / stored_path(event.file), content)
            study.ledger.append(event)
            found[weights] = _ready(lock, weights, event, loss)
    return [found[each] for each in wanted]


def _ready(lock: Lock, wanted: Weights, event: Trained, loss: float | None = None) -> Ready:
    weights = Weights(wanted.panel, wanted.checkpoint, stored_path(event.file), event.file, trained=True)
    return Ready(weights, _checkpoint(lock, wanted, event.checkpoint.tensors, event.checkpoint.values), loss)
