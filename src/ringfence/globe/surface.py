"""Areas and distances of zones on an ellipsoid, in metres."""

import numpy as np

from ringfence.coordinates.crs import CrsLike, Reprojection, in_degrees
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import delaying_fork, lazy_property
from ringfence.core.lines import paths_of
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, offsets, reduce_runs, ring_zones, spread
from ringfence.globe.antimeridian import true_borders
from ringfence.globe.ellipsoid import (
    Ellipsoid,
    areas_on_globe,
    ellipsoid_of,
    laid_flat,
    projected_rings,
)
from ringfence.kernels.distance.nearest_edge_ellipsoid import (
    DETAILS,
    LATITUDE,
    LONGEST_EDGE,
    LONGITUDE,
    ROUNDING,
    GeocentricEdges,
    fill_positions,
    find_near_places,
)
from ringfence.kernels.distance.ranking import ALL_ZONES, ANY_EDGE, Found
from ringfence.kernels.distance.tree_walk import EdgeRuns
from ringfence.kernels.index.packed_rtree import FAN
from ringfence.plane.areas import Areas
from ringfence.plane.nearest import Search
from ringfence.plane.rtree import EdgeTree
from ringfence.plane.walls import walls_of

_CHUNK = 2048  # A point at the antipode can take a millisecond, and Ctrl-C waits for the chunk.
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

    @lazy_property
    def search(self) -> Search:
        with delaying_fork():
            degrees = self._in_degrees(self._outlines)
            tree = GeodesicTree(paths_of(degrees), ring_zones(degrees), self._body)
        return Search(tree.find, degrees.zone_count, DETAILS, self._to_degrees)

    def wall_distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        distances = np.full(len(x), np.inf)

        def find(
            x: FloatArray, y: FloatArray, k: int, limit: float, found: Found, counts: IntArray
        ) -> int:
            return self._walls.find(x, y, k, limit, found, counts, own[len(own) - len(x) :])

        search = Search(find, self._outlines.zone_count, DETAILS)
        for _, pairs in search.pairs(*self._to_degrees(x, y), 1, np.inf):
            distances[pairs.rows] = pairs.distances
        return distances

    def take_nearest_centers(
        self, centers: FloatArray, x: FloatArray, y: FloatArray, pairs: IntArray, nearest: IntArray
    ) -> None:
        rows, zones = pairs
        ends = *self._to_degrees(x[rows], y[rows]), *self._to_degrees(*centers[zones].T)
        metres = np.nan_to_num(self._body.geodesics().inv(*ends)[2], nan=np.inf)
        starts = offsets(np.bincount(rows))
        least = reduce_runs(np.minimum, metres, starts, np.inf)
        is_nearest = metres <= least[rows] + ROUNDING * self._body.radius
        rows, firsts = np.unique(rows[is_nearest], return_index=True)
        nearest[rows] = zones[is_nearest][firsts]

    @lazy_property
    def _to_degrees(self) -> Reprojection:
        if not self._is_projected:
            return Reprojection()
        return Reprojection(self._crs, self._body.degrees_crs)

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
        self._edges = EdgeTree(rings, zones, by_zone=by_zone, packed=True)
        self._runs = self._edges.runs
        self._radius, self._geodesics = body.radius, body.geodesics()
        positions = np.empty((len(self._runs.vertices), 4))
        fill_positions(self._runs.vertices, body.flattening, positions)
        boxes = _boxes(self._runs, positions)
        extent = float(np.linalg.norm(boxes[-1, 3:] - boxes[-1, :3]))
        self._geocentric = GeocentricEdges(
            frozen(boxes.T.copy()), frozen(positions), body.flattening, extent
        )

    def find(
        self,
        x: FloatArray,
        y: FloatArray,
        k: int,
        limit: float,
        found: Found,
        counts: IntArray,
        own: IntArray | None = None,
    ) -> int:
        """`Search.find`, in metres. With `own`, each point sees only the edges of that zone."""
        x, y, spans = (
            x[:_CHUNK],
            y[:_CHUNK],
            self._edges.spans(None if own is None else own[:_CHUNK]),
        )
        longest = limit / self._radius * (1 + _SERIES_ERROR)
        # Only a zone's nearest edge is sure to be within the limit by pyproj's measure.
        k = ALL_ZONES if k == ANY_EDGE else k
        done = find_near_places(
            self._runs, self._geocentric, x, y, spans, k, longest, found, counts[:_CHUNK]
        )
        points = np.arange(done).repeat(counts[:done])
        places = found.details[: len(points)]
        ends = x[points], y[points], places[:, LONGITUDE], places[:, LATITUDE].clip(-90, 90)
        metres = self._geodesics.inv(*ends)[2]
        found.distances[: len(points)] = np.where(metres <= limit, metres, np.nan)
        found.zones[: len(points)][metres > limit] = -1
        return done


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
