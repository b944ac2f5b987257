"""What can only be checked by building the world and the models, and running them on scratch units."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dyneff.core import table
from dyneff.core.errors import InputError
from dyneff.core.series import describe
from dyneff.engine.checkpoints import identify, pinned_weights
from dyneff.engine.compute import Compute
from dyneff.engine.drawing import Drawn, draw_splits
from dyneff.engine.execution import Execution
from dyneff.engine.jobs import Describe
from dyneff.engine.pool import Pool
from dyneff.engine.usercode import UserCodeError
from dyneff.protocol.claims import Claim, Diagnostic
from dyneff.protocol.document import Location, Problem
from dyneff.protocol.model import Protocol
from dyneff.protocol.plan import block_size, blocks_of, panels_used
from dyneff.protocol.seeds import registered_seeds
from dyneff.protocol.variants import every_candidate, judged_variants, routes_of
from dyneff.registry.events import Checkpoint
from dyneff.registry.recipes import require_true_recipes
from dyneff.registry.study import Study
from dyneff.registry.workspace import Draft
from dyneff.rehearsal.miniature import NativeCheck, few_units, native_checks, run_miniature, shortened
from dyneff.rehearsal.models import failed_checks, inspect_models, twins
from dyneff.rehearsal.predictors import Baseline, Predictors, kinds_of
from dyneff.rehearsal.scratch import cut, draw_scratch
from dyneff.rehearsal.sizes import Sizes, too_few_units
from dyneff.routes import FACTUAL
from dyneff.units.units import matches

PREDICTED = 768
"""The units in each stratum that the ideal predictors are scored on."""


@dataclass(frozen=True)
class Rehearsal:
    checkpoints: list[Checkpoint]
    libraries: dict[str, str]
    baselines: list[Baseline]
    natives: list[NativeCheck]
    idle_wins: list[str]
    """The claims that a route which does nothing would win."""
    not_lasting: list[str]
    """Those that a patch would win whose effect ends after one step."""
    perfect_loses: dict[str, str]
    """For each claim that a perfect route would lose, why."""
    sizes: Sizes

    def objections(self, draft: Draft) -> list[str]:
        """Why confirmatory claims are not worth freezing."""
        protocol = draft.source.protocol
        problems = list(too_few_units(protocol, self.sizes))
        for name in protocol.confirmatory:
            at, claim = ("claims", name), protocol.claims[name]
            if name in self.idle_wins and claim.route == FACTUAL:
                problems.append((at, "the future of another unit would win this claim: tighten the thresholds"))
            elif name in self.idle_wins:
                remedy = "judge recovery, tighten the thresholds, or add a control that `no_patch` must be worse"
                problems.append((at, f"a patch that does nothing would win this claim: {remedy}"))
            elif name in self.not_lasting and protocol.must_last(claim):
                remedy = (
                    "judge recovery over later steps, or say `lasting: false` if the claim is only about the anchor"
                )
                problems.append((at, f"a patch whose effect ends after one step would win this claim: {remedy}"))
            if name in self.perfect_loses:
                why = f"a perfect patch would lose this claim ({self.perfect_loses[name]})"
                problems.append((at, f"{why}: change the thresholds, the edits or that control"))
        return draft.source.document.error(problems).problems


def rehearse(draft: Draft, compute: Compute) -> Rehearsal:
    require_true_recipes(draft)
    try:
        with compute.pool(draft, shortened(draft.source.protocol)) as pool:
            if draft.source.protocol.recorded:
                _require_enough_pairs(draft, pool)
            return _rehearse(draft, pool, draw_scratch(pool))
    except UserCodeError as error:
        raise InputError(*error.problems) from None


def _require_enough_pairs(draft: Draft, pool: Pool) -> None:
    """Where strata share groups, whether a file runs out depends on the seed. No model sees what is drawn here."""
    protocol = draft.source.protocol
    if any(split.seed == "registration" for split in protocol.splits.values()):
        versions = Study(draft.workspace, protocol.name).versions
        draw_splits(pool, registered_seeds(protocol, versions[0].digest if versions else draft.lock.digest))


def _rehearse(draft: Draft, pool: Pool, drawn: Drawn) -> Rehearsal:
    protocol = draft.source.protocol
    wanted = [
        pinned_weights(pool.context, draft.lock, name, each)
        for name in panels_used(protocol)
        for each in protocol.panels[name].checkpoints
    ]
    checkpoints = [each.checkpoint for each in identify(pool, draft.lock, wanted)]
    scratch = cut(protocol, drawn, dict.fromkeys(protocol.splits, PREDICTED))
    widths, problems = inspect_models(Execution(pool, scratch, wanted), wanted)
    problems += [*failed_checks(drawn), *twins(checkpoints), *_ranks(protocol, widths)]
    problems += [each for name, claim in protocol.claims.items() for each in _subsets(protocol, drawn, name, claim)]
    if problems:
        raise draft.source.document.error(problems)
    run = Execution(pool, few_units(protocol, drawn), wanted, rehearsing=True)
    run.prepare_outputs()
    predictors = Predictors(run, scratch)
    run_miniature(run, drawn)
    lost = {}
    for name in protocol.claims:
        if failed := next((each for each in predictors.trials(name, "perfect") if each.outcome != "supported"), None):
            why = failed.problems[0] if failed.problems else failed.checkpoints[0].reason
            subset = f"on {describe(failed.where)}, " if failed.where else ""
            lost[name] = subset + why.removeprefix("checkpoint ideal, ")
    fading = [name for name, claim in protocol.claims.items() if "fading" in kinds_of(claim)]
    return Rehearsal(
        checkpoints=checkpoints,
        libraries=pool.map("", [Describe()])[0][1],
        baselines=predictors.baselines(),
        natives=native_checks(run, drawn),
        idle_wins=[name for name in protocol.claims if predictors.wins(name, "idle")],
        not_lasting=[name for name in fading if predictors.wins(name, "fading")],
        perfect_loses=lost,
        sizes={name: _sizes(protocol, drawn, claim) for name, claim in protocol.claims.items()},
    )


def _ranks(protocol: Protocol, widths: Mapping[tuple[str, str], int]) -> Iterator[Problem]:
    for section in ("claims", "diagnostics"):
        for name, item in getattr(protocol, section).items():
            for (site, carrier), (rank, key) in _highest_ranks(protocol, item).items():
                at: Location = (section, name, key)
                width, where = widths.get((item.panel, site), rank + 1), f" at {site}" if site else ""
                if rank > width:
                    yield at, f"reaches {rank}, but the hidden width{where} is {width}: lower it"
                elif rank == width and key == "rank" and section == "claims" and "random" in routes_of(protocol, item):
                    yield at, f"reaches the hidden width{where}, {width}, which leaves `random` no direction: lower it"
                fits = [fit for _, fit in item.subsets] if section == "claims" else [{}]
                for fit in fits if carrier and protocol.carriers[carrier].needs_rank else ():
                    if 0 < (units := _fitted_units(protocol, carrier, fit)) < rank:
                        yield at, f"reaches {rank}, but its carrier is fitted on {units} units: use more"


def _highest_ranks(protocol: Protocol, item: Claim | Diagnostic) -> dict[tuple[str, str], tuple[int, str]]:
    """By site and carrier, with the key that asks for it."""
    choices = every_candidate(protocol, item)
    highest = {(each.site, each.carrier): (each.rank, "rank") for each in choices if each.rank}
    if isinstance(item, Claim):
        for each in (each for choice in choices for each in judged_variants(protocol, item, choice, {}).values()):
            if each.rank > highest.get((each.site, each.carrier), (0, ""))[0]:
                highest[each.site, each.carrier] = each.rank, "controls"
    return highest


def _fitted_units(protocol: Protocol, carrier: str, fit: dict[str, bool | float]) -> int:
    splits = protocol.carriers[carrier].fit
    return sum(block_size(protocol, split) * len(blocks_of(protocol, split, fit)) for split in splits)


def _subsets(protocol: Protocol, drawn: Drawn, name: str, claim: Claim) -> Iterator[Problem]:
    fitted = [protocol.carriers[carrier].fit for carrier in protocol.carriers_of(claim)]
    for index, (where, fit) in enumerate(claim.subsets):
        for key, selection, splits in [
            ("where", where, (claim.split or "",)),
            *(("fit", fit, each) for each in fitted),
        ]:
            at: Location = ("claims", name, "for_every", index, key)
            blocks = [units for split in splits for units in drawn.units[split]]
            try:
                if selection and not any(matches(units.roster, selection, len(units)).any() for units in blocks):
                    yield at, f"no unit has {describe(selection)}: correct the value"
            except InputError as error:
                yield at, str(error)


def _sizes(protocol: Protocol, drawn: Drawn, claim: Claim) -> list[list[int]]:
    roster = table.stack(units.roster for units in drawn.units[claim.split or ""])
    masks = (matches(roster, where, table.size(roster)) for where, _ in claim.subsets)
    return [[int((mask & (roster["stratum"] == name)).sum()) for name in protocol.strata_of(claim)] for mask in masks]
