"""The pictures and sentences of the CCW test."""

import math

import numpy as np

from ringfence.core.answers import Location
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.errors import counted
from ringfence.trace import CcwTest, ray_cast
from ringfence.trace.common import on_edge
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import CENTRE, Box, Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.painters.base import MOST_LABELS, few_in_view, led_by
from ringfence.trace.drawing.painters.point_test import PLACES, PointTestPainter
from ringfence.trace.drawing.palette import faded
from ringfence.trace.drawing.stage import Stage

SIGN_COLOURS = {1: palette.GREEN, 0: palette.YELLOW, -1: palette.PINK}
SIGN_MARKS = {1: "+", 0: "0", -1: "\N{MINUS SIGN}"}
WARNING = "The test takes each edge as an endless line, which is safe only in a convex polygon."


class CcwPainter(PointTestPainter):
    algorithm = "CCW test"

    def __init__(self, test: CcwTest, *, named: bool = True) -> None:
        super().__init__(test, named=named)
        self._point, self.signs = test.point or (), np.array(test.signs, np.int8)
        self._left = -1 if test.plane == "xz" else 1
        self._rule = (
            f"Follow each arrow: {SIGN_MARKS[self._left]} has the point on the left, "
            f"{SIGN_MARKS[-self._left]} on the right. It is inside when all agree."
        )

    def _opening(self) -> Caption:
        sentence = "Walk round the polygon, and test which side of each edge the point is on."
        return Caption("WALK", palette.BLUE, sentence, self._rule)

    def _edge_caption(self, edge: int) -> Caption:
        sign, name = int(self.signs[edge]), f"edge {self._edge_name(edge)}"
        if not sign:
            return Caption("IN LINE", SIGN_COLOURS[0], self._in_line(edge, name), self._rule)
        side, other = ("left", "right") if sign == self._left else ("right", "left")
        agrees, differs = sign in self.signs[:edge], -sign in self.signs[:edge]
        outcome = {
            (False, False): f"so to be inside it must be {side} of the rest",
            (True, False): f"and {other} of none so far, so it may still be inside",
            (False, True): f"but was {other} of an earlier one, so the test says outside",
            (True, True): "but the signs are already mixed, so the test still says outside",
        }[agrees, differs]
        sentence = f"The point is {side} of {name}, {outcome}."
        return Caption(side.upper(), SIGN_COLOURS[sign], sentence, self._rule)

    def _in_line(self, edge: int, name: str) -> str:
        start, end = self.edges[edge].tolist()
        if on_edge(start, end, self._point):
            return f"The point is exactly on {name}, so it is on neither side."
        if start == end:
            return f"The ends of {name} are the same, so it has no sides and decides nothing."
        return f"The point is in line with {name} but beyond its ends, so that decides nothing."

    def _answer(self) -> Caption:
        if self.polygon.is_convex:
            return self._verdict(f"{self._tally()}, so it is {PLACES[self.location]}.", self._rule)
        truth = ray_cast(self.polygon, self._point).location
        says = f"The signs say {self.location.name.lower()}"
        if truth is self.location:
            sentence = f"{says}, which is true here but not for every point."
            return Caption("NOT CONVEX", palette.ORANGE, sentence, WARNING)
        return Caption(
            "WRONG", palette.ORANGE, f"{says}, but the point is {PLACES[truth]}.", WARNING
        )

    def _tally(self) -> str:
        lefts, rights = (int((self.signs == sign).sum()) for sign in (self._left, -self._left))
        if lefts and rights:
            return f"The point is left of {counted(lefts, 'edge')} and right of {rights:,}"
        side = "left" if lefts else "right"
        if self.location is Location.BOUNDARY:
            return f"The point is {side} of {counted(lefts + rights, 'edge')} and on another"
        return f"The point is {side} of all {lefts + rights:,} edges"

    def _paint_test(
        self, canvas: Canvas, stage: Stage, edges: FloatArray, probe: FloatArray, step: int
    ) -> None:
        signs, weight, edge = self.signs[:step], self._weight(stage, edges), self._edge_at(step)
        marked = few_in_view(stage.box, edges.mean(axis=1))
        marked = marked[marked < step]
        if edge is not None:
            marked = led_by([edge], marked)
        tested = marked if edge is None else np.array([edge])
        for row in self._objections() if step == self.last else tested:
            _extend_edge(canvas, stage, edges[row], int(signs[row]))
        spokes = [(probe, end) for end in np.unique(edges[tested].reshape(-1, 2), axis=0)]
        canvas.lines(faded(palette.MUTED, 0.65), spokes, 1)
        if step < self.last:
            canvas.lines(palette.DIM, edges, weight)
        for sign, colour in SIGN_COLOURS.items():
            canvas.lines(colour, edges[:step][signs == sign], weight + 1)
        if edge is not None:
            canvas.lines(SIGN_COLOURS[int(signs[edge])], edges[edge], 7)
        for row in marked:
            _mark_edge(canvas, edges[row], int(signs[row]))
        self._draw_vertices(canvas, stage, edges, palette.TEXT, step)

    def _objections(self) -> IntArray:
        """The edges whose sign differs from most, if they are few."""
        rows = np.flatnonzero(self.signs != (1 if self.signs.sum() >= 0 else -1))
        return rows if len(rows) <= MOST_LABELS // 3 else rows[:0]


def _extend_edge(canvas: Canvas, stage: Stage, edge: FloatArray, sign: int) -> None:
    """The test sees whole lines, not edges."""
    (start, end), length = edge, math.dist(*edge)
    if length:
        reach = math.dist(start, stage.box.at(CENTRE)) + math.hypot(*stage.box[2:])
        beyond = (end - start) / length * reach
        canvas.lines(faded(SIGN_COLOURS[sign], 0.7), [start - beyond, end + beyond], 1, dashed=True)


def _mark_edge(canvas: Canvas, edge: FloatArray, sign: int) -> None:
    (start, end), length, colour = edge, math.dist(*edge) / canvas.scale, SIGN_COLOURS[sign]
    if length > 90:
        canvas.arrowhead(colour, end + (start - end) * 9 / length, end - start, 18)
    middle, mark = (start + end) / 2, SIGN_MARKS[sign]
    if length > 40 and canvas.is_blank(Box.placed(0, 0, middle, CENTRE).grown(15 * canvas.scale)):
        canvas.chip(mark, palette.BACKGROUND, colour, 16, middle, CENTRE)
