"""The concave scene: points, and how far their hull is carved."""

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
from ringfence.shapes.enclosing.concave_hull import ConcaveHull, concave_hull
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.painters.graham_scan import draw_hull
from ringfence.trace.drawing.stage import Board, Stage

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

    def keys(self) -> dict[str, Callable[[], None]]:
        return {
            "home": partial(self.set_ratio, None),
            "end": partial(self.set_ratio, 1.0),
            "n": self.scatter,
            "h": self.toggle_holes,
        }

    def hints(self) -> list[list[Hint]]:
        carving = [
            Hint("Up / Down", "change the ratio"),
            Hint("Left / Right", "change it finely"),
            Hint("Home", "automatic limit", palette.GREEN if self.ratio is None else None),
            Hint("End", "convex"),
            Hint("H", "holes", palette.GREEN if self.allow_holes else None),
        ]
        return [carving, CLOUD_HINTS]

    def set_ratio(self, ratio: float | None) -> None:
        self.ratio = ratio
        self._forget()

    def arrow(self, across: int, up: int, *, repeated: bool) -> None:
        start = USUAL_RATIO if self.ratio is None else self.ratio
        self.set_ratio(min(max(round(100 * start) + across + 5 * up, 0), 100) / 100)

    def toggle_holes(self) -> None:
        self.allow_holes = not self.allow_holes
        self._forget()

    @lazy_property
    def concave(self) -> ConcaveHull:
        return concave_hull(
            self.points, ratio=self.ratio, allow_holes=self.allow_holes, plane=self.plane
        )

    def paint(self, canvas: Canvas, stage: Stage) -> Caption:
        concave, pixels = self.concave, stage.pixels(self.points)
        canvas.path(palette.DIM, pixels[self.hull.indices], 1, closed=True, dashed=True)
        draw_hull(canvas, stage, pixels, concave.outlines, concave.indices)
        if len(concave) < 3:
            sentence = "The points make no triangle, so there is nothing to carve."
            return Caption("FLAT", palette.MUTED, sentence, "Click to add a point off their line.")
        if math.isfinite(concave.max_edge):
            _draw_ruler(canvas, stage, "the limit", concave.max_edge)
        return self._caption()

    def _caption(self) -> Caption:
        concave, which = self.concave, "Edges" if self.allow_holes else "Outer edges"
        sentence = (
            f"{which} longer than {rounded(concave.max_edge)} are removed, "
            "unless that would split the shape or lose a point."
        )
        if self.ratio == 1:
            sentence = "No edge is too long, so this is the convex hull."
        facts = [f"{len(concave):,} of {counted(len(self.points), 'point')} on the outline"]
        facts += [counted(len(concave.parts[0]) - 1, "hole")] * self.allow_holes
        facts += [f"area {rounded(concave.area)}", f"convex area {rounded(self.hull.area)}"]
        badge = "BY SPACING" if self.ratio is None else f"RATIO {self.ratio:.2f}"
        return Caption(badge, palette.GREEN, sentence, "     ".join(facts))

    def _new_spots(self) -> FloatArray:
        return island(self._random)


def _draw_ruler(canvas: Canvas, stage: Stage, words: str, length: float) -> None:
    text = write_in_corner(canvas, stage, 0.5, words, palette.YELLOW)
    left, right = text.left, text.left + stage.length(length)
    y, tick = text.bottom + 13 * canvas.scale, 5 * canvas.scale
    ends = [(x, y - tick, x, y + tick) for x in (left, right)]
    canvas.lines(palette.YELLOW, [(left, y, right, y), *ends], 2)


def island(random: np.random.Generator) -> FloatArray:
    """Spots that fill a shape with bays and a lake, which a convex hull would miss."""
    spots = random.uniform(-1, 1, (900, 2))
    bays, turn = random.integers(3, 6), random.uniform(0, 2 * np.pi)
    shore = 0.76 + 0.24 * np.cos(bays * np.arctan2(*spots.T) + turn)
    radii = np.hypot(*spots.T)
    return spaced(spots[(radii > 0.27) & (radii < shore)] * (6.8, 4.6), 0.42)
