"""Discs and their tracks from above, to scale."""

from dyneff.report.drawing.canvas import Canvas, Place, fit, known
from dyneff.report.drawing.shapes import Arena, Point

WIDTH, HEIGHT = 270, 180


def draw_arena(arena: Arena) -> Canvas:
    low, high = arena.view
    scale = min(WIDTH / (high.x - low.x), HEIGHT / (high.y - low.y))

    def place(point: Point) -> Place:
        x, y = point.x - (low.x + high.x) / 2, point.y - (low.y + high.y) / 2
        return WIDTH / 2 + scale * x, HEIGHT / 2 - scale * y

    scene, radius = Canvas(WIDTH, HEIGHT), scale * arena.radius
    (left, top), side = place(Point(-arena.half, arena.half)), 2 * scale * arena.half
    scene.add("rect", scene.group("ink"), x=left, y=top, width=side, height=side, stroke="currentColor")
    for name, centre in arena.discs:
        x, y = place(centre)
        look = {"stroke": "currentColor", "stroke_width": ".7", "fill": "currentColor", "fill_opacity": ".07"}
        scene.add("circle", scene.group("quiet"), cx=x, cy=y, r=radius, **look)
        scene.write("quiet", [(x - radius / 2, y - radius / 2.2, fit(name, 60))], "middle")
    for line in arena.lines:
        scene.line(line.pen, (place(p) if known(p.x, p.y) else None for p in line.points), line.broad)
    for line in arena.lines:
        scene.markers(line.pen, [place(p) for p in line.points if known(p.x, p.y)][-1:])

    canvas = Canvas(WIDTH + 2, 0)
    frame = {"x": 1, "y": canvas.heading(arena.title, arena.note) + 4, "width": WIDTH, "height": HEIGHT}
    # An inner svg cuts off what leaves its box.
    canvas.add("svg", overflow="hidden", **frame).extend(scene.root)
    canvas.add("rect", canvas.group("rule"), stroke="currentColor", **frame)
    canvas.height = frame["y"] + HEIGHT + 1
    return canvas
