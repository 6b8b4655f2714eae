"""What every scene has: points to edit and save, a board to zoom and pan, keys and a picture."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_property
from ringfence.errors import InputError, naming
from ringfence.shapes.enclosing.hull import Hull, convex_hull
from ringfence.trace.drawing.canvas import BOTTOM_LEFT, Box, Canvas
from ringfence.trace.drawing.caption import Caption
from ringfence.trace.drawing.palette import Colour
from ringfence.trace.drawing.stage import MARGIN, Board, Stage


class Hint(NamedTuple):
    """A key and what it does. It is lit in `colour` while what it turns on is on."""

    key: str
    action: str
    colour: Colour | None = None


CLOUD_HINTS = [
    Hint("Click", "add or drag a point"),
    Hint("Right-click", "remove"),
    Hint("N", "new points"),
]


class Scene(ABC):
    """`held_vertex` is the row of `points` that the mouse is dragging."""

    #: The lazy properties that an edit makes stale.
    _results: ClassVar[tuple[str, ...]]

    def __init__(self, points: FloatArray, board: Board, plane: Plane) -> None:
        self.plane, self._start = plane, (points, board)
        self.reset()

    def reset(self) -> None:
        self.board = self._start[1]
        self.held_vertex: int | None = None
        self._set_points(self._start[0].copy())

    @abstractmethod
    def paint(self, canvas: Canvas, stage: Stage) -> Caption:
        """Draw the scene, which has at least one point, and return the words for it."""

    @abstractmethod
    def hints(self) -> list[list[Hint]]:
        """The rows of keys to list below the picture."""

    def keys(self) -> dict[str, Callable[[], None]]:
        """What this scene's own keys do, by pygame's names for them."""
        return {}

    @abstractmethod
    def arrow(self, across: int, up: int, *, repeated: bool) -> None:
        """An arrow key went down, or is `repeated` because it stays down."""

    def advance(self, seconds: float, heading: FloatArray) -> bool:
        """Let time pass, while the arrows held point to `heading`. Returns whether to redraw."""
        return False

    @abstractmethod
    def press(self, spot: FloatArray) -> None: ...

    def add(self, spot: FloatArray) -> None:
        """Add a point at a spot, and pick it up."""
        self._insert(len(self.points), spot)

    def drag(self, spot: FloatArray) -> None:
        if self.held_vertex is not None:
            self.points[self.held_vertex] = self.board.point_near(spot)
            self._forget()

    def release(self) -> None:
        self.held_vertex = None

    def remove(self, spot: FloatArray) -> None:
        point = self.board.nearest(self.points, spot)
        if point is not None:
            self.release()
            self._set_points(np.delete(self.points, point, axis=0))

    def zoom(self, factor: float, spot: ArrayLike = (0, 0)) -> None:
        self._look(self.board.zoomed(factor, spot))

    def pan(self, step: ArrayLike) -> None:
        self._look(self.board.panned(step))

    def fit(self) -> None:
        """Bring everything into view."""
        self._look(Board.around(self.points))

    def save(self, path: Path) -> Path:
        """Write the points to a new CSV file, whose name gets a number if `path` is taken."""
        if not len(self.points):
            raise InputError("there are no points to save")
        # A float's repr reads back as the same float.
        rows = "".join(f"{x!r},{y!r}\n" for x, y in self.points.tolist())
        name, numbers = path, count(2)
        while os.path.lexists(name):
            name = path.with_stem(f"{path.stem}-{next(numbers)}")
        with naming(path):
            file = name.open("x", encoding="ascii")
            try:
                with file:
                    file.write(("x,z\n" if self.plane == "xz" else "x,y\n") + rows)
            except OSError:
                name.unlink()  # Half of the points would pass for all.
                raise
        return name

    def _look(self, board: Board) -> None:
        self.board = board

    def _insert(self, row: int, spot: FloatArray) -> None:
        self._set_points(np.insert(self.points, row, self.board.point_near(spot), axis=0))
        self.held_vertex = row

    def _set_points(self, points: FloatArray) -> None:
        self.points = points
        self._forget()

    def _forget(self) -> None:
        for name in self._results:
            vars(self).pop(name, None)


class CloudScene(Scene):
    """What the two hull scenes share: points in no order."""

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


def write_in_corner(canvas: Canvas, stage: Stage, row: float, words: str, colour: Colour) -> Box:
    """Write a line of text, in a row that is counted up from the stage's bottom left."""
    at = MARGIN * canvas.scale, stage.box.bottom - (14 + 26 * row) * canvas.scale
    return canvas.text(words, colour, 17, at, BOTTOM_LEFT)


def rounded(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"
