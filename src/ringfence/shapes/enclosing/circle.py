"""Circles, such as the smallest ones around hulls."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.geometry.features import Features
from ringfence.coordinates.points import (
    Plane,
    PointLike,
    Points,
    check_plane,
    read_number,
    read_pair,
    read_vertices,
)
from ringfence.core.arrays import BoolArray, FloatArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.outlines import Bounds, Outlines, outlines_of_parts
from ringfence.core.threads import CHUNK
from ringfence.errors import InputError
from ringfence.globe.circles import planar_circles
from ringfence.kernels.boundary.circle import (
    Disk,
    disks_meet,
    locate_many_in_disk,
    locate_one_in_disk,
)
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.plane.hull.measures import SIDES, circle_outlines
from ringfence.plane.locate import locate_with
from ringfence.plane.raster import PixelGrid
from ringfence.plane.round_boundary import RoundBoundary
from ringfence.plane.sampling import NO_AREA
from ringfence.shapes.region import Region


class Circle(Region):
    """A circle: your own, or the smallest one around some points, from `Hull.min_circle`.

    It answers what a `Polygon` does, as a true circle whose one edge is number 0. As a `Polygon`,
    a hole or a side of `|`, `-` or `&`, it is its `outline`. As a zone it is a polygon that is true
    to 0.01%. It is equal to any circle with the same center and radius.

    Parameters
    ----------
    center
        One point.
    radius
        0 or more.
    plane
        "xy" or "xz", if points have three components.

    Examples
    --------
    >>> import ringfence as rf
    >>> rf.convex_hull([(0, 0), (8, 0), (8, 6)]).min_circle()
    Circle(center=(4.0, 3.0), radius=5.0)
    """

    __match_args__ = ("center", "radius")
    _is_straight = False

    def __init__(self, center: PointLike, radius: float, *, plane: Plane = None) -> None:
        self._center = read_pair(center, check_plane(plane), "center")
        self._radius = read_number(radius, "radius", least=0)
        self._plane = plane

    @property
    def center(self) -> tuple[float, float]:
        """Rounded to nearest. On the xz plane it is an (x, z) pair."""
        return self._center

    @property
    def radius(self) -> float:
        """Rounded up until it holds every point, both exactly and as `hypot` measures."""
        return self._radius

    @property
    def area(self) -> float:
        """The area of the true circle, not of its `outline`."""
        return math.pi * self._radius * self._radius

    @property
    def perimeter(self) -> float:
        """The circumference."""
        return math.tau * self._radius

    @property
    def centroid(self) -> tuple[float, float]:
        """The `center`."""
        return self._center

    @property
    def bounds(self) -> Bounds:
        """The bounding box, as min x, min y, max x and max y, rounded to nearest."""
        (x, y), radius = self._center, self._radius
        return x - radius, y - radius, x + radius, y + radius

    @property
    def outlines(self) -> Outlines:
        """The closed ring of `outline()`, as flat, read-only arrays."""
        return self._outlines

    @property
    def _disk(self) -> Disk:
        return *self._center, self._radius

    @lazy_property
    def _outlines(self) -> Outlines:
        return outlines_of_parts([[read_vertices(self.outline(), what="the circle's vertex")]])

    @lazy_property
    def _walls(self) -> RoundBoundary:
        return RoundBoundary(self._disk)

    def _locate_one(self, x: float, y: float) -> int:
        self._compiled = partial(locate_one_in_disk.direct, self._disk)
        return self._compiled(x, y)

    def _locate_many(
        self, points: Points, answers: Answers, threads: int | None
    ) -> NDArray[np.int8]:
        kernel = partial(locate_many_in_disk, self._disk)
        return locate_with(kernel, CHUNK, points, answers, threads)

    def _scan(self, grid: PixelGrid, threads: int | None) -> BoolArray:
        return grid.shaped(self._locate_many(grid, (0, 1, 1), threads).view(np.bool_))

    def _meets(self, other: Region) -> bool:
        if not isinstance(other, Circle):
            return self._meets_zones(other._edges.arrays.trees, 1).item()
        return disks_meet(self._disk, other._disk)

    def _meets_zones(self, trees: PartTree, count: int) -> BoolArray:
        return self._walls.meets(trees, count)

    @lazy_property
    def _zone_outlines(self) -> Outlines:
        return _as_zones(np.array([self._center]), np.array([self._radius], float))

    def _draw(self, rng: "np.random.Generator", out: FloatArray) -> None:
        if not self._radius:
            raise InputError(NO_AREA)
        shares, turns = rng.random(out=out).T
        reach, angles = self._radius * np.sqrt(shares), math.tau * turns
        out[:, 0], out[:, 1] = reach * np.cos(angles), reach * np.sin(angles)
        out += self._center

    def outline(self, *, sides: int = SIDES) -> FloatArray:
        """The corners of a regular polygon that covers the whole circle, counter-clockwise.

        Parameters
        ----------
        sides
            At least 3.

        Returns
        -------
        ndarray
            Of shape (sides, 2). With radius 0, every row is the center.

        Examples
        --------
        >>> Circle((0.0, 0.0), 1.0).outline(sides=4).round(6).tolist()
        [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]]
        """
        if sides < 3:
            raise InputError(f"an outline needs at least 3 sides, not {sides}")
        center, radius = np.array([self._center], float), np.array([self._radius], float)
        return circle_outlines(center, radius, sides)[0]

    @property
    def __geo_interface__(self) -> dict[str, object]:
        ring = self.outline().tolist()
        return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Circle):
            return NotImplemented
        return self._disk == other._disk

    def __hash__(self) -> int:
        return hash(self._disk)

    def __reduce__(self) -> tuple[object, ...]:
        return fitted_circle, (self._center, self._radius, self._plane)

    def __repr__(self) -> str:
        return f"Circle(center={self._center!r}, radius={self._radius!r})"


class Circles:
    """The result of `Hulls.min_circles`: read-only arrays with one entry a group.

    Each array holds the `Circle` attribute with the singular name, and `circles[i]` is one.

    Examples
    --------
    >>> import ringfence as rf
    >>> circles = rf.convex_hulls([(0, 0), (8, 6), (9, 9)], groups=[1, 1, 2]).min_circles()
    >>> circles.radii, circles[0]
    (array([5., 0.]), Circle(center=(4.0, 3.0), radius=5.0))
    """

    def __init__(self, rows: FloatArray, plane: Plane = None) -> None:
        self._rows, self._plane = frozen(rows), plane

    @property
    def centers(self) -> FloatArray:
        """The centers, as (n, 2) rows, rounded to nearest."""
        return self._rows[:, :2]

    @property
    def radii(self) -> FloatArray:
        """Rounded up, to hold every point."""
        return self._rows[:, 2]

    @property
    def areas(self) -> FloatArray:
        """The areas of the true circles."""
        return math.pi * self.radii * self.radii

    @property
    def _as_features(self) -> Features:
        return Features(_as_zones(self.centers, self.radii), centers=self.centers.copy())

    def __getitem__(self, position: int) -> Circle:
        x, y, radius = self._rows[position].tolist()
        return fitted_circle((x, y), radius, self._plane)

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[object, ...]:
        return Circles, (self._rows, self._plane)

    def __repr__(self) -> str:
        return f"<Circles: {len(self):,}>"


def _as_zones(centers: FloatArray, radii: FloatArray) -> Outlines:
    with np.errstate(over="ignore", invalid="ignore"):
        return planar_circles(centers, radii).as_zones()


def fitted_circle(center: tuple[float, float], radius: float, plane: Plane) -> Circle:
    """A circle from a kernel's numbers. They need no checking, and may have overflowed."""
    circle = object.__new__(Circle)
    circle._center, circle._radius, circle._plane = center, radius, plane
    return circle
