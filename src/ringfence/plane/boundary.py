"""Nearest points, rays, room and overlap, on the edges of a shape or of many zones."""

import functools
from functools import partial
from typing import Protocol

import numpy as np

from ringfence.core.arrays import BoolArray, FloatArray, IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines, outlines_of_parts
from ringfence.core.ragged import Rings, offsets, owners, ring_zones
from ringfence.core.threads import run_interruptibly
from ringfence.kernels.boundary import clamp, intersects, nearest_point, raycast
from ringfence.kernels.boundary.edges import Boundary, fit_ring
from ringfence.kernels.distance.nearest_edge import distance_many, distance_one
from ringfence.kernels.distance.tree_walk import EdgeRuns
from ringfence.kernels.index.packed_rtree import FAN, RTree
from ringfence.kernels.index.part_tree import PartTree
from ringfence.plane.nearest_edge import EDGES_A_LEAF, EdgeTree, edge_chunk
from ringfence.plane.rtree import part_tree_of

# A ring of this many edges fills one node of the tree, and so needs no sorting.
_SMALL_RING = FAN * EDGES_A_LEAF
_WHOLE_TREE = np.empty(0, np.int64)

Rays = tuple[FloatArray, FloatArray, FloatArray, FloatArray]


class Outline(Protocol):
    """What answers for a boundary, straight or round. Each call takes up to `chunk` points.

    `floats` gets rows of x, y, the distance or time, and the normal; `ints`, the edge and zone.
    """

    chunk: int

    def distances(self, x: FloatArray, y: FloatArray) -> FloatArray: ...
    def nearest(self, x: FloatArray, y: FloatArray, floats: FloatArray, ints: IntArray) -> None: ...
    def cast(self, rays: Rays, floats: FloatArray, ints: IntArray) -> None: ...
    def clamp(self, radius: float, x: FloatArray, y: FloatArray, out: FloatArray) -> bool: ...
    def meets(self, other: PartTree, zones: int) -> BoolArray: ...


class Edges:
    """An `Outline` of straight edges. It also has a function for one point or ray of each kind,
    with no Python in its way."""

    def __init__(self, arrays: Boundary) -> None:
        self.arrays = arrays
        self.chunk = edge_chunk(len(arrays.runs.vertices))

    @classmethod
    def of(cls, outlines: Outlines) -> "Edges":
        if len(outlines.vertices) <= _SMALL_RING and len(outlines.ring_starts) == 2:
            if len(outlines.part_starts) == len(outlines.zone_starts) == 2:
                return cls(_small_boundary(outlines.vertices))
        return cls(boundary_of(outlines, Rings.of(outlines), outlines.ring_starts[:-1]))

    @lazy_property
    def distance_one(self) -> "partial[float]":
        return partial(distance_one.unchecked, self.arrays.runs)

    @lazy_property
    def nearest_one(self) -> "partial[nearest_point.Nearest]":
        return partial(nearest_point.nearest_one.unchecked, self.arrays)

    @lazy_property
    def cast_one(self) -> "partial[raycast.Hit]":
        return partial(raycast.cast_one.unchecked, self.arrays)

    @lazy_property
    def clamp_one(self) -> "partial[tuple[float, float]]":
        return partial(clamp.clamp_one.unchecked, self.arrays)

    def distances(self, x: FloatArray, y: FloatArray) -> FloatArray:
        distances = np.empty(len(x))
        distance_many(self.arrays.runs, x, y, _WHOLE_TREE, distances)
        return distances

    def nearest(self, x: FloatArray, y: FloatArray, floats: FloatArray, ints: IntArray) -> None:
        nearest_point.nearest_many(self.arrays, x, y, floats, ints)

    def cast(self, rays: Rays, floats: FloatArray, ints: IntArray) -> None:
        raycast.cast_many(self.arrays, *rays, floats, ints)

    def clamp(self, radius: float, x: FloatArray, y: FloatArray, out: FloatArray) -> bool:
        return clamp.clamp_many(self.arrays, radius, x, y, out)

    def meets(self, other: PartTree, zones: int) -> BoolArray:
        met = np.zeros(zones, np.int8)
        intersects.meet_zones(self.arrays, other, met)
        return met.view(np.bool_)


def boundary_of(outlines: Outlines, lines: Rings, origins: IntArray) -> Boundary:
    """The boundary that is made of `lines`. Each runs along the rings of `outlines`, from the edge
    that starts at its vertex in `origins`."""
    sizes, zones = Rings.of(outlines).sizes, ring_zones(outlines)
    first_edges = offsets(np.maximum(sizes - 1, 0))
    shifts = first_edges[:-1] - first_edges[outlines.part_starts[outlines.zone_starts[zones]]]
    shifts -= outlines.ring_starts[:-1]
    rings = np.searchsorted(outlines.ring_starts[:-1], origins, "right") - 1
    return Boundary(
        EdgeTree(lines, np.arange(len(origins))).runs,
        run_interruptibly(lambda: part_tree_of(outlines), size=len(outlines.vertices)),
        owners(outlines.part_starts)[rings],
        shifts[rings] + origins - lines.starts[:-1],
    )


def _small_boundary(ring: FloatArray) -> Boundary:
    """A game makes these anew each frame, so all but the boxes is kept for each size."""
    (runs, trees, *lines), (first, second, rows) = _small_layout(len(ring))
    boxes, new = np.empty((rows, 4)), tuple.__new__
    edge_tree = new(RTree, (boxes[:first], runs.tree.level_starts))
    parts = new(RTree, (boxes[first:second], trees.parts.level_starts))
    vertex_tree = new(RTree, (boxes[second:], trees.runs.level_starts))
    runs = new(EdgeRuns, (edge_tree, ring, *runs[2:]))
    fit_ring.unchecked(runs, first, second, boxes)
    trees = new(PartTree, (ring, *trees[1:4], parts, trees.leaf_parts, vertex_tree))
    return new(Boundary, (runs, trees, *lines))


@functools.cache
def _small_layout(size: int) -> tuple[tuple[EdgeRuns, PartTree, IntArray, IntArray], list[int]]:
    outlines = outlines_of_parts([[np.zeros((size, 2))]])
    runs, trees, *lines = boundary_of(outlines, Rings.of(outlines), np.zeros(1, np.int64))
    rows = [len(tree.boxes) for tree in (runs.tree, trees.parts, trees.runs)]
    return (runs, trees, frozen(lines[0]), frozen(lines[1])), np.cumsum(rows).tolist()
