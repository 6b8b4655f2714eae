"""A region's size and middle, and uniform points of it."""

import math

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import delaying_fork, lazy_property
from ringfence.core.outlines import Bounds
from ringfence.core.ragged import Rings
from ringfence.core.threads import CHUNK, run_interruptibly
from ringfence.errors import InputError
from ringfence.kernels.boundary.intersects import simple_winding
from ringfence.kernels.boundary.trapezoids import TRAPEZOID_COLUMNS, cut_trapezoids, draw_points
from ringfence.kernels.measure.centroid import centroid_of
from ringfence.plane.areas import perimeters, shoelace, untangled
from ringfence.shapes.locatable import Locatable

# Up to this, trying every pair of edges takes less time than asking shapely.
_SHORT_RING = 256


class Measurable(Locatable):
    """The measures of what `covers` reports."""

    @property
    def vertices(self) -> FloatArray:
        """(n, 2) rows, ring after ring, with no closing points. Vertex `i` starts edge `i`."""
        rings = Rings.of(self.outlines)
        return frozen(rings.vertices[rings.edge_starts()])

    @property
    def edges(self) -> FloatArray:
        """(n, 4) rows of x1, y1, x2, y2, in input order, with each ring's closing edge."""
        return frozen(self.outlines.edges())

    @property
    def bounds(self) -> Bounds:
        """The bounding box: least x, least y, greatest x and greatest y. NaN if it is empty."""
        return self.outlines.bounds()

    @property
    def area(self) -> float:
        """The area that is covered: holes are out, and parts that overlap count once."""
        return self._area

    @property
    def perimeter(self) -> float:
        """The length of all the edges, those of holes included."""
        return self._perimeter

    @property
    def centroid(self) -> tuple[float, float]:
        """The centre of mass of the area; with no area, of the edges. NaN if it is empty.

        It may lie outside a concave shape, and `clamp` brings it in.
        """
        return self._centroid

    @lazy_property
    def _simple_rings(self) -> Rings:
        """The same region in rings that do not cross, and have the inside on their left."""
        vertices, starts = self.outlines[:2]
        if len(starts) == 2 and len(vertices) <= _SHORT_RING:
            if winding := simple_winding.unchecked(vertices):
                return Rings(vertices if winding > 0 else vertices[::-1].copy(), starts)
        with delaying_fork():
            return Rings.of(untangled(self.outlines)[0])

    @lazy_property
    def _area(self) -> float:
        rings = self._simple_rings
        return shoelace(rings, _all_of(rings))[0].item()

    @lazy_property
    def _perimeter(self) -> float:
        rings = Rings.of(self.outlines)
        return perimeters(rings, _all_of(rings)).item()

    @lazy_property
    def _centroid(self) -> tuple[float, float]:
        centroid = centroid_of.unchecked(*self._simple_rings, False)
        if not math.isfinite(centroid[0]):
            centroid = centroid_of(*self.outlines[:2], True)
        if math.isnan(centroid[0]) and len(self.outlines.vertices):
            centroid = tuple(self.vertices.mean(axis=0).tolist())
        return centroid

    @lazy_property
    def _trapezoids(self) -> tuple[FloatArray, FloatArray]:
        """As `draw_points` takes them. There are none if there is no area."""
        rings = self._simple_rings
        starts = np.flatnonzero(rings.edge_starts()[:-1] & (np.diff(rings.vertices[:, 1]) != 0))
        edges = np.hstack([rings.vertices[starts], rings.vertices[starts + 1]])
        levels = np.maximum(edges[:, 1], edges[:, 3]), np.minimum(edges[:, 1], edges[:, 3])
        events = np.argsort(np.concatenate(levels), kind="stable")
        scratch = np.empty(len(edges), np.int64), np.empty(len(edges))
        rows = np.empty((3 * len(edges), TRAPEZOID_COLUMNS))
        made = run_interruptibly(
            lambda: cut_trapezoids(edges, events, *scratch, rows), size=len(edges)
        )
        # Scaling each axis to about 1 keeps the areas in range.
        x, y = (_near_one(rows[:made, columns]) for columns in ([1, 2, 4, 5], [0, 3]))
        totals = np.cumsum(np.maximum(x[:, 1::2] - x[:, ::2], 0) * np.diff(y))
        if not made or not totals[-1]:
            return rows[:0], totals[:0]
        return rows[:made].copy(), totals / totals[-1]

    def _draw(self, rng: "np.random.Generator", out: FloatArray) -> None:
        """Fill `out` with uniform points, to rounding."""
        trapezoids, totals = self._trapezoids
        if not len(totals):
            raise InputError("the shape has no area to draw points from")
        for start in range(0, len(out), CHUNK):
            rows = out[start : start + CHUNK]
            draw_points(trapezoids, totals, rng.random((len(rows), 3)), rows)


def _all_of(rings: Rings) -> IntArray:
    return np.array([0, len(rings.starts) - 1], np.int64)


def _near_one(values: FloatArray) -> FloatArray:
    return np.ldexp(values, -math.frexp(np.abs(values).max(initial=0))[1])
