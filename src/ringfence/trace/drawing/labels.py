"""Places for labels, so that none prints over another or seems to belong to the wrong point.

Each label in turn takes the best free place of a fixed set round its point: the greedy method in
Christensen, Marks and Shieber, "An empirical study of algorithms for point-feature label placement"
(1995). A label that is not clearly nearest to its own point gets a leader line to it. A label with
no free place is left out, so the most important must come first. So is one that would hide a point
or lie far from its own, unless it is `needed`.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import FloatArray
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import CENTRE, Box, Canvas, Pixel, clipped

# The places, best first: at each gap from the point, ever further round from the angle asked for.
# Only a label at the first gap can go without a leader.
_GAPS = 15, 30, 48, 70
_TURNS = [math.radians(turn) for turn in (0, 30, -30, 60, -60, 90, -90, 120, -120, 150, -150, 180)]
# What a place can have against it. The one with the least sum is taken.
_LEADER, _ON_LINE, _LEADER_BLOCKED, _BESIDE_DOT, _ON_DOT = 1, 2, 3, 4, 16
# The room that a dot takes round its centre, in pixels.
_DOT = 6
# With more dots than this near a point, no place is clear of them, so only a leader helps.
_CROWD = 60


class Labels:
    """Finds room within `bounds`, off all writing, and if it can off the `dots` and `segments`."""

    def __init__(
        self, canvas: Canvas, bounds: Box, dots: FloatArray, segments: ArrayLike = ()
    ) -> None:
        self._canvas, self._bounds, self._dots = canvas, bounds, dots
        self._segments = clipped(np.reshape(segments, (-1, 2, 2)), bounds).tolist()
        # Points along the leaders so far. A label beside a leader would seem to belong to it.
        self._leaders: list[Pixel] = []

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
        if box := self._place(self._canvas.text_size(words, 15), pixel, angle, needed):
            if len(self._dots) > _CROWD:  # It may lie on dots, which must not show through.
                self._canvas.card(palette.BACKGROUND, box)
            self._canvas.text(words, colour, 15, box.at(CENTRE), CENTRE)

    def chip(self, words: str, pixel: FloatArray, angle: float) -> None:
        """As `write`, on a card."""
        if box := self._place(self._canvas.chip_size(words, 15), pixel, angle, needed=True):
            self._canvas.chip(words, palette.BACKGROUND, palette.TEXT, 15, box.at(CENTRE), CENTRE)

    def _place(self, size: Pixel, pixel: FloatArray, angle: float, needed: bool) -> Box | None:
        """The box for a label, if it has room. This draws its leader, if it needs one."""
        (x, y), scale = pixel.tolist(), self._canvas.scale
        if not self._bounds.holds(Box(x, y, 0, 0)):
            return None
        room = _DOT * scale
        apart = np.maximum(*np.abs(self._dots - pixel).T)
        near = self._dots[(apart > 0.5) & (apart < _GAPS[-1] * scale + max(size) + room)]
        is_crowded = len(near) > _CROWD
        dots = self._leaders + ([] if is_crowded else near.tolist())
        gaps = _GAPS[is_crowded : None if needed else -1]

        best, leader, least = None, None, math.inf
        for gap, turn in product(gaps, _TURNS):
            is_led = gap > _GAPS[0]
            faults = _LEADER * is_led
            if least <= faults:
                break
            across, down = math.cos(angle + turn), math.sin(angle + turn)
            end = x + gap * scale * across, y + gap * scale * down
            longer = 2 * max(abs(across), abs(down))
            box = Box.placed(*size, end, (0.5 - across / longer, 0.5 - down / longer))
            if not (self._bounds.holds(box) and self._canvas.is_blank(box.grown(scale))):
                continue
            clearance = box.distance_to(dots)
            is_ambiguous = not is_led and clearance < gap * scale + room / 2
            if is_ambiguous or (clearance < room and not needed):
                continue
            faults += _BESIDE_DOT * (clearance < 2 * room) + _ON_DOT * (clearance < room)
            if faults < least:
                faults += _ON_LINE * any(box.meets(*segment) for segment in self._segments)
            if faults < least and is_led:
                faults += _LEADER_BLOCKED * self._is_blocked(_along((x, y), end), dots)
            if faults < least:
                best, leader, least = box, end if is_led else None, faults
        if leader:
            self._canvas.lines(palette.MUTED, [(x, y), leader], 1)
            self._leaders += _along((x, y), leader)
        return best

    def _is_blocked(self, leader: list[Pixel], dots: list[Pixel]) -> bool:
        room = _DOT * self._canvas.scale
        return any(math.dist(*pair) < room for pair in product(leader, dots)) or any(
            box.meets(leader[0], leader[-1]) for box in self._canvas.written
        )


def _along(start: Pixel, end: Pixel) -> list[Pixel]:
    """Points on a leader, but for its start, which is always on a dot."""
    return [
        (start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1]))
        for share in (0.4, 0.55, 0.7, 0.85, 1)
    ]
