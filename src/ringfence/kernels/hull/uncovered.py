"""Check outlines against the points that they were drawn round."""

from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.kernels.locate.ray_crossing import OUTSIDE
from ringfence.kernels.locate.tree_query import locate_in_part
from ringfence.native.compiler import kernel
from ringfence.native.types import Floats, Ints, OutInts


@kernel
def list_uncovered(
    trees: PartTree, zone_starts: Ints, x: Floats, y: Floats, zones: Ints, rows: OutInts
) -> int:
    """List the points that are outside their own zones, and return how many there are.

    It tries the zone's few parts in turn. A search would meet every zone that overlaps there.
    """
    count = 0
    for row in range(len(x)):
        location = OUTSIDE
        for part in range(zone_starts[zones[row]], zone_starts[zones[row] + 1]):
            location = max(location, locate_in_part(trees, part, x[row], y[row]))
        rows[count] = row
        count += location == OUTSIDE
    return count
