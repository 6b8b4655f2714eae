"""Drive `enter_leave.advance`, for a trigger and for recorded tracks alike."""

import math

import numpy as np

from ringfence.core.arrays import IntArray
from ringfence.core.outlines import bounds_of_runs
from ringfence.core.ragged import offsets, owners, spread
from ringfence.kernels.motion import crossings, enter_leave
from ringfence.kernels.motion.broad_phase import UNSURE, EdgeGrid, list_edges
from ringfence.kernels.motion.moves import (
    COUNT,
    EVENT_COLUMNS,
    FIRST,
    NEVER,
    PERIOD,
    ROOM,
    UPDATED_AT,
    Movers,
    Targets,
)
from ringfence.kernels.motion.zone_poses import FIRST_PART, IS_PERIODIC, STOP_PART
from ringfence.plane.motion.zone_store import ZoneStore

# Moves to a call of the kernel, so that Ctrl-C is seen.
CHUNK = 4096
NO_RADIUS = np.zeros(1)
_NO_EVENTS = np.empty((0, EVENT_COLUMNS), np.int64)

_NONE = np.empty(0, np.int32)
NO_GRID = EdgeGrid(_NONE, _NONE, _NONE, (0.0, 0.0, 0.0, 0.0), (0, 0), (0.0, 0.0))

_CELLS_AN_EDGE = 2
_FEWEST_CELLS, _MOST_CELLS = 2**14, 2**22
# Far more than adding 360° rounds. A move this near the sides only takes the longer way.
_SIDE_SLACK = 2.0**-30


class Tracker:
    """Movers among the zones of a store. Each has a slot, which is its row of state."""

    def __init__(self, store: ZoneStore) -> None:
        movers = Movers(np.zeros((0, 4)), np.zeros((0, 4), np.int64), np.ones(256, np.int64))
        self.__setstate__((store, movers))

    def __getstate__(self) -> tuple[ZoneStore, Movers]:
        return self.store, self._movers

    def __setstate__(self, state: tuple[ZoneStore, Movers]) -> None:
        self.store, self._movers = state
        self._crossings = _new_crossings(64)
        self._events = np.empty((CHUNK, EVENT_COLUMNS), np.int64)

    def reserve(self, count: int) -> None:
        """Have at least this many slots. The movers in new ones have no position yet."""
        floats, ints, memberships = self._movers
        if count > len(ints):
            more = (0, count - len(ints)), (0, 0)
            self._movers = Movers(np.pad(floats, more), np.pad(ints, more), memberships)
            self.reset(slice(len(ints), None))

    def reset(self, slots: int | slice) -> None:
        """Forget these movers' positions and zones."""
        ints = self._movers.ints
        ints[slots, UPDATED_AT], ints[slots, COUNT], ints[slots, ROOM] = NEVER, 0, 0

    def transfer(self, sources: IntArray, slots: IntArray) -> None:
        """Put movers in other slots. Any that they leave must be `reset` before its next use."""
        floats, ints, _ = self._movers
        floats[slots], ints[slots] = floats[sources], ints[sources]

    def zones_of(self, slot: int) -> list[int]:
        """The zones that one mover is in, in order."""
        first, count = self._movers.ints[slot, FIRST : COUNT + 1].tolist()
        return sorted(self._movers.memberships[first : first + count].tolist())

    def memberships(self, slots: IntArray | slice) -> tuple[IntArray, IntArray]:
        """The zones that these movers are in, mover by mover, and how many each is in."""
        _, ints, memberships = self._movers
        counts = ints[slots, COUNT]
        return memberships[spread(ints[slots, FIRST], counts)], counts

    def evict(self, zone: int) -> IntArray:
        """Take every mover out of a zone, and return their slots."""
        _, ints, memberships = self._movers
        rows = spread(ints[:, FIRST], ints[:, COUNT])
        found = memberships[rows] == zone
        slots = owners(offsets(ints[:, COUNT]))[found]
        ints[slots, COUNT] -= 1
        memberships[rows[found]] = memberships[ints[slots, FIRST] + ints[slots, COUNT]]
        return slots

    def advance(
        self, targets: Targets, update: int, grid: EdgeGrid = NO_GRID
    ) -> tuple[IntArray, int]:
        """Make the moves in order. Returns the events, as `moves` lays them out, and how many
        rows had no position."""
        store, size = self.store, len(targets.slots)
        found, start, all_lost = [], 0, 0
        while start < size:
            start, made, lost, need = enter_leave.advance.direct(
                store.trees,
                store.poses,
                store.bitmap,
                grid,
                self._movers,
                (self._crossings, store.scratch),
                self._events,
                targets,
                (start, min(start + CHUNK, size)),
                (store.drawn_at, update),
                store.globe,
            )
            all_lost += lost
            if made:
                found.append(self._events[:made].copy())
            if need == enter_leave.DONE:
                continue
            if need == enter_leave.NEEDS_CROSSINGS:
                self._crossings = _new_crossings(4 * len(self._crossings.order))
            elif need == enter_leave.NEEDS_MEMBERSHIPS:
                self._pack_memberships()
            elif not made:  # One move alone has more events than fit.
                self._events = np.empty((4 * len(self._events), EVENT_COLUMNS), np.int64)
        if len(found) > 1:
            return np.concatenate(found), all_lost
        return found[0] if found else _NO_EVENTS, all_lost

    def _pack_memberships(self) -> None:
        """Close the gaps between the movers' runs, and leave room for the longest possible run."""
        (floats, ints, _), (kept, counts) = self._movers, self.memberships(slice(None))
        room = 2 * (len(kept) + len(ints)) + len(self._crossings.order) + 2
        memberships = np.zeros(room, np.int64)
        memberships[0], memberships[1 : 1 + len(kept)] = 1 + len(kept), kept
        ints[:, FIRST], ints[:, ROOM] = 1 + offsets(counts)[:-1], counts
        self._movers = Movers(floats, ints, memberships)


