"""Whether a confirmatory claim has enough units to pass at all."""

from collections.abc import Iterator, Mapping

from dyneff.judge.power import fewest_units
from dyneff.protocol.document import Problem
from dyneff.protocol.model import Protocol

Sizes = Mapping[str, list[list[int]]]
"""For each claim, the units in each stratum of each subset."""


def table_sizes(protocol: Protocol) -> Sizes:
    assert protocol.table
    return {
        name: [[protocol.table.cell_size(claim.split)] * len(protocol.strata_of(claim))] * len(claim.subsets)
        for name, claim in protocol.claims.items()
    }


def too_few_units(protocol: Protocol, sizes: Sizes) -> Iterator[Problem]:
    for name in protocol.confirmatory:
        fewest, has = fewest_units(protocol, protocol.claims[name]), min(map(min, sizes[name]))
        if fewest is None:
            yield ("claims", name), "asks for a share of 1, which no number of units shows with `confidence`: lower it"
        elif has < fewest:
            yield (
                ("claims", name),
                f"has {has} units in a cell, and needs at least {fewest} before any result can pass: use more. "
                "`dyneff check` says how many give 80% power",
            )
