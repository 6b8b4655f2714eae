"""The state of the hull scene: points, and how far the Graham scan of them has gone."""

import math
from functools import cached_property

import numpy as np

from ringfence.geometry.core.arrays import FloatArray
from ringfence.geometry.hull.convex import Hull, convex_hull
from ringfence.geometry.inputs.points import Plane
from ringfence.playground.board import Board, drawn_to_grid
from ringfence.trace import GrahamScan, Step, graham_scan

SCATTERED = 20
STEPS_A_SECOND = 3.0
# A long scan speeds up to end within this many seconds.
LONGEST_PLAY = 25.0


class HullScene:
    """`position` counts the steps shown, and is None to show wherever the scan ends.

    At rest the scene needs only the fast hull, so thousands of points can be dragged.
    """

    def __init__(self, points: FloatArray, board: Board, plane: Plane, depth: int | None) -> None:
        self.board, self.plane = board, plane
        self.shapes: set[str] = set()
        self._start = points, depth
        self._random = np.random.default_rng(0)
        self.reset()

    def reset(self) -> None:
        self.depth = self._start[1]
        self._begin_with(self._start[0].copy())

    def scatter(self) -> None:
        """Start again with new points, far enough apart for their numbers to be read."""
        spots: list[FloatArray] = []
        for spot in self._random.uniform(-1, 1, (400, 2)):
            apart = all(math.dist(spot, other) > 0.25 for other in spots)
            if apart and math.hypot(*spot) < 1 and len(spots) < SCATTERED:
                spots.append(spot)
        self._begin_with(self.board.point_at(np.array(spots) * (4.9, 3.9)))

    def press(self, spot: FloatArray) -> None:
        """Pick up the point at a spot, adding one if there is none."""
        self._stay_at_end()
        self.held_vertex = self.board.nearest(self.points, spot)
        if self.held_vertex is None:
            self.held_vertex = len(self.points)
            self._set_points(np.vstack([self.points, self.board.point_at(drawn_to_grid(spot))]))

    def drag(self, spot: FloatArray) -> None:
        if self.held_vertex is not None:
            self.points[self.held_vertex] = self.board.point_at(drawn_to_grid(spot))
            self._set_points(self.points)

    def release(self) -> None:
        self.held_vertex = None

    def remove(self, spot: FloatArray) -> None:
        point = self.board.nearest(self.points, spot)
        if point is not None:
            self.release()
            self._stay_at_end()
            self._set_points(np.delete(self.points, point, axis=0))

    def toggle(self, shape: str) -> None:
        self.shapes ^= {shape}

    def set_depth(self, depth: int | None) -> None:
        self.depth = depth
        vars(self).pop("scan", None)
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

    @cached_property
    def hull(self) -> Hull:
        return convex_hull(self.points, plane=self.plane)

    @cached_property
    def scan(self) -> GrahamScan:
        return graham_scan(self.points, depth=self.depth, plane=self.plane)

    @property
    def at_rest(self) -> bool:
        return self.position is None and self.depth is None

    @property
    def steps_shown(self) -> int:
        total = len(self.scan.steps)
        return total if self.position is None else min(self.position, total)

    @property
    def last_step(self) -> Step | None:
        return self.scan.steps[self.steps_shown - 1] if self.steps_shown else None

    @property
    def stack(self) -> list[int]:
        if self.at_rest:
            return self.hull.indices.tolist()
        return self.scan.stack_after(self.steps_shown)

    @property
    def closed(self) -> bool:
        return self.at_rest or (self.scan.complete and self.steps_shown == len(self.scan.steps))

    def _stay_at_end(self) -> None:
        """A scan that was stepped to its end stays there, though an edit may add steps."""
        if self.position is not None and self.position >= len(self.scan.steps):
            self.go_to(None)

    def _begin_with(self, points: FloatArray) -> None:
        self._set_points(points)
        self.release()
        self.go_to(None)

    def _set_points(self, points: FloatArray) -> None:
        self.points = points
        for name in ("hull", "scan"):
            vars(self).pop(name, None)
