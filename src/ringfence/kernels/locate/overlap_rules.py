"""Rules for points in several zones, applied as the cell index lists them, one point at a time."""

from ringfence.kernels.index.grid_layout import NO_ZONE, Grid, is_link, link_position
from ringfence.kernels.locate.grid_query import cell_word, next_part, next_zone
from ringfence.kernels.locate.ray_crossing import BOUNDARY, INSIDE
from ringfence.native.compiler import kernel
from ringfence.native.types import Column, FloatRows, Int32s, Ints, OutInts


@kernel
def take_least(
    grid: Grid,
    words: Int32s,
    vertices: FloatRows,
    x: Column,
    y: Column,
    ranks: Ints,
    zones: OutInts,
) -> None:
    """Write the zone of least rank that covers each point. Of equal ones the first wins."""
    for i in range(len(zones)):
        best = cell_word(grid, words, x[i], y[i])
        if is_link(best):
            zone, at = next_zone(words, vertices, link_position(best), NO_ZONE, x[i], y[i])
            best = zone
            while zone != NO_ZONE:
                best = zone if ranks[zone] < ranks[best] else best
                zone, at = next_zone(words, vertices, at, zone, x[i], y[i])
        zones[i] = best


@kernel
def list_inside(
    grid: Grid,
    words: Int32s,
    vertices: FloatRows,
    x: Column,
    y: Column,
    points: OutInts,
    zones: OutInts,
) -> int:
    """Write each pair of a point and a zone that has it inside, and return how many there are."""
    size = 0
    for i in range(len(x)):
        word = cell_word(grid, words, x[i], y[i])
        at, listed = link_position(word) if is_link(word) else 0, NO_ZONE
        if not at and word != NO_ZONE:
            points[size], zones[size] = i, word
            size += 1
        while at:
            location, zone, at = next_part(words, vertices, at, x[i], y[i])
            if location == INSIDE and zone != listed:
                points[size], zones[size], listed = i, zone, zone
                size += 1
    return size


@kernel
def count_in_each(
    grid: Grid,
    words: Int32s,
    vertices: FloatRows,
    x: Column,
    y: Column,
    borders_too: bool,
    totals: OutInts,
) -> None:
    """Count each point in every zone that has it inside, or with `borders_too` that covers it.

    A point that is only on borders counts in the first.
    """
    least = BOUNDARY if borders_too else INSIDE
    for i in range(len(x)):
        word = cell_word(grid, words, x[i], y[i])
        at = link_position(word) if is_link(word) else 0
        first, counted = NO_ZONE if at else word, NO_ZONE
        while at:
            location, zone, at = next_part(words, vertices, at, x[i], y[i])
            if location >= least and zone != counted:
                totals[zone] += 1
                counted = zone
            elif location == BOUNDARY and first == NO_ZONE:
                first = zone
        if counted == NO_ZONE and first != NO_ZONE:
            totals[first] += 1
