"""Areas and distances of zones on an ellipsoid, in metres."""

import numpy as np

from ringfence.coordinates.crs import CrsLike, Reprojection, in_degrees
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import delaying_fork, lazy_property
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, offsets, ring_zones, spread
from ringfence.core.threads import run_ranges
from ringfence.globe.antimeridian import true_borders
from ringfence.globe.ellipsoid import (
    Ellipsoid,
    areas_on_globe,
    ellipsoid_of,
    laid_flat,
    projected_rings,
)
from ringfence.kernels.distance.nearest_edge_ellipsoid import (
    LONGEST_EDGE,
    GeocentricEdges,
    fill_positions,
    nearest_places,
)
from ringfence.kernels.distance.tree_walk import EdgeRuns
from ringfence.kernels.index.packed_rtree import FAN
from ringfence.plane.areas import Areas
from ringfence.plane.rtree import EdgeTree
from ringfence.plane.walls import walls_of

_CHUNK = 1024  # A point at the antipode can take milliseconds, and Ctrl-C waits for the chunk.
_SERIES_ERROR = 1e-9  # Of the kernel's lengths. pyproj's decide what is within the limit.


class GlobeSurface:
    """Measures geographic or projected zones. It has the methods of `PlaneSurface`.

    Points are in the zones' CRS. Outlines in degrees must be cut to lie within -180..180.
    """

    def __init__(self, outlines: Outlines, crs: CrsLike) -> None:
        self._outlines, self._crs, self._body = outlines, crs, ellipsoid_of(crs)
        self._is_projected = not in_degrees(crs)

    def areas(self) -> Areas:
        return areas_on_globe(self._outlines, self._crs)

    def nearest(
        self, x: FloatArray, y: FloatArray, limit: float, threads: int | None
    ) -> tuple[IntArray, FloatArray]:
        return self._edges.nearest(*self._to_degrees(x, y), limit=limit, threads=threads)

    def wall_distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        return self._walls.nearest(*self._to_degrees(x, y), limit=np.inf, threads=1, own=own)[1]

    @lazy_property
    def _to_degrees(self) -> Reprojection:
        if not self._is_projected:
            return Reprojection()
        return Reprojection(self._crs, self._body.degrees_crs)

    @lazy_property
    def _edges(self) -> "GeodesicTree":
        with delaying_fork():
            degrees = self._in_degrees(self._outlines)
            return GeodesicTree(Rings.of(degrees), ring_zones(degrees), self._body)

    @lazy_property
    def _walls(self) -> "GeodesicTree":
        with delaying_fork():
            lines, zones, _ = true_borders(self._in_degrees(walls_of(self._outlines)))
            return GeodesicTree(lines, zones, self._body, by_zone=True)

    def _in_degrees(self, outlines: Outlines) -> Outlines:
        if not self._is_projected:
            return outlines
        return laid_flat(projected_rings(Rings.of(outlines), self._crs), outlines)


class GeodesicTree:
    """Finds the nearest edge of lines that lie within -180..180. See `EdgeTree`."""

    def __init__(
        self, lines: Rings, zones: IntArray, body: Ellipsoid, *, by_zone: bool = False
    ) -> None:
        rings = lines.subdivided(LONGEST_EDGE)
        self._edges = EdgeTree(rings, zones, by_zone=by_zone)
        self._runs = self._edges.runs
        self._radius, self._geodesics = body.radius, body.geodesics()
        positions = np.empty((len(rings.vertices), 4))
        fill_positions(self._runs.vertices, body.flattening, positions)
        self._geocentric = GeocentricEdges(
            frozen(_boxes(self._runs, positions)), frozen(positions), body.flattening
        )

    def nearest(
        self,
        x: FloatArray,
        y: FloatArray,
        *,
        limit: float,
        threads: int | None,
        own: IntArray | None = None,
    ) -> tuple[IntArray, FloatArray]:
        """For each point, the zone of the nearest edge within `limit`, or -1, and the metres.

        With `own`, each point sees only the edges of that zone.
        """
        zones, distances = np.empty(len(x), np.int64), np.full(len(x), np.inf)
        longest = limit / self._radius * (1 + _SERIES_ERROR)

        def work(start: int, stop: int) -> None:
            rows, places = slice(start, stop), np.empty((stop - start, 2))
            spans = self._edges.spans(None if own is None else own[rows])
            nearest_places(
                self._runs, self._geocentric, x[rows], y[rows], spans, longest, zones[rows], places
            )
            found = zones[rows] >= 0
            ends = x[rows][found], y[rows][found], places[found, 0], places[found, 1].clip(-90, 90)
            distances[rows][found] = self._geodesics.inv(*ends)[2]

        run_ranges(work, len(x), chunk=_CHUNK, threads=threads)
        return np.where(distances <= limit, zones, -1), distances


def _boxes(runs: EdgeRuns, positions: FloatArray) -> FloatArray:
    """The box in space of each node of the tree, level by level."""
    if not len(runs.starts):
        return np.zeros((1, 6))
    sizes = runs.stops - runs.starts
    edges = spread(runs.starts, sizes)
    first, second = positions.take(edges, axis=0), positions.take(edges + 1, axis=0)[:, :3]
    bows = first[:, 3:]
    low, high = np.minimum(first[:, :3], second) - bows, np.maximum(first[:, :3], second) + bows
    levels, starts = [], offsets(sizes)[:-1]
    for _ in runs.tree.level_starts[1:]:
        low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
        levels.append(np.hstack([low, high]))
        starts = np.arange(0, len(low), FAN)
    return np.concatenate(levels)
