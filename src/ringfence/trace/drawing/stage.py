"""From the user's coordinates to pixels: a `Board` holds the points, and a `Stage` shows it."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import FloatArray
from ringfence.core.outlines import Outlines
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import CENTRE, Box, Canvas

# The board is centred on zero, with y up. A spot is a place on it, in board units.
HALF_SIZE = np.array([8.5, 5.0])
# The user's points fill this much of it.
FILLED = 0.9
# How near, in board units, the mouse must be to pick a point up.
REACH = 0.3
LEAST_ZOOM, MOST_ZOOM = 2.0**-4, 2.0**20
# The pixels between the sides of a wide picture and its text.
MARGIN = 28


@dataclass(frozen=True)
class Board:
    """A map between the user's coordinates, which the algorithms see, and board units.

    Coordinates are first scaled by a power of two, so that nothing overflows or underflows.
    Zooming changes the map and not the board, so what is in reach on the screen stays the same.
    """

    exponent: int = 0
    centre: tuple[float, float] = (0.0, 0.0)
    unit: float = 1.0
    zoom: float = 1.0

    @classmethod
    def around(cls, points: FloatArray) -> Self:
        if not len(points):
            return cls()
        exponent = math.frexp(np.abs(points).max())[1]
        scaled = np.ldexp(points, -exponent)
        low, high = scaled.min(axis=0), scaled.max(axis=0)
        unit = ((high - low) / (2 * FILLED * HALF_SIZE)).max()
        x, y = (low + high) / 2
        return cls(exponent, (x, y), max(unit, 2.0**-60) if unit else 1 / 16)

    def zoomed(self, factor: float, spot: ArrayLike) -> Self:
        """Magnified about a spot, which keeps the point that it had."""
        zoom = min(max(self.zoom * factor, LEAST_ZOOM), MOST_ZOOM)
        unit = self.unit * self.zoom / zoom
        x, y = self.centre + np.asarray(spot) * (self.unit - unit)
        return replace(self, centre=(x, y), unit=unit, zoom=zoom)

    def panned(self, step: ArrayLike) -> Self:
        """With every point moved by so many board units."""
        x, y = self.centre - np.asarray(step) * self.unit
        return replace(self, centre=(x, y))

    def place(self, points: ArrayLike) -> FloatArray:
        """Where the user's points are on the board."""
        return (np.ldexp(points, -self.exponent) - self.centre) / self.unit

    def length(self, length: float) -> float:
        """One of the user's lengths in board units."""
        return math.ldexp(length, -self.exponent) / self.unit

    def point_at(self, spot: ArrayLike) -> FloatArray:
        """The user's point at a spot, on a binary grid about a pixel fine.

        Points on such a grid can be exactly level or collinear, which makes the rare cases show.
        """
        grain = 2.0 ** math.floor(math.log2(self.unit / 64))
        scaled = np.round((np.asarray(spot) * self.unit + self.centre) / grain) * grain
        with np.errstate(over="ignore"):
            return np.ldexp(scaled, self.exponent).clip(-sys.float_info.max, sys.float_info.max)

    def nearest(self, points: FloatArray, spot: FloatArray, reach: float = REACH) -> int | None:
        """The point nearest to a spot, if any is within reach."""
        distances = np.hypot(*(self.place(points) - spot).T)
        return int(distances.argmin()) if (distances <= reach).any() else None

    def grid(self) -> tuple[FloatArray, float]:
        """The spot of one crossing of the grid, and the gap between its lines.

        In the user's coordinates the lines are at the multiples of a power of two.
        """
        gap = 2.0 ** round(math.log2(self.unit))
        return -np.fmod(self.centre, gap) / self.unit, gap / self.unit

    def point_near(self, spot: FloatArray) -> FloatArray:
        """`point_at` a spot, or at the crossing of the grid that it is almost on."""
        origin, gap = self.grid()
        crossing = origin + np.round((spot - origin) / gap) * gap
        return self.point_at(crossing if math.dist(spot, crossing) < REACH / 3 else spot)


class Stage:
    """The part of a canvas that shows the board. `unit` is the pixels in a board unit."""

    def __init__(self, box: Box, board: Board) -> None:
        self.box, self.board = box, board
        self.unit = float(max((box[2:] / (2 * HALF_SIZE)).min(), 1))

    @classmethod
    def filled(cls, box: Box, points: FloatArray, room: Box) -> Self:
        """A stage on which the points are as large as fits in `room`, a part of `box`."""
        board = Board.around(points)
        stage, spread = cls(box, board), 2 * np.abs(board.place(points)).max(axis=0, initial=0)
        if spread.any():
            stage.unit = float(1 / (spread / room[2:]).max())
        stage.board = board.panned(stage.spot(room.at(CENTRE)))
        return stage

    def pixels(self, points: ArrayLike) -> FloatArray:
        """Where the user's points are on the canvas."""
        return self._pixels_of(self.board.place(points))

    def outlines(self, outlines: Outlines) -> Outlines:
        return outlines._replace(vertices=self.pixels(outlines.vertices))

    def length(self, length: float) -> float:
        """One of the user's lengths in pixels."""
        return self.board.length(length) * self.unit

    def spot(self, pixel: ArrayLike) -> FloatArray:
        """The spot on the board under a pixel."""
        return np.subtract(pixel, self.box.at(CENTRE)) / (self.unit, -self.unit)

    def draw_grid(self, canvas: Canvas) -> None:
        box, (origin, gap) = self.box, self.board.grid()
        canvas.card(palette.BACKGROUND, box, 0)
        reach = int(max(box[2:]) / (gap * self.unit) / 2) + 2
        crossings = self._pixels_of(origin + gap * np.arange(-reach, reach + 1)[:, np.newaxis])
        columns, rows = crossings.round().T.tolist()
        lines = [(x, box.top, x, box.bottom) for x in columns if box.left <= x <= box.right]
        lines += [(box.left, y, box.right, y) for y in rows if box.top <= y <= box.bottom]
        canvas.lines(palette.GRID, lines, 1 / canvas.scale)

    def _pixels_of(self, spots: FloatArray) -> FloatArray:
        return spots * (self.unit, -self.unit) + self.box.at(CENTRE)
