"""What every single shape answers: a polygon, a hull, a rectangle or a circle.

The queries repeat the test for one point, since one more Python call would cost as much as the
answer.
"""

# One point is also "points", so the overloads overlap by design.
# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ringfence.coordinates.points import (
    GeometryLike,
    Number,
    Plane,
    PointLike,
    Points,
    PointsLike,
    Query,
    plain_point,
    read_number,
    read_points,
)
from ringfence.core.answers import (
    Location,
    ManyHits,
    ManyNearest,
    Nearest,
    OneHit,
    OneNearest,
    Pair,
)
from ringfence.core.arrays import BoolArray, FloatArray, frozen
from ringfence.core.lazy import lazy_module, lazy_property
from ringfence.core.outlines import Bounds, Outlines
from ringfence.core.ragged import Rings
from ringfence.errors import InputError
from ringfence.kernels.index.packed_rtree import PartTree
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.plane.locate import MAX_SCANNED_EDGES, PolygonIndex, locate_points, small_path
from ringfence.plane.rtree import part_tree_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ringfence.cells.geometry import features
    from ringfence.kernels.boundary import touching_pairs
    from ringfence.plane import areas, boundary, contacts, overlay, raster, sampling, walls
    from ringfence.shapes import zone_inputs, zone_map
    from ringfence.shapes.polygon import Polygon
    from ringfence.shapes.zones import Zones
else:  # Locating points needs none of these.
    features = lazy_module("ringfence.cells.geometry.features")
    touching_pairs = lazy_module("ringfence.kernels.boundary.touching_pairs")
    areas = lazy_module("ringfence.plane.areas")
    boundary = lazy_module("ringfence.plane.boundary")
    contacts = lazy_module("ringfence.plane.contacts")
    overlay = lazy_module("ringfence.plane.overlay")
    raster = lazy_module("ringfence.plane.raster")
    sampling = lazy_module("ringfence.plane.sampling")
    walls = lazy_module("ringfence.plane.walls")
    zone_inputs = lazy_module("ringfence.shapes.zone_inputs")
    zone_map = lazy_module("ringfence.shapes.zone_map")

# Indexed by location, so that -1 is the last.
_LOCATIONS = (Location.BOUNDARY, Location.INSIDE, Location.OUTSIDE)
_new = tuple.__new__  # A named tuple's own constructor takes as long as the answer.


