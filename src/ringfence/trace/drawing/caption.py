"""The words above a picture."""

import textwrap
from typing import NamedTuple

from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Box, Canvas, Pixel
from ringfence.trace.drawing.stage import MARGIN

HEIGHT = 92


class Caption(NamedTuple):
    """A verdict in a word, the sentence that gives its reason, and a line of background."""

    badge: str
    colour: palette.Colour
    sentence: str
    detail: str


def draw_caption(canvas: Canvas, caption: Caption, top: float) -> None:
    scale, width = canvas.scale, canvas.box.width
    canvas.card(palette.BACKGROUND, Box(0, top, width, HEIGHT * scale), 0)
    left, right, middle = MARGIN * scale, width - MARGIN * scale, top + 34 * scale
    badge = canvas.chip(caption.badge, palette.BACKGROUND, caption.colour, 18, (left, middle))
    start = badge.right + 14 * scale
    _write(canvas, caption.sentence, palette.TEXT, (20, 20), (start, middle), right - start)
    _write(
        canvas, caption.detail, palette.MUTED, (16, 14), (left, middle + 39 * scale), right - left
    )


def _write(
    canvas: Canvas, words: str, ink: palette.Colour, sizes: tuple[int, int], at: Pixel, room: float
) -> None:
    """In one line of the first size, or else in two of the second, made smaller if they must be."""
    lines, size = [words], float(sizes[0])
    if canvas.text_width(words, size) > room:
        first, *rest = textwrap.wrap(words, len(words) * 3 // 5)
        lines = [first, " ".join(rest)]
        size = min(canvas.size_to_fit(line, sizes[1], room) for line in lines)
    for row, line in enumerate(lines):
        shift = (row - (len(lines) - 1) / 2) * 1.25 * size * canvas.scale
        canvas.text(line, ink, size, (at[0], at[1] + shift))
