"""Query the cell index, which `grid_layout` describes.

The answers are exactly those of `ray_crossing` on every edge. A zone covers its boundary, and a
point that is not finite is in no zone.

A block of points goes through the index a stage at a time: cell numbers, then the top grid, then
each finer level, then the lists. No stage but the last branches on the data, so the processor
keeps many loads in flight.
"""

import numpy as np

from ringfence.kernels.index.grid_layout import (
    FINE_BITS,
    LAST,
    NO_ZONE,
    ODD,
    TOP_GRID,
    Grid,
    fine_position,
    in_cells,
    is_link,
    link_bits,
    link_position,
)
from ringfence.kernels.locate.ray_crossing import (
    BOUNDARY,
    INSIDE,
    OUTSIDE,
    Answers,
    location_from,
    meet_ray,
)
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import brief_kernel, helper, inlined, kernel
from ringfence.native.intrinsics import bits_below, lowest_bit, prefetch, stack_array, unsigned
from ringfence.native.strided import read_block
from ringfence.native.types import Column, FloatRows, Int32s, OutInt8s, OutInt32s, OutInts

BLOCK = 1024
WORD_BITS = 64
BUFFER = 2 * WORD_BITS
# A pair's key has its point from this bit up, then its zone, and last a bit for the boundary.
POINT_SHIFT = 32


@inlined
def top_slot(grid: Grid, x: float, y: float) -> np.int32:
    """The word of a point's top cell: word 0 if it is off the grid, or not a number."""
    across, up = in_cells(grid, x, y)
    columns, rows = float(grid.columns), float(grid.rows)
    on_grid = (across >= 0) & (across < columns) & (up >= 0) & (up < rows)
    slot = np.floor(up) * columns + np.floor(across) + TOP_GRID
    return np.int32(slot if on_grid else 0.0)


@inlined
def finer_slot(grid: Grid, link: int, shift: int, x: float, y: float) -> int:
    """The word of a point's cell in the linked grid, whose cells are `2**shift` units wide."""
    fine_x, fine_y = fine_position(grid, x, y)
    bits = link_bits(link)
    mask = (1 << bits) - 1
    return link_position(link) + ((fine_y >> shift & mask) << bits | fine_x >> shift & mask)


@inlined
def leads_to_grid(word: int) -> bool:
    return is_link(word) & (link_bits(word) != 0)


@inlined
def cell_word(grid: Grid, words: Int32s, x: float, y: float) -> int:
    """The answer or the list of one point's cell."""
    word, shift = words[unsigned(top_slot(grid, x, y))], FINE_BITS
    while leads_to_grid(word):
        shift -= link_bits(word)
        word = words[unsigned(finer_slot(grid, word, shift, x, y))]
    return word


@inlined
def top_words(
    grid: Grid, words: Int32s, x: Column, y: Column, found: OutInt32s, linked: OutInt32s
) -> int:
    """The top cell's word for each point. Notes in `linked` those with a link, and counts them."""
    buffer, slots = stack_array(BUFFER, np.float64), stack_array(BLOCK, np.int32)
    for start in range(0, len(x), WORD_BITS):
        xs, ys = read_block(x, y, start, min(WORD_BITS, len(x) - start), buffer)
        for i in range(len(xs)):
            slots[unsigned(start + i)] = top_slot(grid, xs[i], ys[i])
    for i in range(len(x)):
        found[i] = words[np.uint32(slots[i])]
    for i in range(len(x), len(x) + -len(x) % WORD_BITS):
        found[unsigned(i)] = NO_ZONE
    count = 0
    for start in range(0, len(x), WORD_BITS):
        links = bits_below(found, start, NO_ZONE)
        while links:
            linked[unsigned(count)] = start + lowest_bit(links)
            count, links = count + 1, links & links - 1
    return count


@helper
def cell_words(
    grid: Grid, words: Int32s, x: Column, y: Column, found: OutInt32s, listed: OutInt32s
) -> int:
    """`cell_word` for a block. Notes in `listed` the points that end at a list, and counts them."""
    slots, open_points = stack_array(BLOCK, np.int32), stack_array(BLOCK, np.int32)
    shifts = stack_array(BLOCK, np.int8)
    still_open = top_words(grid, words, x, y, found, open_points)
    for i in range(BLOCK):
        shifts[i] = FINE_BITS

    lists = 0
    while still_open:
        descending = 0
        for k in range(still_open):
            point = unsigned(open_points[k])
            word = found[point]
            listed[unsigned(lists)] = open_points[unsigned(descending)] = point
            lists += is_link(word) & (link_bits(word) == 0)
            descending += leads_to_grid(word)
        for k in range(descending):
            point = unsigned(open_points[k])
            shifts[point] -= link_bits(found[point])
            slots[k] = finer_slot(grid, found[point], shifts[point], x[point], y[point])
            prefetch(words, slots[k])
        for k in range(descending):
            found[unsigned(open_points[k])] = words[unsigned(slots[k])]
        still_open = descending
    return lists


@inlined
def fetch_lists(
    words: Int32s, vertices: FloatRows, found: OutInt32s, listed: OutInt32s, count: int
) -> None:
    """Start loading the lists, then their first edges, so that the edge tests need not wait."""
    for k in range(count):
        prefetch(words, link_position(found[unsigned(listed[k])]))
    for k in range(count):
        first = words[unsigned(link_position(found[unsigned(listed[k])]))]
        prefetch(vertices[0], 2 * (first >> 2))
        prefetch(vertices[0], 2 * (first >> 2) + 8)


