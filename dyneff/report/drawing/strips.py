"""Labelled rows of marks over one axis."""

from dyneff.report.drawing.canvas import LEADING, Canvas, Place, fit, known, path, rules, width_of, wrap
from dyneff.report.drawing.shapes import Strips

WIDTH, LANE = 420, 8


def draw_strips(strips: Strips) -> Canvas:
    canvas = Canvas(WIDTH, 0)
    labels = [wrap(row.label, 140, 3) for row in strips.rows]
    texts = [fit(row.text, 125) for row in strips.rows]
    signs = 14 if any(row.passed is not None for row in strips.rows) else 0
    left = 12 + max(width_of(line) for lines in labels for line in (*lines, " "))
    right = WIDTH - 14 - signs - max(map(width_of, texts))

    def across(value: float) -> float:
        return left + strips.x.at(value) * (right - left)

    edges = [canvas.heading(strips.title) + 2]
    # Pens keep to lanes of their own, so that none hides another.
    lanes = [sorted({mark.pen for mark in row.marks}) for row in strips.rows]
    for lines, pens in zip(labels, lanes, strict=True):
        edges.append(edges[-1] + max(LEADING * len(lines) + 8, LANE * len(pens) + 6))
    top, bottom = edges[0], edges[-1]
    upright = rules([(across(tick.value), top), (across(tick.value), bottom)] for tick in strips.x.ticks)
    canvas.stroke("rule", upright + rules([(left, y), (right, y)] for y in edges[1:]))
    names, needed = list[tuple[float, float, str]](), list[list[Place]]()
    places: dict[tuple[int, bool], list[Place]] = {}
    for index, row in enumerate(strips.rows):
        middle, lines, pens = (edges[index] + edges[index + 1]) / 2, labels[index], lanes[index]
        names += [(0, middle + LEADING * (at - (len(lines) - 1) / 2), line) for at, line in enumerate(lines)]
        needed += [[(across(value), edges[index]), (across(value), edges[index + 1])] for value in row.needed]
        for mark in (mark for mark in row.marks if known(mark.value)):
            y = middle + LANE * (pens.index(mark.pen) - (len(pens) - 1) / 2)
            places.setdefault((mark.pen, mark.passed is False), []).append((across(mark.value), y))
            if mark.interval and known(*mark.interval):
                canvas.stroke(mark.pen, path((across(end), y) for end in mark.interval), 6, opacity=".35")
        if row.passed is not None:
            canvas.sign(row.passed, right + 15, middle)
        names.append((right + 12 + signs, middle, texts[index]))
    canvas.write("ink", names)
    canvas.stroke("ink", rules(needed))
    for (pen, hollow), each in places.items():
        canvas.markers(pen, each, hollow)
    crowded = sum(width_of(tick.label) + 6 for tick in strips.x.ticks[1:]) > right - left
    ticks = strips.x.ticks[:: 2 if crowded else 1]
    canvas.write("quiet", ((across(tick.value), bottom + 10, tick.label) for tick in ticks), "middle")
    label = fit(strips.x.label, WIDTH)
    centre = min(max((left + right) / 2, width_of(label) / 2), WIDTH - width_of(label) / 2)
    canvas.write("quiet", [(centre, bottom + 25, label)], "middle")
    canvas.height = bottom + 33
    return canvas
