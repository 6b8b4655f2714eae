"""Uniform points of a region: a trapezoid is chosen by its area, and then a point within it."""

import math
from typing import NamedTuple

import numpy as np

from ringfence.core.arrays import FloatArray
from ringfence.core.ragged import Rings
from ringfence.core.resources import SMALL, available_bytes
from ringfence.core.threads import CHUNK, run_interruptibly
from ringfence.errors import InputError
from ringfence.kernels.boundary.sweep_line import LINK_COLUMNS
from ringfence.kernels.boundary.trapezoids import TRAPEZOID_COLUMNS, cut_trapezoids, draw_points

NO_AREA = "the shape has no area to draw points from"
_BYTES_A_POINT = 18  # Two floats, and two flags while they are checked.


class Trapezoids(NamedTuple):
    """A region as `draw_points` takes it. There are no rows if it has no area."""

    rows: FloatArray
    totals: FloatArray

    @classmethod
    def of(cls, rings: Rings) -> "Trapezoids":
        """The rings must not cross, and must have the inside on their left."""
        starts = np.flatnonzero(rings.edge_starts()[:-1] & (np.diff(rings.vertices[:, 1]) != 0))
        edges = np.zeros((len(starts) + 1, 4))  # The sweep keeps the first row for "no edge".
        edges[1:, :2], edges[1:, 2:] = rings.vertices[starts], rings.vertices[starts + 1]
        levels = np.maximum(edges[:, 1], edges[:, 3]), np.minimum(edges[:, 1], edges[:, 3])
        events = np.argsort(np.concatenate(levels), kind="stable")
        scratch = np.empty((len(edges), LINK_COLUMNS), np.int64), np.empty(len(edges))
        rows = np.empty((3 * len(edges), TRAPEZOID_COLUMNS))
        made = run_interruptibly(
            lambda: cut_trapezoids(edges, events, *scratch, rows), size=len(edges)
        )
        # Scaling each axis to about 1 keeps the areas in range.
        x, y = (_near_one(rows[:made, columns]) for columns in ([1, 2, 4, 5], [0, 3]))
        totals = np.cumsum(np.maximum(x[:, 1::2] - x[:, ::2], 0) * np.diff(y))
        if not made or not totals[-1]:
            return cls(rows[:0], totals[:0])
        return cls(rows[:made].copy(), totals / totals[-1])

    def draw(self, rng: "np.random.Generator", out: FloatArray) -> None:
        """Fill `out` with uniform points, to rounding."""
        if not len(self.totals):
            raise InputError(NO_AREA)
        for start in range(0, len(out), CHUNK):
            points = out[start : start + CHUNK]
            draw_points(self.rows, self.totals, rng.random((len(points), 3)), points)


def _near_one(values: FloatArray) -> FloatArray:
    return np.ldexp(values, -math.frexp(np.abs(values).max(initial=0))[1])


def empty_sample(n: int) -> FloatArray:
    """Room for as many points as a user asked for."""
    if not isinstance(n, int | np.integer) or n < 0:
        raise InputError(f"n must be a whole number of 0 or more, not {n!r:.60}")
    if (needed := _BYTES_A_POINT * int(n)) > SMALL and needed > available_bytes():
        raise MemoryError(f"{n:,} points do not fit in the free memory")
    return np.empty((n, 2))


def generator_of(rng: "np.random.Generator | int | None") -> "np.random.Generator":
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a NumPy Generator or a seed, not {rng!r:.60}") from None
