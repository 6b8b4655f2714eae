"""The hull scene: points, and how far the Graham scan of them has gone."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.errors import counted
from ringfence.playground.scene import (
    CLOUD_HINTS,
    CloudScene,
    Hint,
    rounded,
    spaced,
    write_in_corner,
)
from ringfence.trace import GrahamScan, graham_scan
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.painters.graham_scan import GrahamPainter, draw_hull
from ringfence.trace.drawing.stage import Board, Stage

SCATTERED = 20
STEPS_A_SECOND = 3.0
# A long scan speeds up to end within this many seconds.
LONGEST_PLAY = 25.0
SHAPE_COLOURS = {"box": palette.BLUE, "rectangle": palette.ORANGE, "circle": palette.VIOLET}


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
        self.go_to(None)
        super().reset()
        self.set_depth(self._first_depth)

    def keys(self) -> dict[str, Callable[[], None]]:
        return {
            "space": self.play_or_pause,
            "home": partial(self.go_to, 0),
            "end": partial(self.set_depth, None),
            "n": self.scatter,
            **{shape[0]: partial(self.toggle, shape) for shape in SHAPE_COLOURS},
        }

    def hints(self) -> list[list[Hint]]:
        lit = {shape: SHAPE_COLOURS[shape] for shape in self.shapes}
        scan = [
            Hint("Space", "pause" if self.playing else "play the scan"),
            Hint("Left / Right", "step"),
            Hint("Up / Down", f"depth: {self.depth or 'no limit'}"),
            Hint("End", "whole hull"),
        ]
        shapes = [
            Hint("B", "box", lit.get("box")),
            Hint("R", "smallest rectangle", lit.get("rectangle")),
            Hint("C", "smallest circle", lit.get("circle")),
        ]
        return [scan, CLOUD_HINTS + shapes]

    def arrow(self, across: int, up: int, *, repeated: bool) -> None:
        if across:
            self.step(across)
        else:
            self.deepen(up)

    def scatter(self) -> None:
        self.go_to(None)
        super().scatter()

    def toggle(self, shape: str) -> None:
        self.shapes ^= {shape}

    def set_depth(self, depth: int | None) -> None:
        self.depth = depth
        self.go_to(None)
        self._forget()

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

    def advance(self, seconds: float, heading: FloatArray) -> bool:
        if not self.playing:
            return False
        total = len(self.scan.steps)
        steps, self._due = divmod(
            self._due + seconds * max(STEPS_A_SECOND, total / LONGEST_PLAY), 1
        )
        self.position = self.steps_shown + int(steps)
        if self.position >= total:
            self.go_to(None)
        return True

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

    def paint(self, canvas: Canvas, stage: Stage) -> Caption:
        caption = (self._paint_hull if self.closed else self._paint_scan)(canvas, stage)
        shown = [shape for shape in SHAPE_COLOURS if shape in self.shapes]
        for row, shape in enumerate(reversed(shown)):
            words = f"{shape} area {rounded(self._paint_shape(canvas, stage, shape))}"
            write_in_corner(canvas, stage, row, words, SHAPE_COLOURS[shape])
        return caption

    def _paint_hull(self, canvas: Canvas, stage: Stage) -> Caption:
        hull = self.hull
        draw_hull(canvas, stage, stage.pixels(self.points), hull.outlines, hull.indices)
        sentence = (
            f"The hull of {counted(len(self.points), 'point')} has {counted(len(hull), 'corner')}."
        )
        measures = ("area", "perimeter", "diameter", "width")
        detail = "     ".join(f"{name} {rounded(getattr(hull, name))}" for name in measures)
        return Caption("HULL", palette.GREEN, sentence, detail)

    def _paint_scan(self, canvas: Canvas, stage: Stage) -> Caption:
        shown, total = self.steps_shown, len(self.scan.steps)
        step = self.painter.last if shown == total else shown
        self.painter.paint(canvas, stage, step)
        caption = self.painter.caption(step)
        progress = f"Step {shown:,} of {total:,}. " if shown else ""
        return caption._replace(detail=progress + caption.detail)

    def _paint_shape(self, canvas: Canvas, stage: Stage, shape: str) -> float:
        """Draw one of the enclosing shapes, unless it overflows, and return its area."""
        colour = SHAPE_COLOURS[shape]
        if shape == "circle":
            circle = self.hull.min_circle()
            if math.isfinite(circle.radius):
                canvas.circle(colour, stage.pixels(circle.center), stage.length(circle.radius), 2)
            return circle.area
        if shape == "box":
            left, bottom, right, top = self.hull.bounds
            corners = np.array([(left, bottom), (right, bottom), (right, top), (left, top)])
            area = (right - left) * (top - bottom)
        else:
            rectangle = self.hull.min_rectangle()
            corners, area = rectangle.corners, rectangle.area
        if np.isfinite(corners).all():
            canvas.path(colour, stage.pixels(corners), 2, closed=True)
        return area

    def _forget(self) -> None:
        # A scan that was stepped to its end stays there, though an edit may add steps.
        if self.position is not None and self.position >= len(self.scan.steps):
            self.go_to(None)
        super()._forget()

    def _new_spots(self) -> FloatArray:
        """Far enough apart for their numbers to be read."""
        spots = self._random.uniform(-1, 1, (200, 2))
        return spaced(spots[np.hypot(*spots.T) < 1], 0.25)[:SCATTERED] * (4.9, 3.9)
