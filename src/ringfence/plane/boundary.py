"""Nearest points, rays, room and overlap, on the edges of a shape or of many zones."""

import functools
from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from ringfence.core.answers import Pair
from ringfence.core.arrays import BoolArray, FloatArray, IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Outlines, outlines_of_parts
from ringfence.core.ragged import Rings, owners, spread
from ringfence.kernels.boundary import clamp, nearest_point, raycast, touching_pairs
from ringfence.kernels.boundary.edges import Boundary, fit_ring
from ringfence.kernels.distance.nearest_edge import distance_many, distance_one
from ringfence.kernels.distance.tree_walk import EdgeRuns
from ringfence.kernels.index.packed_rtree import FAN, PartTree, RTree
from ringfence.plane.areas import shoelace
from ringfence.plane.overlay import near_one
from ringfence.plane.rtree import EDGES_A_LEAF, EdgeTree, edge_chunk, part_tree_of, search_part_tree
from ringfence.plane.walls import source_rows, walls_of

# A ring of this many edges fills one node of the tree, and so needs no sorting.
_SMALL_RING = FAN * EDGES_A_LEAF
_WHOLE_TREE = np.empty(0, np.int64)

Rays = tuple[FloatArray, FloatArray, FloatArray, FloatArray]


class Walls(Protocol):
    """A shape's boundary, straight or round. Each call takes up to `chunk` points.

    `floats` gets rows of x, y, the distance or time, and the normal; `ints`, the edge and zone.
    """

    @property
    def chunk(self) -> int: ...
    def distances(self, x: FloatArray, y: FloatArray) -> FloatArray: ...
    def nearest(self, x: FloatArray, y: FloatArray, floats: FloatArray, ints: IntArray) -> None: ...
    def cast(self, rays: Rays, floats: FloatArray, ints: IntArray) -> None: ...
    def clamp(self, radius: float, x: FloatArray, y: FloatArray, out: FloatArray) -> bool: ...


class Edges:
    """`Walls` of straight edges. It also has a function for one point or ray of each kind, with
    no Python in its way."""

    def __init__(self, arrays: Boundary, outlines: Outlines | None = None) -> None:
        """`outlines` are those that the arrays hold, if some of their edges may be buried."""
        self.arrays, self._outlines = arrays, outlines

    @property
    def chunk(self) -> int:
        return edge_chunk(len(self.arrays.runs.vertices))

    @classmethod
    def of(cls, outlines: Outlines) -> "Edges":
        """Every edge, buried or not."""
        if len(outlines.vertices) <= _SMALL_RING and len(outlines.ring_starts) == 2:
            if len(outlines.part_starts) == len(outlines.zone_starts) == 2:
                return cls(_small_boundary(outlines.vertices))
        return cls(boundary_of(outlines), outlines)

    def walls(self) -> "Edges":
        """Only those stretches that are walls. Mostly that is these edges themselves."""
        source = self._outlines
        if source is None or (walls := walls_of(source)) is source:
            return self
        return MergedWalls(walls, source, self)

    @lazy_property
    def distance_one(self) -> "partial[float]":
        return partial(distance_one.direct, self.arrays.runs)

    @lazy_property
    def nearest_one(self) -> "partial[nearest_point.Nearest]":
        return partial(nearest_point.nearest_one.direct, self.arrays)

    @lazy_property
    def cast_one(self) -> "partial[raycast.Hit]":
        return partial(raycast.cast_one.direct, self.arrays)

    @lazy_property
    def clamp_one(self) -> Callable[[float, float, float], Pair]:
        return partial(clamp.clamp_one.direct, self.arrays)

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
        touching_pairs.meet_zones(self.arrays.trees, other, met)
        return met.view(np.bool_)


