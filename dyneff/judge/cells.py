"""The rules for units, cells and controls.

A broken unit stays in every denominator and never helps a claim: it fails a cell, counts as passing
in a control that must fail, makes its pair no win, and equals nothing.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from statistics import NormalDist

import numpy as np

from dyneff.core.decisions import Cell, MetricResult, Pairing
from dyneff.core.world import Array


@dataclass(frozen=True)
class Sample:
    """The scores of one cell, [unit] each."""

    metrics: Mapping[str, Array]
    broken: Array

    @classmethod
    def of(cls, metrics: Mapping[str, Array], eligible: Array) -> "Sample":
        return cls(metrics, ~(np.isfinite(list(metrics.values())).all(axis=0) & (eligible == 1)))

    def within(self, name: str, limit: float) -> Array:
        within: Array = np.isfinite(self.metrics[name]) & (self.metrics[name] <= limit)
        return within

    def passes(self, thresholds: Mapping[str, float]) -> Array:
        within = [self.within(name, limit) for name, limit in thresholds.items()]
        passing: Array = np.all(within, axis=0) & ~self.broken
        return passing

    def median(self, name: str, broken_as: float) -> float:
        return median_of(np.where(self.broken, broken_as, self.metrics[name]))


def median_of(values: Array) -> float:
    """Each half is taken first, so that no sum overflows."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2]) / 2 + float(ordered[len(ordered) // 2]) / 2


@cache
def needed(share: float, units: int) -> int:
    """The fewest units that reach a share, taking the share as the decimal that was written."""
    return math.ceil(Fraction(repr(share)) * units)


def wilson(passing: int, units: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    centre = (passing + z * z / 2) / (units + z * z)
    half = z * math.sqrt(passing * (units - passing) / units + z * z / 4) / (units + z * z)
    return max(0.0, centre - half), min(1.0, centre + half)


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def judge_cell(stratum: str, sample: Sample, thresholds: Mapping[str, float], coverage: float) -> Cell:
    units, broken = len(sample.broken), int(sample.broken.sum())
    passing, need = int(sample.passes(thresholds).sum()), needed(coverage, units)
    medians = {name: sample.median(name, math.inf) for name in sorted(thresholds)}
    failing = {name: units - int(sample.within(name, thresholds[name]).sum()) for name in medians}
    high = [name for name, median in medians.items() if not median <= thresholds[name]]
    reason = f"{passing} of {units} units pass, {need} needed"
    if broken:
        reason = f"{broken} of {units} units are broken (ineligible or not finite); {passing} pass"
    elif passing < need:
        most = max(failing, key=failing.__getitem__)
        reason += f"; {most} fails in {failing[most]}"
    elif high:
        reason += f", but the median {high[0]} is {medians[high[0]]:.4g}, above {thresholds[high[0]]:.4g}"
    covered = whole = math.inf
    if min(thresholds.values()) > 0:
        with np.errstate(over="ignore"):
            ratios = np.max([sample.metrics[name] / limit for name, limit in thresholds.items()], axis=0)
        covered = float(np.sort(np.where(sample.broken, 0, ratios))[need - 1])
        whole = math.inf if broken else max(covered, *(medians[name] / thresholds[name] for name in medians))
    return Cell(
        stratum=stratum,
        passed=not broken and passing >= need and not high,
        reason=reason,
        units=units,
        passing=passing,
        broken=broken,
        needed=need,
        interval=wilson(passing, units),
        metrics={
            name: MetricResult(threshold=thresholds[name], median=finite(median), failing=failing[name])
            for name, median in medians.items()
        },
        scale_needed=finite(whole),
        scale_covered=finite(covered),
    )


def must_pass(cells: Sequence[Cell]) -> tuple[bool, str]:
    weakest = min(cells, key=lambda cell: (cell.passed, cell.passing - cell.needed))
    return weakest.passed, f"{weakest.stratum}: {weakest.reason}"


def must_fail(cells: Sequence[Cell]) -> tuple[bool, str]:
    cell = min(cells, key=lambda each: each.passing + each.broken - each.needed)
    count = cell.passing + cell.broken
    text = f"{cell.stratum}: {count} of {cell.units} units pass{' or are broken' if cell.broken else ''}"
    if count < cell.needed:
        return True, f"{text}, short of {cell.needed}"
    return False, f"{text}, which reaches {cell.needed}" + (", as in every stratum" if len(cells) > 1 else "")


def pair(stratum: str, metric: str, own: Sample, control: Sample, fraction: float) -> Pairing:
    units = len(own.broken)
    worse = int(((control.metrics[metric] > own.metrics[metric]) & ~own.broken & ~control.broken).sum())
    median, control_median = own.median(metric, math.inf), control.median(metric, -math.inf)
    return Pairing(
        stratum=stratum,
        metric=metric,
        held=worse >= needed(fraction, units) and control_median > median,
        units=units,
        worse=worse,
        needed=needed(fraction, units),
        median=finite(median),
        control_median=finite(control_median),
    )


def must_be_worse(pairings: Sequence[Pairing]) -> tuple[bool, str]:
    weakest = min(pairings, key=lambda each: (each.held, each.worse - each.needed))
    text = f"{weakest.stratum}: worse on {weakest.metric} in {weakest.worse} of {weakest.units} units, "
    text += f"{weakest.needed} needed"
    if not weakest.held and weakest.worse >= weakest.needed:
        text += ", but its median is not the larger"
    return weakest.held, text


def must_equal(cells: Sequence[Cell], gaps: Array, to: str, tolerance: float) -> tuple[bool, str, float | None]:
    gap = finite(float(np.abs(gaps).max()))
    if gap is None:
        return False, f"the gap to {to} is not finite in {int((~np.isfinite(gaps)).sum())} units", None
    if broken := next((cell for cell in cells if cell.broken), None):
        return False, f"{broken.stratum}: {broken.reason}", gap
    return gap <= tolerance, f"the largest gap to {to} is {gap:.3g}, and {tolerance:.3g} is allowed", gap
