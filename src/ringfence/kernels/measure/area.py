"""The planar area within rings, by the shoelace formula, with no rounding until the end.

Holes must wind against their shells, and no rings may cross. The products are summed in a long
accumulator, so no coordinate is too large or too far from the origin: Kulisch and Miranker, "The
arithmetic of the digital computer: a new approach" (1986).
"""

import math

import numpy as np

from ringfence.kernels.exact.float_parts import EXPONENT_BIAS
from ringfence.kernels.exact.long_accumulator import (
    DIGIT_BITS,
    DIGIT_MASK,
    DIGITS,
    add_product,
    place_of,
)
from ringfence.kernels.exact.orientation import two_difference
from ringfence.kernels.primitives import edge_at
from ringfence.native.compiler import helper, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import FloatRows, Ints, OutFloats, OutIntRows, OutInts

# Room above the largest product for the sum of all of them, and for its sign.
HEADROOM = 3
TOTAL_WORDS = DIGITS + HEADROOM
# Each edge adds up to two products, and a word holds 127 before it must carry.
EDGES_BETWEEN_CARRIES = 60
# A key is the place of the top digit, and the digits from there down in pairs: 136 bits or more.
KEY_WORDS = 4


@helper
def carry(total: OutInts, lowest: int, highest: int) -> None:
    """Bring each digit into range. The one at `highest` takes what is left, with the sign."""
    for place in range(lowest, highest):
        total[unsigned(place + 1)] += total[unsigned(place)] >> DIGIT_BITS
        total[unsigned(place)] &= DIGIT_MASK


@helper
def add_shoelace(
    vertices: FloatRows, ring_starts: Ints, first: int, stop: int, total: OutInts
) -> tuple[int, int]:
    """Add twice the signed area of some rings. Returns the range of places that it used."""
    lowest, highest, waiting = DIGITS, 0, 0
    for ring in range(first, stop):
        start, last = ring_starts[ring], ring_starts[ring + 1] - 1
        for vertex in range(start, last):
            before = vertices[unsigned(vertex - 1 if vertex > start else last - 1), 1]
            x, _, _, after = edge_at(vertices, vertex)
            # Each vertex adds x * (after - before). Mostly that difference is a float.
            rise, lost = two_difference(after, before)
            for a, b in ((x, rise), (x, 0.0)) if lost == 0 else ((x, after), (-x, before)):
                if a != 0 and b != 0:
                    place = place_of(a) + place_of(b)
                    lowest, highest = min(lowest, place), max(highest, place + 4 + HEADROOM)
                    add_product(total, a, b)
            waiting += 1
            if waiting == EDGES_BETWEEN_CARRIES:
                carry(total, lowest, highest)
                waiting = 0
    carry(total, lowest, highest)
    return lowest, highest


@kernel
def fill_areas(
    vertices: FloatRows, ring_starts: Ints, starts: Ints, areas: OutFloats, keys: OutIntRows
) -> None:
    """The size of the sum of the signed areas of each run of closed rings.

    `keys` sort as the exact areas do, also where those round to one float.
    """
    total = stack_array(TOTAL_WORDS, np.int64)
    for place in range(len(total)):
        total[place] = 0
    for run in range(len(areas)):
        lowest, highest = add_shoelace(vertices, ring_starts, starts[run], starts[run + 1], total)
        if total[highest] < 0:
            for place in range(lowest, highest + 1):
                total[place] = -total[place]
            carry(total, lowest, highest)
        top = highest
        while top > 0 and total[top] == 0:
            top = top - 1 if top > lowest else 0
        keys[run, 0] = top
        for word in range(1, KEY_WORDS):
            upper, lower = top + 2 - 2 * word, top + 1 - 2 * word
            keys[run, word] = (total[upper] << DIGIT_BITS if upper >= 0 else 0) + (
                total[lower] if lower >= 0 else 0
            )
        leading = float(keys[run, 1]) + float(keys[run, 2]) * 2.0 ** (-2 * DIGIT_BITS)
        areas[run] = math.ldexp(leading, (top - 1) * DIGIT_BITS - 2 * EXPONENT_BIAS - 1)
        for place in range(lowest, highest + 1):
            total[place] = 0
