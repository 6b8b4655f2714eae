"""The words above a picture."""

import unicodedata
from typing import NamedTuple

from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Box, Canvas


class Caption(NamedTuple):
    """A verdict in a word, the sentence that gives its reason, and a line of background."""

    badge: str
    colour: palette.Colour
    sentence: str
    detail: str

    def draw(self, canvas: Canvas, room: Box) -> float:
        """Write from the top of `room`, in as many lines as it takes. Returns where they end."""
        gap, line = 8 * canvas.scale, canvas.text_size("", 18)[1]
        at = room.left, room.top + line / 2
        badge = canvas.chip(self.badge, palette.BACKGROUND, self.colour, 15, at)
        end = canvas.paragraph(self.sentence, palette.TEXT, 18, room, indent=badge.width + gap)
        return canvas.paragraph(self.detail, palette.MUTED, 15, room._replace(top=end + gap))


def literal(text: str, longest: int = 40) -> str:
    """Users' text on one line, without the control characters that an SVG cannot hold."""
    line = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)
    return line if len(line) <= longest else line[: longest - 1] + "…"
