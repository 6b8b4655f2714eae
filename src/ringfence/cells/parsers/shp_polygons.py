"""The polygons of a .shp file, as ESRI's specification lays them out."""

from ringfence.cells.parsers.spans import Bytes
from ringfence.cells.parsers.wkb_polygons import VERTEX_BYTES, word_at
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import inlined, kernel
from ringfence.native.intrinsics import unsigned
from ringfence.native.types import FloatRows, Ints, OutBytes, OutInts

# Places in a record, after its number and length: a shape type, a box, two counts, then the rings.
RING_COUNT, VERTEX_COUNT, RING_STARTS = 36, 40, 44
NO_SHAPE = 0


@inlined
def _is_clockwise(vertices: FloatRows, start: int, stop: int) -> bool:
    """A guess in plain floats, which the caller checks."""
    area, x, y = 0.0, vertices[start, 0], vertices[start, 1]
    for edge in range(start, stop - 1):
        x1, y1, x2, y2 = edge_at(vertices, edge)
        area += (x1 - x) * (y2 - y) - (x2 - x) * (y1 - y)
    return area < 0


@kernel
def read_records(
    data: Bytes,
    record_starts: Ints,
    record_stops: Ints,
    shape_type: int,
    vertices: OutBytes,
    ring_starts: OutInts,
    zone_starts: OutInts,
) -> bool:
    """Fill the rings, and note each record's first. False if any is damaged or something else."""
    written = rings = ring_starts[0] = zone_starts[0] = 0
    for record in range(len(record_starts)):
        at, stop = record_starts[record], record_stops[record]
        if stop - at != 4 or word_at(data, at) != NO_SHAPE:
            if stop - at < RING_STARTS + 4 or word_at(data, at) != shape_type:
                return False
            count, size = word_at(data, at + RING_COUNT), word_at(data, at + VERTEX_COUNT)
            first = at + RING_STARTS + 4 * count
            if not count or first + VERTEX_BYTES * size > stop or word_at(data, at + RING_STARTS):
                return False
            for ring in range(1, count + 1):
                end = written + (
                    word_at(data, at + RING_STARTS + 4 * ring) if ring < count else size
                )
                if not ring_starts[rings] + 4 <= end <= written + size:
                    return False
                rings += 1
                ring_starts[rings] = end
            for byte in range(VERTEX_BYTES * size):
                vertices[unsigned(VERTEX_BYTES * written + byte)] = data[unsigned(first + byte)]
            written += size
        zone_starts[record + 1] = rings
    return True


@kernel
def group_rings(
    vertices: FloatRows, ring_starts: Ints, zone_starts: OutInts, part_starts: OutInts
) -> None:
    """Start a part at each clockwise ring, and make `zone_starts` count parts in place of rings."""
    parts = first = 0
    for zone in range(1, len(zone_starts)):
        for ring in range(first, zone_starts[zone]):
            if ring == first or _is_clockwise(vertices, ring_starts[ring], ring_starts[ring + 1]):
                part_starts[parts] = ring
                parts += 1
        first, zone_starts[zone] = zone_starts[zone], parts
    part_starts[parts] = first
