"""The narrowest box of meridians and parallels round each group of places.

It leaves out the widest gap between longitudes. The world is cut into sectors, and only each
sector's two outermost places are kept. That finds every gap wider than a sector, in one pass.
"""

import numpy as np

from ringfence.native.compiler import helper, kernel
from ringfence.native.intrinsics import stack_array, unsigned
from ringfence.native.types import Floats, Ints, OutBytes, OutIntRows, OutInts

MAX_SECTORS = 360


@helper
def fill_sectors(x: Floats, start: int, stop: int, wests: OutInts, easts: OutInts) -> None:
    sectors = len(wests)
    for sector in range(sectors):
        wests[sector] = easts[sector] = -1
    for row in range(start, stop):
        longitude = x[unsigned(row)]
        sector = unsigned(min(int((longitude + 180) * (sectors / 360)), sectors - 1))
        if wests[sector] < 0:
            wests[sector] = easts[sector] = row
        elif longitude < x[unsigned(wests[sector])]:
            wests[sector] = row
        elif longitude > x[unsigned(easts[sector])]:
            easts[sector] = row


@helper
def widest_gap(x: Floats, wests: OutInts, easts: OutInts, needed: OutBytes) -> tuple[int, int]:
    """The rows east and west of the gap. The one across 180 degrees wins a tie."""
    first = last = -1
    widest, ends = 0.0, (0, 0)
    for sector in range(len(wests)):
        west, east = wests[sector], easts[sector]
        if west >= 0:
            needed[west] = needed[east] = 1
            if last < 0:
                first = west
            elif x[west] - x[last] > widest:
                widest, ends = x[west] - x[last], (west, last)
            last = east
    # A gap that fits in a sector may have a wider rival that was not seen.
    return ends if widest > max(360 - (x[last] - x[first]), 360 / len(wests)) else (first, last)


@helper
def distinct_places(x: Floats, y: Floats, start: int, stop: int, needed: OutBytes) -> int:
    """Mark up to three different places, and return how many there are."""
    needed[start], second = 1, start
    for row in range(start, stop):
        place = (x[row], y[row])
        if place != (x[start], y[start]) and place != (x[second], y[second]):
            needed[row] = 1
            if second != start:
                return 3
            second = row
    return 1 if second == start else 2


@kernel
def find_boxes(
    x: Floats, y: Floats, starts: Ints, sectors: int, ends: OutIntRows, needed: OutBytes
) -> None:
    """Write each group's west, south, east and north rows, then its number of places up to 3.

    The rows that are marked as `needed` give the same answer, with whatever others join them.
    """
    wests = stack_array(MAX_SECTORS, np.int64)[:sectors]
    easts = stack_array(MAX_SECTORS, np.int64)[:sectors]
    for group in range(len(ends)):
        start, stop = starts[group], starts[group + 1]
        fill_sectors(x, start, stop, wests, easts)
        ends[group, 0], ends[group, 2] = widest_gap(x, wests, easts, needed)
        south = north = (y[start], start)
        for row in range(start, stop):
            latitude = y[unsigned(row)]
            south = (latitude, row) if latitude < south[0] else south
            north = (latitude, row) if latitude > north[0] else north
        ends[group, 1], ends[group, 3] = south[1], north[1]
        needed[south[1]] = needed[north[1]] = 1
        ends[group, 4] = distinct_places(x, y, start, stop, needed)