def _new_crossings(count: int) -> crossings.Crossings:
    return crossings.Crossings(
        np.empty((count, crossings.FLOAT_COLUMNS)),
        np.empty((count, crossings.INT_COLUMNS), np.int64),
        np.empty(count, np.int64),
        np.empty(crossings.ARENA_WORDS, np.int64),
    )


def grid_of(store: ZoneStore) -> EdgeGrid:
    """The grid of edges of a store that will never change, or `NO_GRID` if it has no extent."""
    trees, table = store.trees, store.poses.zones[: store.count]
    part_starts = trees.part_starts[: table[:, STOP_PART].max(initial=0) + 1]
    ring_starts = trees.ring_starts[: part_starts[-1] + 1]
    part_zones = trees.part_zones[: len(part_starts) - 1]
    left, bottom, right, top = trees.parts.boxes[-1].tolist()
    sides = -math.inf, math.inf
    if store.globe[0]:
        # Parts that hang over one side of the map are seen, shifted, on the other.
        is_shifted = table[part_zones, IS_PERIODIC] == 0
        boxes = bounds_of_runs(trees.vertices, ring_starts[part_starts])[is_shifted]
        west, east = boxes[:, 2].max(initial=180) - PERIOD, boxes[:, 0].min(initial=-180) + PERIOD
        sides = west + _SIDE_SLACK, east - _SIDE_SLACK
        left, right = max(left, -180), min(right, 180)
    width, height, edges = right - left, top - bottom, int(ring_starts[-1])
    if edges > 2**27 or not all(2.0**-500 < side < 2.0**500 for side in (width, height)):
        return NO_GRID
    is_whole = table[:, STOP_PART] - table[:, FIRST_PART] == 1
    zones = np.where(is_whole[part_zones], part_zones, UNSURE).astype(np.int32)
    zones = zones.repeat(np.diff(ring_starts[part_starts]))

    cells, most = min(max(_CELLS_AN_EDGE * edges, _FEWEST_CELLS), _MOST_CELLS), 8 * edges + 2**20
    while True:  # Long edges pass through many cells, so those may have to be fewer.
        columns = int(min(max(math.sqrt(cells * width / height), 1), cells))
        shape = columns, cells // columns
        frame = left, bottom, shape[0] / width, shape[1] / height
        grid = EdgeGrid(np.zeros(math.prod(shape) + 1, np.int32), _NONE, zones, frame, shape, sides)
        if (total := list_edges(trees.vertices, ring_starts, grid, most)) <= most:
            break
        cells = max(cells // 4, 1)
    np.cumsum(grid.starts, out=grid.starts)
    grid = grid._replace(edges=np.empty(total, np.int32))
    list_edges(trees.vertices, ring_starts, grid, most)
    return grid
