"""Enter and leave events for objects that move among zones, on a plane or on the globe."""

import copy
import operator
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import filterfalse, repeat
from typing import Literal, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import Plane, PointsLike, check_plane, read_number, read_points
from ringfence.core.arrays import FloatArray, IntArray, as_array, as_floats
from ringfence.core.warm_up import compile_frame_kernels
from ringfence.errors import InputError
from ringfence.globe.tracks import onto_map
from ringfence.globe.units import parse_distance
from ringfence.kernels.motion.moves import EVENT_SHARE, Targets
from ringfence.kernels.motion.read_tuples import CLASSES, copy_floats
from ringfence.plane.motion.tracker import NO_RADIUS, Tracker
from ringfence.shapes.trigger_zones import TriggerZones
from ringfence.shapes.zone_inputs import PolygonsLike

_KINDS = ("leave", "enter")
_NO_SLOTS = np.empty(0, np.int64)


class Event(NamedTuple):
    """An object entered or left a zone.

    Attributes
    ----------
    id
        The object's id, as it was given.
    zone
        The zone's number.
    kind
        "enter" or "leave". For one object and one zone they alternate, starting with "enter".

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


class Trigger:
    """Reports when moving objects enter and leave zones: a geofence, or a game's trigger areas.

    It follows each object's straight move since its last update, and the zones' moves with it, so a
    fast one that jumps a thin zone gets both events. The boundary counts as in. On geographic zones
    a move goes the short way round, and distances are in metres.

    Making one compiles all that a frame needs. It keeps state, so use it from one thread at a time.
    A copy or a pickle carries that state, for rollback.

    Parameters
    ----------
    zones
        `Zones`, or what `Zones` takes. There may be none, and an empty one covers nothing.
    margin
        An object leaves only once it is more than this far outside, which stops flicker on an edge.
        On geographic zones it may have a unit, as in "2km".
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

    def __init__(
        self, zones: PolygonsLike, *, margin: float | str = 0, plane: Plane = None
    ) -> None:
        self._zones = TriggerZones(zones, check_plane(plane))
        if self._zones.geographic and isinstance(margin, str):
            margin = parse_distance(margin, option="margin").value
        self._margin = read_number(margin, "margin", least=0)
        self._margins = np.array([self._margin], np.float64)
        self._tracker, self._slots = Tracker(self._zones.store), _Slots()
        # Updates are numbered from 1. `_seen` is the last that gave every id a position.
        self._updates = self._seen = 0
        compile_frame_kernels()

    @property
    def margin(self) -> float:
        """How far outside a zone an object must be to leave it. On the globe, in metres."""
        return self._margin

    def update(
        self,
        ids: Hashable | Iterable[Hashable],
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        zones: PolygonsLike | None = None,
        radius: ArrayLike = 0,
    ) -> list[Event]:
        """Move objects to new positions, and return the events.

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
            Any other has jumped, and only where objects end counts.
        radius
            One number, or one for each object. A round object is in a zone that it touches. A
            radius that differs from the object's last one changes evenly over the move.

        Returns
        -------
        list of Event
            Object by object, in the order met. Empty if there are no objects or no zones.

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
        (x, y), is_one = _read_positions(points, y, self._zones.plane)
        names = ids if type(ids) is list else _list_ids(ids, is_one=is_one)
        if len(names) != len(x):
            raise InputError(f"there are {len(names):,} ids for {len(x):,} points")
        radii = _read_radii(radius, len(names), self._margin)
        if self._zones.geographic:
            x, y = onto_map(x, y)
        targets = Targets(self._slots.assign(names, self._tracker), x, y, radii, self._margins)
        self._updates += 1
        if zones is not None:
            self._zones.move(zones, self._updates, self._seen)
        self._zones.store.expect(len(names), self._updates)
        found, unplaced = self._tracker.advance(targets, self._updates)
        if len(names) - unplaced == len(self._slots.of):
            self._seen = self._updates
        return _as_events(found, names) if len(found) else []

    def add(self, shape: object) -> int:
        """Add a zone, and return its number.

        It stands there from now on, so objects that are in it enter at their next update. On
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
        """Take a zone away for good, and return a leave event for each object that was in it.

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
        slots = self._tracker.evict(zone).tolist()
        return [Event(self._slots.ids[slot], zone, "leave") for slot in slots]

    def remove(self, ids: Hashable | Iterable[Hashable]) -> list[Event]:
        """Forget one id or several, and return a leave event for each zone that they were in.

        An unknown id gives none. Remove an object before it teleports, so that it is not followed.

        Examples
        --------
        >>> import ringfence as rf
        >>> trigger = rf.Trigger([[(0, 0), (4, 0), (0, 4)]])
        >>> _ = trigger.update("duck", (1, 1))
        >>> trigger.remove(["duck", "goose"])
        [Event(id='duck', zone=0, kind='leave')]
        """
        is_one = isinstance(ids, Hashable) and ids in self._slots.of
        events = []
        for id_ in _list_ids(ids, is_one=is_one):
            events += [Event(id_, zone, "leave") for zone in self.zones_of(id_)]
            self._slots.release(id_, self._tracker)
        return events

    def zones_of(self, id: Hashable) -> list[int]:
        """The zones that an object is now in, in order. An unknown one is in none.

        Examples
        --------
        >>> import ringfence as rf
        >>> trigger = rf.Trigger([[(0, 0), (4, 0), (0, 4)]])
        >>> _ = trigger.update("duck", (1, 1))
        >>> trigger.zones_of("duck"), trigger.zones_of("goose")
        ([0], [])
        """
        slot = self._slots.of.get(id)
        return [] if slot is None else self._tracker.zones_of(slot)

    def __repr__(self) -> str:
        zones, ids = len(self._zones), len(self._slots.of)
        margin = f"{self._margin:g}" + (" m, geographic" if self._zones.geographic else "")
        return f"<Trigger: {zones:,} zones, {ids:,} objects, margin={margin}>"

    def __copy__(self) -> Self:
        """A copy never shares state, so it is as good as a deep one."""
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self)))
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.__copy__()

    def __setstate__(self, state: dict[str, object]) -> None:
        """A trigger that is unpickled in a new process must not stall its first frame either."""
        vars(self).update(state)
        compile_frame_kernels()


def _as_events(found: IntArray, ids: list[Hashable]) -> list[Event]:
    rows, zones, kinds = found[:, :EVENT_SHARE].T.tolist()
    fields = zip(map(ids.__getitem__, rows), zones, map(_KINDS.__getitem__, kinds), strict=True)
    # Event's own constructor is Python code, and would be most of a busy frame.
    return list(map(tuple.__new__, repeat(Event), fields))


class _Slots:
    """Each id's slot in a `Tracker`. The slot of an id that is removed is used again."""

    def __init__(self) -> None:
        self.of: dict[Hashable, int] = {}
        #: The id in each slot, or None.
        self.ids: list[Hashable] = []
        self._free: list[int] = []
        self._last: tuple[list[Hashable], IntArray] = [], _NO_SLOTS

    def assign(self, ids: list[Hashable], tracker: Tracker) -> IntArray:
        """The slots of distinct ids, which may be new."""
        try:
            if ids == self._last[0]:  # As in most frames.
                return self._last[1]
            distinct = dict.fromkeys(ids)
        except (TypeError, ValueError) as error:
            raise InputError(f"each id must be hashable: {error}") from None
        if len(distinct) != len(ids):
            raise InputError(f"id {Counter(ids).most_common(1)[0][0]!r} is given more than once")
        new, size = list(filterfalse(self.of.__contains__, ids)), len(self.ids)
        if len(new) > len(self._free):
            self.ids += [None] * (size + len(new))
            self._free += range(len(self.ids) - 1, size - 1, -1)
            tracker.reserve(len(self.ids))
        for id_ in new:
            self.of[id_] = slot = self._free.pop()
            self.ids[slot] = id_
        self._last = list(ids), np.fromiter(map(self.of.__getitem__, ids), np.int64, len(ids))
        return self._last[1]

    def release(self, id_: Hashable, tracker: Tracker) -> None:
        if (slot := self.of.pop(id_, None)) is not None:
            tracker.reset(slot)
            self._free.append(slot)
            self.ids[slot], self._last = None, ([], _NO_SLOTS)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Ids are names, so a copy shares them."""
        twin = type(self)()
        twin.of, twin.ids, twin._free = dict(self.of), list(self.ids), list(self._free)
        twin._last = self._last
        return twin


def _read_positions(
    points: PointsLike, y: ArrayLike | None, plane: Plane
) -> tuple[tuple[FloatArray, FloatArray], bool]:
    """x and y, and whether they were given as one point. A game's usual forms go the quick way."""
    if y is None and type(points) is np.ndarray and points.shape[1:] == (2,):
        if points.dtype == np.float64 and points.flags.aligned:
            return (points[:, 0], points[:, 1]), False
    if y is None and type(points) is list and points and type(points[0]) is tuple:
        width, rows = 3 if plane and len(points[0]) == 3 else 2, np.empty((2, len(points)))
        y_axis = width - 1 if plane == "xz" else 1
        if copy_floats.direct(id(points), CLASSES, width, y_axis, rows.view(np.int64)):
            return (rows[0], rows[1]), False
    source = read_points(points, y, plane=plane)
    return source.columns(0, source.size), not source.shape


