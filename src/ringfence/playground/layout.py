"""The layout of the window, and the parts of it that every scene shares."""

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import FloatArray
from ringfence.playground.scene import Hint
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import BOTTOM_RIGHT, Box, Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.stage import MARGIN, Board, Stage

# Widths, radii and type sizes are given for a window of this size.
DESIGN_SIZE = (1200, 780)
TITLES = {"ray": "Ray casting", "ccw": "CCW test", "hull": "Graham scan", "concave": "Concave hull"}
TAB_WIDTH, HEADER, CAPTION, FOOTER = 184, 60, 92, 100
HINTS_OF_ALL = [
    Hint("Wheel", "zoom"),
    Hint("Right-drag", "pan"),
    Hint("F", "fit"),
    Hint("Ctrl+S", "save the points"),
    Hint("Backspace", "reset"),
    Hint("Esc", "quit"),
]


class Layout:
    """`box` is the part of the window that shows the board."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = width, height = size
        self.scale = scale = min(width / DESIGN_SIZE[0], height / DESIGN_SIZE[1] * 1.15, 4.0)
        top, bottom = round((HEADER + CAPTION) * scale), round(FOOTER * scale)
        self.box = Box(0, top, width, height - top - bottom)
        self.tabs = {
            name: Box(
                width - (MARGIN + (len(TITLES) - number) * TAB_WIDTH - 8) * scale,
                11 * scale,
                (TAB_WIDTH - 8) * scale,
                (HEADER - 22) * scale,
            )
            for number, name in enumerate(TITLES)
        }

    def stage(self, board: Board) -> Stage:
        return Stage(self.box, board)

    def on_stage(self, pixel: ArrayLike) -> FloatArray:
        """A pixel, or the nearest one of the stage."""
        inner = self.box.grown(-8 * self.scale)
        return np.clip(pixel, inner[:2], inner.at(BOTTOM_RIGHT))


def draw_header(canvas: Canvas, layout: Layout, current: str, caption: Caption) -> None:
    scale, middle = canvas.scale, HEADER / 2 * canvas.scale
    above = Box(0, 0, layout.size[0], layout.box.top)
    canvas.card(palette.BACKGROUND, above, 0)
    caption.draw(canvas, above.grown(-MARGIN * scale)._replace(top=(HEADER + 20) * scale))
    canvas.card(palette.PANEL, Box(0, 0, layout.size[0], HEADER * scale), 0)
    canvas.text("ringfence", palette.TEXT, 22, (MARGIN * scale, middle), bold=True)
    for number, (name, tab) in enumerate(layout.tabs.items(), 1):
        ink, paper, colour = palette.TEXT, palette.KEY, palette.MUTED
        if name == current:
            canvas.card(palette.KEY, tab, 9)
            ink, paper, colour = palette.BACKGROUND, palette.BLUE, palette.TEXT
        key = canvas.chip(str(number), ink, paper, 13, (tab.left + 9 * scale, middle))
        canvas.text(TITLES[name], colour, 17, (key.right + 10 * scale, middle))


def draw_footer(canvas: Canvas, layout: Layout, rows: list[list[Hint]]) -> None:
    scale, top, rows = canvas.scale, layout.box.bottom, [*rows, HINTS_OF_ALL]
    canvas.card(palette.PANEL, Box(0, top, *layout.size), 0)
    for number, row in enumerate(rows):
        left = MARGIN * scale
        middle = top + (FOOTER / 2 + (number - (len(rows) - 1) / 2) * 29) * scale
        for hint in row:
            ink = palette.BACKGROUND if hint.colour else palette.TEXT
            key = canvas.chip(hint.key, ink, hint.colour or palette.KEY, 13, (left, middle))
            after = (key.right + 8 * scale, middle)
            words = canvas.text(hint.action, hint.colour or palette.MUTED, 15, after)
            left = words.right + 26 * scale


def draw_notice(canvas: Canvas, layout: Layout, words: str, colour: palette.Colour) -> None:
    canvas.paragraph(words, colour, 17, layout.box.grown(-MARGIN * canvas.scale), bold=True)
