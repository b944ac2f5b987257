"""A figure as the page holds it: each panel and key an SVG of its own, so that they can wrap on a phone."""

from dataclasses import dataclass, replace

from markupsafe import Markup

from dyneff.report.drawing.canvas import Canvas
from dyneff.report.drawing.figure import draw_key, draw_panels
from dyneff.report.drawing.shapes import Figure, Panel, Strips

MOST_PANELS = 12
MOST_ROWS = 40


@dataclass(frozen=True)
class Inline:
    figure: Figure
    panels: list[Markup]
    keys: list[tuple[Markup, str]]
    cut: bool
    """Whether panels or rows were left out, to keep the page small."""


def inline(figure: Figure) -> Inline:
    panels = [_shortened(panel) for panel in figure.panels[:MOST_PANELS]]
    return Inline(
        figure,
        [_svg(canvas, figure.title, panel.title) for canvas, panel in zip(draw_panels(panels), panels, strict=True)],
        [(Markup(draw_key(key).svg("")), key.label) for key in figure.keys],
        len(panels) < len(figure.panels) or any(a is not b for a, b in zip(panels, figure.panels, strict=False)),
    )


def _shortened(panel: Panel) -> Panel:
    if isinstance(panel, Strips) and len(panel.rows) > MOST_ROWS:
        return replace(panel, rows=panel.rows[:MOST_ROWS])
    return panel


def _svg(canvas: Canvas, *titles: str) -> Markup:
    # The stylesheet scales a panel within bounds that follow from its width, so that its text stays legible.
    return Markup(canvas.svg(": ".join(filter(None, titles)), style=f"--width:{canvas.width:.0f}px"))