class MergedWalls(Edges):
    """The walls of a shape that has buried edges. Their new vertices are rounded, so it is left
    to the shape's own `edges` to say what is covered. A clamped point always is, even if that costs
    it a radius as small as the rounding."""

    def __init__(self, walls: Outlines, source: Outlines, edges: Edges) -> None:
        super().__init__(boundary_of(walls, source=source))
        self._rings, self._source, self._edges = walls, source, edges

    @lazy_property
    def _too_wide(self) -> float:
        """The radius of a disk with over three times the area of all the rings. Parts that cross
        at shallow angles leave thousands of slivers, and searching them all for room is slow."""
        unit, (exponent,) = near_one(self._rings)
        areas, _ = shoelace(Rings.of(unit), np.arange(len(unit.ring_starts)))
        area = np.abs(areas).sum() + 2.0**-1000  # With what may have underflowed.
        with np.errstate(over="ignore"):
            return float(np.ldexp(np.sqrt(area), exponent))

    @lazy_property
    def clamp_one(self) -> Callable[[float, float, float], Pair]:
        to_room, to_cover = Edges(self.arrays).clamp_one, self._edges.clamp_one

        def clamp_one(radius: float, x: float, y: float) -> Pair:
            if radius > self._too_wide:
                return clamp.NOWHERE
            return to_cover(0, *(to_room(radius, x, y) if radius else (x, y)))

        return clamp_one

    def clamp(self, radius: float, x: FloatArray, y: FloatArray, out: FloatArray) -> bool:
        if radius:
            if radius > self._too_wide or not super().clamp(radius, x, y, out):
                return False
            x, y = out.T.copy()
        return self._edges.clamp(0, x, y, out)

    def are_on_shared_edges(self, x: FloatArray, y: FloatArray) -> BoolArray:
        """Which points of the shape's boundary are on no wall. Rounding can leave a point of a
        wall just within the walls, but only a point that is on two edges can be buried."""
        within = search_part_tree(self.arrays.trees, x, y)[1] > 0
        if within.any():
            first, from_end = (search_part_tree(tree, x, y)[0] for tree in self._edge_trees)
            within &= first + from_end < len(self._edge_trees[0].leaf_parts) - 1
        return within

    @lazy_property
    def _edge_trees(self) -> list[PartTree]:
        """Each of the shape's edges as a zone with no area: in order, and in reverse order."""
        edges = self._source.edges()[:, [0, 1, 2, 3, 0, 1]]
        starts = 3 * np.arange(len(edges) + 1)
        orders = (Rings(each.reshape(-1, 2).copy(), starts) for each in (edges, edges[::-1]))
        return [part_tree_of(rings.as_zones()) for rings in orders]


def boundary_of(
    outlines: Outlines,
    lines: Rings | None = None,
    origins: IntArray | None = None,
    *,
    source: Outlines | None = None,
) -> Boundary:
    """The boundary that is all the rings of `outlines`, or only `lines`. Each of those runs along
    a ring, from the edge that starts at its vertex in `origins`.

    If the outlines are the walls of a `source`, edges are numbered as there.
    """
    rows = source_rows(outlines, outlines if source is None else source)
    parts = owners(outlines.part_starts)
    if lines is None or origins is None:
        lines = Rings.of(outlines)
    else:
        rows = rows.take(spread(origins, lines.sizes), mode="clip")
        parts = parts[np.searchsorted(outlines.ring_starts[:-1], origins, "right") - 1]
    return Boundary(
        EdgeTree(lines, np.arange(len(parts))).runs,
        part_tree_of(outlines),
        parts,
        rows,
    )


def _small_boundary(ring: FloatArray) -> Boundary:
    """A game makes these anew each frame, so all but the boxes is kept for each size."""
    (runs, trees, *lines), (first, second, rows) = _small_layout(len(ring))
    boxes, new = np.empty((rows, 4)), tuple.__new__
    edge_tree = new(RTree, (boxes[:first], runs.tree.level_starts))
    parts = new(RTree, (boxes[first:second], trees.parts.level_starts))
    vertex_tree = new(RTree, (boxes[second:], trees.runs.level_starts))
    runs = new(EdgeRuns, (edge_tree, ring, *runs[2:]))
    fit_ring.direct(runs, first, second, boxes)
    trees = new(PartTree, (ring, *trees[1:4], parts, trees.leaf_parts, vertex_tree))
    return new(Boundary, (runs, trees, *lines))


@functools.cache
def _small_layout(size: int) -> tuple[tuple[EdgeRuns, PartTree, IntArray, IntArray], list[int]]:
    outlines = outlines_of_parts([[np.zeros((size, 2))]])
    runs, trees, *lines = boundary_of(outlines)
    rows = [len(tree.boxes) for tree in (runs.tree, trees.parts, trees.runs)]
    return (runs, trees, frozen(lines[0]), frozen(lines[1])), np.cumsum(rows).tolist()
