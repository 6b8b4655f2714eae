"""What painters draw on. A back end supplies six primitives, and the rest is made of those."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.core.outlines import Outlines
from ringfence.trace.drawing.palette import BACKGROUND, Colour

Pixel = tuple[float, float]

# Which point of a box is meant, as shares of its width and height.
CENTRE, LEFT, RIGHT = (0.5, 0.5), (0.0, 0.5), (1.0, 0.5)
TOP_LEFT, BOTTOM_LEFT, BOTTOM_RIGHT = (0.0, 0.0), (0.0, 1.0), (1.0, 1.0)
# A dash and the gap after it.
DASH, DASH_GAP = 9, 5
# Shapes this far outside the canvas may still reach into it.
_BLEED = 40


class Box(NamedTuple):
    """A rectangle in pixels, with y down."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def placed(cls, width: float, height: float, at: Pixel | FloatArray, anchor: Pixel) -> Self:
        x, y = float(at[0]), float(at[1])
        return cls(x - anchor[0] * width, y - anchor[1] * height, width, height)

    def at(self, anchor: Pixel) -> Pixel:
        return self.left + anchor[0] * self.width, self.top + anchor[1] * self.height

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.top - by, self.width + 2 * by, self.height + 2 * by)

    def covers(self, pixels: ArrayLike) -> BoolArray:
        x, y = np.transpose(pixels)
        return (self.left <= x) & (x <= self.right) & (self.top <= y) & (y <= self.bottom)

    def holds(self, box: "Box") -> bool:
        is_within_sides = self.left <= box.left and box.right <= self.right
        return is_within_sides and self.top <= box.top and box.bottom <= self.bottom

    def meets(self, start: Pixel, end: Pixel) -> bool:
        """Whether a segment meets the box: neither an axis nor its own normal separates them."""
        across, down = end[0] - start[0], end[1] - start[1]
        # From the box's centre to the segment's, doubled.
        x = start[0] + end[0] - 2 * self.left - self.width
        y = start[1] + end[1] - 2 * self.top - self.height
        return (
            abs(x) < self.width + abs(across)
            and abs(y) < self.height + abs(down)
            and abs(x * down - y * across) < self.width * abs(down) + self.height * abs(across)
        )

    def distance_to(self, pixels: list[Pixel]) -> float:
        """To the nearest of some pixels."""
        left, top, right, bottom = self.left, self.top, self.right, self.bottom
        gaps = ((max(left - x, x - right, 0), max(top - y, y - bottom, 0)) for x, y in pixels)
        return min((math.hypot(*gap) for gap in gaps), default=math.inf)


