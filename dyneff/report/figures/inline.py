"""A figure as the page holds it: each panel and key an SVG of its own, so that they can wrap on a phone."""

from dataclasses import dataclass, replace

from markupsafe import Markup

from dyneff.report.drawing.figure import draw_key, draw_panel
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
        [_svg(panel, figure.title) for panel in panels],
        [(Markup(draw_key(key).svg("")), key.label) for key in figure.keys],
        len(panels) < len(figure.panels) or any(a is not b for a, b in zip(panels, figure.panels, strict=False)),
    )


def _shortened(panel: Panel) -> Panel:
    if isinstance(panel, Strips) and len(panel.rows) > MOST_ROWS:
        return replace(panel, rows=panel.rows[:MOST_ROWS])
    return panel


def _svg(panel: Panel, title: str) -> Markup:
    canvas = draw_panel(panel)
    # The stylesheet scales a panel within bounds that follow from its width, so that its text stays legible.
    return Markup(canvas.svg(f"{title}: {panel.title}".removesuffix(": "), style=f"--width:{canvas.width:.0f}px"))
