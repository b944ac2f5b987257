"""Figures of the measurements that are reported and never judged."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dyneff.core import table
from dyneff.core.series import Choice
from dyneff.core.world import Array
from dyneff.judge.cells import median_of
from dyneff.judge.claims import choices_made
from dyneff.protocol.claims import Diagnostic
from dyneff.protocol.patches import Borrowed
from dyneff.protocol.variants import candidates, variant_of
from dyneff.report.drawing import axes
from dyneff.report.drawing.shapes import OWN, PENS, Figure, Key, Line, Mark, Plot, Point, Row, Strips, thinned
from dyneff.report.views import StudyView
from dyneff.report.wording import choice_name, number, percent

Curves = Mapping[str, list[Point]]
_BROKEN = "A value that is not finite counts against the median."


def diagnostic(study: StudyView, name: str) -> Figure:
    item = study.protocol.diagnostics[name]
    if not (choices := candidates(study.protocol, item, choices_made(study.judgement.claims))):
        return Figure(name, "Not measured. The claim that it takes its patch from selected none.", [])
    setting = f"Panel {item.panel}, split {item.split}, {item.route} with {choice_name(choices[0])}."
    figure = None
    if item.kind == "spectrum":
        figure = spectrum(study, item.panel, choices[0])
    elif item.kind == "sweep":
        figure = _sweep(study, item, choices[0], setting)
    elif rows := study.select("measures", diagnostic=name):
        figure = _closure(rows, setting) if item.kind == "closure" else _single(rows, item.kind, setting)
    if figure is None:
        return Figure(name, "Not measured.", [])
    return replace(figure, title=f"{name}: {figure.title}")


def _lines(curves: Curves, markers: bool = False) -> list[Line]:
    return [Line(pen % PENS, points, name, markers=markers) for pen, (name, points) in enumerate(curves.items())]


def _keys(curves: Curves) -> list[Key]:
    return [Key(pen % PENS, name) for pen, name in enumerate(curves)]


def _median(values: Array, broken_as: float) -> float:
    return median_of(np.where(np.isfinite(values), values, broken_as))


def _shares(curves: Curves, name: str, stops: list[int]) -> list[list[str]]:
    values = {label: {point.x: point.y for point in points} for label, points in curves.items()}
    rows = [[label, *(percent(at.get(x, np.nan)) for x in stops)] for label, at in values.items()]
    return [["Checkpoint", *(f"{name} {stop}" for stop in stops)], *rows]


def spectrum(study: StudyView, panel: str, choice: Choice) -> Figure | None:
    carrier, chosen = choice.carrier, choice.rank
    basis = study.protocol.carriers[carrier].basis
    source = basis.of if isinstance(basis, Borrowed) else carrier
    if not (rows := study.select("spectrum", panel=panel, carrier=source, fitted_on="", site=choice.site)):
        return None
    curves: dict[str, list[Point]] = {}
    for (checkpoint, rank), each in table.group(rows, ["checkpoint", "rank"]).items():
        curves.setdefault(checkpoint, []).append(Point(rank, float(rows["share"][each[0]])))
    last = int(rows["rank"].max())
    across, up = axes.logarithmic("rank", 1, last, base=2), axes.shares("share captured", [0])
    stops = sorted({stop for stop in (1, 2, 4, 8, 16, chosen or 1) if stop <= last})
    return Figure(
        "How much of the hidden difference each rank captures",
        f"Panel {panel}, carrier {source}: the share of the second moment of the hidden differences on the "
        "fit split that lies in the first singular vectors. A large share is not yet an effect.",
        [Plot("", across, up, _lines(curves), chosen=chosen)],
        _keys(curves),
        table=_shares(curves, "rank", stops),
    )


def _sweep(study: StudyView, item: Diagnostic, choice: Choice, setting: str) -> Figure | None:
    variant = variant_of(study.protocol, item.route, item.route, choice, {})._asdict()
    del variant["beta"]
    if not (rows := study.select("scores", rank=variant.pop("rank"), split=item.split, panel=item.panel, **variant)):
        return None
    groups = {key: each for key, each in table.group(rows, ["checkpoint", "beta"]).items() if key[1] in item.betas}
    metrics = sorted({name for limits in study.protocol.thresholds.values() for name in limits} & set(rows))
    plots, curves = [], dict[str, list[Point]]()
    for metric in metrics if groups else ():
        values, curves = np.where(rows["eligible"] == 1, rows[metric], np.nan), {}
        broken_as = -np.inf if study.protocol.effect_kind(metric) else np.inf
        for (checkpoint, beta), each in groups.items():
            curves.setdefault(checkpoint, []).append(Point(beta, _median(values[each], broken_as)))
        up = axes.linear(f"median {metric}", [0, *(p.y for points in curves.values() for p in points)])
        plots.append(Plot("", axes.linear("β, the scale of the patch", item.betas), up, _lines(curves, True)))
    caption = f"{setting} All strata together. At β = 0 nothing is added, and at 1 the whole patch. {_BROKEN}"
    return Figure("The judged metrics as the patch is scaled", caption, plots, _keys(curves), "wide") if plots else None


def _closure(rows: table.Table, setting: str) -> Figure:
    curves: dict[str, list[Point]] = {}
    for (checkpoint, step), each in table.group(rows, ["checkpoint", "step"]).items():
        curves.setdefault(checkpoint, []).append(Point(step, _median(rows["value"][each], -np.inf)))
    last = int(rows["step"].max())
    drawn = {name: thinned(points) for name, points in curves.items()}
    plot = Plot("", axes.whole("steps after the anchor", last), axes.shares("median share", [0]), _lines(drawn))
    return Figure(
        "How much of the effect stays in the carrier",
        f"{setting} The share of the patch's effect on the hidden state that is still inside the carrier. " + _BROKEN,
        [plot],
        _keys(curves),
        table=_shares(curves, "step", sorted({0, min(1, last), last // 2, last})),
    )


def _single(rows: table.Table, kind: str, setting: str) -> Figure:
    """One number for each checkpoint: over all its units, then in each stratum."""
    title, label, ends = "How well the patch points along the true difference", "median cosine", [0.0, 1.0]
    caption = f"{setting} A cosine of 1 is the same direction. {_BROKEN}"
    if kind == "composition":
        title, label, ends = "Whether a joint patch is the sum of its parts", "largest gap", [0.0]
        caption = f"{setting} The gap between a joint patch and its single patches less the zero-edit patch."

    def row(name: str, values: Array) -> Row:
        value = float(values.max()) if kind == "composition" else _median(values, -np.inf)
        return Row(name, [Mark(OWN, value, label)], number(value))

    lines = []
    for (checkpoint,), each in table.group(rows, ["checkpoint"]).items():
        values, within = rows["value"][each], rows["stratum"][each]
        lines.append(row(checkpoint, values))
        if len(strata := sorted(set(within.tolist()))) > 1:
            lines += [row(f"{checkpoint}, {name}", values[within == name]) for name in strata]
    return Figure(title, caption, [Strips(axes.linear(label, [*ends, *(r.marks[0].value for r in lines)]), lines)])
