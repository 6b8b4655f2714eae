"""The state of the concave scene: points, and how far their hull is carved."""

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.playground.base import CloudScene, spaced
from ringfence.shapes.enclosing.concave_hull import ConcaveHull, concave_hull
from ringfence.trace.drawing.board import Board

# Where the keys start from, while the limit comes from the points' spacing.
USUAL_RATIO = 0.2


class ConcaveScene(CloudScene):
    """With a `ratio` of None, the limit on edges is chosen from the points' spacing."""

    _results = "hull", "concave"

    def __init__(self, points: FloatArray, board: Board, plane: Plane, ratio: float | None) -> None:
        self._first_ratio = ratio
        super().__init__(points, board, plane)

    def reset(self) -> None:
        super().reset()
        self.ratio, self.allow_holes = self._first_ratio, False

    def set_ratio(self, ratio: float | None) -> None:
        self.ratio = ratio
        self._forget()

    def change_ratio(self, hundredths: int) -> None:
        start = USUAL_RATIO if self.ratio is None else self.ratio
        self.set_ratio(min(max(round(100 * start) + hundredths, 0), 100) / 100)

    def toggle_holes(self) -> None:
        self.allow_holes = not self.allow_holes
        self._forget()

    @lazy_property
    def concave(self) -> ConcaveHull:
        return concave_hull(
            self.points, ratio=self.ratio, allow_holes=self.allow_holes, plane=self.plane
        )

    def _new_spots(self) -> FloatArray:
        return island(self._random)


def island(random: np.random.Generator) -> FloatArray:
    """Spots that fill a shape with bays and a lake, which a convex hull would miss."""
    spots = random.uniform(-1, 1, (900, 2))
    bays, turn = random.integers(3, 6), random.uniform(0, 2 * np.pi)
    shore = 0.76 + 0.24 * np.cos(bays * np.arctan2(*spots.T) + turn)
    radii = np.hypot(*spots.T)
    return spaced(spots[(radii > 0.27) & (radii < shore)] * (6.8, 4.6), 0.42)
