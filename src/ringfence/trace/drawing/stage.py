"""The stage: the part of a canvas that shows the board."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.board import HALF_SIZE, Board
from ringfence.trace.drawing.canvas import CENTRE, Box, Canvas

MARGIN = 28
# A stage of fewer pixels across is laid out for a phone.
NARROW = 500
# The square pixels that a point needs, to be marked and named without hiding the picture.
ROOM_FOR_A_MARK = 4000


class Stage:
    """`unit` is the pixels in a board unit. The board keeps `padding` pixels from the sides."""

    def __init__(self, box: Box, board: Board, padding: float = 0) -> None:
        self.box, self.board = box, board
        self.unit = float(max((box.grown(-padding)[2:] / (2 * HALF_SIZE)).min(), 1))

    @classmethod
    def filled(cls, box: Box, points: FloatArray, room: Box) -> Self:
        """A stage on which the points are as large as fits in `room`, a part of `box`."""
        board = Board.around(points)
        stage, spread = cls(box, board), 2 * np.abs(board.place(points)).max(axis=0, initial=0)
        if spread.any():
            stage.unit = float(1 / (spread / room[2:]).max())
        stage.board = board.panned(stage.spot(room.at(CENTRE)))
        return stage

    @property
    def is_narrow(self) -> bool:
        return self.box.width < NARROW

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

    def few_in_view(self, pixels: FloatArray, most: int) -> IntArray:
        """The rows that are on the stage, or none if their marks would hide the picture."""
        rows = np.flatnonzero(self.box.covers(pixels))
        most = min(most, int(self.box.width * self.box.height / ROOM_FOR_A_MARK))
        return rows if len(rows) <= most else rows[:0]

    def draw_grid(self, canvas: Canvas) -> None:
        box, (origin, gap) = self.box, self.board.grid()
        canvas.card(palette.BACKGROUND, box, 0)
        reach = int(max(box[2:]) / (gap * self.unit) / 2) + 2
        crossings = self._pixels_of(origin + gap * np.arange(-reach, reach + 1)[:, np.newaxis])
        columns, rows = crossings.round().T.tolist()
        lines = [(x, box.top, x, box.bottom) for x in _between(columns, box.left, box.right)]
        lines += [(box.left, y, box.right, y) for y in _between(rows, box.top, box.bottom)]
        canvas.lines(palette.GRID, lines, 1 / canvas.scale)

    def _pixels_of(self, spots: FloatArray) -> FloatArray:
        return spots * (self.unit, -self.unit) + self.box.at(CENTRE)


def _between(values: Iterable[float], low: float, high: float) -> list[float]:
    return [value for value in values if low <= value <= high]
