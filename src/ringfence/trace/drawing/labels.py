"""Places for labels, so that none prints over another or seems to belong to the wrong point.

Each label in turn takes the best free place of a fixed set round its point: the greedy method in
Christensen, Marks and Shieber, "An empirical study of algorithms for point-feature label placement"
(1995). A label that is not clearly nearest to its own point gets a leader line to it. A label with
no free place is left out, so the most important must come first. So is one that would hide a point
or lie far from its own, unless it is `needed`.
"""

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import CENTRE, Box, Canvas, clipped

# The places, best first: at each gap from the point, ever further round from the angle asked for.
_TURNS, _GAPS = (
    grid.ravel()
    for grid in np.meshgrid(
        np.radians([0, 30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180]), [15, 30, 48, 70]
    )
)
_IS_FAR = _GAPS[0] < _GAPS
# The room that a dot takes round its centre, in pixels.
_DOT = 6
# With more dots than this near a point, no place is clear of them, so only a leader helps.
_CROWD = 150
# Leaders are tested for obstacles at these shares of their length.
_ALONG = np.linspace(0.3, 1, 8)[:, np.newaxis]


class Labels:
    """Finds room within `bounds`, off all writing, and if it can off the `dots` and `segments`."""

    def __init__(
        self, canvas: Canvas, bounds: Box, dots: FloatArray, segments: ArrayLike = ()
    ) -> None:
        self._canvas, self._bounds, self._dots = canvas, bounds, dots
        self._segments = clipped(np.reshape(segments, (-1, 2, 2)), bounds)

    def write(
        self,
        words: str,
        pixel: FloatArray,
        angle: float,
        colour: palette.Colour = palette.MUTED,
        *,
        needed: bool = True,
    ) -> None:
        """Name the point at a pixel, on the side that `angle` points to if there is room."""
        if at := self._place(self._canvas.text_size(words, 15), pixel, angle, needed):
            self._canvas.text(words, colour, 15, at, CENTRE)

    def chip(self, words: str, pixel: FloatArray, angle: float) -> None:
        """As `write`, on a card."""
        if at := self._place(self._canvas.chip_size(words, 14), pixel, angle, needed=True):
            self._canvas.chip(words, palette.BACKGROUND, palette.TEXT, 14, at, CENTRE)

    def _place(
        self, size: tuple[float, float], pixel: FloatArray, angle: float, needed: bool
    ) -> tuple[float, float] | None:
        """The centre for a label, if it has room. This draws its leader, if it needs one."""
        if not self._bounds.covers(pixel):
            return None
        scale, half = self._canvas.scale, np.divide(size, 2)
        ways = np.column_stack([np.cos(angle + _TURNS), np.sin(angle + _TURNS)])
        gaps, room = _GAPS * scale, _DOT * scale
        ends = pixel + gaps[:, np.newaxis] * ways
        centres = ends + half * ways / np.abs(ways).max(axis=1, keepdims=True)
        free = self._within_bounds(centres, half) & self._canvas.is_blank(centres, half + scale)

        apart = np.maximum(*np.abs(self._dots - pixel).T)
        others = self._dots[(apart > 0.5) & (apart < gaps[-1] + max(size) + room)]
        if is_crowded := len(others) > _CROWD:
            others = others[:0]
        nearest = _distances(centres, half, others)
        led = _IS_FAR | (nearest < gaps + room / 2) | is_crowded
        free &= ~led | _IS_FAR  # A shorter leader could not be seen.
        if not needed:
            free &= (nearest >= room) & (_GAPS[-1] > _GAPS)
        leaders = pixel + _ALONG * (ends - pixel)[:, np.newaxis]
        # Worse faults weigh more. Of places that weigh the same, `argmin` takes the first.
        faults = led + 2 * _are_crossed(centres, half, self._segments)
        faults += 4 * (nearest < gaps.clip(max=2 * room)) * led + 16 * (nearest < room)
        if faults[free].all():
            samples = leaders.reshape(-1, 2)
            blocked = _distances(samples, np.zeros(2), others) < room
            blocked |= ~self._canvas.is_blank(samples, 0)
            faults += 3 * led * blocked.reshape(len(ends), -1).any(axis=1)
        if not free.any():
            return None
        best = np.flatnonzero(free)[faults[free].argmin()]
        if led[best]:
            self._canvas.lines(palette.MUTED, [pixel, ends[best]], 1)
            self._dots = np.vstack([self._dots, leaders[best]])
        return tuple(centres[best])

    def _within_bounds(self, centres: FloatArray, half: FloatArray) -> BoolArray:
        return self._bounds.covers(centres - half) & self._bounds.covers(centres + half)


def _are_crossed(centres: FloatArray, half: FloatArray, segments: FloatArray) -> BoolArray:
    """For each box, whether a segment meets it: no axis, nor the segment's normal, parts them."""
    middles, reaches = segments.mean(axis=1), (segments[:, 1] - segments[:, 0]) / 2
    offsets, normals = centres[:, np.newaxis] - middles, reaches[:, ::-1] * (1, -1)
    overlaps = (np.abs(offsets) < half + np.abs(reaches)).all(axis=2)
    straddles = np.abs((offsets * normals).sum(axis=2)) < np.abs(normals) @ half
    return np.any(overlaps & straddles, axis=1)


def _distances(centres: FloatArray, half: FloatArray, dots: FloatArray) -> FloatArray:
    """From each box, given by its centre and half its size, to the nearest dot."""
    x, y = (
        np.maximum(np.abs(centres[:, [axis]] - dots[:, axis]) - half[axis], 0) for axis in (0, 1)
    )
    return np.sqrt((x * x + y * y).min(axis=1, initial=np.inf))
