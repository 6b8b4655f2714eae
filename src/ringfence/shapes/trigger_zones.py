"""A trigger's zones: read them as users give them, and tell which have moved and which jumped."""

import copy
import operator
from collections.abc import Sequence
from itertools import compress, count
from typing import Self

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import take_zones
from ringfence.errors import InputError
from ringfence.globe.antimeridian import Way, fits_degrees
from ringfence.globe.tracks import move_on_globe, store_on_globe, unroll
from ringfence.plane.motion.zone_store import ZoneStore
from ringfence.shapes.polygon import Polygon
from ringfence.shapes.zone_inputs import PolygonsLike, listed
from ringfence.shapes.zone_map import ZoneMap, zone_map
from ringfence.shapes.zones import Zones

# Stands for a zone that was given in a form that could change without our knowing.
_UNKNOWN = object()


def store_of(zones: ZoneMap) -> ZoneStore:
    """A map as the kernels that follow moves take it."""
    if zones.geographic:
        return store_on_globe(zones.stored, zones.reference.antimeridian, zones.crs)
    return ZoneStore(zones.outlines)


class TriggerZones:
    """Keeps a `store` up to date with the zones that a trigger is given."""

    def __init__(self, zones: PolygonsLike, plane: Plane) -> None:
        given = _map_of(zones, plane)
        self.store, self.plane = store_of(given), plane or given.plane
        self.geographic, self._way = given.geographic, given.reference.antimeridian
        self._polygons = _immutable(zones, len(given))
        self._discarded: set[int] = set()

    def __len__(self) -> int:
        return self.store.count - len(self._discarded)

    def _read(self, zones: PolygonsLike) -> ZoneMap:
        if not self.geographic:
            return _map_of(zones, self.plane, geographic=False)
        given = _map_of(zones, self.plane)
        if not (given.geographic or fits_degrees(given.stored)):
            raise InputError(
                "this trigger's zones are in longitude and latitude, and these are not"
            )
        return given

    def _way_of(self, given: ZoneMap) -> Way:
        return given.reference.antimeridian if given.geographic else self._way

    def add(self, shape: object, update: int) -> int:
        given, number = self._read([shape]), np.array([self.store.count])
        if self.geographic:
            self.store.place(number, *unroll(given.stored, self._way_of(given)), update)
        else:
            self.store.place(number, given.drawn, False, update)
        self.plane = self.plane or given.plane
        self._polygons += _immutable([shape], 1)
        return self.store.count - 1

    def discard(self, zone: int, update: int) -> None:
        self.store.drop(np.array([zone]), update)
        self._discarded.add(zone)
        self._polygons[zone] = None

    def move(self, zones: PolygonsLike, update: int, seen: int) -> None:
        """Take the zones where they now stand. Every mover has seen update `seen`."""
        known, shapes = self._polygons, _shapes_of(zones)
        if shapes is not None and len(shapes) == len(known):
            changed = list(compress(count(), map(operator.is_not, shapes, known)))
            if self._discarded:
                changed = [zone for zone in changed if zone not in self._discarded]
            if not changed:
                return
            if not self.geographic and self._move_polygons(shapes, changed, update, seen):
                return
            if shapes is zones and self._move_few(shapes, changed, update, seen):
                return
        given = self._read(zones)
        if len(given) != len(known):
            raise InputError(
                f"zones= has {len(given)} zones, but the trigger has {len(known)}: "
                "keep each zone's number, with None for one that is gone"
            )
        self._replace(np.delete(np.arange(len(known)), list(self._discarded)), given, update, seen)
        self._polygons = _immutable(zones, len(known))

    def _move_polygons(
        self, zones: Sequence[object], changed: list[int], update: int, seen: int
    ) -> bool:
        """The usual frame: each zone that changed is a `Polygon` with the rings of the last."""
        known, pieces = self._polygons, []
        for zone in changed:
            new, old = zones[zone], known[zone]
            if type(new) is not Polygon or type(old) is not Polygon or new._plane != old._plane:
                return False
            now, before = new._outlines, old._outlines
            # `transformed` shares the offsets.
            is_shared = (
                now.ring_starts is before.ring_starts and now.part_starts is before.part_starts
            )
            if not (is_shared or _are_alike(now, before)):
                return False
            pieces.append(now.vertices)
        self.store.move(np.array(changed, np.int64), np.concatenate(pieces), update, seen)
        for zone in changed:
            known[zone] = zones[zone]
        return True

    def _move_few(
        self, zones: Sequence[object], changed: list[int], update: int, seen: int
    ) -> bool:
        """Read only the zones that may have changed."""
        news = [zones[zone] for zone in changed]
        try:
            given = self._read(news)
        except InputError:
            return False  # Reading them all will name the zone by its own number.
        self._replace(np.array(changed, np.int64), given, update, seen)
        for zone, polygon in zip(changed, _immutable(news, len(news)), strict=True):
            self._polygons[zone] = polygon
        return True

    def _replace(self, numbers: IntArray, given: ZoneMap, update: int, seen: int) -> None:
        """`given` has either just these zones, or all of them."""
        outlines = given.stored if self.geographic else given.drawn
        if len(given) > len(numbers):
            outlines = take_zones(outlines, numbers)
        if self.geographic:
            move_on_globe(self.store, numbers, outlines, self._way_of(given), update, seen)
        else:
            self.store.replace(numbers, outlines, np.zeros(len(numbers), bool), update, seen)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Polygons are immutable, so a copy shares them."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.store = copy.deepcopy(self.store, memo)
        twin._polygons, twin._discarded = list(self._polygons), set(self._discarded)
        return twin

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_polygons"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._polygons = [_UNKNOWN] * self.store.count


def _map_of(zones: PolygonsLike, plane: Plane, geographic: bool | None = None) -> ZoneMap:
    """The map behind `Zones`, or else behind those that the options make."""
    if not isinstance(zones, Zones):
        zones = Zones(listed(zones), plane=plane, geographic=geographic)
    found = zone_map(zones)
    assert found is not None
    return found


def _shapes_of(zones: PolygonsLike) -> Sequence[object] | None:
    """One object for each zone, if they came so: as a list, a dict, or `Zones` of polygons."""
    if type(zones) is list:
        return zones
    shapes = zones._polygons if isinstance(zones, Zones) else listed(zones)
    return shapes if isinstance(shapes, list | tuple) else None


def _immutable(zones: PolygonsLike, size: int) -> list[object]:
    """Those zones that cannot change, and so are known by their identity not to have moved."""
    shapes = _shapes_of(zones)
    if shapes is None:
        return [_UNKNOWN] * size
    return [zone if zone is None or isinstance(zone, Polygon) else _UNKNOWN for zone in shapes]


def _are_alike(new: Outlines, old: Outlines) -> bool:
    """Whether two polygons are each one ring, of one length."""
    levels = new.ring_starts, new.part_starts, old.ring_starts, old.part_starts
    return set(map(len, levels)) == {2} and len(new.vertices) == len(old.vertices)
