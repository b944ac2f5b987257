"""The rules for units, cells and controls.

A broken unit stays in every denominator and never helps a claim: it fails a cell, counts as passing
in a control that must fail, makes its pair no win, and equals nothing.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from dyneff.core.decisions import Cell, MetricResult, Pairing
from dyneff.core.world import Array
from dyneff.protocol.values import Range


@dataclass(frozen=True)
class Sample:
    """The scores of one cell, [unit] each."""

    metrics: Mapping[str, Array]
    broken: Array

    @classmethod
    def of(cls, metrics: Mapping[str, Array], eligible: Array) -> "Sample":
        return cls(metrics, ~np.all([eligible == 1, *map(np.isfinite, metrics.values())], axis=0))

    def passes(self, limits: Mapping[str, Range]) -> Array:
        passing: Array = np.all([~self.broken, *(within(self.metrics[name], limits[name]) for name in limits)], axis=0)
        return passing

    def median(self, name: str, broken_as: float) -> float:
        return median_of(np.where(self.broken, broken_as, self.metrics[name]))


def within(values: Array | float, limit: Range) -> Array:
    low, high = -math.inf if limit.min is None else limit.min, math.inf if limit.max is None else limit.max
    return np.asarray(np.isfinite(values) & (low <= values) & (values <= high))


def median_of(values: Array) -> float:
    """Each half is taken first, so that no sum overflows."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2]) / 2 + float(ordered[len(ordered) // 2]) / 2


def wilson(passing: int, units: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf(0.975)
    centre = (passing + z * z / 2) / (units + z * z)
    half = z * math.sqrt(passing * (units - passing) / units + z * z / 4) / (units + z * z)
    return max(0.0, centre - half), min(1.0, centre + half)


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def judge_cell(stratum: str, sample: Sample, limits: Mapping[str, Range], need: int) -> Cell:
    units, broken, passing = len(sample.broken), int(sample.broken.sum()), int(sample.passes(limits).sum())
    medians = {
        name: sample.median(name, -math.inf if limits[name].max is None else math.inf) for name in sorted(limits)
    }
    failing = {name: units - int(within(sample.metrics[name], limits[name]).sum()) for name in medians}
    outside = [name for name, median in medians.items() if not within(median, limits[name])]
    reason = f"{passing} of {units} units pass, {need} needed"
    if broken:
        reason = f"{broken} of {units} units are broken (ineligible or not finite); {passing} pass"
    elif passing < need and any(failing.values()):
        most = max(failing, key=failing.__getitem__)
        reason += f"; {most} fails in {failing[most]}"
    elif outside:
        median, limit = medians[outside[0]], limits[outside[0]]
        side = f"below {limit.min:.4g}" if limit.min is not None and median < limit.min else f"above {limit.max:.4g}"
        reason += f", but the median {outside[0]} is {median:.4g}, {side}"
    whole, covered = _factors(sample, limits, medians, need)
    return Cell(
        stratum=stratum,
        passed=not broken and passing >= need and not outside,
        reason=reason,
        units=units,
        passing=passing,
        broken=broken,
        needed=need,
        interval=wilson(passing, units),
        metrics={
            name: MetricResult(
                threshold=limits[name].max, minimum=limits[name].min, median=finite(median), failing=failing[name]
            )
            for name, median in medians.items()
        },
        scale_needed=finite(whole),
        scale_covered=finite(covered),
    )


def _factors(
    sample: Sample, limits: Mapping[str, Range], medians: Mapping[str, float], need: int
) -> tuple[float, float]:
    """The least factors on all thresholds at which a cell passes, and reaches coverage. Only maxima can be scaled."""
    maxima = {name: limit.max for name, limit in limits.items() if limit.min is None and limit.max and limit.max > 0}
    if not maxima or len(maxima) < len(limits) or not 0 < need <= len(sample.broken):
        return math.inf, math.inf
    with np.errstate(over="ignore"):
        ratios = np.max([sample.metrics[name] / limit for name, limit in maxima.items()], axis=0)
    covered = float(np.sort(np.where(sample.broken, 0, ratios))[need - 1])
    if sample.broken.any():
        return math.inf, covered
    return max(covered, *(medians[name] / limit for name, limit in maxima.items())), covered


def must_pass(cells: Sequence[Cell]) -> tuple[bool, str]:
    weakest = min(cells, key=lambda cell: (cell.passed, cell.passing - cell.needed))
    return weakest.passed, f"{weakest.stratum}: {weakest.reason}"


def must_fail(cells: Sequence[Cell]) -> tuple[bool, str]:
    cell = min(cells, key=lambda each: each.passing + each.broken - each.needed)
    count = cell.passing + cell.broken
    text = f"{cell.stratum}: {count} of {cell.units} units pass{' or are broken' if cell.broken else ''}"
    if cell.needed == 0:
        return False, f"{text}, and so few units cannot show that it fails"
    return count < cell.needed, f"{text}, and at most {cell.needed - 1} may"


def pair(stratum: str, metric: str, own: Sample, control: Sample, need: int, lower_is_worse: bool) -> Pairing:
    sign = -1 if lower_is_worse else 1
    worse = int(((sign * control.metrics[metric] > sign * own.metrics[metric]) & ~own.broken & ~control.broken).sum())
    median, control_median = own.median(metric, sign * math.inf), control.median(metric, -sign * math.inf)
    return Pairing(
        stratum=stratum,
        metric=metric,
        held=worse >= need and sign * control_median > sign * median,
        units=len(own.broken),
        worse=worse,
        needed=need,
        median=finite(median),
        control_median=finite(control_median),
    )


def must_be_worse(pairings: Sequence[Pairing]) -> tuple[bool, str]:
    weakest = min(pairings, key=lambda each: (each.held, each.worse - each.needed))
    text = f"{weakest.stratum}: worse on {weakest.metric} in {weakest.worse} of {weakest.units} units, "
    text += f"{weakest.needed} needed"
    if not weakest.held and weakest.worse >= weakest.needed:
        text += ", but its median is no worse"
    return weakest.held, text


def must_equal(cells: Sequence[Cell], gaps: Array, to: str, tolerance: float) -> tuple[bool, str, float | None]:
    gap = finite(float(np.abs(gaps).max()))
    if gap is None:
        return False, f"the gap to {to} is not finite in {int((~np.isfinite(gaps)).sum())} units", None
    if broken := next((cell for cell in cells if cell.broken), None):
        return False, f"{broken.stratum}: {broken.reason}", gap
    return gap <= tolerance, f"the largest gap to {to} is {gap:.3g}, and {tolerance:.3g} is allowed", gap
