"""`calibrate`: scales and thresholds from a split that no claim judges."""

import json
from typing import Any

import numpy as np

from dyneff.attempts.computed import EarlierWork, prepare
from dyneff.attempts.recorder import attempt
from dyneff.core.errors import InputError, RunError, suggest
from dyneff.core.record import Record
from dyneff.engine.compute import LOCAL, Compute, fixed_seeds, require_world
from dyneff.engine.execution import draw_splits
from dyneff.engine.jobs import Ideal, Scales
from dyneff.metrics import calibration
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import splits_used
from dyneff.registry.workspace import PathLike, command, read_draft, turn

DIGITS = 6


class Calibration(Record):
    study: str
    scales: dict[str, float]
    thresholds: dict[str, dict[str, float]]

    def __str__(self) -> str:
        """YAML to paste. JSON's quoting keeps any name text."""

        def key(name: str) -> str:
            return name if name.replace(".", "_").isidentifier() else json.dumps(name)

        lines = ["scales:", *(f"  {key(name)}: {value!r}" for name, value in self.scales.items()), "thresholds:"]
        for stratum, limits in self.thresholds.items():
            lines.append(
                f"  {key(stratum)}: {{{', '.join(f'{key(name)}: {value!r}' for name, value in limits.items())}}}"
            )
        return "\n".join(lines)


@command
def calibrate(
    file: PathLike,
    *,
    panel: str | None = None,
    keep_scales: bool = False,
    workspace: PathLike = ".",
    compute: Compute = LOCAL,
) -> Calibration:
    """Errors are pooled over all panels, or `panel`. The file need not have scales or thresholds yet."""
    draft = read_draft(file, workspace, _stand_ins)
    protocol = require_world(draft, "calibrate")
    draft.require_files()
    splits = [name for name, split in protocol.splits.items() if split.role == "calibration"]
    if not splits:
        raise InputError(f"{file}: has no split with `role: calibration`: add one, with a seed of its own")
    if panel and panel not in protocol.panels:
        raise InputError(f'--panel: there is no panel "{panel}" {suggest(panel, protocol.panels)}')
    about = {"purpose": "calibration", "version": None, "digest": draft.lock.digest}
    with (
        turn(draft.workspace, protocol.name) as study,
        attempt(study, compute.device, compute.jobs, **about) as running,
    ):
        with compute.pool(draft) as pool:
            blocks = [
                each for units in draw_splits(pool, fixed_seeds(protocol, splits)).units.values() for each in units
            ]
            ((scales, metrics),) = pool.map("", [Scales(blocks)])
        scales = protocol.scales if keep_scales else {name: _rounded(value) for name, value in scales.items()}
        trial = _trial(protocol, splits, [panel] if panel else list(protocol.panels), scales, metrics)
        with compute.pool(draft, trial) as pool:
            pool.map("", [Ideal(blocks[0], ())])
            execution = prepare(pool, running, draft, fixed_seeds(trial, splits_used(trial)), EarlierWork())
            scores = execution.run({})["scores"]
        if broken := int((~(scores["eligible"] & np.isfinite([scores[name] for name in metrics]).all(axis=0))).sum()):
            raise RunError(
                f"{broken} rollouts are not finite or not eligible, so no threshold can be derived: fix the model"
            )
        running.end(status="finished", rollouts=execution.rollouts)
    thresholds = {
        stratum: {name: _rounded(calibration.threshold(scores[name][scores["stratum"] == stratum])) for name in metrics}
        for stratum in sorted(set(scores["stratum"]))
    }
    return Calibration(study=protocol.name, scales=scales, thresholds=thresholds)


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _stand_ins(value: dict[str, Any]) -> dict[str, Any]:
    """So that a file which still lacks what calibration gives can be read."""
    if not isinstance(strata := value.get("strata"), dict):
        return {}
    found = {"scales": {"none": 1}, "thresholds": {name: {"M1": 1} for name in strata}}
    return {key: item for key, item in found.items() if not value.get(key)}


def _trial(
    protocol: Protocol, splits: list[str], panels: list[str], scales: dict[str, float], metrics: list[str]
) -> Protocol:
    """The protocol, asking only for the reference routes on the calibration splits."""
    route, *beside = calibration.ROUTES
    claims = [
        {"panel": panel, "split": split, "route": route, "beside": beside} for panel in panels for split in splits
    ]
    return protocol.changed(
        scales=scales,
        thresholds={name: dict.fromkeys(metrics, 1) for name in protocol.strata},
        claims={str(number): claim for number, claim in enumerate(claims)},
        diagnostics={},
    )
