"""Queries on the boundaries of many zones: rays, and each point against a zone of its own."""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

from typing import Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.coordinates.forms import Number, PointLike, PointsLike, ZoneQuery
from ringfence.coordinates.points import Plane, read_points
from ringfence.core.answers import Location, ManyHits, OneHit
from ringfence.core.arrays import FloatArray, IntArray
from ringfence.core.lazy import lazy_property
from ringfence.core.threads import run_interruptibly, run_ranges
from ringfence.errors import InputError, Option
from ringfence.kernels.index.part_tree import PartTree
from ringfence.plane.boundary import Rays
from ringfence.plane.contacts import cast_plain_ray, cast_rays
from ringfence.plane.rtree import locate_in_zones, part_tree_chunk, part_tree_of
from ringfence.shapes.base import one_answer
from ringfence.shapes.planar_zones import Crs, PlanarZones
from ringfence.shapes.region import Region


class BoundedZones(PlanarZones):
    _geographic = False
    _REMADE = (*PlanarZones._REMADE, "_edges", "_part_tree")

    @overload
    def locate(
        self, points: PointLike, y: Number | None = None, *, zone: int, **options: Unpack[ZoneQuery]
    ) -> Location: ...
    @overload
    def locate(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        zone: ArrayLike,
        **options: Unpack[ZoneQuery],
    ) -> NDArray[np.int8]: ...
    def locate(
        self,
        points: Any,
        y: Any = None,
        *,
        zone: Any,
        crs: Crs = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> Any:
        """Whether point `i` is inside (1), on the boundary of (0) or outside (-1) zone `zone[i]`.

        Parameters
        ----------
        zone
            Zones' numbers, which broadcast with the points. -1 is no zone, as from `lookup`, and
            every point is outside it.
        points, y, crs, plane, threads
            As for `lookup`.

        Returns
        -------
        location
            A `Location` for one point and one zone, else an int8 array.

        Examples
        --------
        >>> import ringfence as rf
        >>> zones = rf.Zones([[(0, 0), (4, 0), (0, 4)], [(0, 0), (9, 0), (0, 9)]])
        >>> zones.locate([(2, 2), (2, 2), (6, 1)], zone=[0, 1, 0])
        array([ 0,  1, -1], dtype=int8)
        """
        numbers = self._zone_numbers(zone)
        source = self._points(points, y, crs, plane).spread_with(numbers.shape, "zones")
        numbers = np.broadcast_to(numbers, source.shape).reshape(-1)
        trees, locations = self._part_tree, np.empty(source.size, np.int8)

        def work(start: int, stop: int) -> None:
            own = np.ascontiguousarray(numbers[start:stop], np.int64)
            x, y = source.columns(start, stop)
            locations[start:stop] = locate_in_zones(trees, self._outlines.zone_starts, x, y, own)

        run_ranges(work, source.size, chunk=min(part_tree_chunk(trees), 1 << 15), threads=threads)
        return source.shaped(locations) if source.shape else Location(locations.item())

    def _zone_numbers(self, zone: Any) -> IntArray:
        numbers = np.asarray(zone)
        if numbers.size and numbers.dtype.kind not in "iu":
            raise InputError(Option("zone"), f" takes zones' numbers, not {zone!r:.60}")
        if numbers.size and not -1 <= numbers.min() <= numbers.max() < len(self):
            stray = numbers.min() if numbers.min() < -1 else numbers.max()
            raise InputError(f"there is no zone {stray} among {len(self)}")
        return numbers

    @overload
    def raycast(
        self, start: PointLike, end: PointLike, **options: Unpack[ZoneQuery]
    ) -> OneHit | None: ...
    @overload
    def raycast(
        self, start: PointsLike, end: PointsLike, **options: Unpack[ZoneQuery]
    ) -> ManyHits: ...
    def raycast(
        self,
        start: Any,
        end: Any,
        *,
        crs: Crs = None,
        plane: Plane = None,
        threads: int | None = None,
    ) -> Any:
        """`Polygon.raycast` on all the zones at once. Of those met together, the first is given.

        A ray is straight in the zones' coordinates, and so is the answer given in them. In
        longitude and latitude it goes the short way round, and the antimeridian is no border.

        Examples
        --------
        >>> import ringfence as rf
        >>> zones = rf.Zones([[(6, 0), (8, 0), (6, 4)], [(2, 0), (4, 0), (2, 4)]])
        >>> zones.raycast((0, 1), (8, 1))
        Hit(point=(2.0, 1.0), fraction=0.25, normal=(-1.0, 0.0), edge=2, zone=1)
        >>> zones.raycast((5, 1), [(8, 1), (5, 9)]).zone
        array([ 0, -1])
        """
        plane = plane or self._plane
        if crs is None and not self._geographic:
            if (hit := cast_plain_ray(self._edges, start, end, plane)) is not NotImplemented:
                return hit
        starts = self._placed(read_points(start, plane=plane, what="start"), crs)
        ends = self._placed(read_points(end, plane=plane, what="end"), crs)
        return cast_rays(self._cast, self._edges.chunk, starts, ends, threads)

    def _cast(self, rays: Rays, floats: FloatArray, ints: IntArray) -> None:
        self._edges.cast(rays, floats, ints)

    @lazy_property
    def _part_tree(self) -> PartTree:
        if not self._geographic:
            return self._edges.arrays.trees
        outlines = self._outlines
        return run_interruptibly(lambda: part_tree_of(outlines), size=len(outlines.vertices))

    def __contains__(self, item: Region | PointLike) -> bool:
        """Whether a zone covers this point, or is this shape."""
        if isinstance(item, Region):
            return any(item == zone for zone in self)
        return one_answer(self.lookup(item) >= 0)

    def _warm_up(self) -> None:
        super()._warm_up()
        self.raycast((0, 0), (0, 0))
