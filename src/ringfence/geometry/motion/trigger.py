"""Enter and leave events for things that move among zones."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from ringfence.errors import InputError
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.geometry.inputs.points import Plane, check_plane, read_number, read_points
from ringfence.geometry.motion.moving_zones import MovingZones
from ringfence.geometry.runtime.warm_up import compile_frame_kernels
from ringfence.kernels.motion import crossing_order, enter_leave

# How many movers the kernel gets at once, so that Ctrl-C is seen.
CHUNK = 4096
# Before the update in which any zone was placed.
NEVER = -1
_KINDS = ("leave", "enter")


class Event(NamedTuple):
    """The thing called `id` entered or left zone number `zone`."""

    id: Any
    zone: int
    kind: Literal["enter", "leave"]


class Trigger:
    """Reports when moving things enter and leave zones.

    It follows each thing's straight move since its last update, so a fast one that jumps a thin
    zone gets both events. The boundary counts as in. Making one compiles all that a frame needs.
    It keeps state, so use it from one thread at a time.

    Parameters
    ----------
    zones
        `Zones`, or a sequence of polygons as `Zones` takes them.
    margin
        A thing leaves only once it is more than this far outside, which stops flicker on an edge.
    plane
        How to read points of three components. By default, as the zones do.

    Examples
    --------
    >>> trigger = Trigger([[(4, 0), (5, 0), (5, 9), (4, 9)]])
    >>> trigger.update(["arrow"], [(0, 3)])
    []
    >>> trigger.update(["arrow"], [(20, 3)])
    [Event(id='arrow', zone=0, kind='enter'), Event(id='arrow', zone=0, kind='leave')]
    """

    def __init__(self, zones: Any, *, margin: float = 0, plane: Plane = None) -> None:
        self._margin = read_number(margin, "margin", least=0)
        self._zones = MovingZones(zones, check_plane(plane))
        compile_frame_kernels()
        self._slots: dict[Hashable, int] = {}
        self._free_slots: list[int] = []
        self._last_ids: list[Hashable] = []
        self._last_slots = np.empty(0, np.int64)
        self._movers = enter_leave.Movers(
            np.empty((0, 2)), np.empty(0, np.int64), np.empty((0, 4), np.int64)
        )
        self._crossings, self._events = _crossings_for(64), np.empty((1024, 3), np.int64)
        self._updates = 0

    @property
    def margin(self) -> float:
        return self._margin

    def update(self, ids: Any, points: Any, y: Any = None, *, zones: Any = None) -> list[Event]:
        """Move things to new positions, and return the events: thing by thing, in the order met.

        Parameters
        ----------
        ids
            A distinct hashable name for each point, or just one for one point. A new id enters
            the zones that cover it. One that is left out, or at NaN, keeps its state.
        points, y
            As for `Polygon.locate`.
        zones
            The same zones in the same order, where they now stand, if any has moved.
        """
        source = read_points(points, y, plane=self._zones.plane)
        ids = _listed(ids) if source.shape or isinstance(ids, list) else [ids]
        if len(ids) != source.size:
            raise InputError(f"there are {len(ids):,} ids for {source.size:,} points")
        x, y = source.columns(0, source.size)
        slots = self._slots_for(ids)
        self._updates += 1
        if zones is not None:
            self._zones.move(zones, self._updates)
        return self._advance(ids, slots, x, y)

    def remove(self, ids: Any) -> list[Event]:
        """Forget one id or several, and return a leave event for each zone that they were in."""
        events = []
        for id_ in [ids] if isinstance(ids, Hashable) and ids in self._slots else _listed(ids):
            events += [Event(id_, zone, "leave") for zone in self.zones_of(id_)]
            if id_ in self._slots:
                self._free_slots.append(self._slots.pop(id_))
                self._last_ids, self._last_slots = [], np.empty(0, np.int64)
        return events

    def zones_of(self, id: Hashable) -> list[int]:
        """The zones that a thing is now in. An unknown one is in none."""
        if id not in self._slots:
            return []
        count, *zones = self._movers.memberships[self._slots[id]].tolist()
        return sorted(zones[:count])

    def __repr__(self) -> str:
        zones = len(self._zones.moved_at)
        return f"<Trigger: {zones:,} zones, {len(self._slots):,} things, margin={self._margin:g}>"

    def _slots_for(self, ids: list[Hashable]) -> IntArray:
        try:
            if ids == self._last_ids:  # As in most frames.
                return self._last_slots
            distinct = dict.fromkeys(ids)
        except (TypeError, ValueError) as error:
            raise InputError(f"each id must be hashable: {error}") from None
        if len(distinct) != len(ids):
            raise InputError(f"id {Counter(ids).most_common(1)[0][0]!r} is given more than once")
        self._admit([id_ for id_ in ids if id_ not in self._slots])
        self._last_ids = ids
        self._last_slots = np.fromiter(map(self._slots.__getitem__, ids), np.int64, len(ids))
        return self._last_slots

    def _admit(self, ids: list[Hashable]) -> None:
        size = len(self._movers.positions)
        if len(ids) > len(self._free_slots):
            longer: Any = (np.resize(t, (2 * size + len(ids), *t.shape[1:])) for t in self._movers)
            self._movers = enter_leave.Movers(*longer)
            self._free_slots += range(2 * size + len(ids) - 1, size - 1, -1)
        slots = [self._free_slots.pop() for _ in ids]
        self._slots.update(zip(ids, slots, strict=True))
        for table, blank in zip(self._movers, (np.nan, NEVER, 0), strict=True):
            table[slots] = blank

    def _advance(
        self, ids: list[Any], slots: IntArray, x: FloatArray, y: FloatArray
    ) -> list[Event]:
        events: list[Event] = []
        start = 0
        while start < len(ids):
            rows = slice(start, start + CHUNK)
            moved, made, need = enter_leave.advance.unchecked(
                self._zones.trees,
                self._zones.moved_at,
                self._updates,
                self._margin,
                slots[rows],
                x[rows],
                y[rows],
                self._movers,
                (self._crossings, self._zones.scratch),
                self._events,
            )
            who, zones, kinds = self._events[:made].T.tolist()
            names = [ids[start + mover] for mover in who]
            fields = zip(names, zones, map(_KINDS.__getitem__, kinds), strict=True)
            # Event's own constructor is Python code, and would be most of a busy frame.
            events += map(tuple.__new__, repeat(Event), fields)
            start += moved
            self._make_room(need, is_stuck=not moved)
        return events

    def _make_room(self, need: int, *, is_stuck: bool) -> None:
        if need == enter_leave.NEEDS_CROSSINGS:
            self._crossings = _crossings_for(4 * len(self._crossings.order))
        elif need == enter_leave.NEEDS_EVENTS and is_stuck:
            self._events = np.empty((4 * len(self._events), 3), np.int64)
        elif need == enter_leave.NEEDS_MEMBERSHIPS:
            memberships = self._movers.memberships
            wider = np.pad(memberships, ((0, 0), (0, memberships.shape[1])))
            self._movers = self._movers._replace(memberships=wider)

    def __getstate__(self) -> None:
        raise TypeError("a Trigger is live state, and cannot be pickled or copied")


def _listed(ids: Any) -> list[Hashable]:
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [ids]
    return ids.tolist() if hasattr(ids, "tolist") else list(ids)


def _crossings_for(count: int) -> crossing_order.Crossings:
    ints = np.empty((count, crossing_order.INT_COLUMNS), np.int64)
    return crossing_order.Crossings(
        np.empty((count, crossing_order.FLOAT_COLUMNS)), ints, np.empty(count, np.int64)
    )
