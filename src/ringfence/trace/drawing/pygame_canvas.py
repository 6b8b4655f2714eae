"""A canvas that makes anti-aliased pixels, for the playground and for GIFs."""

import contextlib
import functools
import math

import numpy as np
import pygame
import pygame.freetype

from ringfence.core.arrays import FloatArray
from ringfence.core.outlines import Outlines
from ringfence.shapes.polygon import polygon_of
from ringfence.trace.drawing.canvas import DASH, DASH_GAP, Box, Canvas, Pixel
from ringfence.trace.drawing.palette import Colour

FONTS = "inter,segoeui,helveticaneue,notosans,liberationsans,dejavusans,arial"
# pygame's own rounded shapes are jagged, so they are drawn this much larger and shrunk.
OVERSAMPLING = 4
# Past this many segments, most of a real coastline's are within one pixel.
MANY_SEGMENTS = 1000


class PygameCanvas(Canvas):
    def __init__(self, surface: pygame.Surface, scale: float) -> None:
        super().__init__(surface.get_size(), scale)
        self.surface = surface

    def fill(self, colour: Colour, outlines: Outlines, opacity: float = 1.0) -> None:
        # Our own mask, since pygame's polygons have no holes and walk every row off the screen.
        if not len(outlines.vertices):
            return
        corners = outlines.vertices.min(axis=0), outlines.vertices.max(axis=0) + 1
        (left, top), (right, bottom) = np.clip(corners, 0, self.box[2:]).astype(int).tolist()
        if left < right and top < bottom:
            mask = polygon_of(outlines).mask(
                (bottom - top, right - left), transform=(1, 0, left - 0.5, 0, 1, top - 0.5)
            )
            layer = pygame.image.frombytes(mask.tobytes(), mask.shape[::-1], "P")
            layer.set_palette_at(1, colour)
            layer.set_colorkey(0)
            layer.set_alpha(round(255 * opacity))
            self.surface.blit(layer, (left, top))

    def card(self, colour: Colour, box: Box, radius: float = 6) -> None:
        area = pygame.Rect([round(side) for side in box])
        if radius:
            self.surface.blit(_rounded(area.size, round(radius * self.scale), colour, 1.0), area)
        else:
            self.surface.fill(colour, area)

    def text_width(self, words: str, size: float, *, bold: bool = False) -> float:
        return _width(words, round(size * self.scale), bold)

    def _lines(self, colour: Colour, segments: FloatArray, width: float, dashed: bool) -> None:
        if dashed:
            segments = np.concatenate([self._dashes(*segment) for segment in segments])
        if len(segments) > MANY_SEGMENTS:
            segments = segments.round()
            segments = segments[(segments[:, 0] != segments[:, 1]).any(axis=1)]
        for start, end in segments.tolist():
            # pygame measures a width along an axis, which makes diagonals thin.
            dx, dy = abs(end[0] - start[0]), abs(end[1] - start[1])
            slant = math.hypot(dx, dy) / max(dx, dy) if dx or dy else 1
            pixels = max(1, round(width * self.scale * slant))
            pygame.draw.aaline(self.surface, colour, start, end, pixels)

    def _dashes(self, start: FloatArray, end: FloatArray) -> FloatArray:
        count = max(1, round(math.dist(start, end) / ((DASH + DASH_GAP) * self.scale)))
        shares = np.add.outer(np.arange(count), (0, DASH / (DASH + DASH_GAP))) / count
        return start + shares[..., np.newaxis] * (end - start)

    def _dots(self, colour: Colour, centres: FloatArray, radius: float, opacity: float) -> None:
        side = 2 * max(1, round(radius * self.scale)) + 1
        sprite = _rounded((side, side), side, colour, opacity)
        self.surface.fblits([(sprite, corner) for corner in (centres.round() - side // 2).tolist()])

    def _text(
        self, words: str, colour: Colour, size: float, bold: bool, at: Pixel, across: float
    ) -> None:
        image = _lettering(words, colour, round(size * self.scale), bold)
        box = Box.placed(*image.size, at, (across, 0.5))
        self.surface.blit(image, (round(box.left), round(box.top)))


def start_fonts() -> None:
    """Call this before drawing. Any fonts that were loaded may have died in a `pygame.quit`."""
    pygame.font.init()
    _font.cache_clear()


@functools.lru_cache(maxsize=1024)
def _width(words: str, pixels: int, bold: bool) -> int:
    return _font(_font_file(words, bold), pixels).size(words)[0]


@functools.lru_cache(maxsize=512)
def _lettering(words: str, colour: Colour, pixels: int, bold: bool) -> pygame.Surface:
    if not _width(words, pixels, bold):  # SDL refuses text of no width, such as a lone joiner.
        words = " "
    return _font(_font_file(words, bold), pixels).render(words, True, colour)


@functools.lru_cache(maxsize=64)
def _font(file: str | None, pixels: int) -> pygame.font.Font:
    return pygame.font.Font(file, max(pixels, 4))


def _font_file(words: str, bold: bool) -> str | None:
    return _font_with("".join(sorted({letter for letter in words if not letter.isascii()})), bold)


@functools.lru_cache(maxsize=256)
def _font_with(letters: str, bold: bool) -> str | None:
    """Our usual font, or else the installed one that lacks fewest of the letters."""
    usual = pygame.font.match_font(FONTS, bold=bold)
    if not letters or not _lacking(usual, letters):
        return usual
    others = (pygame.font.match_font(name, bold=bold) for name in sorted(pygame.font.get_fonts()))
    return min([usual, *others], key=lambda file: _lacking(file, f"{letters}a1"))


def _lacking(file: str | None, letters: str) -> int:
    pygame.freetype.init()
    with contextlib.suppress(OSError, pygame.error):  # A font that FreeType cannot scale.
        return pygame.freetype.Font(file, 12).get_metrics(letters).count(None)  # type: ignore[arg-type]
    return len(letters)


@functools.lru_cache(maxsize=256)
def _rounded(size: tuple[int, int], radius: int, colour: Colour, opacity: float) -> pygame.Surface:
    large = pygame.Surface((size[0] * OVERSAMPLING, size[1] * OVERSAMPLING), pygame.SRCALPHA)
    large.fill((*colour, 0))
    ink = (*colour, round(255 * opacity))
    pygame.draw.rect(large, ink, large.get_rect(), border_radius=radius * OVERSAMPLING)
    return pygame.transform.smoothscale(large, size)
