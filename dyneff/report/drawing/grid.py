"""A table of tiles, each as deep in colour as its share."""

from dyneff.report.drawing.canvas import Canvas, fit, width_of
from dyneff.report.drawing.shapes import OWN, Grid
from dyneff.report.wording import percent

TILE_WIDTH, TILE_HEIGHT, FLAT_HEIGHT, LEAST_WIDTH = 46, 32, 19, 260


def draw_grid(grid: Grid) -> Canvas:
    rows = list(dict.fromkeys(tile.row for tile in grid.tiles))
    # Columns are whole numbers, after a word for none.
    columns = sorted({tile.column for tile in grid.tiles}, key=lambda name: int(name) if name.isdigit() else 0)
    left = 8 + min(max(map(width_of, (*rows, grid.rows))), 90)
    width = min(max(TILE_WIDTH, (LEAST_WIDTH - left - 2) / len(columns)), 2 * TILE_WIDTH)
    canvas = Canvas(max(left + width * len(columns) + 2, LEAST_WIDTH), 0)
    top = canvas.heading(grid.title) + 4
    # A wide tile has its two numbers on one line, which keeps a scan of many layers short.
    flat = width >= 2 * TILE_WIDTH
    height = FLAT_HEIGHT if flat else TILE_HEIGHT
    bottom = top + height * len(rows)
    for tile in grid.tiles:
        x, y = left + width * columns.index(tile.column), top + height * rows.index(tile.row)
        depth = f"{0.04 + 0.4 * tile.share:.2f}"
        box = {"x": x + 1, "y": y + 1, "width": width - 2, "height": height - 2}
        canvas.add("rect", canvas.group(OWN), fill="currentColor", opacity=depth, **box)
        if tile.chosen:
            canvas.add("rect", canvas.group("ink"), stroke="currentColor", stroke_width=2, **box)
        weight = "bold" if tile.passed else "normal"
        across, down = x + width / 2, y + height / 2
        if tile.recovery is not None:
            apart = (width / 5, 0) if flat else (0, 6)
            recovery = fit(f"{tile.recovery:z.2f}", TILE_WIDTH)
            canvas.write("ink", [(across + apart[0], down + apart[1], recovery)], "middle", font_size=9.5)
            across, down = across - apart[0], down - apart[1]
        canvas.write("ink", [(across, down, percent(tile.share))], "middle", font_weight=weight)
    names = [(0.0, top + height * (at + 0.5), fit(name, left - 8)) for at, name in enumerate(rows)]
    canvas.write("ink", names)
    names = [(left + width * (at + 0.5), bottom + 9, fit(name, width - 2)) for at, name in enumerate(columns)]
    canvas.write("ink", names, "middle")
    canvas.write("quiet", [(0, bottom + 9, grid.rows)])
    canvas.write("quiet", [(left + width * len(columns) / 2, bottom + 23, grid.columns)], "middle")
    canvas.height = bottom + 31
    return canvas
