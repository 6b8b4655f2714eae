"""The things that a trigger follows: their ids, last positions, and the zones that they are in."""

import copy
from collections import Counter
from collections.abc import Hashable
from itertools import filterfalse
from typing import Any, Self

import numpy as np

from ringfence.core.arrays import IntArray
from ringfence.core.ragged import offsets, owners, spread
from ringfence.errors import InputError
from ringfence.kernels.motion.movers import COUNT, FIRST, NEVER, ROOM, UPDATED_AT, Movers


class Things:
    """Each id has a slot, which is its row in `movers`."""

    def __init__(self) -> None:
        self.slots: dict[Hashable, int] = {}
        self.movers = Movers(np.zeros((0, 4)), np.zeros((0, 4), np.int64), np.ones(256, np.int64))
        self._ids: list[Hashable] = []
        self._free_slots: list[int] = []
        self._last: tuple[list[Hashable], IntArray] = [], np.empty(0, np.int64)

    def slots_for(self, ids: list[Hashable]) -> IntArray:
        """The slots of distinct ids, which may be new."""
        try:
            if ids == self._last[0]:  # As in most frames.
                return self._last[1]
            distinct = dict.fromkeys(ids)
        except (TypeError, ValueError) as error:
            raise InputError(f"each id must be hashable: {error}") from None
        if len(distinct) != len(ids):
            raise InputError(f"id {Counter(ids).most_common(1)[0][0]!r} is given more than once")
        if new := list(filterfalse(self.slots.__contains__, ids)):
            self._admit(new)
        self._last = list(ids), np.fromiter(map(self.slots.__getitem__, ids), np.int64, len(ids))
        return self._last[1]

    def _admit(self, ids: list[Hashable]) -> None:
        size = len(self._ids)
        if len(ids) > len(self._free_slots):
            (floats, ints, memberships), more = self.movers, ((0, size + len(ids)), (0, 0))
            self.movers = Movers(np.pad(floats, more), np.pad(ints, more), memberships)
            self._ids += [None] * (size + len(ids))
            self._free_slots += range(len(self._ids) - 1, size - 1, -1)
        slots = [self._free_slots.pop() for _ in ids]
        for id_, slot in zip(ids, slots, strict=True):
            self.slots[id_], self._ids[slot] = slot, id_
        self.movers.ints[slots, UPDATED_AT] = NEVER

    def forget(self, id_: Hashable) -> None:
        if (slot := self.slots.pop(id_, None)) is not None:
            self._free_slots.append(slot)
            self._ids[slot], self.movers.ints[slot, COUNT] = None, 0
            self._last = [], np.empty(0, np.int64)

    def zones_of(self, id_: Hashable) -> list[int]:
        if id_ not in self.slots:
            return []
        first, count = self.movers.ints[self.slots[id_], FIRST : COUNT + 1].tolist()
        return sorted(self.movers.memberships[first : first + count].tolist())

    def evict(self, zone: int) -> list[Hashable]:
        """Take every thing out of a zone, and return their ids."""
        _, ints, memberships = self.movers
        rows = spread(ints[:, FIRST], ints[:, COUNT])
        found = memberships[rows] == zone
        slots = owners(offsets(ints[:, COUNT]))[found]
        ints[slots, COUNT] -= 1
        memberships[rows[found]] = memberships[ints[slots, FIRST] + ints[slots, COUNT]]
        return list(map(self._ids.__getitem__, slots.tolist()))

    def make_room(self, zones: int) -> None:
        """Close the gaps between runs of memberships, and leave room for one of so many zones."""
        floats, ints, old = self.movers
        kept = old[spread(ints[:, FIRST], ints[:, COUNT])]
        memberships = np.zeros(2 * (len(kept) + len(ints)) + zones + 2, np.int64)
        memberships[0], memberships[1 : 1 + len(kept)] = 1 + len(kept), kept
        ints[:, FIRST], ints[:, ROOM] = 1 + offsets(ints[:, COUNT])[:-1], ints[:, COUNT]
        self.movers = Movers(floats, ints, memberships)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Ids are names, so a copy shares them."""
        twin = object.__new__(type(self))
        twin.slots, twin.movers = dict(self.slots), copy.deepcopy(self.movers)
        twin._ids, twin._free_slots, twin._last = (
            list(self._ids),
            list(self._free_slots),
            self._last,
        )
        return twin
