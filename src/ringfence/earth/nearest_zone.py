"""The nearest zone in metres."""

import numpy as np

from ringfence.earth.ellipsoid import EARTH
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.core.outlines import Outlines, make_outlines
from ringfence.geometry.core.ragged import Rings
from ringfence.geometry.runtime.threads import run_ranges
from ringfence.geometry.search.nearest_edge import EdgeTree
from ringfence.kernels.distance.nearest_edge_ellipsoid import LONGEST_EDGE, nearest_places

_CHUNK = 256  # A point far out at sea can take a millisecond, and Ctrl-C waits for the chunk.
_CHORD_ROUNDING = 1e-6  # Metres. The distance along the surface decides in the end.


class GlobeTree:
    """Finds the nearest edge of zones that lie within -180..180."""

    def __init__(self, outlines: Outlines) -> None:
        rings = Rings.of(outlines).subdivided(LONGEST_EDGE)
        self._runs = EdgeTree(make_outlines(*rings, *outlines[2:])).runs

    def nearest(
        self, x: FloatArray, y: FloatArray, *, limit: float, threads: int | None
    ) -> tuple[IntArray, FloatArray]:
        """For each point, the zone of the nearest edge within `limit`, or -1, and the metres."""
        zones, places = np.empty(len(x), np.int64), np.empty((len(x), 2))

        def work(start: int, stop: int) -> None:
            rows, longest = slice(start, stop), limit + _CHORD_ROUNDING
            nearest_places(self._runs, x[rows], y[rows], longest, zones[rows], places[rows])

        run_ranges(work, len(x), chunk=_CHUNK, threads=threads)
        found, distances = zones >= 0, np.full(len(x), np.inf)
        near_x, near_y = places[found].T
        distances[found] = EARTH.geodesics().inv(x[found], y[found], near_x, near_y.clip(-90, 90))[
            2
        ]
        return np.where(distances <= limit, zones, -1), distances
