"""`calibrate`: scales and thresholds from a split that no claim judges."""

import json
from typing import Any

import numpy as np

from dyneff.attempts.computed import EarlierWork, prepare
from dyneff.attempts.recorder import attempt
from dyneff.core import table
from dyneff.core.errors import InputError, RunError, suggest
from dyneff.core.record import Record
from dyneff.engine.compute import LOCAL, Compute, require_world
from dyneff.engine.drawing import draw_splits
from dyneff.engine.jobs import CalibrateScales
from dyneff.engine.stages import Stages
from dyneff.judge.estimates import estimate
from dyneff.metrics import calibration
from dyneff.protocol.checks.setup import ERROR_METRICS
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import splits_used
from dyneff.protocol.seeds import fixed_seeds
from dyneff.registry.workspace import PathLike, command, read_draft, turn
from dyneff.routes import FACTUAL, NATIVE, SHAM

DIGITS = 6


class Calibration(Record):
    study: str
    scales: dict[str, float]
    thresholds: dict[str, dict[str, float]]
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        """YAML to paste. JSON's quoting keeps any name text."""

        def key(name: str) -> str:
            return name if name.replace(".", "_").isidentifier() else json.dumps(name)

        lines = (
            ["scales:", *(f"  {key(name)}: {value!r}" for name, value in self.scales.items())] if self.scales else []
        )
        lines.append("thresholds:")
        for stratum, limits in self.thresholds.items():
            lines.append(
                f"  {key(stratum)}: {{{', '.join(f'{key(name)}: {value!r}' for name, value in limits.items())}}}"
            )
        return "\n".join([*lines, *(f"# {text}" for text in self.warnings)])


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
            drawn = draw_splits(pool, fixed_seeds(protocol, splits))
            ((scales, lacking),) = pool.map(
                "", [CalibrateScales([each for blocks in drawn.units.values() for each in blocks])]
            )
        scales = protocol.scales if keep_scales else {name: _rounded(value) for name, value in scales.items()}
        panels = [panel] if panel else list(protocol.panels)
        if any(protocol.panels[name].latent for name in panels):
            lacking = [name for name in ERROR_METRICS if name != "M3"]
        # Recovery and gain need no calibrating.
        metrics = [
            name
            for name in (*ERROR_METRICS, *sorted(protocol.metrics))
            if name not in lacking and not protocol.effect_kind(name)
        ]
        trial = _trial(protocol, splits, panels, scales, metrics)
        with compute.pool(draft, trial) as pool:
            prepared = prepare(pool, running, draft, fixed_seeds(trial, splits_used(trial)), EarlierWork())
            tables = Stages(prepared.execution).run({})
        scores = tables["scores"]
        if broken := int((~(scores["eligible"] & np.isfinite([scores[name] for name in metrics]).all(axis=0))).sum()):
            raise RunError(
                f"{broken} rollouts are not finite or not eligible, so no threshold can be derived: fix the model"
            )
        prepared.execution.reuse.drop_unused()
        running.end(status="finished", rollouts=prepared.execution.rollouts)
    thresholds, warnings = {}, []
    for (stratum,), rows in table.group(scores, ["stratum"]).items():
        by_route = {
            route: table.take(scores, rows[scores["route"][rows] == route]) for route in (FACTUAL, NATIVE, SHAM)
        }
        # The published rule pools factual, native and full_hidden, which there is native again. At a partial site
        # full_hidden is the patch under test, and must not set its own thresholds.
        pooled = table.stack(by_route[route] for route in (FACTUAL, NATIVE, NATIVE))
        thresholds[stratum] = {name: _rounded(calibration.threshold(pooled[name])) for name in metrics}
        warnings += _too_wide(protocol, stratum, thresholds[stratum], by_route[NATIVE], by_route[SHAM])
    return Calibration(study=protocol.name, scales=scales, thresholds=thresholds, warnings=tuple(warnings))


def _too_wide(
    protocol: Protocol, stratum: str, limits: dict[str, float], native: table.Table, sham: table.Table
) -> list[str]:
    """Thresholds come from the model's own errors, so a model that ignores the edit makes them as wide as the edit."""
    idle = float(np.all([sham[name] <= limit for name, limit in limits.items()], axis=0).mean())
    if idle < 0.5:
        return []
    text = f"In {stratum}, doing nothing meets these thresholds in {idle:.0%} of units."
    if protocol.effect_kind("recovery") and table.size(native) and (found := estimate(native["recovery"])):
        cause = "The model largely ignores the edit" if found.median < 0.5 else "The edits are small beside the errors"
        text += f" {cause}: shown the edit, its median recovery is {found.median:z.2f}."
    return [f"{text} Judge `recovery` instead, or use larger edits or `reveal`."]


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def _stand_ins(value: dict[str, Any]) -> dict[str, Any]:
    """So that a file which still lacks what calibration gives can be read."""
    if not isinstance(strata := value.get("strata"), dict):
        return {}
    found = {"thresholds": {name: {"M3": 1} for name in strata}, "scales": {"none": 1}}
    splits = value["splits"].values() if isinstance(value.get("splits"), dict) else ()
    if any(isinstance(each, dict) and each.get("role") == "fit" for each in splits):
        del found["scales"]
    return {key: item for key, item in found.items() if not value.get(key)}


def _trial(
    protocol: Protocol, splits: list[str], panels: list[str], scales: dict[str, float], metrics: list[str]
) -> Protocol:
    """The protocol, asking only for the reference routes on the calibration splits."""
    # A sham edit is scored against the edited truth, so it shows what doing nothing would score.
    claims = [{"panel": panel, "split": split, "route": SHAM} for panel in panels for split in splits]
    return protocol.changed(
        scales=scales,
        thresholds={name: dict.fromkeys(metrics, 1) for name in protocol.strata},
        claims={str(number): claim for number, claim in enumerate(claims)},
        diagnostics={},
    )
