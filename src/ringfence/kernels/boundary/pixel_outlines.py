"""The rings round each label's pixels, from its runs along the rows.

A run has two upright sides. On the line between two rows, the level edges are where just one of
the rows has the label, so the sides that end there, taken from left to right, pair off as the two
ends of each edge. Following those links gives the rings. No pixel is read.

Pixels that share an edge are one part. Where two touch only at a corner, the rings turn so that
none touches itself, which makes each label a valid polygon by the OGC's rules. Shells run
counter-clockwise and holes clockwise, with x as the column and y as the row.

Capson, "An improved algorithm for the sequential extraction of boundaries from a raster scan",
Computer Vision, Graphics, and Image Processing 28 (1984).
"""

from ringfence.native.compiler import inlined, kernel
from ringfence.native.types import Ints, OutFloatRows, OutInts

TRACED = -1


@inlined
def part_of(parents: OutInts, run: int) -> int:
    """The first run of a run's part. This is union-find with path halving."""
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@inlined
def join_runs(sides: Ints, stride: int, first: int, stop: int, parents: OutInts) -> None:
    """Put runs that share an edge in one part."""
    above = below = first
    while below < stop:
        start, end = sides[2 * above] + stride, sides[2 * above + 1] + stride
        if start < sides[2 * below + 1] and sides[2 * below] < end:
            one, other = part_of(parents, above), part_of(parents, below)
            parents[max(one, other)] = min(one, other)
        if end < sides[2 * below + 1]:
            above += 1
        else:
            below += 1


@inlined
def link_sides(
    sides: Ints, stride: int, first: int, stop: int, parents: OutInts, following: OutInts
) -> None:
    """Find the side that follows each side on its ring. Left sides run towards the first row."""
    above = below = first
    arriving = leaving = -1
    while above < stop:
        is_above = below == stop or sides[above] + stride < sides[below]
        if not is_above and sides[above] + stride == sides[below]:
            # At a corner between two parts, the ring keeps to the run that ends there.
            is_one_part = part_of(parents, above >> 1) == part_of(parents, below >> 1)
            is_above = (above & 1) != is_one_part
        side = above if is_above else below
        above, below = above + is_above, below + (not is_above)
        if (side & 1) == is_above:
            arriving = side
        else:
            leaving = side
        if arriving >= 0 and leaving >= 0:
            following[arriving] = leaving
            arriving = leaving = -1


@inlined
def trace_ring(
    sides: Ints, stride: int, side: int, following: OutInts, vertices: OutFloatRows, count: int
) -> int:
    """Write the corners of one closed ring from row `count` on, and return the next free row."""
    first = count
    y, x = divmod(sides[side], stride)
    while following[side] != TRACED:
        after, following[side] = following[side], TRACED
        end_y = y + (side & 1)
        y = end_y - 1 + (after & 1)
        after_x = sides[after] - y * stride
        vertices[count, 0], vertices[count, 1] = x, end_y
        vertices[count + 1, 0], vertices[count + 1, 1] = after_x, end_y
        count += 2 * (after_x != x)
        side, x = after, after_x
    vertices[count, 0], vertices[count, 1] = vertices[first, 0], vertices[first, 1]
    return count + 1


@kernel
def trace_labels(
    sides: Ints,
    stride: int,
    label_starts: Ints,
    parents: OutInts,
    following: OutInts,
    vertices: OutFloatRows,
    ring_starts: OutInts,
    ring_parts: OutInts,
) -> int:
    """Write every ring, with the first run of its part, and return how many there are. Each shell
    comes before its holes.

    `sides` has the left and right side of each run, as `row * stride + x`, by label and then in
    order. `stride` is more than the width. `parents` starts as each run's own number, and
    `following` is scratch as long as `sides`. A run needs at most one ring and five vertices, and
    `vertices` needs two more.
    """
    rings = ring_starts[0] = 0
    for label in range(len(label_starts) - 1):
        first, stop = label_starts[label], label_starts[label + 1]
        join_runs(sides, stride, first, stop, parents)
        link_sides(sides, stride, 2 * first, 2 * stop, parents, following)
        for side in range(2 * first, 2 * stop):
            if following[side] != TRACED:
                ring_parts[rings] = part_of(parents, side >> 1)
                end = trace_ring(sides, stride, side, following, vertices, ring_starts[rings])
                rings += 1
                ring_starts[rings] = end
    return rings
