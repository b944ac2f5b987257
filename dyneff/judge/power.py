"""The chance that a claim passes under its real rule, if units pass independently at a known rate."""

import math
from collections.abc import Sequence

from dyneff.judge.binomial import at_least, fails_below, needed
from dyneff.protocol.claims import Claim
from dyneff.protocol.model import Protocol

ASSUMPTIONS = (
    "Units pass independently at the same true rate in every stratum, subset and checkpoint; "
    "no unit is broken; every control and needed claim holds; the patch is given."
)
POWER = 0.8
MOST_UNITS = 20_000


def chance(protocol: Protocol, claim: Claim, subsets: Sequence[Sequence[int]], rate: float) -> float:
    """`subsets` gives the units in each stratum of each subset."""
    panel, alpha, total = protocol.panels[claim.panel], protocol.alpha(claim), 1.0
    for strata in subsets:
        cells = (at_least(needed(protocol.coverage, units, alpha), units, rate) if units else 0.0 for units in strata)
        total *= at_least(panel.require, len(panel.checkpoints), math.prod(cells))
    return total


def units_for_power(protocol: Protocol, claim: Claim, rate: float) -> int | None:
    """The units in each cell that give a chance of 80%. None if the rate is not above `coverage`, or too near."""

    def enough(units: int) -> bool:
        return chance(protocol, claim, [[units] * len(protocol.strata_of(claim))] * len(claim.subsets), rate) >= POWER

    if rate <= protocol.coverage or not enough(MOST_UNITS):
        return None
    # Power rises with the units in a sawtooth, so a number counts only if those well beyond it have the power too.
    units, found = 1, None
    while found is None or units < min(1.5 * found + 10, MOST_UNITS):
        if not enough(units):
            found = None
        elif found is None:
            found = units
        units += 1 + units // 500
    return found


def fewest_units(protocol: Protocol, claim: Claim) -> int | None:
    """The units that each cell needs before any result could pass. None if no number will do."""
    if (alpha := protocol.alpha(claim)) is None:
        return 1
    controls, strata = protocol.controls_of(claim), len(protocol.strata_of(claim))
    shares = [protocol.coverage, *(each.fraction for each in controls if each.fraction)]
    if max(shares) == 1:
        return None

    def enough(units: int) -> bool:
        can_fail = fails_below(protocol.coverage, units, alpha / strata) > 0
        return needed(max(shares), units, alpha) <= units and (can_fail or all(c.must != "fail" for c in controls))

    units = max(1, math.floor(math.log(alpha) / math.log(max(shares))))
    while not enough(units):
        units += 1
    return units
