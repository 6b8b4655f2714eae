"""A trigger's zones: read them as users give them, and tell which have moved and which jumped."""

import copy
import operator
from itertools import compress, count
from typing import Any, Self

import numpy as np

from ringfence.coordinates.points import Plane
from ringfence.core.arrays import BoolArray, FloatArray, IntArray
from ringfence.core.outlines import Outlines
from ringfence.core.ragged import reduce_runs
from ringfence.errors import InputError
from ringfence.kernels.motion.moves import PLANE, TURN, Globe
from ringfence.kernels.motion.zone_poses import IS_FRAMED
from ringfence.plane.motion.zone_store import ZoneStore, take_zones
from ringfence.shapes.polygon import Polygon
from ringfence.shapes.zone_inputs import is_named, read_polygons

# Stands for a zone that was given in a form that could change without our knowing.
_UNKNOWN: Any = object()


class MovingZones:
    """Zones on a plane. A subclass puts them on a globe, by `globe`, `read` and `placed`."""

    globe: Globe = PLANE

    def __init__(self, zones: Any, plane: Plane) -> None:
        self.plane = plane
        outlines, framed, self.plane = self.read(zones)
        self.store = ZoneStore(outlines, framed, TURN if self.globe[0] else 0.0)
        self._polygons = _immutable(zones, self.store.count)
        self._discarded: set[int] = set()

    def read(self, zones: Any) -> tuple[Outlines, BoolArray, Plane]:
        """Outlines to store, which of them are framed (see `zone_poses`), and their plane."""
        outlines, plane = read_polygons(zones, self.plane)
        return outlines, np.zeros(outlines.zone_count, bool), plane

    def placed(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Things' positions as the kernel takes them."""
        return x, y

    def __len__(self) -> int:
        return self.store.count - len(self._discarded)

    def add(self, shape: Any, update: int) -> int:
        outlines, framed, self.plane = self.read([shape])
        self.store.place(np.array([self.store.count]), outlines, framed, update)
        self._polygons += _immutable([shape], 1)
        return self.store.count - 1

    def discard(self, zone: int, update: int) -> None:
        self.store.drop(np.array([zone]), update)
        self._discarded.add(zone)
        self._polygons[zone] = None

    def move(self, zones: Any, update: int, seen: int) -> None:
        """Take the zones where they now stand. Every thing has seen update `seen`."""
        known, listed = self._polygons, _polygons_of(zones)
        if isinstance(listed, list | tuple) and len(listed) == len(known):
            changed = list(compress(count(), map(operator.is_not, listed, known)))
            if self._discarded:
                changed = [zone for zone in changed if zone not in self._discarded]
            if not changed:
                return
            if not self.globe[0] and self._move_polygons(listed, changed, update, seen):
                return
            if listed is zones and self._move_few(zones, changed, update, seen):
                return
        outlines, framed, _ = self.read(zones)
        if outlines.zone_count != len(known):
            raise InputError(
                f"zones= has {outlines.zone_count} zones, but the trigger has {len(known)}: "
                "keep each zone's number, with None for one that is gone"
            )
        numbers = np.delete(np.arange(len(known)), list(self._discarded))
        outlines = take_zones(outlines, numbers) if self._discarded else outlines
        self._replace(numbers, outlines, framed[numbers], update, seen)
        self._polygons = _immutable(zones, len(known))

    def _move_polygons(self, zones: Any, changed: list[int], update: int, seen: int) -> bool:
        """The usual frame: each zone that changed is a `Polygon` with the rings of the last."""
        known, pieces = self._polygons, []
        for zone in changed:
            new, old = zones[zone], known[zone]
            if type(new) is not Polygon or type(old) is not Polygon or new._plane != old._plane:
                return False
            now, before = new._outlines, old._outlines
            # `transformed` shares the offsets.
            if (now[1] is not before[1] or now[2] is not before[2]) and not _are_alike(now, before):
                return False
            pieces.append(now[0])
        self.store.move(np.array(changed, np.int64), np.concatenate(pieces), update, seen)
        for zone in changed:
            known[zone] = zones[zone]
        return True

    def _move_few(self, zones: Any, changed: list[int], update: int, seen: int) -> bool:
        """Read only the zones that may have changed."""
        news = [zones[zone] for zone in changed]
        try:
            outlines, framed, _ = self.read(news)
        except InputError:
            return False  # Reading them all will name the zone by its own number.
        self._replace(np.array(changed, np.int64), outlines, framed, update, seen)
        for zone, polygon in zip(changed, _immutable(news, len(news)), strict=True):
            self._polygons[zone] = polygon
        return True

    def _replace(
        self, numbers: IntArray, outlines: Outlines, framed: BoolArray, update: int, seen: int
    ) -> None:
        store = self.store
        follows = _have_same_rings(outlines, store.outlines_of(numbers))
        follows &= framed == store.poses.zones[numbers, IS_FRAMED]
        if not follows.all():
            jumps = np.flatnonzero(~follows)
            store.place(numbers[jumps], take_zones(outlines, jumps), framed[jumps], update)
            outlines = take_zones(outlines, np.flatnonzero(follows))
        store.move(numbers[follows], outlines.vertices, update, seen)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_polygons"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._polygons = [_UNKNOWN] * self.store.count


def _polygons_of(zones: Any) -> Any:
    """The polygons that planar `Zones` were made from, to save joining them; the shapes of a
    dict; or else `zones`."""
    if type(zones) is not list and is_named(zones):
        return list(zones.values())
    polygons = getattr(zones, "_polygons", None)
    return zones if polygons is None or getattr(zones, "geographic", False) else polygons


def _immutable(zones: Any, size: int) -> list[Any]:
    """Those zones that cannot change, and so are known by their identity not to have moved."""
    zones = _polygons_of(zones)
    if not isinstance(zones, list | tuple):
        return [_UNKNOWN] * size
    return [zone if zone is None or type(zone) is Polygon else _UNKNOWN for zone in zones]


def _are_alike(new: Outlines, old: Outlines) -> bool:
    """Whether two polygons are each one ring, of one length."""
    is_plain = {len(new[1]), len(new[2]), len(old[1]), len(old[2])} == {2}
    return is_plain and len(new.vertices) == len(old.vertices)


def _have_same_rings(new: Outlines, old: Outlines) -> BoolArray:
    """For each zone, whether both have as many parts, rings in each, and vertices in each ring."""
    if all(map(np.array_equal, new[1:], old[1:])):
        return np.ones(new.zone_count, bool)
    same = np.diff(new.zone_starts) == np.diff(old.zone_starts)
    for level in ("part_starts", "ring_starts"):
        alike = np.flatnonzero(same)
        ours, theirs = take_zones(new, alike), take_zones(old, alike)
        equal = np.diff(getattr(ours, level)) == np.diff(getattr(theirs, level))
        starts = ours.zone_starts if level == "part_starts" else ours.part_starts[ours.zone_starts]
        same[alike] = reduce_runs(np.logical_and, equal, starts, True)
    return same
