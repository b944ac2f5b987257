"""What can only be checked by building the world and the models. It uses scratch units, never a split's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dyneff.core.errors import InputError
from dyneff.core.record import derive_seed
from dyneff.core.series import describe
from dyneff.engine.checkpoints import identify, pinned_weights
from dyneff.engine.compute import Compute
from dyneff.engine.context import Weights
from dyneff.engine.execution import Drawn, draw_splits
from dyneff.engine.jobs import Describe, Inspect
from dyneff.engine.pool import Pool
from dyneff.engine.usercode import UserCodeError
from dyneff.protocol.claims import Claim
from dyneff.protocol.document import Location, Problem
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import block_size, blocks_of, panels_used
from dyneff.protocol.variants import routes_of
from dyneff.registry.events import Checkpoint
from dyneff.registry.recipes import require_true_recipes
from dyneff.registry.workspace import Draft
from dyneff.rehearsal.predictors import Baseline, Predictors
from dyneff.units.units import matches

SCRATCH_JUDGED = 768
SCRATCH_OTHER = 48
SAMPLE = 8


@dataclass(frozen=True)
class Rehearsal:
    checkpoints: list[Checkpoint]
    libraries: dict[str, str]
    baselines: list[Baseline]
    idle_wins: dict[str, bool]
    """For each claim, whether a route that does nothing would win it."""
    perfect_loses: dict[str, str]
    """For each claim that a perfect route would lose, why."""
    sizes: dict[str, list[list[int]]]
    """For each claim, the units to expect in each stratum of each subset."""

    def objections(self, draft: Draft) -> list[str]:
        """Why confirmatory claims are not worth freezing."""
        problems: list[Problem] = []
        for name in draft.source.protocol.confirmatory:
            if self.idle_wins[name]:
                remedy = "tighten the thresholds, use larger edits, or add a control that `no_patch` must be worse"
                problems.append((("claims", name), f"a patch that does nothing would win this claim: {remedy}"))
            if name in self.perfect_loses:
                why = f"a perfect patch would lose this claim ({self.perfect_loses[name]})"
                problems.append((("claims", name), f"{why}: change the thresholds, the edits or that control"))
        return draft.source.document.error(problems).problems


def rehearse(draft: Draft, compute: Compute) -> Rehearsal:
    protocol = draft.source.protocol
    require_true_recipes(draft)
    judged = {claim.split for claim in protocol.claims.values()}
    splits = {name: split.plain() for name, split in protocol.splits.items()}
    for name, split in splits.items():
        most = SCRATCH_JUDGED if name in judged else SCRATCH_OTHER
        split["units_per_stratum"] = min(split["units_per_stratum"], most)
    seeds = {name: derive_seed("scratch", split.seed, name) for name, split in protocol.splits.items()}
    try:
        with compute.pool(draft, protocol.changed(splits=splits)) as pool:
            return _rehearse(draft, pool, draw_splits(pool, seeds))
    except UserCodeError as error:
        raise InputError(*error.problems) from None


def _rehearse(draft: Draft, pool: Pool, drawn: Drawn) -> Rehearsal:
    protocol = draft.source.protocol
    wanted = [
        pinned_weights(pool.context, draft.lock, name, each)
        for name in panels_used(protocol)
        for each in protocol.panels[name].checkpoints
    ]
    checkpoints = [each.checkpoint for each in identify(pool, draft.lock, wanted)]
    widths, problems = inspect_models(pool, drawn, wanted)
    problems += [(("world",), f"{row['name']}: {row['detail']}") for row in drawn.checks if not row["passed"]]
    problems += [*twins(checkpoints), *_ranks(protocol, widths)]
    problems += [each for name, claim in protocol.claims.items() for each in _subsets(protocol, drawn, name, claim)]
    if problems:
        raise draft.source.document.error(problems)
    preflight = Predictors(pool, drawn)
    idle, lost = {}, {}
    for name, claim in protocol.claims.items():
        # A claim about the factual route asks for no effect, so doing nothing is right.
        idle[name] = claim.route != "factual" and all(t.outcome == "supported" for t in preflight.trials(claim, False))
        if failed := next((t for t in preflight.trials(claim, True) if t.outcome != "supported"), None):
            why = failed.problems[0] if failed.problems else failed.checkpoints[0].reason
            subset = f"on {describe(failed.where)}, " if failed.where else ""
            lost[name] = subset + why.removeprefix("checkpoint ideal, ")
    sizes = {name: _sizes(protocol, preflight, claim) for name, claim in protocol.claims.items()}
    return Rehearsal(checkpoints, pool.map("", [Describe()])[0][1], preflight.baselines(), idle, lost, sizes)


def inspect_models(pool: Pool, drawn: Drawn, wanted: Sequence[Weights]) -> tuple[dict[str, int], list[Problem]]:
    """The width of each panel's patchable vector, and what is wrong with its adapter."""
    protocol, jobs = pool.context.protocol, []
    for weights in wanted:
        splits = sorted({each.split for each in protocol.subjects if each.panel == weights.panel and each.split})
        by_edit = {protocol.splits[name].edits: drawn.units[name][0][:SAMPLE] for name in splits or drawn.units}
        jobs.append(Inspect(weights, list(by_edit.values())))
    results = list(zip(wanted, pool.map("Testing the models", jobs), strict=True))
    problems: list[Problem] = [(("panels", w.panel, "model"), text) for w, (_, found) in results for text in found]
    return {weights.panel: width for weights, (width, _) in results}, problems


