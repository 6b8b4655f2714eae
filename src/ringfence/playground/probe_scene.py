"""The ray and ccw scenes: a polygon, and a point to move round it."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.errors import InputError
from ringfence.playground.scene import Hint, Scene
from ringfence.shapes.polygon import Polygon
from ringfence.trace import CcwTest, RayCast, ccw_test, ray_cast
from ringfence.trace.common import on_edge
from ringfence.trace.drawing.canvas import Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.painters.ccw import CcwPainter
from ringfence.trace.drawing.painters.ray_casting import RayPainter
from ringfence.trace.drawing.stage import HALF_SIZE, REACH, Board, Stage

# How near the point comes to a vertex, an edge or a vertex's level before it clings there.
CLING = 0.07
# In board units: a held key's speed in a second, and the jump of a short tap.
SPEED, TAP = 4.5, 1 / 16


class ProbeScene(Scene):
    """`aim` is where the user puts the point, and `probe` is that place snapped to the outline."""

    aim: FloatArray
    probe: FloatArray
    _results = "polygon", "cast", "test"

    def __init__(
        self,
        algorithm: Literal["ray", "ccw"],
        vertices: FloatArray,
        aim: ArrayLike,
        board: Board,
        plane: Plane,
    ) -> None:
        self._algorithm, self._first_aim = algorithm, aim
        super().__init__(vertices, board, plane)

    def reset(self) -> None:
        super().reset()
        self._move_to(self._first_aim)

    def paint(self, canvas: Canvas, stage: Stage) -> Caption:
        is_ray = self._algorithm == "ray"
        painter = (
            RayPainter(self.cast, named=False) if is_ray else CcwPainter(self.test, named=False)
        )
        painter.paint(canvas, stage, painter.last)
        return painter.caption(painter.last)

    def hints(self) -> list[list[Hint]]:
        return [
            [Hint("Arrows / WASD", "move the point"), Hint("Drag", "the point or a vertex")],
            [Hint("Shift-click", "add a vertex"), Hint("Right-click", "remove a vertex")],
        ]

    def arrow(self, across: int, up: int, *, repeated: bool) -> None:
        if not repeated:
            self._nudge(TAP * np.array([across, up]))

    def advance(self, seconds: float, heading: FloatArray) -> bool:
        if heading.any():
            self._nudge(heading * (SPEED * seconds / np.hypot(*heading)))
        return bool(heading.any())

    def press(self, spot: FloatArray) -> None:
        """Pick up the vertex at a spot, or else bring the point there."""
        on_probe = self.board.nearest(self.probe[np.newaxis], spot, REACH / 2) is not None
        self.held_vertex = None if on_probe else self.board.nearest(self.points, spot)
        if self.held_vertex is None:
            self._move_to(spot)

    def drag(self, spot: FloatArray) -> None:
        if self.held_vertex is None:
            self._move_to(spot)
        else:
            super().drag(spot)

    def add(self, spot: FloatArray) -> None:
        """Put a new vertex into the nearest edge, and pick it up."""
        self._insert(_nearest_edge(spot, *self._edges()) + 1, spot)

    def remove(self, spot: FloatArray) -> None:
        if len(self.points) <= 3 and self.board.nearest(self.points, spot) is not None:
            raise InputError("a polygon needs at least 3 vertices")
        super().remove(spot)

    def fit(self) -> None:
        self._look(Board.around(np.vstack([self.points, self.probe])))

    @lazy_property
    def polygon(self) -> Polygon:
        return Polygon(self.points, plane=self.plane)

    @lazy_property
    def cast(self) -> RayCast:
        return ray_cast(self.polygon, self.probe)

    @lazy_property
    def test(self) -> CcwTest:
        return ccw_test(self.polygon, self.probe, check=False)

    def _nudge(self, step: FloatArray) -> None:
        limit = np.maximum(HALF_SIZE, np.abs(self.aim))
        self._move_to((self.aim + step).clip(-limit, limit))

    def _look(self, board: Board) -> None:
        super()._look(board)
        self.aim = board.place(self.probe)

    def _edges(self) -> tuple[FloatArray, FloatArray]:
        """On the board, where each edge starts and the step to its end."""
        starts = self.board.place(self.points)
        return starts, np.roll(starts, -1, axis=0) - starts

    def _move_to(self, spot: ArrayLike) -> None:
        self.aim = np.array(spot, float)
        self.probe = self._cling()
        self._forget()

    def _cling(self) -> FloatArray:
        """A hand cannot put a point exactly on an edge or level with a vertex, so help it."""
        vertex = self.board.nearest(self.points, self.aim, 2 * CLING)
        if vertex is not None:
            return self.points[vertex].copy()
        on_outline = self._point_on_outline()
        if on_outline is not None:
            return on_outline
        point = self.board.point_at(self.aim)
        gaps = np.abs(self.board.place(self.points)[:, 1] - self.aim[1])
        if gaps.min() < CLING:
            point[1] = self.points[gaps.argmin(), 1]
        return point

    def _point_on_outline(self) -> FloatArray | None:
        """A point near `aim` that is exactly on an edge, if the floats have one there."""
        starts, steps = self._edges()
        # Few binary digits in a share make it likely that the point is exact.
        parts = 2.0 ** np.ceil(np.log2(np.maximum(np.hypot(*steps.T) / CLING, 256)))
        shares = np.round(_shares(self.aim, starts, steps) * parts) / parts
        gaps = np.hypot(*(starts + steps * shares[:, np.newaxis] - self.aim).T)
        edge = gaps.argmin()
        a, b = self.points[edge], self.points[(edge + 1) % len(starts)]
        point = np.where(a == b, a, a * (1 - shares[edge]) + b * shares[edge])
        return (
            point
            if gaps[edge] < CLING and on_edge(a.tolist(), b.tolist(), point.tolist())
            else None
        )


def _shares(spot: FloatArray, starts: FloatArray, steps: FloatArray) -> FloatArray:
    """How far along each edge, from 0 to 1, it is nearest to a spot."""
    squares = np.maximum((steps**2).sum(axis=1), CLING**4)
    return (((spot - starts) * steps).sum(axis=1) / squares).clip(0, 1)


def _nearest_edge(spot: FloatArray, starts: FloatArray, steps: FloatArray) -> int:
    # Beyond a corner two edges are equally near. With their ends cut off, the one that faces the
    # spot is nearer.
    shares = _shares(spot, starts, steps)
    trim = CLING / np.maximum(np.hypot(*steps.T), 2 * CLING)
    nearest = starts + steps * shares.clip(trim, 1 - trim)[:, np.newaxis]
    return int(np.hypot(*(nearest - spot).T).argmin())
