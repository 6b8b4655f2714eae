"""Plain two-dimensional polygons in little-endian WKB, which is nearly all that maps hold."""

import sys

import numpy as np

from ringfence.cells.parsers.spans import Bytes
from ringfence.kernels.measure.rings import are_within
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Ints, OutFloats, OutInts

POLYGON, MULTIPOLYGON = 3, 6
# The byte order, the type, and the number of members.
HEADER_BYTES = 9
VERTEX_BYTES = 16
# The least that a ring takes: its count and four vertices. Any with fewer is left to GEOS.
RING_BYTES = 4 + 4 * VERTEX_BYTES
LARGEST = sys.float_info.max


@inlined
def word_at(data: Bytes, at: int) -> int:
    word = 0
    for byte in range(4):
        word |= int(data[unsigned(at + byte)]) << 8 * byte
    return word


@inlined
def members_at(data: Bytes, at: int, stop: int, kind: int) -> int:
    """How many members the geometry at `at` has, or 0 if it is not of this kind."""
    is_kind = at + HEADER_BYTES <= stop and data[at] == 1 and word_at(data, at + 1) == kind
    return word_at(data, at + 5) if is_kind else 0


@inlined
def copy_ring(data: Bytes, at: int, ring: OutFloats) -> bool:
    """Returns whether it is closed and finite, which is quick to see while it is in the cache."""
    target = ring.view(np.uint8)
    for byte in range(len(target)):
        target[byte] = data[unsigned(at + byte)]
    return ring[0] == ring[-2] and ring[1] == ring[-1] and are_within(ring, LARGEST)


@kernel
def read_polygons(
    data: Bytes,
    cell_starts: Ints,
    coordinates: OutFloats,
    ring_starts: OutInts,
    part_starts: OutInts,
    zone_starts: OutInts,
) -> bool:
    """Add a zone a cell to flat outlines that so far have `zone_starts[0]` parts.

    False if any cell is empty, damaged or something else, or has a ring that is open or not finite.
    """
    parts = zone_starts[0]
    rings = part_starts[parts]
    written = ring_starts[rings]
    for cell in range(len(cell_starts) - 1):
        at, stop = cell_starts[cell], cell_starts[cell + 1]
        polygons = members_at(data, at, stop, MULTIPOLYGON)
        at += HEADER_BYTES if polygons else 0
        for _ in range(max(polygons, 1)):
            ring_count = members_at(data, at, stop, POLYGON)
            if not ring_count:
                return False
            at += HEADER_BYTES
            for _ in range(ring_count):
                count = word_at(data, at) if at + 4 <= stop else 0
                size = 4 + count * VERTEX_BYTES
                if not RING_BYTES <= size <= stop - at:
                    return False
                if not copy_ring(data, at + 4, coordinates[2 * written : 2 * (written + count)]):
                    return False
                at, written, rings = at + size, written + count, rings + 1
                ring_starts[rings] = written
            parts += 1
            part_starts[parts] = rings
        if at != stop:
            return False
        zone_starts[cell + 1] = parts
    return True
