"""The monotone chain (Andrew, 1979): the exact convex hull of finite points, by a sort and a scan.

For the sort, NumPy orders integer keys, each a coarse x above the point's index. An insertion sort
then mends the order among points whose coarse x is equal, or gives up if they are too many.

For the scan, the points are split by the line from the least x to the greatest, and each half is
reduced to a convex chain in linear time. Collinear points are not corners, and of equal points the
first is used.
"""

from ringfence.kernels.exact.orientation import orientation
from ringfence.native.compiler import helper, inlined, kernel
from ringfence.native.intrinsics import greater, lesser, prefetch, unsigned
from ringfence.native.types import Column, Floats, OutFloats, OutInts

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


@inlined
def turn_of(x: Floats, y: Floats, a: int, b: int, c: int) -> int:
    """The `orientation` of three of the points."""
    a, b, c = unsigned(a), unsigned(b), unsigned(c)
    return orientation(x[a], y[a], x[b], y[b], x[c], y[c])


@inlined
def split_by_chord(x: Floats, y: Floats, lower: OutInts, upper: OutInts) -> tuple[int, int]:
    """List the points below and above a line from the least x to the greatest, with its ends."""
    end = len(x) - 1
    while end > 0 and x[unsigned(end - 1)] == x[unsigned(end)]:
        end -= 1
    lower[0] = upper[0] = 0
    below = above = 1
    for i in range(1, len(x)):
        on_both = i == end or end == 0
        side = 0 if on_both else turn_of(x, y, 0, end, i)
        lower[unsigned(below)] = upper[unsigned(above)] = i
        below += (side < 0) | on_both
        above += (side > 0) | on_both
    return below, above


@helper
def keep_convex(x: Floats, y: Floats, chain: OutInts, count: int, turn: int) -> int:
    """Reduce `chain[:count]` in place to the corners that all turn one way; return how many."""
    kept = 1
    for k in range(1, count):
        point, last = chain[k], unsigned(chain[unsigned(kept - 1)])
        if x[unsigned(point)] == x[last]:  # Only the outermost point at one x can be a corner.
            if turn * y[unsigned(point)] >= turn * y[last]:
                continue
            kept -= 1
        while kept > 1:
            if turn_of(x, y, chain[unsigned(kept - 2)], chain[unsigned(kept - 1)], point) == turn:
                break
            kept -= 1
        chain[unsigned(kept)] = point
        kept += 1
    return kept


@helper
def hull_of_sorted(
    x: Floats, y: Floats, clockwise: bool, lower: OutInts, upper: OutInts, corners: OutInts
) -> int:
    """Write the positions of the corners, from the lowest y, then the lowest x; return how many.

    Of equal points the first is used. One distinct point gives one corner, and collinear points
    two. There must be a point, and `corners` may be `upper`.
    """
    below, above = split_by_chord(x, y, lower, upper)
    below, above = keep_convex(x, y, lower, below, 1), keep_convex(x, y, upper, above, -1)
    count = below
    for k in range(above - 1, -1, -1):
        if upper[k] != lower[below - 1] and upper[k] != lower[0]:
            lower[unsigned(count)] = upper[k]
            count += 1

    at = 0
    while at + 1 < below and y[unsigned(lower[at + 1])] < y[unsigned(lower[at])]:
        at += 1
    step = count - 1 if clockwise else 1
    for k in range(count):
        corners[k] = lower[unsigned(at)]
        at += step - count if at + step >= count else step
    return count


@kernel
def chain_hull(x: Floats, y: Floats, clockwise: bool, scratch: OutInts, corners: OutInts) -> int:
    """`hull_of_sorted`, for Python to call. Both outputs are as long as the input."""
    return hull_of_sorted(x, y, clockwise, scratch, corners, corners)
