"""Choosing the units whose futures the report draws."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dyneff.core import table
from dyneff.core.decisions import ClaimResult, Judgement
from dyneff.core.table import Tables
from dyneff.engine.execution import Execution
from dyneff.engine.jobs import Picture
from dyneff.engine.reuse import about_units
from dyneff.judge.evidence import Evidence
from dyneff.judge.trials import TrialScores

LABELS = ("best", "median", "worst")


def trajectories(run: Execution, evidence: Evidence, judgement: Judgement) -> Tables:
    chosen = [each for name, claim in judgement.claims.items() for each in _choose(run, evidence, name, claim)]
    chosen.sort(key=lambda each: run.weights.index(each[1].inputs.checkpoint.weights))
    batch = []
    for labels, job in chosen:
        weights, units = job.inputs.checkpoint.weights, job.inputs.units
        about = ["picture", run.about(weights), about_units([units]), run.about_variant(weights, job.variant)]
        batch.append(([*about, job.rows.tolist()], run.dispensable(job, f"the examples of {labels[0]['claim']}")))

    def count(number: int) -> None:
        run.rollouts += 2 * len(chosen[number][0])

    parts: list[Tables] = []
    for (labels, _), found in zip(chosen, run.reuse.run(run.pool, "Drawing examples", batch, count), strict=True):
        if not (rows := found.get("trajectories")):
            parts.append(found)
            continue
        for label in labels:
            own = table.take(rows, rows["unit"] == label["unit"])
            parts.append({"trajectories": table.broadcast(table.size(own), label | own)})
    return table.merge(parts)


def _ordering(run: Execution, name: str, stratum: str) -> tuple[str, int]:
    """The judged metric that tells best from worst, and 1 if lower is better."""
    protocol, claim = run.protocol, run.protocol.claims[name]
    limits = protocol.limits(claim, stratum, claim.route)
    one_sided = [metric for metric, limit in limits.items() if limit.min is None or limit.max is None]
    metric = min(one_sided, key=lambda each: (not protocol.effect_kind(each), each != "M3", each), default="M3")
    return metric, -1 if protocol.lower_is_worse(claim, stratum, metric) else 1


def _choose(
    run: Execution, evidence: Evidence, name: str, result: ClaimResult
) -> Iterator[tuple[list[dict[str, Any]], Picture]]:
    """The best, median and worst unit of the deciding trial, on its first checkpoint."""
    if not result.deciding or not (trial := result.trials[result.deciding[0]]).checkpoints:
        return
    claim, first, scores = run.protocol.claims[name], trial.checkpoints[0], evidence.scores
    found = TrialScores(evidence, claim, trial.choice, *claim.subsets[result.deciding[0] % len(claim.subsets)], False)
    metric, sign = _ordering(run, name, found.strata[0])
    rows = np.concatenate([found.rows(first.checkpoint, claim.route, stratum) for stratum in found.strata])
    rows = rows[np.lexsort((sign * scores[metric][rows], ~scores["eligible"][rows]))][[0, len(rows) // 2, -1]]
    weights = next(each for each in run.weights if (each.panel, each.checkpoint) == (claim.panel, first.checkpoint))
    for units in (each for block in run.drawn.units[claim.split or ""] for each in block.batches(run.protocol.batch)):
        places = {unit: place for place, unit in enumerate(units.roster["unit"])}
        own = [(label, row) for label, row in zip(LABELS, rows, strict=True) if scores["unit"][row] in places]
        labels = [
            {key: scores[key][row] for key in ("checkpoint", "stratum", "unit")}
            | {"claim": name, "label": label, "metric": metric, "score": scores[metric][row]}
            for label, row in own
        ]
        if picked := {places[scores["unit"][row]]: scores["M3"][row] for _, row in own}:
            inputs = run.inputs(weights, units, [first.variant])
            yield labels, Picture(inputs, first.variant, np.array([*picked]), np.array([*picked.values()]))
