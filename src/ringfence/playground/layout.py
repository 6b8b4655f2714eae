"""Where things are in the window, and the parts of it that every scene shares."""

from typing import Any, NamedTuple

import numpy as np
import pygame

from ringfence.geometry.core.arrays import FloatArray
from ringfence.playground import palette
from ringfence.playground.board import HALF_SIZE
from ringfence.playground.canvas import Canvas, scale_for
from ringfence.playground.palette import Colour

TITLES = {"ray": "Ray casting", "ccw": "CCW test", "hull": "Graham scan"}
MARGIN, TAB_WIDTH, HEADER, CAPTION, FOOTER = 28, 184, 60, 88, 76


class Caption(NamedTuple):
    """A verdict, the fact behind it, and a line that explains."""

    badge: str
    colour: Colour
    headline: str
    detail: str


class Hint(NamedTuple):
    """A key and what it does. It is lit in `colour` while what it turns on is on."""

    key: str
    action: str
    colour: Colour | None = None


class Layout:
    """The stage is the part of the window that shows the board."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, self.scale = size, scale_for(size)
        top, bottom = (HEADER + CAPTION) * self.scale, FOOTER * self.scale
        self.stage = pygame.Rect(0, top, size[0], size[1] - top - bottom)
        self.zoom = float(max((self.stage.size / (2 * HALF_SIZE)).min(), 1))
        self.tabs = {
            name: pygame.Rect(
                size[0] - (MARGIN + (len(TITLES) - number) * TAB_WIDTH - 8) * self.scale,
                11 * self.scale,
                (TAB_WIDTH - 8) * self.scale,
                (HEADER - 22) * self.scale,
            )
            for number, name in enumerate(TITLES)
        }

    def pixels(self, spots: Any) -> FloatArray:
        """Where spots on the board are in the window."""
        return np.asarray(spots) * (self.zoom, -self.zoom) + self.stage.center

    def spot(self, pixel: Any) -> FloatArray:
        """The spot on the board under a pixel, or under the nearest pixel of the stage."""
        inner = self.stage.inflate(-16 * self.scale, -16 * self.scale)
        inside = np.clip(pixel, inner.topleft, inner.bottomright)
        return (inside - self.stage.center) / (self.zoom, -self.zoom)


def draw_grid(canvas: Canvas, layout: Layout) -> None:
    stage = layout.stage
    canvas.surface.fill(palette.BACKGROUND)
    reach = int(max(stage.size) / layout.zoom / 2) + 1
    for x, y in layout.pixels([(line, line) for line in range(-reach, reach + 1)]).round():
        pygame.draw.line(canvas.surface, palette.GRID, (x, stage.top), (x, stage.bottom))
        pygame.draw.line(canvas.surface, palette.GRID, (stage.left, y), (stage.right, y))


def draw_header(canvas: Canvas, layout: Layout, current: str, caption: Caption) -> None:
    scale, width = canvas.scale, layout.size[0]
    canvas.surface.fill(palette.BACKGROUND, (0, 0, width, layout.stage.top))
    canvas.surface.fill(palette.PANEL, (0, 0, width, HEADER * scale))
    left, middle = MARGIN * scale, HEADER / 2 * scale
    canvas.text("ringfence", palette.TEXT, 22, bold=True, midleft=(left, middle))
    for number, (name, tab) in enumerate(layout.tabs.items(), 1):
        if name == current:
            canvas.card(palette.KEY, tab, 9)
        ink, paper = (
            (palette.BACKGROUND, palette.BLUE) if name == current else (palette.TEXT, palette.KEY)
        )
        key = canvas.chip(str(number), ink, paper, 13, midleft=(tab.left + 9 * scale, middle))
        colour = palette.TEXT if name == current else palette.MUTED
        canvas.text(TITLES[name], colour, 17, midleft=(key.right + 10 * scale, middle))

    middle = (HEADER + 32) * scale
    badge = canvas.chip(
        caption.badge, palette.BACKGROUND, caption.colour, 18, midleft=(left, middle)
    )
    canvas.text(caption.headline, palette.TEXT, 23, midleft=(badge.right + 14 * scale, middle))
    canvas.text(caption.detail, palette.MUTED, 17, midleft=(left, middle + 35 * scale))


def draw_footer(canvas: Canvas, layout: Layout, rows: list[list[Hint]]) -> None:
    scale = canvas.scale
    footer = pygame.Rect(0, layout.stage.bottom, *layout.size).clip(canvas.surface.get_rect())
    canvas.surface.fill(palette.PANEL, footer)
    for number, row in enumerate(rows):
        left = MARGIN * scale
        middle = footer.centery + (number - (len(rows) - 1) / 2) * 32 * scale
        for hint in row:
            ink = palette.BACKGROUND if hint.colour else palette.TEXT
            key = canvas.chip(hint.key, ink, hint.colour or palette.KEY, 13, midleft=(left, middle))
            after = (key.right + 8 * scale, middle)
            words = canvas.text(hint.action, hint.colour or palette.MUTED, 15, midleft=after)
            left = words.right + 26 * scale
