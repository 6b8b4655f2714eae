"""The state of each mover: where it was last, and the zones that it is in."""

import math
from typing import NamedTuple

from ringfence.kernels.motion.edge_bitmap import EdgeBitmap, is_clear
from ringfence.kernels.motion.moves import PLANE, reach_of
from ringfence.native.compiler import helper, inlined
from ringfence.native.intrinsics import greater, unsigned
from ringfence.native.types import Column, Ints, OutFloatRows, OutIntRows, OutInts

# The columns of `Movers.floats`, as of the mover's last update.
X, Y, RADIUS, MARGIN = range(4)
# The columns of `Movers.ints`: the last update that placed it, and its run of `memberships`.
UPDATED_AT, FIRST, COUNT, ROOM = range(4)
# `UPDATED_AT` of a mover with no position yet. It is before the update that placed any zone.
NEVER = -1


class Movers(NamedTuple):
    """A row for each mover, and runs of the zones that they are in. `memberships[0]` is where the
    free room starts."""

    floats: OutFloatRows
    ints: OutIntRows
    memberships: OutInts


class Targets(NamedTuple):
    """Where movers go, a row for each move. `radii` and `margins` may have one value for all."""

    slots: Ints
    x: Column
    y: Column
    radii: Column
    margins: Column


@inlined
def target_of(targets: Targets, i: int) -> tuple[int, float, float, float, float]:
    """A mover's slot, and its new x, y, radius and margin."""
    radius = targets.radii[unsigned(min(i, len(targets.radii) - 1))]
    margin = targets.margins[unsigned(min(i, len(targets.margins) - 1))]
    row = unsigned(i)
    return unsigned(targets.slots[row]), targets.x[row], targets.y[row], radius, margin


@helper
def skip_clear_moves(
    movers: Movers,
    bitmap: EdgeBitmap,
    targets: Targets,
    rows: tuple[int, int],
    updates: tuple[int, int],
) -> int:
    """Make the moves that stay on clear cells, up to the first that does not. Returns its row.

    Only a trigger has a bitmap, and its margin never changes.
    """
    floats, (drawn_at, update), margin = movers.floats, updates, targets.margins[0]
    for i in range(rows[0], rows[1]):
        slot, x, y, radius, _ = target_of(targets, i)
        if movers.ints[slot, UPDATED_AT] < drawn_at or not math.isfinite(x + y):
            return i
        clearance = greater(floats[slot, RADIUS], radius) + margin
        reach = reach_of((floats[slot, X], floats[slot, Y], x, y), clearance, PLANE)
        if not is_clear(bitmap, reach):
            return i
        floats[slot, X], floats[slot, Y], floats[slot, RADIUS] = x, y, radius
        movers.ints[slot, UPDATED_AT] = update
    return rows[1]


@inlined
def keep_memberships(movers: Movers, slot: int, zones: OutInts, count: int) -> bool:
    """Store the zones that a mover is in, in a new run if need be. False if none fits."""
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
