"""Distances to the nearest edge."""

import numpy as np

from ringfence.core.arrays import FloatArray, IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import Rings, offsets, owners, ring_zones
from ringfence.core.threads import run_interruptibly, run_ranges
from ringfence.kernels.distance.nearest_edge import distance_many, nearest_zones
from ringfence.kernels.distance.tree_walk import EdgeRuns, fill_run_bounds
from ringfence.plane.rtree import pack, pack_by_place

EDGES_A_LEAF = 8


class EdgeTree:
    """Finds the nearest edge of some lines, each of which belongs to one of `zones`.

    A tree made `by_zone` keeps each zone's edges together, and is for searching one zone alone.
    """

    def __init__(self, lines: Rings, zones: IntArray, *, by_zone: bool = False) -> None:
        edges = len(lines.vertices)
        self.runs = run_interruptibly(lambda: _edge_runs(lines, zones, by_zone), size=edges)
        self.chunk = edge_chunk(edges)

    @classmethod
    def of(cls, outlines: Outlines, *, by_zone: bool = False) -> "EdgeTree":
        return cls(Rings.of(outlines), ring_zones(outlines), by_zone=by_zone)

    def spans(self, own: IntArray | None) -> IntArray:
        """The first and last leaf of each of these zones, in a tree made `by_zone`."""
        if own is None:
            return np.empty(0, np.int64)
        firsts = self._first_leaves
        return np.column_stack(
            [firsts.take(own, mode="clip"), firsts.take(own + 1, mode="clip") - 1]
        ).ravel()

    @lazy_property
    def _first_leaves(self) -> IntArray:
        return offsets(np.bincount(self.runs.zones))

    def distances(self, x: FloatArray, y: FloatArray, own: IntArray) -> FloatArray:
        """The distance from each of a `chunk` of points to the edges of its `own` zone."""
        distances = np.empty(len(x))
        distance_many(self.runs, x, y, self.spans(own), distances)
        return distances

    def nearest_zones(
        self, x: FloatArray, y: FloatArray, *, limit: float = np.inf, threads: int | None = None
    ) -> tuple[IntArray, FloatArray]:
        """The zone of each point's nearest edge, or -1 if none is within `limit`, and the distance.

        Ties go to the lowest zone.
        """
        zones, distances = np.empty(len(x), np.int64), np.empty(len(x))

        def work(start: int, stop: int) -> None:
            rows = slice(start, stop)
            nearest_zones(self.runs, x[rows], y[rows], limit, zones[rows], distances[rows])

        run_ranges(work, len(x), chunk=self.chunk, threads=threads)
        return zones, distances


def edge_chunk(edges: int) -> int:
    """How many points to search at once. At the centre of a circle every edge is tried."""
    return min(max(20_000_000 // max(edges, 1), 16), 1 << 14)


def _edge_runs(lines: Rings, zones: IntArray, by_zone: bool) -> EdgeRuns:
    vertices, ring_starts = frozen(lines.vertices), lines.starts
    run_counts = (ring_starts[1:] - ring_starts[:-1] + EDGES_A_LEAF - 2) // EDGES_A_LEAF
    run_starts = offsets(run_counts)
    rings = owners(run_starts)
    starts = ring_starts[rings] + (np.arange(len(rings)) - run_starts[rings]) * EDGES_A_LEAF
    stops = np.minimum(starts + EDGES_A_LEAF, ring_starts[rings + 1] - 1)
    zones = zones[rings]
    boxes = np.empty((len(rings), 4))
    fill_run_bounds(vertices, starts, stops, boxes)
    tree, order = pack_by_place(boxes)
    if by_zone:
        order = order[np.argsort(zones[order], kind="stable")]
        tree = pack(boxes[order])
    return EdgeRuns(tree, vertices, *(frozen(column[order]) for column in (starts, stops, zones)))
