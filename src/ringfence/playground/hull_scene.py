"""The state of the hull scene: points, and how far the Graham scan of them has gone."""

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.playground.base import CloudScene, spaced
from ringfence.trace import GrahamScan, graham_scan
from ringfence.trace.drawing.board import Board
from ringfence.trace.drawing.painters.graham_scan import GrahamPainter

SCATTERED = 20
STEPS_A_SECOND = 3.0
# A long scan speeds up to end within this many seconds.
LONGEST_PLAY = 25.0


class HullScene(CloudScene):
    """`position` counts the steps shown, and is None to show wherever the scan ends.

    At rest the scene needs only the fast hull, so thousands of points can be dragged.
    """

    _results = "hull", "scan", "painter"

    def __init__(self, points: FloatArray, board: Board, plane: Plane, depth: int | None) -> None:
        self.shapes: set[str] = set()
        self._first_depth = depth
        super().__init__(points, board, plane)

    def reset(self) -> None:
        super().reset()
        self.set_depth(self._first_depth)

    def scatter(self) -> None:
        super().scatter()
        self.go_to(None)

    def press(self, spot: FloatArray) -> None:
        self._stay_at_end()
        super().press(spot)

    def add(self, spot: FloatArray) -> None:
        self._stay_at_end()
        super().add(spot)

    def remove(self, spot: FloatArray) -> None:
        self._stay_at_end()
        super().remove(spot)

    def toggle(self, shape: str) -> None:
        self.shapes ^= {shape}

    def set_depth(self, depth: int | None) -> None:
        self.depth = depth
        self._forget()
        self.go_to(None)

    def deepen(self, change: int) -> None:
        """Change the depth. It runs from 1 to the number of points, and then comes no limit."""
        choices = len(self.points) + 1
        if self.depth is None:
            self.set_depth(1 if change > 0 else max(len(self.hull) - 1, 1))
        else:
            self.set_depth((min(self.depth, choices) + change) % choices or None)

    def go_to(self, position: int | None) -> None:
        self.position, self.playing = position, False

    def step(self, change: int) -> None:
        """Move through the scan. From rest, a step forwards starts it."""
        start = 0 if self.at_rest and change > 0 else self.steps_shown
        self.go_to(min(max(start + change, 0), len(self.scan.steps)))

    def play_or_pause(self) -> None:
        if not self.playing and self.steps_shown == len(self.scan.steps):
            self.position = 0
        self.playing, self._due = not self.playing, 0.0

    def advance(self, seconds: float) -> None:
        if self.playing:
            total = len(self.scan.steps)
            steps, self._due = divmod(
                self._due + seconds * max(STEPS_A_SECOND, total / LONGEST_PLAY), 1
            )
            self.position = self.steps_shown + int(steps)
            if self.position >= total:
                self.go_to(None)

    @lazy_property
    def scan(self) -> GrahamScan:
        return graham_scan(self.points, depth=self.depth, plane=self.plane)

    @lazy_property
    def painter(self) -> GrahamPainter:
        """It numbers the points in the order of the scan, since here they have no other."""
        painter, ranks = GrahamPainter(self.scan), np.argsort(self.scan.order)
        painter.name = lambda row: str(ranks[row])
        return painter

    @property
    def at_rest(self) -> bool:
        return self.position is None and self.depth is None

    @property
    def steps_shown(self) -> int:
        total = len(self.scan.steps)
        return total if self.position is None else min(self.position, total)

    @property
    def closed(self) -> bool:
        return self.at_rest or (self.scan.complete and self.steps_shown == len(self.scan.steps))

    def _stay_at_end(self) -> None:
        """A scan that was stepped to its end stays there, though an edit may add steps."""
        if self.position is not None and self.position >= len(self.scan.steps):
            self.go_to(None)

    def _new_spots(self) -> FloatArray:
        """Far enough apart for their numbers to be read."""
        spots = self._random.uniform(-1, 1, (200, 2))
        return spaced(spots[np.hypot(*spots.T) < 1], 0.25)[:SCATTERED] * (4.9, 3.9)
