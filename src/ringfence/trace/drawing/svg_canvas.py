"""A canvas that makes SVG elements."""

import functools
import unicodedata
from collections.abc import Iterator
from html import escape

import numpy as np

from ringfence.core.arrays import FloatArray
from ringfence.core.outlines import Outlines
from ringfence.trace.drawing.canvas import DASH, DASH_GAP, Box, Canvas, Pixel
from ringfence.trace.drawing.palette import Colour, css

_FONTS = "Inter,'Segoe UI','Helvetica Neue','Noto Sans','Liberation Sans',Arial,sans-serif"
_TEXT_ANCHORS = {0.0: "", 0.5: ' text-anchor="middle"', 1.0: ' text-anchor="end"'}
# A run of so few dots or segments is not worth cutting up.
_SHORT_RUN = 8


class SvgCanvas(Canvas):
    """`elements` holds the markup of each shape, from back to front."""

    def __init__(self, size: tuple[int, int], memory: dict[bytes, str] | None = None) -> None:
        """The steps of one trace share a `memory`, so that what they share is written once."""
        super().__init__(size, scale=1)
        self.elements: list[str] = []
        self._memory = {} if memory is None else memory

    def document(self, title: str, zoom: float = 1) -> str:
        """The whole picture. `title` is what a screen reader says."""
        width, height = self.box[2:]
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width * zoom:g}" height="{height * zoom:g}" '
            f'role="img" font-family="{_FONTS}" fill="none" '
            'fill-rule="evenodd" stroke-linecap="round" stroke-linejoin="round" '
            'style="max-width:100%;height:auto">'
            f"<title>{escape(title)}</title><g>{''.join(self.elements)}</g></svg>"
        )

    def fill(self, colour: Colour, outlines: Outlines, opacity: float = 1.0) -> None:
        key = b"fill" + b"".join(array.tobytes() for array in outlines)
        if key not in self._memory:
            # A path for each part, since parts that overlap make no hole.
            self._memory[key] = "".join(
                f'<path d="{"".join(f"M{_pairs(ring)}Z" for ring in rings if len(ring))}"/>'
                for rings in outlines.parts()
            )
        self.elements.append(f'<g fill="{css(colour)}"{_opacity(opacity)}>{self._memory[key]}</g>')

    def card(self, colour: Colour, box: Box, radius: float = 6) -> None:
        x, y, width, height = map(_number, box)
        self.elements.append(
            f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}" '
            f'fill="{css(colour)}"/>'
        )

    def text_width(self, words: str, size: float, *, bold: bool = False) -> float:
        return sum(map(_letter_width, words)) * size * (1.12 if bold else 1)

    def _lines(self, colour: Colour, segments: FloatArray, width: float, dashed: bool) -> None:
        dashes = f' stroke-dasharray="{DASH - width} {DASH_GAP + width}"' * dashed
        self._strokes(segments, f'stroke="{css(colour)}" stroke-width="{width:g}"{dashes}')

    def _dots(self, colour: Colour, centres: FloatArray, radius: float, opacity: float) -> None:
        # A line of no length with round ends is a dot, in a third of the bytes of a <circle>.
        style = f'stroke="{css(colour)}" stroke-width="{2 * radius:g}"{_opacity(opacity)}'
        self._strokes(np.stack([centres, centres], axis=1), style)

    def _text(
        self, words: str, colour: Colour, size: float, bold: bool, at: Pixel, across: float
    ) -> None:
        style = _TEXT_ANCHORS[across] + ' font-weight="700"' * bold
        self.elements.append(
            f'<text x="{_number(at[0])}" y="{_number(at[1] + 0.35 * size)}" font-size="{size:g}" '
            f'fill="{css(colour)}"{style}>{escape(words)}</text>'
        )

    def _strokes(self, segments: FloatArray, style: str) -> None:
        for run in _stable_runs(segments):
            key = run.tobytes()
            if key not in self._memory:
                self._memory[key] = _path_steps(run)
            self.elements.append(f'<path {style} d="{self._memory[key]}"/>')


def _stable_runs(rows: FloatArray) -> Iterator[FloatArray]:
    """Cut rows into O(log n) runs, most of which stay the same if the last few rows change.

    A stack, or the edges tested so far, changes only at its end. So the n steps of a trace have
    O(n log n) rows in distinct runs, where whole paths would have O(n²).
    """
    while len(rows) > _SHORT_RUN:
        size = 1 << (len(rows).bit_length() - 2)
        yield rows[:size]
        rows = rows[size:]
    if len(rows):
        yield rows


def _path_steps(segments: FloatArray) -> str:
    steps, pen = [], None
    for start, end in segments.round(1).tolist():
        if start != pen:
            steps.append(f"M{start[0]:g} {start[1]:g}{'h0' * (start == end)}")
        if start != end:
            steps.append(f"L{end[0]:g} {end[1]:g}")
        pen = end
    return "".join(steps)


def _pairs(ring: FloatArray) -> str:
    rounded = ring.round(1)
    moved = rounded[np.diff(rounded, axis=0, prepend=np.inf).any(axis=1)]
    return " ".join(f"{x:g} {y:g}" for x, y in moved.tolist())


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def _opacity(opacity: float) -> str:
    return f' opacity="{opacity:g}"' if opacity < 1 else ""


@functools.lru_cache(maxsize=4096)
def _letter_width(letter: str) -> float:
    """As a share of the type size. The viewer picks the font, so this errs on the wide side."""
    if letter in "mwMW@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.0
    if letter in " .,:;'!|()Iijlft":
        return 0.33
    return 0.6 if letter.islower() or letter.isdigit() else 0.74
