"""Protocol → the work that its claims and diagnostics ask for, with equal work merged."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dyneff.core.errors import InputError
from dyneff.core.series import Choice, Variant, describe
from dyneff.protocol.claims import Claim
from dyneff.protocol.model import Protocol
from dyneff.protocol.values import MAX_CONDITIONS, MAX_JOBS, MAX_ROLLOUTS, MAX_TRIALS
from dyneff.protocol.variants import candidates, first_choices, judged_variants, reference_routes, variant_of


class Block(NamedTuple):
    """The units of a split at one of its conditions."""

    split: str
    number: int


class Fit(NamedTuple):
    """One fit of a carrier."""

    carrier: str
    fitted_on: str
    rank: int
    """0 for none."""
    site: str = ""


@dataclass
class Work:
    """What to compute on each checkpoint of each panel."""

    variants: dict[tuple[str, Block], set[Variant]] = field(default_factory=dict)
    measures: dict[tuple[str, Block], dict[str, Variant]] = field(default_factory=dict)
    """The diagnostics that are not scores, by name."""
    fits: dict[str, set[Fit]] = field(default_factory=dict)
    selections: dict[str, dict[str, bool | float]] = field(default_factory=lambda: {"": {}})
    """What each `fitted_on` stands for."""

    def without(self, done: "Work") -> "Work":
        variants = {key: each - done.variants.get(key, set()) for key, each in self.variants.items()}
        measures = {
            key: {name: variant for name, variant in each.items() if name not in done.measures.get(key, ())}
            for key, each in self.measures.items()
        }
        return Work(
            {key: each for key, each in variants.items() if each},
            {key: each for key, each in measures.items() if each},
            {panel: each - done.fits.get(panel, set()) for panel, each in self.fits.items()},
            self.selections,
        )


def blocks_of(protocol: Protocol, split: str, where: Mapping[str, bool | float] | None = None) -> list[Block]:
    """A split's blocks, less those whose condition rules out `where`."""
    return [
        Block(split, number)
        for number, condition in enumerate(protocol.splits[split].blocks)
        if all(condition.get(name, value) == value for name, value in (where or {}).items())
    ]


def block_size(protocol: Protocol, split: str) -> int:
    return protocol.splits[split].units_per_stratum * len(protocol.strata_in(split))


def fit_of(variant: Variant) -> Fit:
    return Fit(variant.carrier, variant.fitted_on, variant.rank, variant.site)


def plan(
    protocol: Protocol,
    chosen: Mapping[str, Choice],
    only: Iterable[str] | None = None,
    reached: Collection[tuple[str, Choice]] = (),
    diagnostics: Iterable[str] = (),
) -> Work:
    """All that can be run once these choices are made. `only` keeps to some claims, and these `diagnostics`.

    Under `best_of`, a candidate's controls are run only once the selection has `reached` it.
    """
    work = Work()
    for name in protocol.claims if only is None else only:
        claim = protocol.claims[name]
        for choice in candidates(protocol, claim, chosen):
            plan_claim(work, protocol, claim, choice, not claim.scans or (name, choice) in reached)
    for name in protocol.diagnostics if only is None else diagnostics:
        for choice in candidates(protocol, protocol.diagnostics[name], chosen):
            plan_diagnostic(work, protocol, name, choice)
    return work


def plan_claim(work: Work, protocol: Protocol, claim: Claim, choice: Choice, controlled: bool) -> None:
    routes = [claim.route, *claim.beside, *reference_routes(protocol, claim)]
    if controlled:
        routes += [control.to for control in protocol.controls_of(claim) if control.to]
    for where, fit in claim.subsets:
        work.selections[describe(fit)] = fit
        variants = {variant_of(protocol, claim.route, route, choice, fit) for route in routes}
        if controlled:
            variants.update(judged_variants(protocol, claim, choice, fit).values())
        _add(work, protocol, claim.panel, blocks_of(protocol, claim.split or "", where), variants)


def plan_diagnostic(work: Work, protocol: Protocol, name: str, choice: Choice) -> None:
    diagnostic = protocol.diagnostics[name]
    if not diagnostic.split:  # a spectrum is the same at every rank
        work.fits.setdefault(diagnostic.panel, set()).add(Fit(choice.carrier, "", 1, choice.site))
        return
    blocks = blocks_of(protocol, diagnostic.split)
    variant = variant_of(protocol, diagnostic.route, diagnostic.route, choice, {})
    work.fits.setdefault(diagnostic.panel, set()).add(fit_of(variant))
    _add(work, protocol, diagnostic.panel, blocks, {variant._replace(beta=beta) for beta in diagnostic.betas})
    for block in blocks if not diagnostic.betas else ():
        work.measures.setdefault((diagnostic.panel, block), {})[name] = variant


def _add(work: Work, protocol: Protocol, panel: str, blocks: list[Block], variants: set[Variant]) -> None:
    for block in blocks if variants else ():
        work.variants.setdefault((panel, block), set()).update(variants)
    work.fits.setdefault(panel, set()).update(fit_of(each) for each in variants if each.carrier)


def panels_used(protocol: Protocol) -> list[str]:
    return sorted({item.panel for item in protocol.subjects})


def splits_used(protocol: Protocol) -> list[str]:
    """The splits that are judged, and those that their units must be kept apart from."""
    return sorted({split for item in protocol.subjects for split in protocol.splits_of(item)})


def cost(protocol: Protocol, only: Iterable[str] | None = None) -> tuple[int, int]:
    """The rollouts and the scoring jobs, supposing that every selection takes its first candidate."""
    chosen = first_choices(protocol)
    rollouts = jobs = 0
    for (panel, block), variants in plan(protocol, chosen, only, chosen.items()).variants.items():
        checkpoints, units = len(protocol.panels[panel].checkpoints), block_size(protocol, block.split)
        rollouts += checkpoints * units * len(variants) * protocol.panels[panel].samples
        jobs += checkpoints * -(-units // protocol.batch)
    return rollouts, jobs


def check_limits(protocol: Protocol, name: str) -> None:
    def within(what: str, count: int, limit: int) -> None:
        if count > limit:
            raise InputError(f"{name}: asks for {count:,} {what}, above the limit of {limit:,}: split the study")

    chosen = first_choices(protocol)
    trials = sum(
        len(claim.subsets) * len(candidates(protocol, claim, chosen)) * len(protocol.panels[claim.panel].checkpoints)
        for claim in protocol.claims.values()
    )
    within("checkpoint trials (candidates × subsets × checkpoints)", trials, MAX_TRIALS)
    if protocol.world:
        within("conditions", sum(len(split.blocks) for split in protocol.splits.values()), MAX_CONDITIONS)
        rollouts, jobs = cost(protocol)
        within("rollouts", rollouts, MAX_ROLLOUTS)
        within("jobs", jobs, MAX_JOBS)
