"""Whether shapes share a point, exactly.

They do if two of their edges meet, or if either covers a vertex of the other. Touching counts, and
an empty shape meets nothing.
"""

import numpy as np

from ringfence.kernels.boundary.edges import Boundary, covers, location_in, next_leaf_in
from ringfence.kernels.boundary.raycast import first_edge
from ringfence.kernels.index.packed_rtree import PartTree, skip_far_runs
from ringfence.kernels.locate.ray_crossing import OUTSIDE
from ringfence.kernels.primitives import Box, box_at, box_of_edge, edge_at, overlap
from ringfence.native.compiler import brief_kernel, helper, kernel
from ringfence.native.intrinsics import stack_array
from ringfence.native.types import OutInt8s


@helper
def reaches_into(boundary: Boundary, bounds: Box, other: PartTree, part: int) -> bool:
    """Whether a shape covers any point of the rings of another's part."""
    for ring in range(other.part_starts[part], other.part_starts[part + 1]):
        start, stop = other.ring_starts[ring], other.ring_starts[ring + 1] - 1
        if start < stop and covers(
            boundary.trees, other.vertices[start, 0], other.vertices[start, 1]
        ):
            return True
        while start < stop:
            skipped = skip_far_runs(other.runs, bounds, start)
            edge = edge_at(other.vertices, start)
            if skipped == start and overlap(bounds, box_of_edge(edge)):
                if first_edge(boundary.runs, edge)[2] >= 0:
                    return True
            start = max(skipped, start + 1)
    return False


@helper
def flag_zones(boundary: Boundary, other: PartTree, met: OutInt8s) -> None:
    own = boundary.trees
    bounds = box_at(own.parts.boxes, len(own.parts.boxes) - 1)
    leaf = next_leaf_in(other.parts, bounds, 0)
    while leaf < len(other.leaf_parts):
        part = other.leaf_parts[leaf]
        if not met[other.part_zones[part]]:
            met[other.part_zones[part]] = reaches_into(boundary, bounds, other, part)
        leaf = next_leaf_in(other.parts, bounds, leaf + 1)

    # Where no edges meet, a ring is wholly in a zone or wholly out, so one vertex tells.
    for ring in range(len(own.ring_starts) - 1):
        start = own.ring_starts[ring]
        if start == own.ring_starts[ring + 1]:
            continue
        x, y = own.vertices[start, 0], own.vertices[start, 1]
        leaf = next_leaf_in(other.parts, (x, y, x, y), 0)
        while leaf < len(other.leaf_parts):
            part = other.leaf_parts[leaf]
            if not met[other.part_zones[part]]:
                met[other.part_zones[part]] = location_in(other, part, x, y) != OUTSIDE
            leaf = next_leaf_in(other.parts, (x, y, x, y), leaf + 1)


@kernel
def meet_zones(boundary: Boundary, other: PartTree, met: OutInt8s) -> None:
    """Flag each of another's zones that shares a point with a shape. `met` starts as zeros."""
    flag_zones(boundary, other, met)


@brief_kernel
def meet_shape(boundary: Boundary, other: Boundary) -> bool:
    """Whether two shapes share a point. The edges of the shorter go down the other's tree."""
    if len(other.trees.vertices) > len(boundary.trees.vertices):
        boundary, other = other, boundary
    met = stack_array(1, np.int8)
    met[0] = 0
    flag_zones(boundary, other.trees, met)
    return met[0] != 0
