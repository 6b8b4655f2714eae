"""Enter and leave events for things that move among zones."""

import copy
import operator
from collections.abc import Hashable, Iterable
from itertools import repeat
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.forms import PointsLike
from ringfence.core.warm_up import compile_frame_kernels
from ringfence.errors import InputError
from ringfence.kernels.motion import contact_times, crossing_order, enter_leave
from ringfence.kernels.motion.movers import Batch
from ringfence.kernels.motion.zone_states import EVENT_COLUMNS, EVENT_SHARE
from ringfence.plane.motion.moving_zones import MovingZones
from ringfence.plane.motion.still_edges import NO_GRID
from ringfence.plane.motion.things import Things
from ringfence.plane.motion.update_inputs import list_ids, read_positions, read_radii

# How many things the kernel gets at once, so that Ctrl-C is seen.
CHUNK = 4096
_KINDS = ("leave", "enter")


class Event(NamedTuple):
    """A thing entered or left a zone.

    Attributes
    ----------
    id
        The thing's id, as it was given.
    zone
        The zone's number.
    kind
        "enter" or "leave". For one thing and one zone they alternate, starting with "enter".

    Examples
    --------
    >>> import ringfence as rf
    >>> (event,) = rf.Trigger([[(0, 0), (4, 0), (0, 4)]]).update("duck", (1, 1))
    >>> event.id, event.zone, event.kind
    ('duck', 0, 'enter')
    """

    id: Hashable
    zone: int
    kind: Literal["enter", "leave"]


