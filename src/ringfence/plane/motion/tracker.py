"""Drive `enter_leave.advance`, for a trigger and for recorded tracks alike."""

import numpy as np

from ringfence.core.arrays import IntArray
from ringfence.core.ragged import offsets, owners, spread
from ringfence.kernels.motion import crossings, enter_leave
from ringfence.kernels.motion.moves import (
    COUNT,
    EVENT_COLUMNS,
    FIRST,
    NEVER,
    ROOM,
    UPDATED_AT,
    Movers,
    Targets,
)
from ringfence.plane.motion.zone_store import ZoneStore

# Moves to a call of the kernel, so that Ctrl-C is seen.
CHUNK = 4096
NO_RADIUS = np.zeros(1)
_NO_EVENTS = np.empty((0, EVENT_COLUMNS), np.int64)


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

    def advance(self, targets: Targets, update: int) -> tuple[IntArray, int]:
        """Make the moves in order. Returns the events, as `moves` lays them out, and how many
        rows had no position."""
        store, size = self.store, len(targets.slots)
        found, start, all_lost = [], 0, 0
        while start < size:
            start, made, lost, need = enter_leave.advance.direct(
                store.trees,
                store.poses,
                store.grid,
                self._movers,
                (self._crossings, store.scratch),
                self._events,
                targets,
                (start, min(start + CHUNK, size)),
                (store.indexed_at, update),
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
