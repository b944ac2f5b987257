"""A figure's panels and keys as drawings. The page lays them out with CSS, and a file on one sheet."""

from collections.abc import Sequence

from dyneff.report.drawing.arena import draw_arena
from dyneff.report.drawing.canvas import COLOURS, Canvas, fit, width_of
from dyneff.report.drawing.grid import draw_grid
from dyneff.report.drawing.plot import draw_plot
from dyneff.report.drawing.shapes import Arena, Figure, Grid, Key, Panel, Plot, Strips
from dyneff.report.drawing.strips import draw_strips

MARGIN, GAP, KEY_HEIGHT = 6, 12, 16


def draw_panels(panels: Sequence[Panel]) -> list[Canvas]:
    return [_draw_panel(panel, alone=len(panels) == 1) for panel in panels]


def _draw_panel(panel: Panel, alone: bool) -> Canvas:
    if isinstance(panel, Plot):
        return draw_plot(panel, alone)
    if isinstance(panel, Arena):
        return draw_arena(panel)
    if isinstance(panel, Grid):
        return draw_grid(panel)
    return draw_strips(panel)


def draw_key(key: Key) -> Canvas:
    canvas = Canvas(40 if key.line else 14, KEY_HEIGHT)
    if key.line:
        canvas.line(key.pen, [(4, KEY_HEIGHT / 2), (32, KEY_HEIGHT / 2)], key.broad)
    canvas.markers(key.pen, [(canvas.width - 8, KEY_HEIGHT / 2)], key.hollow)
    return canvas


def draw_sheet(figure: Figure) -> str:
    """A whole SVG file. Its title and caption are metadata, since a paper sets its own."""
    panels = draw_panels(figure.panels)
    columns = 2 if len(panels) in (2, 4) and figure.layout != "thirds" else min(3, len(panels))
    column = max(panel.width for panel in panels) + GAP
    sheet = Canvas(columns * column - GAP + 2 * MARGIN, 0)
    sheet.add("title").text = fit(figure.title, 1e4)
    sheet.add("desc").text = fit(figure.caption, 1e5)
    sheet.add("rect", width="100%", height="100%", fill=COLOURS["paper"])
    y = _legend(sheet, figure)
    for start in range(0, len(panels), columns):
        row = panels[start : start + columns]
        height = max(panel.height for panel in row)
        for place, panel in enumerate(row):
            # Rows are read from the top, and plots share their bottom axis.
            drop = 0 if isinstance(figure.panels[0], Strips | Grid) else height - panel.height
            sheet.place(panel, MARGIN + place * column, y + drop)
        y += height + GAP
    sheet.height = y - GAP + MARGIN
    return sheet.svg(figure.title, xmlns="http://www.w3.org/2000/svg") + "\n"


def _legend(sheet: Canvas, figure: Figure) -> float:
    """Returns where the panels may start."""
    x, y = float(MARGIN), float(MARGIN)
    for key in figure.keys:
        sample = draw_key(key)
        label = fit(key.label, sheet.width - sample.width - 2 * MARGIN)
        if x > MARGIN and x + sample.width + width_of(label) > sheet.width - MARGIN:
            x, y = MARGIN, y + KEY_HEIGHT
        sheet.place(sample, x, y)
        sheet.write("ink", [(x + sample.width, y + KEY_HEIGHT / 2, label)])
        x += sample.width + width_of(label) + GAP
    return y + KEY_HEIGHT + 4 if figure.keys else y