class BaseTrigger:
    """All of `ringfence.Trigger` but its choice between a plane and the globe."""

    def __init__(self, zones: MovingZones, margin: float) -> None:
        self._zones, self._margin, self._things = zones, margin, Things()
        # Updates are numbered from 1. `_seen` is the last that placed every thing.
        self._updates = self._seen = 0
        compile_frame_kernels()
        self._make_buffers()

    def _make_buffers(self) -> None:
        self._crossings, self._events = crossings_for(64), np.empty((1024, EVENT_COLUMNS), np.int64)

    @property
    def margin(self) -> float:
        """How far outside a zone a thing must be to leave it. On the globe, in metres."""
        return self._margin

    def update(
        self,
        ids: Hashable | Iterable[Hashable],
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        zones: Iterable[object] | None = None,
        radius: ArrayLike = 0,
    ) -> list[Event]:
        """Move things to new positions, and return the events.

        Parameters
        ----------
        ids
            A distinct hashable name for each point, or just one for one point. A new id enters
            the zones that cover it. One that is left out, or at NaN, keeps its state.
        points, y
            As for `Polygon.locate`.
        zones
            Every zone in order, where it now stands, if any has moved: None for one that is gone.
            A zone that kept its number of vertices is followed, each vertex in a straight line.
            Any other has jumped, and only where things end counts.
        radius
            One number, or one for each thing. A round thing is in a zone that it touches. A radius
            that differs from the thing's last one changes evenly over the move.

        Returns
        -------
        list of Event
            Thing by thing, in the order met. Empty if there are no things or no zones.

        Examples
        --------
        >>> import ringfence as rf
        >>> blade = rf.Polygon([(0, 0), (1, 0), (1, 9), (0, 9)])
        >>> trigger = rf.Trigger([blade])
        >>> trigger.update("player", (4, 3))
        []
        >>> trigger.update("player", (4, 3), zones=[blade.transformed(translate=(6, 0))])
        [Event(id='player', zone=0, kind='enter'), Event(id='player', zone=0, kind='leave')]
        >>> trigger.update("ball", (4, 3), radius=2)
        [Event(id='ball', zone=0, kind='enter')]
        """
        columns, is_one = read_positions(points, y, self._zones.plane)
        names: Any = ids if type(ids) is list else [ids] if is_one else list_ids(ids)
        if len(names) != len(columns[0]):
            raise InputError(f"there are {len(names):,} ids for {len(columns[0]):,} points")
        radii = read_radii(radius, len(names), self._margin)
        batch = Batch(self._things.slots_for(names), *self._zones.placed(*columns), radii)
        self._updates += 1
        if zones is not None:
            self._zones.move(zones, self._updates, self._seen)
        self._zones.store.expect(len(names), self._updates)
        return self._advance(names, batch)

    def add(self, shape: object) -> int:
        """Add a zone, and return its number.

        It stands there from now on, so things that are in it enter at their next update. On
        average this takes time in proportion to the zone, however large the map is.

        Parameters
        ----------
        shape
            One zone in any form that `Zones` takes. An empty one, or None, covers nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> trigger = rf.Trigger([])
        >>> trigger.add([(0, 0), (4, 0), (0, 4)])
        0
        >>> trigger.update("duck", (1, 1))
        [Event(id='duck', zone=0, kind='enter')]
        """
        self._updates += 1
        return self._zones.add(shape, self._updates)

    def discard(self, number: int) -> list[Event]:
        """Take a zone away for good, and return a leave event for each thing that was in it.

        Its number is never used again, and its place in `zones=` is ignored. As with a set, a
        number that is not there gives no events and no error.

        Examples
        --------
        >>> import ringfence as rf
        >>> trigger = rf.Trigger([[(0, 0), (4, 0), (0, 4)]])
        >>> _ = trigger.update("duck", (1, 1))
        >>> trigger.discard(0), trigger.discard(0)
        ([Event(id='duck', zone=0, kind='leave')], [])
        """
        try:
            zone = operator.index(number)
        except TypeError:
            raise InputError(f"discard takes a zone's number, not {number!r:.60}") from None
        if not 0 <= zone < self._zones.store.count:
            return []
        self._zones.discard(zone, self._updates)
        return [Event(id_, zone, "leave") for id_ in self._things.evict(zone)]

    def remove(self, ids: Hashable | Iterable[Hashable]) -> list[Event]:
        """Forget one id or several, and return a leave event for each zone that they were in.

        An unknown id gives none. Remove a thing before it teleports, so that it is not followed.

        Examples
        --------
        >>> import ringfence as rf
        >>> trigger = rf.Trigger([[(0, 0), (4, 0), (0, 4)]])
        >>> _ = trigger.update("duck", (1, 1))
        >>> trigger.remove(["duck", "goose"])
        [Event(id='duck', zone=0, kind='leave')]
        """
        events = []
        for id_ in (
            [ids] if isinstance(ids, Hashable) and ids in self._things.slots else list_ids(ids)
        ):
            events += [Event(id_, zone, "leave") for zone in self.zones_of(id_)]
            self._things.forget(id_)
        return events

    def zones_of(self, id: Hashable) -> list[int]:
        """The zones that a thing is now in, in order. An unknown one is in none.

        Examples
        --------
        >>> import ringfence as rf
        >>> trigger = rf.Trigger([[(0, 0), (4, 0), (0, 4)]])
        >>> _ = trigger.update("duck", (1, 1))
        >>> trigger.zones_of("duck"), trigger.zones_of("goose")
        ([0], [])
        """
        return self._things.zones_of(id)

    def __repr__(self) -> str:
        zones, things = len(self._zones), len(self._things.slots)
        margin = f"{self._margin:g}" + (" m, geographic" if self._zones.globe[0] else "")
        return f"<Trigger: {zones:,} zones, {things:,} things, margin={margin}>"

    def _advance(self, ids: list[Any], batch: Batch) -> list[Event]:
        events: list[Event] = []
        store, start, placed = self._zones.store, 0, len(ids)
        while start < len(ids):
            start, made, lost, need = enter_leave.advance.unchecked(
                store.trees,
                store.poses,
                store.bitmap,
                NO_GRID,
                self._things.movers,
                (self._crossings, store.scratch),
                self._events,
                batch,
                (start, min(start + CHUNK, len(ids))),
                (store.drawn_at, self._updates),
                self._margin,
                self._zones.globe,
            )
            placed -= lost
            if made:
                rows, zones, kinds = self._events[:made, :EVENT_SHARE].T.tolist()
                fields = zip(
                    map(ids.__getitem__, rows), zones, map(_KINDS.__getitem__, kinds), strict=True
                )
                # Event's own constructor is Python code, and would be most of a busy frame.
                events += map(tuple.__new__, repeat(Event), fields)
            if need:
                self._make_room(need, is_stuck=not made)
        if placed == len(self._things.slots):
            self._seen = self._updates
        return events

    def _make_room(self, need: int, *, is_stuck: bool) -> None:
        if need == enter_leave.NEEDS_CROSSINGS:
            self._crossings = crossings_for(4 * len(self._crossings.order))
        elif need == enter_leave.NEEDS_EVENTS and is_stuck:
            self._events = np.empty((4 * len(self._events), EVENT_COLUMNS), np.int64)
        elif need == enter_leave.NEEDS_MEMBERSHIPS:
            self._things.make_room(len(self._crossings.order))

    def __copy__(self) -> Self:
        """A copy never shares state, so it is as good as a deep one."""
        return self.__deepcopy__({})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(self.__getstate__(), memo))
        twin._make_buffers()
        return twin

    def __getstate__(self) -> dict[str, Any]:
        buffers = ("_crossings", "_events")
        return {name: value for name, value in vars(self).items() if name not in buffers}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        compile_frame_kernels()
        self._make_buffers()


def crossings_for(count: int) -> crossing_order.Crossings:
    return crossing_order.Crossings(
        np.empty((count, crossing_order.FLOAT_COLUMNS)),
        np.empty((count, crossing_order.INT_COLUMNS), np.int64),
        np.empty(count, np.int64),
        np.empty(contact_times.ARENA_WORDS, np.int64),
    )
