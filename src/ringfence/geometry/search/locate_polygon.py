"""Locate points in one polygon by the quickest path. Every path gives the same answers."""

from collections.abc import Callable
from functools import cached_property, partial
from types import MethodType

import numpy as np
from numpy.typing import NDArray

from ringfence.geometry.core.arrays import FloatArray
from ringfence.geometry.core.outlines import Outlines
from ringfence.geometry.inputs.points import Points
from ringfence.geometry.runtime.threads import CHUNK, run_ranges
from ringfence.geometry.search.cell_grid import GrowingIndex
from ringfence.geometry.search.rtree import part_tree_chunk, search_part_tree
from ringfence.kernels.index.part_tree import PartTree
from ringfence.kernels.locate.convex_sign_test import locate_convex
from ringfence.kernels.locate.grid_query import locate_many, locate_one
from ringfence.kernels.locate.ray_crossing import Answers, cast_many, cast_one, cast_one_in_ring
from ringfence.kernels.measure.rings import convex_winding

# Past this the index is quicker than the sign test.
MAX_CONVEX_EDGES = 24
# Up to this, one point tries every edge in less time than passing it an index takes.
MAX_SCANNED_EDGES = 32
# Building a coarse index costs about this many edge tests, plus so many for each edge.
BUILD_COST, BUILD_COST_AN_EDGE = 30_000, 16

BatchKernel = Callable[[Answers, FloatArray, FloatArray, NDArray[np.int8]], None]


class Locator:
    """The paths for one polygon: every edge, the convex sign test, R-trees, or the cell index."""

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines
        self.index = GrowingIndex(outlines)
        self._scanned = 0

    @cached_property
    def winding(self) -> int:
        """+1 or -1 if the polygon is one convex ring, counter-clockwise or clockwise; else 0."""
        return convex_winding(self.outlines.vertices) if len(self.outlines.ring_starts) == 2 else 0

    def locate(self, points: Points, answers: Answers, threads: int | None) -> NDArray[np.int8]:
        """The answer for the location of each point."""
        out = np.empty(points.size, np.int8)
        kernel, chunk = self._path_for(points.size)

        def work(start: int, stop: int) -> None:
            kernel(answers, *points.columns(start, stop), out[start:stop])

        run_ranges(work, points.size, chunk=chunk, threads=threads)
        return out

    def one_point_path(self) -> tuple[Callable[[float, float], int], bool]:
        """A function that locates one point, and whether it is the one to keep."""
        is_small = self.index.edges <= MAX_SCANNED_EDGES
        if is_small and len(self.outlines.ring_starts) == 2:
            # A bound method passes its first argument sooner than `partial` does.
            return MethodType(cast_one_in_ring.unchecked, self.outlines.vertices), True
        if is_small or self._may_scan(1):
            return partial(cast_one.unchecked, *self.outlines[:3]), is_small
        return partial(locate_one.unchecked, *self.index.for_single_points().arrays), True

    def _path_for(self, count: int) -> tuple[BatchKernel, int]:
        """A kernel for so many points, and how many to give it at once."""
        if self._may_scan(count):
            return partial(cast_many, *self.outlines[:3]), CHUNK
        if self.index.edges <= MAX_CONVEX_EDGES + 1 and self.winding:
            return partial(locate_convex, self.convex_ring), CHUNK
        if trees := self.index.part_tree_for(count):
            return partial(_locate_in_part_tree, trees), part_tree_chunk(trees)
        cells = self.index.for_points(count)
        return partial(locate_many, *cells.arrays), cells.chunk

    def _may_scan(self, count: int) -> bool:
        """Try every edge until that has cost as much as an index would."""
        self._scanned += count * (self.index.edges + BUILD_COST_AN_EDGE)
        affordable = BUILD_COST + BUILD_COST_AN_EDGE * self.index.edges
        return self._scanned <= affordable and not self.index.points_seen

    @cached_property
    def convex_ring(self) -> FloatArray:
        """The ring counter-clockwise, without repeated vertices."""
        ring = self.outlines.vertices[:: self.winding]
        return ring[np.append(True, (ring[1:] != ring[:-1]).any(axis=1))]


def _locate_in_part_tree(
    trees: PartTree, answers: Answers, x: FloatArray, y: FloatArray, out: NDArray[np.int8]
) -> None:
    out[:] = np.take(answers, search_part_tree(trees, x, y)[1] + 1)