@inlined
def next_part(
    words: Int32s, vertices: FloatRows, at: int, x: float, y: float
) -> tuple[int, int, int]:
    """Test the part listed from `at`. Returns the point's location in it, the part's zone, and
    where the next part starts: 0 after the last."""
    meetings, item = 0, words[unsigned(at)]
    while item >= 0:
        x1, y1, x2, y2 = edge_at(vertices, item >> 2)
        meetings += meet_ray(x1, y1, x2, y2, x, y) + (item & (y1 > y)) + (item >> 1 & (y2 > y))
        at += 1
        item = words[unsigned(at)]
    return location_from(meetings + (~item & ODD)), ~item >> 2, 0 if ~item & LAST else at + 1


@inlined
def locate_in_list(words: Int32s, vertices: FloatRows, link: int, x: float, y: float) -> int:
    at, best = link_position(link), OUTSIDE
    while True:
        location, _, at = next_part(words, vertices, at, x, y)
        best = max(best, location)
        if (at == 0) | (best == INSIDE):
            return best


@inlined
def next_zone(
    words: Int32s, vertices: FloatRows, at: int, after: int, x: float, y: float
) -> tuple[int, int]:
    """The next listed zone, other than `after`, that covers a point, and where to go on from."""
    while at:
        location, zone, at = next_part(words, vertices, at, x, y)
        if location != OUTSIDE and zone != after:
            return zone, at
    return NO_ZONE, 0


@brief_kernel
def locate_one(grid: Grid, words: Int32s, vertices: FloatRows, x: float, y: float) -> int:
    """Locate a point in the index of one polygon."""
    word = cell_word(grid, words, x, y)
    if is_link(word):
        return locate_in_list(words, vertices, word, x, y)
    return OUTSIDE if word == NO_ZONE else INSIDE


@brief_kernel
def lookup_one(grid: Grid, words: Int32s, vertices: FloatRows, x: float, y: float) -> int:
    """The first zone that covers a point."""
    word = cell_word(grid, words, x, y)
    if is_link(word):
        return next_zone(words, vertices, link_position(word), NO_ZONE, x, y)[0]
    return word


@kernel
def locate_many(
    grid: Grid,
    words: Int32s,
    vertices: FloatRows,
    answers: Answers,
    x: Column,
    y: Column,
    out: OutInt8s,
) -> None:
    """Write the answer for each point's location in the index of one polygon."""
    found, listed = stack_array(BLOCK, np.int32), stack_array(BLOCK, np.int32)
    for start in range(0, len(out), BLOCK):
        count = min(BLOCK, len(out) - start)
        xs, ys = x[start : start + count], y[start : start + count]
        lists = cell_words(grid, words, xs, ys, found, listed)
        fetch_lists(words, vertices, found, listed, lists)
        for i in range(count):  # The word is 0 inside and all ones outside. Links are redone below.
            out[unsigned(start + i)] = answers[2] + (found[i] & answers[0] - answers[2])
        for k in range(lists):
            point = unsigned(listed[k])
            location = locate_in_list(words, vertices, found[point], xs[point], ys[point])
            out[unsigned(start + listed[k])] = answers[location + 1]


@kernel
def lookup_many(
    grid: Grid,
    words: Int32s,
    vertices: FloatRows,
    x: Column,
    y: Column,
    first: OutInts,
    counts: OutInt32s,
) -> None:
    """Write the first zone that covers each point and, unless `counts` is empty, how many do."""
    found, listed = stack_array(BLOCK, np.int32), stack_array(BLOCK, np.int32)
    for start in range(0, len(first), BLOCK):
        count = min(BLOCK, len(first) - start)
        xs, ys = x[start : start + count], y[start : start + count]
        lists = cell_words(grid, words, xs, ys, found, listed)
        fetch_lists(words, vertices, found, listed, lists)
        for i in range(count):
            first[unsigned(start + i)] = found[i]
        for i in range(count if len(counts) else 0):
            counts[unsigned(start + i)] = found[i] >= 0
        for k in range(lists):
            point, row = unsigned(listed[k]), unsigned(start + listed[k])
            at = link_position(found[point])
            zone, at = next_zone(words, vertices, at, NO_ZONE, xs[point], ys[point])
            first[row] = zone
            while len(counts) and zone != NO_ZONE:
                counts[row] += 1
                zone, at = next_zone(words, vertices, at, zone, xs[point], ys[point])


@inlined
def pair_key(point: int, zone: int, location: int) -> int:
    return point << POINT_SHIFT | zone << 1 | (location == BOUNDARY)


@kernel
def list_pairs(
    grid: Grid, words: Int32s, vertices: FloatRows, x: Column, y: Column, keys: OutInts
) -> tuple[int, int]:
    """Write the `pair_key` of each point and each zone that covers it, in order.

    It stops before a point whose keys might not fit. Returns the points done, and the keys written.
    """
    found, listed, size = stack_array(BLOCK, np.int32), stack_array(BLOCK, np.int32), 0
    for start in range(0, len(x), BLOCK):
        xs, ys = x[start : start + BLOCK], y[start : start + BLOCK]
        fetch_lists(words, vertices, found, listed, cell_words(grid, words, xs, ys, found, listed))
        for i in range(len(xs)):
            if size == len(keys):
                return start + i, size
            keys[unsigned(size)], before = pair_key(start + i, found[i], INSIDE), size
            size += found[i] >= 0
            at, last = link_position(found[i]) if is_link(found[i]) else 0, NO_ZONE
            while at:
                location, zone, at = next_part(words, vertices, at, xs[i], ys[i])
                if location == INSIDE and zone == last:  # Inside any part beats a boundary.
                    keys[unsigned(size - 1)] &= ~1
                elif location != OUTSIDE and zone != last:
                    if size == len(keys):
                        return start + i, before
                    keys[unsigned(size)], last = pair_key(start + i, zone, location), zone
                    size += 1
    return len(x), size
