"""A stable sort of rows by finite keys, with almost no branch to mispredict.

A counting sort puts the keys in buckets of equal width, and is repeated within each crowded bucket
on that bucket's own range (Dobosiewicz, "Sorting by Distributive Partitioning", 1978). Every key is
then near its place, which it finds by counting the neighbours that are on the wrong side of it.
"""

import numpy as np

from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, lesser, stack_array, unsigned
from ringfence.native.types import Column, OutFloats, OutInts

# How many neighbours on each side a key looks at. A bucket of more keys than this is crowded.
REACH = 16
PADDING = 2 * REACH
# More would not fit in the first-level cache.
MAX_BUCKETS = 1024
KEYS_PER_BUCKET = 4

# Keys and their rows.
Keyed = tuple[OutFloats, OutInts]


@helper
def distribute(
    items: Keyed, spare: Keyed, start: int, stop: int, crowded: OutInts, top: int
) -> int:
    """Put a range of the items in order of bucket. Push the ranges of the crowded buckets on a
    stack, and return its new top."""
    (keys, rows), (spare_keys, spare_rows) = items, spare
    least, most = np.inf, -np.inf
    for at in range(unsigned(start), unsigned(stop)):
        spare_keys[at], spare_rows[at] = keys[at], rows[at]
        least, most = lesser(keys[at], least), greater(keys[at], most)
    if least == most:
        return top
    buckets = min((stop - start) // KEYS_PER_BUCKET, MAX_BUCKETS)
    unit = 2.0**-100 if most - least > 1 else 2.0**100  # So that nothing below overflows.
    origin, scale = least * unit, (buckets - 0.01) / (most * unit - least * unit)

    ends = stack_array(MAX_BUCKETS, np.int64)
    for bucket in range(buckets):
        ends[bucket] = 0
    for at in range(unsigned(start), unsigned(stop)):
        ends[unsigned(int((keys[at] * unit - origin) * scale))] += 1
    place = start
    for bucket in range(buckets):
        size, ends[bucket] = ends[bucket], place
        if size > REACH:
            crowded[top], crowded[top + 1], top = place, place + size, top + 2
        place += size
    for at in range(unsigned(start), unsigned(stop)):
        bucket = int((spare_keys[at] * unit - origin) * scale)
        place = ends[unsigned(bucket)]
        keys[unsigned(place)], rows[unsigned(place)] = spare_keys[at], spare_rows[at]
        ends[unsigned(bucket)] = place + 1
    return top


@inlined
def sort_rows(column: Column, sign: float, given: OutInts, room: OutInts, out: OutInts) -> None:
    """Sort rows by their value in a column, times `sign`.

    `room` has four arrays, each with a word a row and `PADDING` more. `out` may overlap `given`,
    and has two words to spare.
    """
    count, part = len(given), len(given) + PADDING
    keys, rows = room[:part].view(np.float64), room[part : 2 * part]
    spare = room[2 * part : 3 * part].view(np.float64), room[3 * part : 4 * part]
    for at in range(REACH):
        keys[at], keys[unsigned(REACH + count + at)] = -np.inf, np.inf
    for at in range(count):
        keys[at + REACH], rows[at + REACH] = sign * column[unsigned(given[at])], given[at]
    crowded, top = out, 2 if count > REACH else 0
    crowded[0], crowded[1] = REACH, REACH + count
    while top:
        top = distribute((keys, rows), spare, crowded[top - 2], crowded[top - 1], crowded, top - 2)

    places = spare[1]
    for at in range(count):
        key, place = keys[at + REACH], at
        for step in range(REACH):
            place += (keys[at + REACH + 1 + step] < key) - (keys[at + step] > key)
        places[at] = place
    for at in range(count):
        out[unsigned(places[at])] = rows[at + REACH]
