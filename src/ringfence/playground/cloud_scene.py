"""What the two hull scenes share: points in no order."""

from abc import abstractmethod

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.playground.base import Scene
from ringfence.shapes.enclosing.hull import Hull, convex_hull
from ringfence.trace.drawing.board import Board


class CloudScene(Scene):
    def __init__(self, points: FloatArray, board: Board, plane: Plane) -> None:
        self._random = np.random.default_rng(0)
        super().__init__(points, board, plane)

    def press(self, spot: FloatArray) -> None:
        """Pick up the point at a spot, adding one if there is none."""
        self.held_vertex = self.board.nearest(self.points, spot)
        if self.held_vertex is None:
            self.add(spot)

    def scatter(self) -> None:
        """Start again with new points."""
        self.release()
        self._set_points(self.board.point_at(self._new_spots()))

    @lazy_property
    def hull(self) -> Hull:
        return convex_hull(self.points, plane=self.plane)

    @abstractmethod
    def _new_spots(self) -> FloatArray: ...


def spaced(spots: FloatArray, gap: float) -> FloatArray:
    """Without each spot that is within `gap` of one that was kept before it."""
    kept = spots[:1]
    for spot in spots[1:]:
        if np.hypot(*(kept - spot).T).min() > gap:
            kept = np.vstack([kept, spot])
    return kept
