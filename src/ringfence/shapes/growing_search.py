"""The search for near zones on a large map, with no small call waiting for all of its tree.

The map's edges are taken in long runs, each within a circle. For a few points, the circles show
which runs could be among the nearest, and a tree is built over those alone. It gives the same
answers as the whole tree. Once such calls have added up, a thread builds that for the later ones.
"""

import contextlib
import os
import threading
from collections.abc import Callable

import numpy as np

from ringfence.coordinates.crs import CrsLike, Reprojection, in_degrees
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.core.lines import line_outlines, paths_of
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import ring_zones, take_runs
from ringfence.globe.draw_features import degrees_apart
from ringfence.globe.ellipsoid import Ellipsoid, ellipsoid_of
from ringfence.kernels.distance.ranking import Found
from ringfence.plane.nearest import Search
from ringfence.plane.rtree import runs_of

# The whole tree of a smaller map takes a few hundredths of a second.
LARGE_MAP = 100_000
EDGES_A_RUN = 256
# Only a bound is widened by these, and they are far more than rounding can move it.
_WIDER, _SPARE_METRES, _SPARE_UNITS = 1 + 1e-6, 1.0, 1e-300
# A map is nearly linear over a box if each diagonal's longer half is short, and nearly half of it.
# The tests find no place in such a box 1.2 times as far from the centre as the farthest corner.
_MOST_DEGREES, _STRAIGHT, _BULGE = 10, 0.99, 2.0


class GrowingSearch:
    """`search_of` gives the search of any outlines. With a `crs`, it measures on the globe."""

    _whole: Search | None = None
    _circles_tried = 0

    def __init__(
        self, outlines: Outlines, search_of: Callable[[Outlines], Search], crs: CrsLike | None
    ) -> None:
        self._outlines, self._search_of, self._crs = outlines, search_of, crs
        # For each process, since a forked child has none of its parent's threads.
        self._locks: dict[int, threading.Lock] = {}

    def for_points(self, count: float) -> Search:
        """The search to use for so many more points."""
        edges = len(self._outlines.vertices)
        circles = count * (edges // EDGES_A_RUN + len(self._outlines.ring_starts))
        if self._whole or edges < LARGE_MAP or circles > edges:
            return self._whole or self._build()
        self._circles_tried += int(circles)
        if self._circles_tried > edges and os.getpid() not in self._locks:
            with contextlib.suppress(RuntimeError):  # No thread can start, or Python is exiting.
                threading.Thread(target=self._build, name="ringfence-index", daemon=True).start()
        return self._partial

    def _build(self) -> Search:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            self._whole = self._whole or self._search_of(self._outlines)
        return self._whole

    @lazy_property
    def _partial(self) -> Search:
        """A search that builds a tree for each call."""
        outlines, search_of, crs = self._outlines, self._search_of, self._crs
        lines, body = paths_of(outlines), None if crs is None else ellipsoid_of(crs)
        starts, stops, rings, boxes = runs_of(lines, EDGES_A_RUN)
        zones, centers = ring_zones(outlines)[rings], boxes[:, :2] / 2 + boxes[:, 2:] / 2
        with np.errstate(over="ignore"):
            radii = np.hypot(*np.maximum(boxes[:, 2:] - centers, centers - boxes[:, :2]).T)
        if crs is not None and not in_degrees(crs):
            centers, radii = _circles_in_degrees(boxes, centers, crs)
        firsts = np.flatnonzero(np.diff(zones, prepend=-1))

        def search_among(runs: IntArray) -> Search:
            chosen = take_runs(lines.vertices, starts[runs], stops[runs] - starts[runs] + 1)
            return search_of(line_outlines(chosen, zones[runs], outlines.zone_count))

        def find(
            x: FloatArray, y: FloatArray, k: int, limit: float, found: Found, counts: IntArray
        ) -> int:
            may_matter = np.zeros(len(zones), bool)
            for point in np.column_stack([x, y])[np.isfinite(x) & np.isfinite(y)]:
                least, most = _bounds(point, centers, radii, body)
                most = np.minimum.reduceat(most, firsts)  # For each zone.
                reach = np.partition(most, k - 1)[k - 1] if 0 < k <= len(most) else np.inf
                may_matter |= ~(least > min(limit, reach))  # An overflow gives NaN.
            return search_among(np.flatnonzero(may_matter)).find(x, y, k, limit, found, counts)

        return search_among(firsts[:0])._replace(find=find)


@np.errstate(all="ignore")
def _circles_in_degrees(
    boxes: FloatArray, centers: FloatArray, crs: CrsLike
) -> tuple[FloatArray, FloatArray]:
    """Circles on the globe round boxes on a projected map.

    Where the map is nearly linear over a box, its corners are farthest from its centre. Any other
    box gets an infinite circle, and so is always searched.
    """
    to_degrees = Reprojection(crs, ellipsoid_of(crs).degrees_crs)
    left, bottom, right, top = boxes.T
    centers, radii = np.column_stack(to_degrees(*centers.T)), np.zeros(len(boxes))
    for diagonal in ((left, bottom), (right, top)), ((left, top), (right, bottom)):
        ends = [np.column_stack(to_degrees(x, y)) for x, y in diagonal]
        half = np.maximum(*(degrees_apart(centers, end) for end in ends))
        is_linear = (half < _MOST_DEGREES) & (degrees_apart(*ends) >= 2 * half * _STRAIGHT)
        radii = np.maximum(radii, np.where(is_linear, half * _BULGE, np.inf))
    return centers, radii


@np.errstate(all="ignore")
def _bounds(
    point: FloatArray, centers: FloatArray, radii: FloatArray, body: Ellipsoid | None
) -> tuple[FloatArray, FloatArray]:
    """The least and the greatest distance from a point to anything in each circle."""
    if body is None:
        apart, unit, wider, spare = np.hypot(*(centers - point).T), 1.0, _WIDER, _SPARE_UNITS
    else:
        apart, unit, spare = degrees_apart(centers, point), body.metres_a_degree, _SPARE_METRES
        # Every radius of curvature is within this factor of the equator's radius.
        wider = _WIDER / (1 - abs(body.eccentricity_squared))
    margin = radii * (unit * wider) + spare
    return apart * (unit / wider) - margin, apart * (unit * wider) + margin
