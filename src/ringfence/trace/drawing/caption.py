"""The words above a picture."""

import textwrap
from typing import NamedTuple

from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Box, Canvas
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
    lines, size = _broken(canvas, caption.sentence, right - start)
    for row, line in enumerate(lines):
        shift = (row - (len(lines) - 1) / 2) * 1.25 * size * scale
        canvas.text(line, palette.TEXT, size, (start, middle + shift))
    size = canvas.size_to_fit(caption.detail, 16, right - left)
    canvas.text(caption.detail, palette.MUTED, size, (left, middle + 39 * scale))


def _broken(canvas: Canvas, sentence: str, room: float) -> tuple[list[str], float]:
    """The sentence in one line or two, and a type size at which they fit."""
    if canvas.text_width(sentence, 20) <= room:
        return [sentence], 20
    first, *rest = textwrap.wrap(sentence, len(sentence) * 3 // 5)
    lines = [first, " ".join(rest)]
    return lines, min(canvas.size_to_fit(line, 20, room) for line in lines)
