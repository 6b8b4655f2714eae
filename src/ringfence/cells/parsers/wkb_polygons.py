"""Plain two-dimensional polygons in little-endian WKB, which is nearly all that maps hold."""

from ringfence.cells.parsers.spans import Bytes
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import Ints, OutBytes, OutInts

POLYGON, MULTIPOLYGON = 3, 6
# The byte order, the type, and the number of members.
HEADER_BYTES = 9
VERTEX_BYTES = 16
# The least that a ring takes: its count and four vertices. Any with fewer is left to GEOS.
RING_BYTES = 4 + 4 * VERTEX_BYTES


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


@kernel
def read_polygons(
    data: Bytes,
    cell_starts: Ints,
    vertices: OutBytes,
    ring_starts: OutInts,
    part_starts: OutInts,
    zone_starts: OutInts,
) -> bool:
    """Add a zone a cell to flat outlines that so far have `zone_starts[0]` parts.

    False if any cell is empty, damaged or something else.
    """
    parts = zone_starts[0]
    rings = part_starts[parts]
    written = ring_starts[rings] * VERTEX_BYTES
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
                size = VERTEX_BYTES * word_at(data, at) if at + 4 <= stop else 0
                if not RING_BYTES <= 4 + size <= stop - at:
                    return False
                for byte in range(size):
                    vertices[unsigned(written + byte)] = data[unsigned(at + 4 + byte)]
                at, written, rings = at + 4 + size, written + size, rings + 1
                ring_starts[rings] = written // VERTEX_BYTES
            parts += 1
            part_starts[parts] = rings
        if at != stop:
            return False
        zone_starts[cell + 1] = parts
    return True
