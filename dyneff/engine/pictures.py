"""The trajectories that the report draws."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dyneff.core import table
from dyneff.core.decisions import ClaimResult, Judgement
from dyneff.core.table import Table
from dyneff.core.world import Array
from dyneff.engine.execution import Execution
from dyneff.engine.jobs import Picture
from dyneff.judge.evidence import Evidence
from dyneff.judge.trials import TrialScores

LABELS = ("best", "median", "worst")


def trajectories(run: Execution, evidence: Evidence, judgement: Judgement, fields: Sequence[str]) -> Table:
    chosen = [each for name, claim in judgement.claims.items() for each in _choose(run, evidence, name, claim)]
    chosen.sort(key=lambda each: (each[1].inputs.weights.panel, each[1].inputs.weights.checkpoint))
    results = run.pool.map("Drawing examples", [job for _, job in chosen])
    run.rollouts += 2 * sum(len(labels) for labels, _ in chosen)
    return table.stack(
        _long(label | {"branch": branch}, values[place], np.array(fields, dtype=object))
        for (labels, _), branches in zip(chosen, results, strict=True)
        for place, label in enumerate(labels)
        for branch, values in branches.items()
    )


def _choose(
    run: Execution, evidence: Evidence, name: str, result: ClaimResult
) -> Iterator[tuple[list[dict[str, Any]], Picture]]:
    """The best, median and worst unit by M3 of the deciding trial, on its first checkpoint."""
    if not result.deciding or not (trial := result.trials[result.deciding[0]]).checkpoints:
        return
    claim, first, scores = run.protocol.claims[name], trial.checkpoints[0], evidence.scores
    found = TrialScores(evidence, claim, trial.rank, *claim.subsets[result.deciding[0] % len(claim.subsets)])
    rows = np.concatenate([found.rows(first.checkpoint, claim.route, stratum) for stratum in found.strata])
    rows = rows[np.lexsort((scores["M3"][rows], ~scores["eligible"][rows]))]
    weights = next(each for each in run.weights if (each.panel, each.checkpoint) == (claim.panel, first.checkpoint))
    labels = [
        {key: scores[key][row] for key in ("checkpoint", "stratum", "unit")}
        | {"claim": name, "label": label, "score": scores["M3"][row]}
        for label, row in zip(LABELS, rows[[0, len(rows) // 2, -1]], strict=True)
    ]
    for units in run.drawn.units[claim.split or ""]:
        places = {unit: place for place, unit in enumerate(units.roster["unit"])}
        if own := [each for each in labels if each["unit"] in places]:
            picked = units[np.array([places[each["unit"]] for each in own])]
            yield own, Picture(run.inputs(weights, picked, [first.variant]), first.variant)


def _long(labels: Mapping[str, Any], values: Array, fields: Array) -> Table:
    steps, places = np.indices(values.shape).reshape(2, -1)
    return table.broadcast(values.size, {**labels, "step": steps, "field": fields[places], "value": values.ravel()})
