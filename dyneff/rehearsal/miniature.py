"""Every kind of job that a study will need, on a few units, so that what registers also runs."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from dyneff.core import table
from dyneff.core.record import Record
from dyneff.core.series import Choice, Variant
from dyneff.engine import jobs
from dyneff.engine.drawing import Drawn
from dyneff.engine.execution import Execution
from dyneff.judge.cells import Sample, finite, median_of
from dyneff.protocol.claims import Claim, Diagnostic
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import Block, Work, plan_claim, plan_diagnostic
from dyneff.protocol.variants import every_candidate, reference_routes
from dyneff.rehearsal.scratch import cut, stand_in_split
from dyneff.routes import FACTUAL, NATIVE
from dyneff.store.spill import Collected

JUDGED, TIMED, FITTED, UPDATES = 4, 16, 48, 2


class NativeCheck(Record):
    """How well a checkpoint does by itself, on scratch units and under a claim's thresholds."""

    panel: str
    checkpoint: str
    split: str
    units: int
    factual_error: float | None
    """The median M3."""
    factual_passes: float | None
    """The share of units. None if the thresholds are all on effects."""
    native_recovery: float | None
    native_passes: float | None
    frames_ahead: int
    """1 if the model's frames fit the truth far better one frame later than `lead` says, and -1 if earlier."""


def shortened(protocol: Protocol) -> Protocol:
    """With hardly any training."""
    plain = protocol.plain()
    for carrier in plain["carriers"].values():
        if carrier["basis"] == "trained":
            carrier["refine"]["updates"] = UPDATES
    for panel in plain["panels"].values():
        if panel["train"]:
            panel["train"]["updates"] = 1
    return Protocol.model_validate(plain)


def few_units(protocol: Protocol, drawn: Drawn) -> Drawn:
    ranks = [rank for item in protocol.subjects for rank in protocol.ranks_of(item)]
    keys = {key for claim in protocol.claims.values() for _, fit in claim.subsets for key in fit}
    most = {}
    for name, split in protocol.splits.items():
        # A fit on the units with some feature would be left with too few.
        whole = split.role == "fit" and not keys <= split.blocks[0].keys()
        most[name] = split.units_per_stratum if whole else max([FITTED, *ranks]) if split.role == "fit" else JUDGED
    return cut(protocol, drawn, most)


def _telling(protocol: Protocol, item: Claim | Diagnostic) -> list[Choice]:
    """Each site with each carrier, at the highest rank."""
    highest: dict[tuple[str, str], Choice] = {}
    for choice in every_candidate(protocol, item):
        highest[choice.site, choice.carrier] = choice
    return list(highest.values())


def run_miniature(run: Execution, drawn: Drawn) -> None:
    """Every checkpoint is fitted, and the first of each panel is scored. `drawn` has the units to train on."""
    protocol, work = run.protocol, Work()
    for claim in protocol.claims.values():
        for choice in _telling(protocol, claim):
            plan_claim(work, protocol, claim, choice, True)
    for name, diagnostic in protocol.diagnostics.items():
        for choice in _telling(protocol, diagnostic):
            plan_diagnostic(work, protocol, name, choice)
    firsts = list({each.panel: each for each in reversed(run.weights)}.values())
    run.fit_carriers(work)
    run.score(work, firsts)
    run.measure(work, firsts)
    with tempfile.TemporaryDirectory() as folder:
        others: list[jobs.Job[object]] = []
        for weights in firsts:
            for (panel, block), variants in list(work.variants.items()):
                if panel == weights.panel:
                    variant = max(variants, key=lambda each: (not each.base, each.rank))
                    inputs = run.inputs(weights, run.drawn.units[block.split][block.number], [variant])
                    others.append(jobs.Picture(inputs, variant, np.array([0]), np.array([np.nan])))
                    break
            if (recipe := protocol.panels[weights.panel].train) and not weights.path:
                others.append(jobs.Train(weights, drawn.units[recipe.split], Path(folder, weights.checkpoint)))
        run.pool.map("Rehearsing", others)


def native_checks(run: Execution, drawn: Drawn) -> list[NativeCheck]:
    """One whole batch on every checkpoint that has weights, which also shows that a batch fits in memory."""
    protocol, work, claims = run.protocol, Work(), dict[str, Claim]()
    for claim in protocol.claims.values():
        if claim.panel not in claims and stand_in_split(protocol, claim.split or ""):
            claims[claim.panel] = claim
            work.variants[claim.panel, Block(claim.split or "", 0)] = set(
                map(Variant, reference_routes(protocol, claim))
            )
    most = {name: max(1, protocol.batch // len(protocol.strata_in(name))) for name in protocol.splits}
    run = replace(run, drawn=cut(protocol, drawn, most), results=Collected())
    ready = [each for each in run.weights if each.path and each.panel in claims]
    run.score(work, ready)
    scores = run.results.table("scores")
    rows = table.group(scores, ["panel", "checkpoint", "route"])

    def figures(claim: Claim, key: tuple[str, str, str], metric: str) -> tuple[float | None, float | None]:
        if key not in rows:
            return None, None
        own, passes = table.take(scores, rows[key]), []
        for (stratum,), inside in table.group(own, ["stratum"]).items():
            if limits := protocol.limits(claim, stratum, key[2]):
                sample = Sample.of({name: own[name][inside] for name in limits}, own["eligible"][inside])
                passes.append(sample.passes(limits))
        values = own[metric][~np.isnan(own[metric])] if protocol.effect_kind(metric) or metric == "M3" else np.empty(0)
        return finite(median_of(values)) if len(values) else None, float(
            np.concatenate(passes).mean()
        ) if passes else None

    few = [run.inputs(each, run.drawn.units[claims[each.panel].split or ""][0][:TIMED], []) for each in ready]
    found = []
    for each, ahead in zip(ready, run.pool.map("", [jobs.FramesAhead(inputs) for inputs in few]), strict=True):
        claim, key = claims[each.panel], (each.panel, each.checkpoint)
        error, factual = figures(claim, (*key, FACTUAL), "M3")
        recovery, native = figures(claim, (*key, NATIVE), "recovery")
        found.append(
            NativeCheck(
                panel=each.panel,
                checkpoint=each.checkpoint,
                split=claim.split or "",
                units=len(rows[*key, FACTUAL]),
                factual_error=error,
                factual_passes=factual,
                native_recovery=recovery,
                native_passes=native,
                frames_ahead=ahead,
            )
        )
    return found
