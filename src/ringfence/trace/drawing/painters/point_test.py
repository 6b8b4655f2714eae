"""What the pictures of ray casting and the CCW test share: a polygon, a point, a step an edge."""

from abc import abstractmethod

import numpy as np

from ringfence.core.answers import Location
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.errors import InputError
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import CENTRE, Box, Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.labels import Labels
from ringfence.trace.drawing.painters.base import (
    MOST_LABELS,
    Painter,
    away_from,
    few_in_view,
    led_by,
)
from ringfence.trace.drawing.palette import Colour
from ringfence.trace.drawing.stage import Stage
from ringfence.trace.record import PointTest

VERDICT_COLOURS = {
    Location.INSIDE: palette.GREEN,
    Location.BOUNDARY: palette.YELLOW,
    Location.OUTSIDE: palette.BLUE,
}
PLACES = {
    Location.INSIDE: "inside",
    Location.BOUNDARY: "on the boundary",
    Location.OUTSIDE: "outside",
}


class PointTestPainter(Painter):
    """Step k tests edge k - 1. A vertex has the number of the edge that starts at it."""

    def __init__(self, trace: PointTest, *, named: bool = True) -> None:
        """`named` is whether the picture shows the vertices' names."""
        if trace.polygon is None:
            raise InputError("this trace holds no polygon: get one from ray_cast or ccw_test")
        self.polygon, self.location, self._named = trace.polygon, trace.location, named
        self.point = None if trace.point is None else np.array(trace.point)
        self.edges = self.polygon.edges.reshape(-1, 2, 2)
        self.following = _following(self.polygon.outlines.ring_starts)
        super().__init__(self.edges[:, 0], 0 if self.point is None else len(self.edges))

    @property
    def extent(self) -> FloatArray:
        return self.points if self.point is None else np.vstack([self.points, self.point])

    def caption(self, step: int) -> Caption:
        if self.point is None:
            return self._verdict("The point is not finite, so it is outside, with no test.", "")
        if step == 0:
            return self._opening()
        if not len(self.edges):
            return self._verdict("The polygon has no edges, so the point is outside.", "")
        return self._answer() if step == self.last else self._edge_caption(step - 1)

    def paint(self, canvas: Canvas, stage: Stage, step: int) -> None:
        location = self.location if step == self.last else Location.OUTSIDE
        outlines = stage.outlines(self.polygon.outlines)
        if location is Location.INSIDE:
            canvas.fill(palette.GREEN, outlines, palette.TRANSLUCENT)
        else:
            canvas.fill(palette.SOLID, outlines)
        edges = stage.pixels(self.edges)
        if self.point is None:
            canvas.lines(palette.BLUE, edges, self._weight(stage, edges))
            return
        probe = stage.pixels(self.point)
        canvas.written.append(Box.placed(0, 0, probe, CENTRE).grown(13 * canvas.scale))
        self._paint_test(canvas, stage, edges, probe, step)
        _draw_probe(canvas, probe, location)
        if self._named:
            self._name_vertices(canvas, stage, edges, step)

    @abstractmethod
    def _opening(self) -> Caption: ...

    @abstractmethod
    def _edge_caption(self, edge: int) -> Caption: ...

    @abstractmethod
    def _answer(self) -> Caption: ...

    @abstractmethod
    def _paint_test(
        self, canvas: Canvas, stage: Stage, edges: FloatArray, probe: FloatArray, step: int
    ) -> None: ...

    def _verdict(self, sentence: str, detail: str) -> Caption:
        return Caption(self.location.name, VERDICT_COLOURS[self.location], sentence, detail)

    def _edge_name(self, edge: int) -> str:
        return f"{self.name(edge)}\N{EN DASH}{self.name(int(self.following[edge]))}"

    def _edge_at(self, step: int) -> int | None:
        return step - 1 if 0 < step < self.last else None

    def _weight(self, stage: Stage, edges: FloatArray) -> float:
        return 3 if stage.box.covers(edges[:, 0]).sum() <= MOST_LABELS else 1

    def _marked(self, stage: Stage, edges: FloatArray, step: int) -> IntArray:
        """The ends of the edge under test, and then the other vertices if they are few."""
        edge = self._edge_at(step)
        ends = [] if edge is None else [edge, self.following[edge]]
        return led_by(ends, few_in_view(stage.box, edges[:, 0]))

    def _draw_vertices(
        self, canvas: Canvas, stage: Stage, edges: FloatArray, colour: Colour, step: int
    ) -> None:
        canvas.rings(colour, edges[np.sort(self._marked(stage, edges, step)), 0], 6)

    def _name_vertices(self, canvas: Canvas, stage: Stage, edges: FloatArray, step: int) -> None:
        rows, before = self._marked(stage, edges, step), np.empty_like(self.following)
        before[self.following] = np.arange(len(before))
        angles = away_from(edges[before[rows], 0], edges[rows, 0], edges[rows, 1])
        labels = Labels(canvas, stage.box, edges[:, 0], edges[np.union1d(rows, before[rows])])
        self._draw_names(labels, rows, edges[rows, 0], angles, 2 * (0 < step < self.last))


def _following(ring_starts: IntArray) -> IntArray:
    """For each edge, the next one round its ring."""
    sizes = np.diff(ring_starts) - 1
    sizes = sizes[sizes > 0]
    ends = np.cumsum(sizes)
    following = np.arange(1, sizes.sum() + 1)
    following[ends - 1] = ends - sizes
    return following


def _draw_probe(canvas: Canvas, probe: FloatArray, location: Location) -> None:
    if location is Location.INSIDE:
        canvas.dots(palette.RED, probe, 20, 0.14)
        canvas.dots(palette.RED, probe, 11, 0.6)
    else:
        halo = palette.YELLOW if location is Location.BOUNDARY else palette.TEXT
        canvas.dots(halo, probe, 13)
        canvas.dots(palette.RED, probe, 11)