class Canvas(ABC):
    """Places are in pixels. Widths, radii and type sizes are multiplied by `scale`."""

    def __init__(self, size: tuple[int, int], scale: float) -> None:
        self.box, self.scale = Box(0, 0, *size), scale
        #: The areas that text and chips have taken, and others that labels must keep off.
        self.written: list[Box] = []

    @abstractmethod
    def fill(self, colour: Colour, outlines: Outlines, opacity: float = 1.0) -> None:
        """Fill what a `Polygon` of these outlines covers."""

    @abstractmethod
    def card(self, colour: Colour, box: Box, radius: float = 6) -> None:
        """Fill a box with rounded corners."""

    @abstractmethod
    def text_width(self, words: str, size: float, *, bold: bool = False) -> float: ...

    @abstractmethod
    def _lines(self, colour: Colour, segments: FloatArray, width: float, dashed: bool) -> None: ...

    @abstractmethod
    def _dots(self, colour: Colour, centres: FloatArray, radius: float, opacity: float) -> None: ...

    @abstractmethod
    def _text(
        self, words: str, colour: Colour, size: float, bold: bool, at: Pixel, across: float
    ) -> None:
        """Write with the line's middle height, at a share `across` of its width, on a pixel."""

    def lines(
        self, colour: Colour, segments: ArrayLike, width: float, *, dashed: bool = False
    ) -> None:
        """Draw segments, each a start and an end."""
        shown = clipped(np.reshape(segments, (-1, 2, 2)), self.box.grown(_BLEED))
        if len(shown):
            self._lines(colour, shown, width, dashed)

    def path(
        self, colour: Colour, points: ArrayLike, width: float, *, closed: bool, dashed: bool = False
    ) -> None:
        segments = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
        self.lines(colour, segments if closed else segments[:-1], width, dashed=dashed)

    def circle(self, colour: Colour, centre: ArrayLike, pixels: float, width: float) -> None:
        # With so many sides, none is a tenth of a pixel from the arc.
        sides = 8 + round(math.pi * math.sqrt(5 * pixels))
        angles = np.linspace(0, 2 * math.pi, sides, endpoint=False)
        ring = centre + pixels * np.column_stack([np.cos(angles), np.sin(angles)])
        self.path(colour, ring, width, closed=True)

    def arrowhead(
        self, colour: Colour, tip: ArrayLike, direction: Pixel | FloatArray, size: float
    ) -> None:
        back = np.asarray(direction) * (-size * self.scale / math.hypot(*direction))
        side = back[::-1] * (0.4, -0.4)
        corners = np.array([tip, tip + back + side, tip + back - side])
        self.fill(colour, outlines_of_ring(corners))
        self.path(colour, corners, 1, closed=True)

    def dots(self, colour: Colour, centres: ArrayLike, radius: float, opacity: float = 1.0) -> None:
        centres = np.reshape(centres, (-1, 2))
        self._dots(colour, centres[self.box.grown(_BLEED).covers(centres)], radius, opacity)

    def rings(self, colour: Colour, centres: ArrayLike, radius: float, width: float = 2) -> None:
        self.dots(colour, centres, radius)
        self.dots(BACKGROUND, centres, radius - max(width, 1 / self.scale))

    def text(
        self,
        words: str,
        colour: Colour,
        size: float,
        at: Pixel | FloatArray,
        anchor: Pixel = LEFT,
        *,
        bold: bool = False,
    ) -> Box:
        """Write one line with its `anchor` at a pixel. Returns the area covered."""
        box = Box.placed(*self.text_size(words, size, bold=bold), at, anchor)
        if words and self.box.grown(box.width + box.height).holds(box):
            self.written.append(box)
            self._text(words, colour, size, bold, box.at((anchor[0], 0.5)), anchor[0])
        return box

    def paragraph(
        self,
        words: str,
        colour: Colour,
        size: float,
        room: Box,
        *,
        indent: float = 0,
        bold: bool = False,
    ) -> float:
        """Write from the top of `room`, in as many lines as it takes. Returns where they end."""
        top = room.top
        while words:
            letters = len(words)
            while self.text_width(words[:letters], size, bold=bold) > room.width - indent:
                # Text with no spaces, such as Chinese, is broken between letters.
                space = words.rfind(" ", 1, letters)
                letters = space if space > 0 else letters - 1
            at = room.left + indent, top
            top = self.text(words[:letters], colour, size, at, TOP_LEFT, bold=bold).bottom
            words, indent = words[letters:].lstrip(), 0
        return top

    def chip(
        self,
        words: str,
        ink: Colour,
        paper: Colour,
        size: float,
        at: Pixel | FloatArray,
        anchor: Pixel = LEFT,
    ) -> Box:
        """Bold text on a rounded card."""
        box = Box.placed(*self.chip_size(words, size), at, anchor)
        if self.box.grown(box.width + box.height).holds(box):
            self.written.append(box)
            self.card(paper, box)
            self.text(words, ink, size, box.at(CENTRE), CENTRE, bold=True)
        return box

    def text_size(self, words: str, size: float, *, bold: bool = False) -> tuple[float, float]:
        return self.text_width(words, size, bold=bold), 1.25 * size * self.scale

    def chip_size(self, words: str, size: float) -> tuple[float, float]:
        height = 1.75 * size * self.scale
        width = self.text_width(words, size, bold=True) + 0.9 * size * self.scale
        return max(width, height), height

    def is_blank(self, box: Box) -> bool:
        """Whether a box is clear of all writing."""
        left, top, right, bottom = box.left, box.top, box.right, box.bottom
        return not any(
            x < right and left < x + width and y < bottom and top < y + height
            for x, y, width, height in self.written
        )


def outlines_of_ring(corners: FloatArray) -> Outlines:
    closed, one = np.vstack([corners, corners[:1]]), np.arange(2)
    return Outlines(closed, one * len(closed), one, one)


def clipped(segments: FloatArray, box: Box) -> FloatArray:
    """The parts of segments within a box, by Liang and Barsky's method.

    Under a strong zoom an edge is millions of pixels long, and a back end would walk them all.
    """
    if box.covers(segments.reshape(-1, 2)).all():
        return segments
    starts, steps = segments[:, 0], segments[:, 1] - segments[:, 0]
    sides = np.array([[box[:2]], [box.at(BOTTOM_RIGHT)]])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        shares = (sides - starts) / steps
    enter = shares.min(axis=0).max(axis=1, initial=0)
    leave = shares.max(axis=0).min(axis=1, initial=1)
    kept = enter <= leave
    ends = np.column_stack([enter, leave])[kept, :, np.newaxis]
    return starts[kept, np.newaxis] + ends * steps[kept, np.newaxis]
