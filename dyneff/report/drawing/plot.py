"""Lines or a cloud between two axes."""

from dyneff.report.drawing.canvas import LEADING, Canvas, Place, fit, known, path, rules, width_of
from dyneff.report.drawing.shapes import OWN, Plot, Point

WIDTH, WIDTH_ALONE, HEIGHT = 260, 420, 140


def draw_plot(plot: Plot, alone: bool) -> Canvas:
    canvas = Canvas(WIDTH_ALONE if alone else WIDTH, 0)
    left = 22 + min(max(24, *(width_of(tick.label) for tick in plot.y.ticks), 0), 70)
    right, top = canvas.width - 10, canvas.heading(plot.title, plot.note, x=4) + 9
    bottom = top + HEIGHT

    def across(value: float) -> float:
        return left + plot.x.at(value) * (right - left)

    def down(value: float) -> float:
        return bottom - plot.y.at(value) * HEIGHT

    def place(point: Point) -> Place:
        return across(point.x), down(point.y)

    if plot.chosen is not None:
        canvas.stroke(OWN, path([(across(plot.chosen), top), (across(plot.chosen), bottom)]), 22, opacity=".14")
    canvas.stroke("rule", rules([(left, down(tick.value)), (right, down(tick.value))] for tick in plot.y.ticks))
    canvas.write("quiet", ((left - 5, down(tick.value), tick.label) for tick in plot.y.ticks), "end")
    canvas.write("quiet", [(-top - HEIGHT / 2, 7, fit(plot.y.label, HEIGHT + 18))], "middle", transform="rotate(-90)")
    canvas.write("quiet", ((across(tick.value), bottom + 12, tick.label) for tick in plot.x.ticks), "middle")
    under = [(across(tick.value), bottom + 12 + LEADING, tick.under) for tick in plot.x.ticks if tick.under]
    canvas.write("ink", under, "middle", font_size=10)
    canvas.height = bottom + (48 if under else 35)
    canvas.write("quiet", [((left + right) / 2, canvas.height - 8, fit(plot.x.label, right - left + 20))], "middle")
    if plot.needed:
        steps = [(across(x + side), down(y)) for x, y in enumerate(plot.needed) for side in (-0.5, 0.5)]
        canvas.stroke("ink", path(steps))
        canvas.write("quiet", [(right, steps[-1][1] + 8, "needed")], "end", font_size=10)
    if plot.cloud:
        dots = "".join(dict.fromkeys(f"M{x:.0f} {y:.0f}h.1" for x, y in map(place, plot.cloud)))
        canvas.stroke(OWN, dots, 3.6, opacity=".7", stroke_linecap="round")
        canvas.stroke("ink", path([(left, bottom), (right, top)]))
    for line in plot.lines:
        canvas.line(line.pen, (place(p) if known(p.x, p.y) else None for p in line.points), line.broad)
    for line in plot.lines:
        points = [point for point in line.points if known(point.x, point.y)]
        marked = points if line.markers else points[-1:]
        canvas.markers(line.pen, (place(point) for point in marked if point.passed is not False))
        canvas.markers(line.pen, (place(point) for point in marked if point.passed is False), hollow=True)
    return canvas
