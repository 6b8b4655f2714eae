"""The board on which pictures are laid out, and the user's coordinates on it."""

import math
import sys
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ringfence.core.arrays import FloatArray

# The board is centred on zero, with y up. A spot is a place on it, in board units.
HALF_SIZE = np.array([8.5, 5.0])
# The user's points fill this much of it.
FILLED = 0.9
# How near, in board units, the mouse must be to pick a point up.
REACH = 0.3
LEAST_ZOOM, MOST_ZOOM = 2.0**-4, 2.0**20


@dataclass(frozen=True)
class Board:
    """A map between the user's coordinates, which the algorithms see, and board units.

    Coordinates are first scaled by a power of two, so that nothing overflows or underflows.
    Zooming changes the map and not the board, so what is in reach on the screen stays the same.
    """

    exponent: int = 0
    centre: tuple[float, float] = (0.0, 0.0)
    unit: float = 1.0
    zoom: float = 1.0

    @classmethod
    def around(cls, points: FloatArray) -> Self:
        if not len(points):
            return cls()
        exponent = math.frexp(np.abs(points).max())[1]
        scaled = np.ldexp(points, -exponent)
        low, high = scaled.min(axis=0), scaled.max(axis=0)
        unit = ((high - low) / (2 * FILLED * HALF_SIZE)).max()
        x, y = (low + high) / 2
        return cls(exponent, (x, y), max(unit, 2.0**-60) if unit else 1 / 16)

    def zoomed(self, factor: float, spot: ArrayLike) -> Self:
        """Magnified about a spot, which keeps the point that it had."""
        zoom = min(max(self.zoom * factor, LEAST_ZOOM), MOST_ZOOM)
        unit = self.unit * self.zoom / zoom
        x, y = self.centre + np.asarray(spot) * (self.unit - unit)
        return replace(self, centre=(x, y), unit=unit, zoom=zoom)

    def panned(self, step: ArrayLike) -> Self:
        """With every point moved by so many board units."""
        x, y = self.centre - np.asarray(step) * self.unit
        return replace(self, centre=(x, y))

    def place(self, points: ArrayLike) -> FloatArray:
        """Where the user's points are on the board."""
        return (np.ldexp(points, -self.exponent) - self.centre) / self.unit

    def length(self, length: float) -> float:
        """One of the user's lengths in board units."""
        return math.ldexp(length, -self.exponent) / self.unit

    def point_at(self, spot: ArrayLike) -> FloatArray:
        """The user's point at a spot, on a binary grid about a pixel fine.

        Points on such a grid can be exactly level or collinear, which makes the rare cases show.
        """
        grain = 2.0 ** math.floor(math.log2(self.unit / 64))
        scaled = np.round((np.asarray(spot) * self.unit + self.centre) / grain) * grain
        with np.errstate(over="ignore"):
            return np.ldexp(scaled, self.exponent).clip(-sys.float_info.max, sys.float_info.max)

    def nearest(self, points: FloatArray, spot: FloatArray, reach: float = REACH) -> int | None:
        """The point nearest to a spot, if any is within reach."""
        distances = np.hypot(*(self.place(points) - spot).T)
        return int(distances.argmin()) if (distances <= reach).any() else None

    def grid(self) -> tuple[FloatArray, float]:
        """The spot of one crossing of the grid, and the gap between its lines.

        In the user's coordinates the lines are at the multiples of a power of two.
        """
        gap = 2.0 ** round(math.log2(self.unit))
        return -np.fmod(self.centre, gap) / self.unit, gap / self.unit

    def point_near(self, spot: FloatArray) -> FloatArray:
        """`point_at` a spot, or at the crossing of the grid that it is almost on."""
        origin, gap = self.grid()
        crossing = origin + np.round((spot - origin) / gap) * gap
        return self.point_at(crossing if math.dist(spot, crossing) < REACH / 3 else spot)
