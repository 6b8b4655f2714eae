"""Anti-aliased drawing in pixels, with sizes that follow the window's."""

import functools
import math
from itertools import pairwise
from typing import Any

import numpy as np
import pygame

from ringfence.geometry.core.arrays import FloatArray
from ringfence.playground.palette import BACKGROUND, Colour

# Widths, radii and type sizes are given for a window of this size.
DESIGN_SIZE = (1200, 780)
FONTS = "inter,segoeui,helveticaneue,notosans,liberationsans,dejavusans,arial"
# pygame's own rounded shapes are jagged, so they are drawn this much larger and shrunk.
OVERSAMPLING = 4


class Canvas:
    def __init__(self, surface: pygame.Surface) -> None:
        self.surface = surface
        self.scale = scale_for(surface.get_size())

    def line(self, colour: Colour, start: Any, end: Any, width: float) -> None:
        # pygame measures a width along an axis, which makes diagonals thin.
        dx, dy = abs(end[0] - start[0]), abs(end[1] - start[1])
        slant = math.hypot(dx, dy) / max(dx, dy) if dx or dy else 1
        pixels = max(1, round(width * self.scale * slant))
        pygame.draw.aaline(self.surface, colour, start, end, pixels)

    def path(self, colour: Colour, points: FloatArray, width: float, *, closed: bool) -> None:
        corners = _without_repeats(points).tolist()
        for start, end in pairwise(corners + corners[:closed]):
            self.line(colour, start, end, width)

    def dashes(self, colour: Colour, start: Any, end: Any, width: float) -> None:
        count = max(1, round(math.dist(start, end) / (14 * self.scale)))
        stops = np.linspace(start, end, 3 * count)
        for dash_start, dash_end in zip(stops[::3], stops[2::3], strict=True):
            self.line(colour, dash_start, dash_end, width)

    def arrowhead(self, colour: Colour, tip: Any, direction: Any, size: float) -> None:
        back = np.asarray(direction) * (-size * self.scale / math.hypot(*direction))
        side = back[::-1] * (0.42, -0.42)
        corners = [tip, tip + back + side, tip + back - side]
        pygame.draw.polygon(self.surface, colour, corners)
        pygame.draw.aalines(self.surface, colour, True, corners)

    def fill(self, colour: Colour, points: FloatArray, opacity: float) -> None:
        corners = _without_repeats(points)
        if len(corners) >= 3:
            layer = pygame.Surface(self.surface.get_size(), pygame.SRCALPHA)
            area = pygame.draw.polygon(layer, (*colour, round(255 * opacity)), corners.tolist())
            self.surface.blit(layer, area, area)

    def circle(self, colour: Colour, centre: Any, pixels: float, width: float) -> None:
        stroke = max(1, round(width * self.scale))
        pygame.draw.aacircle(
            self.surface, colour, centre.round(), round(pixels + stroke / 2), stroke
        )

    def dots(self, colour: Colour, centres: Any, radius: float, opacity: float = 1.0) -> None:
        side = 2 * max(1, round(radius * self.scale)) + 1
        sprite = _rounded((side, side), side, colour, opacity)
        corners = np.round(np.reshape(centres, (-1, 2)) - side // 2).tolist()
        self.surface.fblits([(sprite, corner) for corner in corners])

    def rings(self, colour: Colour, centres: Any, radius: float, width: float = 2) -> None:
        self.dots(colour, centres, radius)
        self.dots(BACKGROUND, centres, radius - max(width, 1 / self.scale))

    def card(self, colour: Colour, area: pygame.Rect, radius: float = 6) -> None:
        self.surface.blit(_rounded(area.size, round(radius * self.scale), colour, 1.0), area)

    def lettering(
        self, words: str, colour: Colour, size: float, *, bold: bool = False
    ) -> pygame.Surface:
        return _lettering(words, colour, round(size * self.scale), bold)

    def text(
        self, words: str, colour: Colour, size: float, *, bold: bool = False, **anchor: Any
    ) -> pygame.Rect:
        """Write at an anchor of `pygame.Rect`, such as `center=`. Returns the area covered."""
        image = self.lettering(words, colour, size, bold=bold)
        area = image.get_rect(**anchor)
        self.surface.blit(image, area)
        return area

    def chip(
        self, words: str, ink: Colour, paper: Colour, size: float, **anchor: Any
    ) -> pygame.Rect:
        """Bold text on a rounded card."""
        image = self.lettering(words, ink, size, bold=True)
        height = round(1.75 * size * self.scale)
        area = pygame.Rect(0, 0, max(height, image.width + 0.9 * size * self.scale), height)
        area = area.move_to(**anchor)
        self.card(paper, area)
        self.surface.blit(image, image.get_rect(center=area.center))
        return area


def scale_for(size: tuple[int, int]) -> float:
    return min(size[0] / DESIGN_SIZE[0], size[1] / DESIGN_SIZE[1] * 1.15, 4.0)


def forget_fonts() -> None:
    """Fonts die with `pygame.quit`."""
    _font.cache_clear()


def _without_repeats(points: FloatArray) -> FloatArray:
    """Drop each point that shares its pixel with the one before: most of a real coastline."""
    pixels = np.round(points)
    return points[np.diff(pixels, axis=0, prepend=np.inf).any(axis=1)]


@functools.lru_cache(maxsize=64)
def _font(pixels: int, bold: bool) -> pygame.font.Font:
    return pygame.font.Font(pygame.font.match_font(FONTS, bold=bold), max(pixels, 4))


@functools.lru_cache(maxsize=512)
def _lettering(words: str, colour: Colour, pixels: int, bold: bool) -> pygame.Surface:
    return _font(pixels, bold).render(words, True, colour)


@functools.lru_cache(maxsize=256)
def _rounded(size: tuple[int, int], radius: int, colour: Colour, opacity: float) -> pygame.Surface:
    large = pygame.Surface((size[0] * OVERSAMPLING, size[1] * OVERSAMPLING), pygame.SRCALPHA)
    large.fill((*colour, 0))
    ink = (*colour, round(255 * opacity))
    pygame.draw.rect(large, ink, large.get_rect(), border_radius=radius * OVERSAMPLING)
    return pygame.transform.smoothscale(large, size)
