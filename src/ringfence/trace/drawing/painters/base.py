"""What every painter has: numbered steps, and names for its points."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import CENTRE, Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.literal import literal
from ringfence.trace.drawing.stage import Stage

# Past this many in view, the names and handles of points would hide the picture.
MOST_LABELS = 60
LONGEST_LABEL = 18


class Painter(ABC):
    """Step 0 sets the scene, each of the next tests one thing, and step `last` is the answer."""

    algorithm: ClassVar[str]

    def __init__(self, points: FloatArray, tests: int) -> None:
        self.points, self.last = points, tests + 1
        #: The name of a row of `points`.
        self.name: Callable[[int], str] = str

    @property
    def extent(self) -> FloatArray:
        """The points that must be in view."""
        return self.points

    @abstractmethod
    def caption(self, step: int) -> Caption: ...

    @abstractmethod
    def paint(self, canvas: Canvas, stage: Stage, step: int) -> None: ...

    def _draw_names(
        self, canvas: Canvas, rows: IntArray, pixels: FloatArray, angles: FloatArray
    ) -> None:
        """Write each row's name beside its pixel, at an angle. Those that coincide share one."""
        places: dict[tuple[float, ...], tuple[float, list[str]]] = {}
        for row, pixel, angle in zip(rows.tolist(), pixels.round().tolist(), angles, strict=True):
            if canvas.box.covers(pixel):
                places.setdefault(tuple(pixel), (angle, []))[1].append(self.name(row))
        for pixel, (angle, names) in places.items():
            words = literal(", ".join(names), LONGEST_LABEL)
            half = np.array([canvas.text_width(words, 15) / 2, 6 * canvas.scale])
            at = pixel + (half + 18 * canvas.scale) * (np.cos(angle), np.sin(angle))
            at[0] = np.clip(at[0], half[0] + 2, canvas.box.right - half[0] - 2)
            canvas.text(words, palette.MUTED, 15, at, CENTRE)


def away_from(before: FloatArray, corners: FloatArray, after: FloatArray) -> FloatArray:
    """At each corner, the angle that halves the wider gap between its two edges."""
    first, second = (np.arctan2(*(ends - corners).T[::-1]) for ends in (before, after))
    angles = (first + second) / 2 + np.pi * (np.abs(first - second) < np.pi)
    # A name that is level with its vertex could have the ray through it.
    return np.arctan2(np.where(np.abs(np.sin(angles)) < 0.4, 0.4, np.sin(angles)), np.cos(angles))