def _list_ids(ids: Hashable | Iterable[Hashable], *, is_one: bool) -> list[Hashable]:
    """`is_one` says that there is one id, even if it is a tuple."""
    if is_one or isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [cast(Hashable, ids)]
    return ids.tolist() if hasattr(ids, "tolist") else list(ids)


def _read_radii(radius: ArrayLike, size: int, margin: float) -> FloatArray:
    """One radius for all of so many movers, or one each."""
    if type(radius) is int and not radius:
        return NO_RADIUS
    if isinstance(radius, str) or not isinstance(radius, Iterable):
        radii = np.array([read_number(radius, "radius", least=0)])
    else:
        radii = _radius_array(radius, size)
    if float(radii.max(initial=0)) + margin == np.inf:
        raise InputError("radius and margin together are too large for float64")
    return radii


def _radius_array(radius: ArrayLike, size: int) -> FloatArray:
    try:
        given = as_array(radius)
        radii = as_floats(given.reshape(-1), "radius {}".format)
    except InputError:
        raise InputError(
            f"radius must be a number, or one for each object, not {radius!r:.60}"
        ) from None
    if given.ndim and len(radii) != size:
        raise InputError(f"there are {len(radii):,} radii for {size:,} points")
    for at in np.flatnonzero(~((radii >= 0) & (radii < np.inf)))[:1]:
        read_number(radii[at].item(), f"radius {at}", least=0)
    return radii
