"""What every painter has: numbered steps, and names for its points."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.trace.drawing.canvas import Box, Canvas
from ringfence.trace.drawing.caption import Caption, literal
from ringfence.trace.drawing.labels import Labels
from ringfence.trace.drawing.stage import Stage

# Past this many in view, the names and handles of points would hide the picture.
MOST_LABELS = 60
LONGEST_LABEL = 18


class Painter(ABC):
    """Step 0 sets the scene, each of the next tests one thing, and step `last` is the answer."""

    algorithm: ClassVar[str]
    #: The pixels that it needs below the points, on a narrow stage.
    footer: ClassVar[int] = 0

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
        self, labels: Labels, rows: IntArray, pixels: FloatArray, angles: FloatArray, tested: int
    ) -> None:
        """Write each row's name beside its pixel, at an angle. Those that coincide share one.

        Where room is short, the first rows get it. The first `tested` are in the sentence.
        """
        places: dict[tuple[float, ...], list[int]] = {}
        for number, pixel in enumerate(pixels.round().tolist()):
            places.setdefault(tuple(pixel), []).append(number)
        for first, *others in places.values():
            names = map(self.name, sorted(rows[[first, *others]].tolist()))
            words = literal(", ".join(names), LONGEST_LABEL)
            labels.write(words, pixels[first], angles[first], needed=first < tested)


def few_in_view(box: Box, pixels: FloatArray, most: int = MOST_LABELS) -> IntArray:
    """The rows that are in a box, or none if there are so many that marks would hide them."""
    rows = np.flatnonzero(box.covers(pixels))
    return rows if len(rows) <= most else rows[:0]


def led_by(first: Iterable[int], rows: IntArray) -> IntArray:
    """The rows of `first`, and then the other `rows`."""
    return np.array(list(dict.fromkeys([*first, *rows.tolist()])), np.int64)


def away_from(before: FloatArray, corners: FloatArray, after: FloatArray) -> FloatArray:
    """At each corner, the angle that halves the wider gap between its two edges."""
    first, second = (np.arctan2(*(ends - corners).T[::-1]) for ends in (before, after))
    angles = (first + second) / 2 + np.pi * (np.abs(first - second) < np.pi)
    # A name that is level with its vertex could have the ray through it.
    return np.arctan2(np.where(np.abs(np.sin(angles)) < 0.4, 0.4, np.sin(angles)), np.cos(angles))
