"""Areas and distances of zones on an ellipsoid, in metres."""

from functools import lru_cache, partial

import numpy as np

from ringfence.coordinates.crs import CrsLike, Reprojection, in_degrees
from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import delaying_fork, lazy_property
from ringfence.core.lines import paths_of
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, offsets, reduce_runs, ring_zones
from ringfence.globe.borders import true_borders
from ringfence.globe.ellipsoid import (
    Ellipsoid,
    areas_on_globe,
    ellipsoid_of,
    laid_flat,
    projected_rings,
)
from ringfence.kernels.distance.nearest_edge_ellipsoid import (
    LONGEST_EDGE,
    ROUNDING,
    GeocentricEdges,
    fill_positions,
    fill_sides,
    find_near_places,
)
from ringfence.kernels.distance.ranking import Found
from ringfence.kernels.index.packed_rtree import FAN
from ringfence.plane.areas import Areas
from ringfence.plane.nearest import Search, Sieve
from ringfence.plane.rtree import EdgeTree
from ringfence.plane.walls import walls_of

_CHUNK = 2048  # A point at the antipode can take a millisecond, and Ctrl-C waits for the chunk.
_SLACK = 1e-9  # Far more than the rounding of a box in degrees.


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
            tree, edges = _geocentric_tree(paths_of(degrees), ring_zones(degrees), self._body)
        leaves = tree.runs.tree.boxes[: len(tree.runs.starts)]
        sieve_for = lru_cache(1)(partial(_sieve, self._body, leaves))
        find = partial(_find, tree, edges, None)
        return Search(find, degrees.zone_count, self._to_degrees, sieve_for)

    def wall_distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        distances = np.full(len(x), np.inf)
        search = Search(partial(_find, *self._walls, own), self._outlines.zone_count)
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
    def _walls(self) -> tuple[EdgeTree, GeocentricEdges]:
        with delaying_fork():
            lines, zones, _ = true_borders(self._in_degrees(walls_of(self._outlines)))
            return _geocentric_tree(lines, zones, self._body, by_zone=True)

    def _in_degrees(self, outlines: Outlines) -> Outlines:
        if not self._is_projected:
            return outlines
        return laid_flat(projected_rings(Rings.of(outlines), self._crs), outlines)


def _geocentric_tree(
    lines: Rings, zones: IntArray, body: Ellipsoid, *, by_zone: bool = False
) -> tuple[EdgeTree, GeocentricEdges]:
    """The tree of lines that lie within -180..180, and its edges in space."""
    tree = EdgeTree(lines.subdivided(LONGEST_EDGE), zones, by_zone=by_zone, packed=True)
    positions = np.empty((len(tree.runs.vertices), 4))
    fill_positions(tree.runs.vertices, body.flattening, positions)
    nodes = len(tree.runs.tree.boxes)
    sides = np.zeros((6, nodes + FAN))  # The walk reads past the last node.
    if len(tree.runs.starts):
        fill_sides(tree.runs, positions, sides)
    extent = float(np.linalg.norm(sides[3:, nodes - 1] - sides[:3, nodes - 1]))
    return tree, GeocentricEdges(frozen(sides), frozen(positions), *body, extent)


def _find(
    tree: EdgeTree,
    edges: GeocentricEdges,
    own: IntArray | None,
    x: FloatArray,
    y: FloatArray,
    k: int,
    limit: float,
    found: Found,
    counts: IntArray,
) -> int:
    """`Search.find`, in metres. With `own`, each point sees only the edges of that zone."""
    spans = tree.spans(None if own is None else own[len(own) - len(x) :][:_CHUNK])
    return find_near_places(tree.runs, edges, x, y, spans, k, limit, found, counts[:_CHUNK])


def _sieve(body: Ellipsoid, boxes: FloatArray, metres: float) -> Sieve:
    """What keeps every place within so many metres of some boxes in degrees."""
    degrees = min(metres / body.metres_a_degree, 360) * (1 + _SLACK) + _SLACK
    # A meridian curves most at the equator, and a parallel is no shorter than on a sphere.
    north = np.full(len(boxes), degrees / (1 - body.flattening) ** 2)
    highest = np.minimum(np.maximum(-boxes[:, 1], boxes[:, 3]) + north, 90)
    east = np.minimum(degrees / np.cos(np.radians(highest)), 360)
    wide = boxes + np.column_stack([-east, -north, east, north])
    turn = np.array([360, 0, 360, 0])
    wide = np.vstack([wide, wide[wide[:, 0] <= -180] + turn, wide[wide[:, 2] >= 180] - turn])
    return Sieve(wide.clip(-180, 180))
