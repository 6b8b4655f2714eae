"""The things that move: where each was last, and the zones that it is in."""

import math
from typing import NamedTuple

from ringfence.kernels.motion.edge_bitmap import EdgeBitmap, is_clear
from ringfence.kernels.motion.moves import PLANE, reach_of
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, unsigned
from ringfence.native.types import Column, Ints, OutFloatRows, OutIntRows, OutInts

# The columns of `Movers.floats`. `PROGRESS` is the share of its move that a thing has made, which
# is 0 but between the two legs of a move over the antimeridian.
X, Y, RADIUS, PROGRESS = range(4)
# The columns of `Movers.ints`: the last update that placed it, and its run of `memberships`.
UPDATED_AT, FIRST, COUNT, ROOM = range(4)
# Before the update in which any zone was placed.
NEVER = -1


class Movers(NamedTuple):
    """A row for each thing, and runs of the zones that they are in. `memberships[0]` is where the
    free room starts."""

    floats: OutFloatRows
    ints: OutIntRows
    memberships: OutInts


class Batch(NamedTuple):
    """Where things go in one update. `radii` may have one value for all."""

    slots: Ints
    x: Column
    y: Column
    radii: Column


@inlined
def target_of(batch: Batch, i: int) -> tuple[int, float, float, float]:
    """A thing's slot, and its new position and radius."""
    radius, row = batch.radii[unsigned(min(i, len(batch.radii) - 1))], unsigned(i)
    return unsigned(batch.slots[row]), batch.x[row], batch.y[row], radius


@helper
def pass_calm(
    movers: Movers,
    bitmap: EdgeBitmap,
    batch: Batch,
    rows: tuple[int, int],
    updates: tuple[int, int],
    margin: float,
) -> int:
    """Move things that stay on clear cells, up to the first that does not. Returns its row."""
    floats, (drawn_at, update) = movers.floats, updates
    for i in range(rows[0], rows[1]):
        slot, x, y, radius = target_of(batch, i)
        if movers.ints[slot, UPDATED_AT] < drawn_at or not math.isfinite(x + y):
            return i
        distance = greater(floats[slot, RADIUS], radius) + margin
        if not is_clear(
            bitmap, reach_of((floats[slot, X], floats[slot, Y], x, y), distance, PLANE)
        ):
            return i
        floats[slot, X], floats[slot, Y], floats[slot, RADIUS] = x, y, radius
        movers.ints[slot, UPDATED_AT] = update
    return rows[1]


@inlined
def keep_memberships(movers: Movers, slot: int, zones: OutInts, count: int) -> bool:
    """Store the zones that a thing is in, in a new run if need be. False if none fits."""
    ints, memberships = movers.ints, movers.memberships
    if count > ints[slot, ROOM]:
        if memberships[0] + count + 1 > len(memberships):
            return False
        ints[slot, FIRST], ints[slot, ROOM] = memberships[0], count + 1
        memberships[0] += count + 1
    ints[slot, COUNT] = count
    for at in range(count):
        memberships[ints[slot, FIRST] + at] = zones[at]
    return True
