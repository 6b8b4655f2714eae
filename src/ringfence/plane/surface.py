"""Areas and distances of zones on a plane, in the coordinates' own units."""

from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.plane.areas import Areas, planar_areas
from ringfence.plane.nearest_edge import EdgeTree


class PlaneSurface:
    """Measures zones on a plane. `GlobeSurface` has the same methods."""

    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines

    def areas(self) -> Areas:
        return planar_areas(self._outlines)

    def nearest(
        self, x: FloatArray, y: FloatArray, limit: float, threads: int | None
    ) -> tuple[IntArray, FloatArray]:
        """For points outside every zone: the nearest within `limit`, or -1, and the distance.

        From outside, the nearest edge is always a wall, so this need not find the walls.
        """
        return self._edges.nearest_zones(x, y, limit=limit, threads=threads)

    def wall_distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        """The distance from each point to the walls of its `own` zone."""
        return self._walls.distances(x, y, own)

    @lazy_property
    def _edges(self) -> EdgeTree:
        return EdgeTree.of(self._outlines)

    @lazy_property
    def _walls(self) -> EdgeTree:
        return EdgeTree.of(self._outlines, by_zone=True)