def twins(checkpoints: Sequence[Checkpoint]) -> Iterator[Problem]:
    seen: dict[tuple[str, str], str] = {}
    for each in checkpoints:
        if each.tensors and (first := seen.setdefault((each.panel, each.tensors), each.id)) != each.id:
            yield (("panels", each.panel, "checkpoints"), f"{first} and {each.id} have the same tensors: replace one")


def _ranks(protocol: Protocol, widths: dict[str, int]) -> Iterator[Problem]:
    for section in ("claims", "diagnostics"):
        for name, item in getattr(protocol, section).items():
            at: Location = (section, name, "rank")
            rank, width = max(protocol.ranks_of(item), default=0), widths[item.panel]
            if rank > width:
                yield at, f"reaches {rank}, but the hidden width is {width}: lower it"
            elif rank == width and section == "claims" and "random" in routes_of(protocol, item):
                yield at, f"reaches the hidden width, {width}, which leaves `random` no direction: lower it"
            fits = [fit for _, fit in item.subsets] if section == "claims" else [{}]
            for fit in fits if item.carrier else ():
                if 0 < (units := _fitted_units(protocol, item.carrier, fit)) < rank:
                    yield at, f"reaches {rank}, but its carrier is fitted on {units} units: use more"


def _fitted_units(protocol: Protocol, carrier: str, fit: dict[str, bool | float]) -> int:
    splits = protocol.carriers[carrier].fit
    return sum(block_size(protocol, split) * len(blocks_of(protocol, split, fit)) for split in splits)


def _subsets(protocol: Protocol, drawn: Drawn, name: str, claim: Claim) -> Iterator[Problem]:
    fitted = protocol.carriers[claim.carrier].fit if claim.carrier else ()
    for index, (where, fit) in enumerate(claim.subsets):
        for key, selection, splits in (("where", where, (claim.split or "",)), ("fit", fit, fitted)):
            at: Location = ("claims", name, "for_every", index, key)
            blocks = [units for split in splits for units in drawn.units[split]]
            try:
                if selection and not any(matches(units.roster, selection, len(units)).any() for units in blocks):
                    yield at, f"no unit has {describe(selection)}: correct the value"
            except InputError as error:
                yield at, str(error)


def _sizes(protocol: Protocol, preflight: Predictors, claim: Claim) -> list[list[int]]:
    split = claim.split or ""
    roster = preflight.rosters[split]
    factor = protocol.splits[split].units_per_stratum / preflight.protocol.splits[split].units_per_stratum
    masks = (matches(roster, where, len(roster["unit"])) for where, _ in claim.subsets)
    strata = protocol.strata_of(claim)
    return [[round(factor * int((mask & (roster["stratum"] == name)).sum())) for name in strata] for mask in masks]
