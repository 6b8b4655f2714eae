"""The state of the ray and ccw scenes: a polygon, and a point to move round it."""

from functools import cached_property
from typing import Any

import numpy as np

from ringfence.geometry.core.arrays import FloatArray
from ringfence.geometry.inputs.points import Plane
from ringfence.geometry.shapes.polygon import Polygon
from ringfence.playground.board import HALF_SIZE, REACH, Board, drawn_to_grid
from ringfence.trace import CcwTest, RayCast, ccw_test, ray_cast
from ringfence.trace.common import on_edge

# How near the point comes to a vertex, an edge or a vertex's level before it clings there.
CLING = 0.07


class ProbeScene:
    """`aim` is where the user holds the point on the board, and `probe` is where it clings."""

    def __init__(self, vertices: FloatArray, aim: Any, board: Board, plane: Plane) -> None:
        self.board, self.plane = board, plane
        self._start = vertices, aim
        self.reset()

    def reset(self) -> None:
        self.vertices = self._start[0].copy()
        self.held_vertex: int | None = None
        self._move_to(self._start[1])

    def press(self, spot: FloatArray) -> None:
        """Pick up the vertex at a spot, or else bring the point there."""
        on_probe = self.board.nearest(self.probe[np.newaxis], spot, REACH / 2) is not None
        self.held_vertex = None if on_probe else self.board.nearest(self.vertices, spot)
        if self.held_vertex is None:
            self._move_to(spot)

    def drag(self, spot: FloatArray) -> None:
        if self.held_vertex is None:
            self._move_to(spot)
        else:
            self.vertices[self.held_vertex] = self.board.point_at(drawn_to_grid(spot))
            self._forget()

    def release(self) -> None:
        self.held_vertex = None

    def nudge(self, step: FloatArray) -> None:
        limit = np.maximum(HALF_SIZE, np.abs(self.aim))
        self._move_to((self.aim + step).clip(-limit, limit))

    @cached_property
    def polygon(self) -> Polygon:
        return Polygon(self.vertices, plane=self.plane)

    @cached_property
    def cast(self) -> RayCast:
        return ray_cast(self.polygon, self.probe)

    @cached_property
    def test(self) -> CcwTest:
        return ccw_test(self.polygon, self.probe, check=False)

    @property
    def ray_meets_vertex(self) -> bool:
        x, y = self.vertices.T
        return bool(((y == self.probe[1]) & (x > self.probe[0])).any())

    def _forget(self) -> None:
        for name in ("polygon", "cast", "test"):
            vars(self).pop(name, None)

    def _move_to(self, spot: Any) -> None:
        self.aim = np.array(spot, float)
        self.probe = self._cling()
        self._forget()

    def _cling(self) -> FloatArray:
        """A hand cannot put a point exactly on an edge or level with a vertex, so help it."""
        vertex = self.board.nearest(self.vertices, self.aim, 2 * CLING)
        if vertex is not None:
            return self.vertices[vertex].copy()
        on_outline = self._point_on_outline()
        if on_outline is not None:
            return on_outline
        point = self.board.point_at(self.aim)
        gaps = np.abs(self.board.place(self.vertices)[:, 1] - self.aim[1])
        if gaps.min() < CLING:
            point[1] = self.vertices[gaps.argmin(), 1]
        return point

    def _point_on_outline(self) -> FloatArray | None:
        """A point near `aim` that is exactly on an edge, if the floats have one there."""
        starts = self.board.place(self.vertices)
        steps = np.roll(starts, -1, axis=0) - starts
        squares = np.maximum((steps**2).sum(axis=1), CLING**4)
        shares = np.round(((self.aim - starts) * steps).sum(axis=1) / squares * 256).clip(0, 256)
        gaps = np.hypot(*(starts + steps * shares[:, np.newaxis] / 256 - self.aim).T)
        edge = gaps.argmin()
        a, b = self.vertices[edge], self.vertices[(edge + 1) % len(starts)]
        point = np.where(a == b, a, a * (1 - shares[edge] / 256) + b * (shares[edge] / 256))
        return (
            point
            if gaps[edge] < CLING and on_edge(a.tolist(), b.tolist(), point.tolist())
            else None
        )
