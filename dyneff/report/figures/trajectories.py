"""What happened to the best, the median and the worst unit: discs in their arena, or fields over time."""

import numpy as np

from dyneff.core import table
from dyneff.report.figures import axes
from dyneff.report.figures.arena import arena
from dyneff.report.figures.example import BRANCHES, TRUTHS, Example
from dyneff.report.figures.shapes import MOST_STEPS, Arena, Figure, Key, Line, Plot, Point
from dyneff.report.views import ClaimView
from dyneff.report.wording import number, place

MOST_FIELDS = 3


def trajectories(case: ClaimView) -> Figure | None:
    rows = case.study.select("trajectories", claim=case.name)
    if not rows or not case.result.deciding:
        return None
    labels = table.group(rows, ["label"])
    units = [_unit(table.take(rows, labels[name,])) for name in ("best", "median", "worst") if (name,) in labels]
    caption = f"{place(case.result.trials[case.result.deciding[0]])}Checkpoint {rows['checkpoint'][0]}, the "
    caption += "first by id. Units of all strata are ordered by M3, the error of the future, broken ones last. "
    panels: list[Arena] | list[Plot]
    if discs := case.study.fact("discs"):
        panels = [arena(unit, discs) for unit in units]
        caption += "Discs are drawn to scale where they truly are at the anchor, and each track ends in a marker."
    else:
        fields = case.study.fact("fields") or sorted(set(rows["field"].tolist()))
        shown = [_most_changed(case, unit, fields) for unit in units]
        panels = [_plot(*pair) for row in zip(*shown, strict=True) for pair in zip(units, row, strict=True)]
        if len(fields) > MOST_FIELDS:
            caption += f"Of {len(fields)} fields, each unit shows the {MOST_FIELDS} that its edit changes most."
    words = {
        "edited": "true future with the edit",
        "patched": f"model, {case.claim.route}",
        "factual": "true future without it",
        "unpatched": "model, unpatched",
    }
    keys = [Key(BRANCHES[b], text, broad=b in TRUTHS) for b, text in words.items() if b in units[0].branches]
    return Figure("What happened: the best, median and worst unit", caption, panels, keys, "thirds")


def _unit(rows: table.Table) -> Example:
    rows = table.take(rows, np.argsort(rows["step"], kind="stable"))
    series = {key: rows["value"][each] for key, each in table.group(rows, ["branch", "field"]).items()}
    label = f"{rows['label'][0].capitalize()}, M3 {number(rows['score'][0])}"
    return Example(label, f"{rows['stratum'][0]}, unit {rows['unit'][0]}", series)


def _most_changed(case: ClaimView, unit: Example, fields: list[str]) -> list[str]:
    change = {name: unit.gap(*TRUTHS, [name]) / case.protocol.scales.get(name, 1) for name in fields}
    if len(fields) <= MOST_FIELDS:
        return fields
    return sorted(fields, key=lambda name: -change[name])[:MOST_FIELDS]


def _plot(unit: Example, field: str) -> Plot:
    series = {b: unit.series[b, field].tolist() for b in unit.branches if (b, field) in unit.series}
    steps = max(map(len, series.values()), default=1)
    lines = [
        Line(
            BRANCHES[b],
            [Point(*p) for p in enumerate(values)][:: 1 + steps // MOST_STEPS],
            "",
            False,
            b in TRUTHS,
        )
        for b, values in series.items()
    ]
    up = axes.linear(field, [value for values in series.values() for value in values])
    return Plot(f"{unit.label} ({unit.note})", axes.whole("steps after the anchor", steps - 1), up, lines)