class Region:
    """A part of the plane with an inside, a boundary and an outside. It is a value: two are equal
    if they have the same rings, vertex for vertex, and both or neither are on the xz plane.

    `a | b`, `a - b` and `a & b` give the union, difference and intersection of two shapes' areas,
    as a `Polygon`. New vertices are rounded once, and answers on the result are exact.
    """

    # A subclass gives `_plane` and `outlines`.
    _plane: Plane
    # Whether `outlines` are the shape itself. A circle's only enclose it.
    _is_straight = True
    # Once it is settled, the function that locates one point, with no Python in its way.
    _compiled: Callable[[float, float], int] | None = None

    @property
    def plane(self) -> Plane:
        """How points of three components are read: "xy", "xz", or None to refuse them."""
        return self._plane

    @property
    def outlines(self) -> Outlines:
        """The rings as flat, read-only arrays."""
        raise NotImplementedError

    @property
    def vertices(self) -> FloatArray:
        """(n, 2) rows, ring after ring, with no closing points. Vertex `i` starts edge `i`."""
        rings = Rings.of(self.outlines)
        return frozen(rings.vertices[rings.edge_starts()])

    @property
    def edges(self) -> FloatArray:
        """(n, 4) rows of x1, y1, x2, y2, in input order, with each ring's closing edge."""
        return frozen(self.outlines.edges())

    @property
    def bounds(self) -> Bounds:
        """The bounding box: min x, min y, max x and max y. NaN if it is empty."""
        return self.outlines.bounds()

    @property
    def area(self) -> float:
        """The area that is covered: holes are out, and parts that overlap count once."""
        return self._area

    @property
    def perimeter(self) -> float:
        """The length of all the walls, those of holes included."""
        return self._perimeter

    @property
    def centroid(self) -> tuple[float, float]:
        """The centre of mass of the area; with no area, of the edges. NaN if it is empty.

        It may lie outside a concave shape, and `clamp` brings it in.
        """
        return self._centroid

    @overload
    def locate(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> Location: ...
    @overload
    def locate(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> NDArray[np.int8]: ...
    def locate(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        plane: Plane = None,
        threads: int | None = None,
    ) -> Location | NDArray[np.int8]:
        """Whether each point is inside (1), on the boundary (0) or outside (-1).

        Parameters
        ----------
        points, y
            `x, y` as numbers or arrays, one pair, an (n, 2) array, or a table, which is read by
            its column names if those name the axes. `x, y` from xarray are broadcast by name, and
            give a `DataArray`.
        plane
            How to read three components, if not as this shape was built.
        threads
            The most threads to use.

        Returns
        -------
        location
            A `Location` for one point, else an int8 array of the points' shape. A point that is
            NaN, infinite or null is outside, and so is every point of an empty shape.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).locate([(1, 1), (2, 2), (3, 3)])
        array([ 1,  0, -1], dtype=int8)
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return _LOCATIONS[(self._compiled or self._locate_one)(u, v)]
        if pair := plain_point(points, y, plane or self._plane):
            return _LOCATIONS[(self._compiled or self._locate_one)(pair[0], pair[1])]
        found = self._answer((-1, 0, 1), np.int8, points, y, plane, threads)
        return _LOCATIONS[found] if isinstance(found, int) else found

    @overload
    def contains(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> bool: ...
    @overload
    def contains(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> BoolArray: ...
    def contains(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        plane: Plane = None,
        threads: int | None = None,
    ) -> bool | BoolArray:
        """Whether each point is strictly inside: a bool, or a bool array.

        The parameters are those of `locate`. A shape with no area contains nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).contains([(1, 1), (2, 2)])
        array([ True, False])
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return (self._compiled or self._locate_one)(u, v) > 0
        if pair := plain_point(points, y, plane or self._plane):
            return (self._compiled or self._locate_one)(pair[0], pair[1]) > 0
        return self._answer((0, 0, 1), np.bool_, points, y, plane, threads)

    @overload
    def covers(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> bool: ...
    @overload
    def covers(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> BoolArray: ...
    def covers(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        plane: Plane = None,
        threads: int | None = None,
    ) -> bool | BoolArray:
        """Whether each point is inside or on the boundary: a bool, or a bool array.

        The parameters are those of `locate`. A shape with no area covers its outline.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).covers(2, 2)
        True
        """
        u, v = points if y is None and type(points) is tuple and len(points) == 2 else (points, y)
        if type(u) is float and type(v) is float:
            return (self._compiled or self._locate_one)(u, v) >= 0
        if pair := plain_point(points, y, plane or self._plane):
            return (self._compiled or self._locate_one)(pair[0], pair[1]) >= 0
        return self._answer((0, 1, 1), np.bool_, points, y, plane, threads)

    def mask(
        self,
        shape: raster.ShapeLike,
        transform: raster.TransformLike = None,
        *,
        threads: int | None = None,
    ) -> BoolArray:
        """An image that is true where this shape `covers` the pixel's centre.

        Parameters
        ----------
        shape
            The image's height and width.
        transform
            The mapping from a centre, `(column + 0.5, row + 0.5)`, to x and y: an `affine.Affine`
            or its six numbers, as in rasterio. By default it stays as it is.
        threads
            The most threads to use.

        Returns
        -------
        mask
            A shape with no area has only the pixels whose centres are on it.

        Raises
        ------
        MemoryError
            If the image would not fit in memory.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (3, 0), (0, 3)]).mask((3, 4)).astype(int)
        array([[1, 1, 1, 0],
               [1, 1, 0, 0],
               [1, 0, 0, 0]])
        """
        grid = raster.PixelGrid(shape, transform)
        grid.require_memory(np.bool_)
        return self._scan(grid, threads)

    @overload
    def distance(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> float: ...
    @overload
    def distance(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> FloatArray: ...
    def distance(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        plane: Plane = None,
        threads: int | None = None,
    ) -> float | FloatArray:
        """The distance to the nearest wall: positive inside, 0 on a wall, negative outside.

        A stretch of edge that lies inside another part, or that two parts share, is not a wall. On
        a shared one the distance is positive. Elsewhere its sign always agrees with `locate`. A
        point that is not finite is at `-inf`, and so is every point from an empty shape.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)]).distance([(1, 3), (8, 3), (11, 10)])
        array([ 1.,  0., -5.])
        """
        if (pair := plain_point(points, y, plane or self._plane)) and self._is_straight:
            location = (self._compiled or self._locate_one)(*pair)
            if location:  # A distance that underflows must keep its sign.
                return location * (self._straight_walls.distance_one(*pair) or math.ulp(0.0))
            if not isinstance(self._straight_walls, boundary.MergedWalls):
                return 0.0
        source = read_points(points, y, plane=plane or self._plane)
        locations = self._locate_many(source, (-1, 0, 1), threads)
        return contacts.signed_distances(self._walls, source, locations, threads)

    @overload
    def nearest(
        self, points: PointLike, y: Number | None = None, **options: Unpack[Query]
    ) -> OneNearest: ...
    @overload
    def nearest(
        self, points: PointsLike, y: ArrayLike | None = None, **options: Unpack[Query]
    ) -> ManyNearest: ...
    def nearest(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        plane: Plane = None,
        threads: int | None = None,
    ) -> OneNearest | ManyNearest:
        """The nearest point of a wall, from inside or outside, as a `Nearest`.

        Which edge that is on is exact. Of equally near places, the one with the least x and then y
        is given, and of the edges there, the first. The parameters are those of `locate`.

        Examples
        --------
        >>> import ringfence as rf
        >>> rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)]).nearest(3, 1)
        Nearest(point=(3.0, 0.0), distance=1.0, edge=0, normal=(0.0, -1.0))
        """
        if (pair := plain_point(points, y, plane or self._plane)) and self._is_straight:
            return _new(Nearest, self._straight_walls.nearest_one(*pair))
        source = read_points(points, y, plane=plane or self._plane)
        return contacts.nearest_points(self._walls, source, threads)

    @overload
    def clamp(
        self,
        points: PointLike,
        y: Number | None = None,
        *,
        radius: float = 0,
        **options: Unpack[Query],
    ) -> Pair: ...
    @overload
    def clamp(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        radius: float = 0,
        **options: Unpack[Query],
    ) -> FloatArray: ...
    def clamp(
        self,
        points: PointsLike,
        y: ArrayLike | None = None,
        *,
        radius: float = 0,
        plane: Plane = None,
        threads: int | None = None,
    ) -> Pair | FloatArray:
        """The nearest point that `covers` accepts, and that is `radius` or more from every wall.

        Parameters
        ----------
        radius
            The least distance from the walls, such as the radius of a player.
        points, y, plane, threads
            As for `locate`.

        Returns
        -------
        points
            A pair, or an array of them: (x, z) on the xz plane. A point that has the room stays as
            it is, and one that is not finite gives NaN.

        Raises
        ------
        InputError
            If no point has that much room, or the shape is empty.

        Examples
        --------
        >>> import ringfence as rf
        >>> arena = rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)])
        >>> arena.clamp(11, 3), arena.clamp(11, 10, radius=1)
        ((8.0, 3.0), (7.0, 5.0))
        """
        if type(radius) not in (int, float) or not 0 <= radius < 2**53:
            radius = read_number(radius, "radius", least=0)
        if (pair := plain_point(points, y, plane or self._plane)) and self._is_straight:
            found = self._straight_walls.clamp_one(radius, *pair)
            if found[0] == found[0]:  # Else it is NaN, and the long way says why.
                return found
        if isinstance(y, Real) and (hasattr(points, "x") or np.shape(points)[-1:] in ((2,), (3,))):
            raise InputError(f"{y!r} could be a y or a radius: write radius={y!r}, or give rows")
        source = read_points(points, y, plane=plane or self._plane)
        return contacts.clamp_points(self._walls, source, radius, threads)

    @overload
    def raycast(
        self, start: PointLike, end: PointLike, **options: Unpack[Query]
    ) -> OneHit | None: ...
    @overload
    def raycast(self, start: PointsLike, end: PointsLike, **options: Unpack[Query]) -> ManyHits: ...
    def raycast(
        self, start: PointsLike, end: PointsLike, *, plane: Plane = None, threads: int | None = None
    ) -> OneHit | ManyHits | None:
        """Where the segment from `start` to `end` first meets a wall, from either side.

        Whether it does, and which edge comes first, are exact. Touching counts, so a ray that
        starts on a wall hits at once. Of edges that are met at one point, the one that faces the
        ray most is given.

        Parameters
        ----------
        start, end
            Each is one point or rows of points, and they broadcast. A ray with a NaN misses.
        plane, threads
            As for `locate`.

        Returns
        -------
        Hit
            For one ray that meets nothing, None.

        Examples
        --------
        >>> import ringfence as rf
        >>> rock = rf.Polygon([(2, 0), (4, 0), (4, 4), (2, 4)])
        >>> rock.raycast((0, 1), (8, 1)).point, rock.raycast((0, 1), (1, 1))
        ((2.0, 1.0), None)
        >>> rock.raycast((0, 1), [(8, 1), (1, 1)]).edge
        array([ 3, -1])
        """
        plane = plane or self._plane
        if self._is_straight:
            hit = contacts.cast_plain_ray(self._straight_walls, start, end, plane)
            if hit is not NotImplemented:
                return hit
        starts = read_points(start, plane=plane, what="start")
        ends = read_points(end, plane=plane, what="end")
        return contacts.cast_rays(self._walls.cast, self._walls.chunk, starts, ends, threads)

    @overload
    def intersects(self, other: Zones | Sequence[Region]) -> BoolArray: ...
    @overload
    def intersects(self, other: Region | GeometryLike | PointsLike) -> bool: ...
    def intersects(self, other: Any) -> bool | BoolArray:
        """Whether two shapes share a point, exactly. Touching counts, and so does lying within.

        Parameters
        ----------
        other
            A shape, or what `Polygon` or `Polygon.from_geometry` takes. Two points are a segment.
            `Zones`, or what `Zones` takes, give an array with an answer for each. A list of objects
            with x and y is refused, since it could be a ring or many points.

        Examples
        --------
        >>> import ringfence as rf
        >>> rock = rf.Polygon([(0, 0), (4, 0), (0, 4)])
        >>> rock.intersects([(2, 2), (5, 2), (5, 5)]), rock.intersects(rf.Circle((3, 3), 1))
        (True, False)
        """
        if isinstance(other, Region):
            return self._meets(other)
        if (zones := zone_map.zone_map(other)) is not None:
            return self._meets_zones(zones.index.trees, len(zones))
        if pair := plain_point(other, None, self._plane):
            return self.covers(*pair)
        if zone_inputs.is_one_shape(other):
            outlines = zone_inputs.read_outlines(other, self._plane, polygons_only=False)
            return self._meets_zones(boundary.Edges.of(outlines).arrays.trees, 1).item()
        return self._meets_each(zone_inputs.listed(other))

    def iou(self, other: Region | GeometryLike | PointsLike) -> float:
        """Intersection over union: the area that two shapes share, over the area of both together.

        It is from 0 to 1, and is 0 if either has no area. A circle is measured as a polygon that is
        true to 0.01%. For many shapes at once, use `Zones.overlaps`.

        Parameters
        ----------
        other
            A shape, or what `Polygon` or `Polygon.from_geometry` takes.

        Examples
        --------
        >>> import ringfence as rf
        >>> box = rf.Rectangle.from_center((2, 1), (4, 2))
        >>> box.iou([(1, 0), (5, 0), (5, 2), (1, 2)])
        0.6
        """
        from ringfence.shapes.overlaps import iou_of

        return iou_of(self, other)

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> FloatArray:
        """Points drawn uniformly from the area, as (n, 2) rows. `covers` accepts every one.

        Parameters
        ----------
        n
            How many.
        rng
            A NumPy `Generator`, or a seed for one. The same seed gives the same points.

        Raises
        ------
        InputError
            If the shape has no area.

        Examples
        --------
        >>> import ringfence as rf
        >>> pond = rf.Polygon([(0, 0), (8, 0), (0, 6)])
        >>> pond.covers(pond.sample(3, rng=1))
        array([ True,  True,  True])
        """
        points, generator = sampling.empty_sample(n), sampling.generator_of(rng)
        if n:
            self._draw(generator, points)
            strays = ~self.covers(points)  # Rounding can leave one just outside.
            if strays.any():
                points[strays] = self.clamp(points[strays])
        return points

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw on matplotlib axes, new ones by default, and return them.

        It needs the `plot` extra. An empty shape draws nothing.

        Examples
        --------
        >>> import ringfence as rf
        >>> from matplotlib.figure import Figure
        >>> ax = Figure().subplots()
        >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).plot(ax) is ax
        True
        """
        from ringfence.plot.shapes import draw

        return draw(self.outlines, ax, plane=self._plane, corners=self._marked_corners())

    def __or__(self, other: Region) -> Polygon:
        return self._overlay("union", other)

    def __sub__(self, other: Region) -> Polygon:
        return self._overlay("difference", other)

    def __and__(self, other: Region) -> Polygon:
        return self._overlay("intersection", other)

    def __contains__(self, point: PointLike) -> bool:
        return one_answer(self.covers(point))

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Region) and other._is_straight):
            return NotImplemented
        if (self._plane == "xz") != (other._plane == "xz"):
            return False
        return self is other or all(map(np.array_equal, self.outlines, other.outlines))

    def __hash__(self) -> int:
        return self._hash

    def _repr_svg_(self) -> str | None:
        from ringfence.shapes.svg import svg_of

        return svg_of(self.outlines) if len(self.outlines.vertices) else None

    # What is worked out on first use.

    @lazy_property
    def _index(self) -> PolygonIndex:
        return PolygonIndex(self.outlines)

    @lazy_property
    def _edges(self) -> boundary.Edges:
        return boundary.Edges.of(self.outlines)

    @lazy_property
    def _short_ring(self) -> FloatArray | None:
        """The vertices, if they are one ring that is too short to repay a tree."""
        vertices, starts = self.outlines[:2]
        return vertices if len(starts) == 2 and 0 < len(vertices) <= MAX_SCANNED_EDGES else None

    @lazy_property
    def _straight_walls(self) -> boundary.Edges:
        return self._edges.walls()

    @lazy_property
    def _simple_rings(self) -> Rings:
        """The same region in rings that do not cross, and have the inside on their left."""
        return overlay.simple_rings(self.outlines)

    @lazy_property
    def _area(self) -> float:
        rings = self._simple_rings
        return areas.shoelace(rings, np.array([0, len(rings.starts) - 1]))[0].item()

    @lazy_property
    def _perimeter(self) -> float:
        rings = Rings.of(walls.walls_of(self.outlines))
        return areas.perimeters(rings, np.array([0, len(rings.starts) - 1])).item()

    @lazy_property
    def _centroid(self) -> Pair:
        return areas.centroid(self.outlines, self._simple_rings)

    @lazy_property
    def _trapezoids(self) -> sampling.Trapezoids:
        return sampling.Trapezoids.of(self._simple_rings)

    @lazy_property
    def _hash(self) -> int:
        return hash((self.outlines.vertices + 0.0).tobytes())  # Adding 0 turns -0 into 0.

    # What a subclass may do in its own way.

    @property
    def _walls(self) -> boundary.Walls:
        return self._straight_walls

    def _locate_many(
        self, points: Points, answers: Answers, threads: int | None
    ) -> NDArray[np.int8]:
        return locate_points(self._index, points, answers, threads)

    def _locate_one(self, x: float, y: float) -> int:
        small = small_path(self.outlines)
        locate, is_final = (small, True) if small else self._index.one_point_path()
        if is_final:
            self._compiled = locate
        return locate(x, y)

    def _scan(self, grid: raster.PixelGrid, threads: int | None) -> BoolArray:
        return raster.fill_mask(self._index, grid, threads)

    def _meets(self, other: Region) -> bool:
        if not other._is_straight:
            return other._meets(self)
        if (ring := self._short_ring) is not None and (theirs := other._short_ring) is not None:
            return touching_pairs.meet_ring.direct(ring, theirs)
        return touching_pairs.meet_shape.direct(self._edges.arrays.trees, other._edges.arrays.trees)

    def _meets_zones(self, trees: PartTree, count: int) -> BoolArray:
        return self._edges.meets(trees, count)

    def _draw(self, rng: np.random.Generator, out: FloatArray) -> None:
        self._trapezoids.draw(rng, out)

    @property
    def _zone_outlines(self) -> Outlines:
        return self.outlines

    def _marked_corners(self) -> FloatArray | None:
        """The vertices that a picture shows as dots."""
        return None

    # The work of the public methods.

    def _answer(
        self,
        answers: Answers,
        dtype: DTypeLike,
        points: PointsLike,
        y: ArrayLike | None,
        plane: Plane,
        threads: int | None,
    ) -> Any:
        source = read_points(points, y, plane=plane or self._plane)
        return source.shaped(self._locate_many(source, answers, threads).view(dtype))

    def _meets_each(self, shapes: zone_inputs.PolygonsLike) -> BoolArray:
        circles = {}
        if isinstance(shapes, list | tuple):
            # A circle's outline encloses it, so only those whose outline is met need the true test.
            circles = {
                at: each
                for at, each in enumerate(shapes)
                if not getattr(each, "_is_straight", True)
            }
            shapes = [
                each.outlines.vertices if at in circles else each for at, each in enumerate(shapes)
            ]
        read = zone_inputs.read_features(shapes, plane=self._plane)
        outlines = features.with_lines_or_points(read).outlines
        met = self._meets_zones(part_tree_of(outlines), outlines.zone_count)
        for at, circle in circles.items():
            met[at] = met[at] and self._meets(circle)
        return met

    def _overlay(self, operation: overlay.Operation, other: Region) -> Polygon:
        from ringfence.shapes.polygon import polygon_of

        if not isinstance(other, Region):
            return NotImplemented
        if {self._plane, other._plane} == {"xy", "xz"}:
            raise InputError("one shape is on the xy plane, and the other on the xz plane")
        outlines = overlay.overlay(operation, self.outlines, other.outlines)
        return polygon_of(outlines, self._plane or other._plane)


def one_answer(answer: object) -> bool:
    """What `in` says, which is about one point."""
    if not isinstance(answer, bool):
        raise InputError("`in` takes one point: for many, use covers or lookup")
    return answer
