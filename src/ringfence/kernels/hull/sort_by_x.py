"""Put finite points in order of x. Points of equal x keep their order.

NumPy sorts integer keys, each a coarse x above the point's index. An insertion sort then mends the
order among points whose coarse x is equal, or gives up if they are too many.
"""

from ringfence.native.compiler import helper, kernel
from ringfence.native.intrinsics import greater, lesser, prefetch, unsigned
from ringfence.native.types import Column, OutFloats, OutInts

# A key that is out of place by more than this, on average, is better sorted afresh.
MOVES_A_POINT = 8
PREFETCH_AHEAD = 32


@kernel
def fill_sort_keys(x: Column, index_bits: int, keys: OutInts) -> None:
    """Pack a coarse x above each index. NumPy sorts integers with vector instructions, several
    times faster than it finds the order of floats."""
    least = most = x[0]
    for i in range(len(x)):
        least, most = lesser(x[i], least), greater(x[i], most)
    # Halving keeps the differences finite.
    scale = lesser((1 << 62 - index_bits) / (most / 2 - least / 2), 2.0**1000)
    for i in range(len(x)):
        keys[i] = int((x[i] * 0.5 - least * 0.5) * scale) << index_bits | i


@helper
def insert_sorted(x: OutFloats, y: OutFloats, order: OutInts, last: int) -> int:
    """Move point `last` down into the sorted points before it, and return how far it went."""
    moved_x, moved_y, moved_index = x[last], y[last], order[last]
    at = last
    while at > 0 and x[unsigned(at - 1)] > moved_x:
        here, before = unsigned(at), unsigned(at - 1)
        x[here], y[here], order[here] = x[before], y[before], order[before]
        at -= 1
    x[at], y[at], order[at] = moved_x, moved_y, moved_index
    return last - at


@kernel
def gather_sorted(
    x: Column, y: Column, index_bits: int, keys: OutInts, out_x: OutFloats, out_y: OutFloats
) -> bool:
    """Turn sorted keys into indices, and gather the points, mending what coarse keys misplaced.

    Returns False, unfinished, if that would take more than linear time.
    """
    mask, moves_left = (1 << index_bits) - 1, MOVES_A_POINT * len(keys)
    for k in range(len(keys)):
        ahead = keys[unsigned(min(k + PREFETCH_AHEAD, len(keys) - 1))] & mask
        prefetch(x, ahead)
        prefetch(y, ahead)
        keys[k] &= mask
        out_x[k], out_y[k] = x[unsigned(keys[k])], y[unsigned(keys[k])]
        if k and out_x[unsigned(k - 1)] > out_x[k]:
            moves_left -= insert_sorted(out_x, out_y, keys, k)
            if moves_left < 0:
                return False
    return True
