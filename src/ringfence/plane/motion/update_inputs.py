"""The ids, positions and radii of a trigger's updates, as users give them."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import filterfalse
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.forms import PointsLike
from ringfence.coordinates.points import Plane, read_number, read_points
from ringfence.core.arrays import FloatArray, IntArray, as_array, as_floats
from ringfence.errors import InputError
from ringfence.kernels.motion.read_tuples import CLASSES, copy_floats
from ringfence.plane.motion.tracker import Tracker

NO_RADIUS = np.zeros(1)
_NO_SLOTS = np.empty(0, np.int64)


class Slots:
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


def read_positions(
    points: PointsLike, y: ArrayLike | None, plane: Plane
) -> tuple[tuple[FloatArray, FloatArray], bool]:
    """x and y, and whether they were given as one point. A game's usual forms go the quick way."""
    if y is None and type(points) is np.ndarray and points.shape[1:] == (2,):
        if points.dtype == np.float64 and points.flags.aligned:
            return (points[:, 0], points[:, 1]), False
    if y is None and type(points) is list and points and type(points[0]) is tuple:
        width, rows = 3 if plane and len(points[0]) == 3 else 2, np.empty((2, len(points)))
        y_axis = width - 1 if plane == "xz" else 1
        if copy_floats.unchecked(id(points), CLASSES, width, y_axis, rows.view(np.int64)):
            return (rows[0], rows[1]), False
    source = read_points(points, y, plane=plane)
    return source.columns(0, source.size), not source.shape


def list_ids(ids: Hashable | Iterable[Hashable], *, is_one: bool) -> list[Hashable]:
    """`is_one` says that there is one id, even if it is a tuple."""
    if is_one or isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [cast(Hashable, ids)]
    return ids.tolist() if hasattr(ids, "tolist") else list(ids)


def read_radii(radius: ArrayLike, size: int, margin: float) -> FloatArray:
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
