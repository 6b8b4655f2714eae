"""One polygon, with any holes and parts."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ringfence.coordinates.points import (
    GeometryLike,
    Plane,
    PointsLike,
    check_plane,
    read_number,
    read_pair,
)
from ringfence.core.arrays import FloatArray
from ringfence.core.lazy import lazy_module
from ringfence.core.outlines import Outlines, small_ring
from ringfence.core.warm_up import LARGE, note_shape
from ringfence.errors import InputError
from ringfence.kernels.measure.rings import transform
from ringfence.shapes.region import Region

if TYPE_CHECKING:
    from ringfence.cells.geometry import geometries
    from ringfence.plane import overlay
    from ringfence.shapes import zone_inputs
else:
    geometries = lazy_module("ringfence.cells.geometry.geometries")
    overlay = lazy_module("ringfence.plane.overlay")
    zone_inputs = lazy_module("ringfence.shapes.zone_inputs")

_NO_HOLES = ()
_ZERO, _ONE = (0.0, 0.0), (1.0, 1.0)


class Polygon(Region):
    """An immutable polygon that locates points exactly.

    A point is inside if a ray from it crosses the ring an odd number of times, so a ring that
    crosses itself needs no repair. A ring with no area has a boundary and no inside,
    and one with no vertices covers nothing.

    Parameters
    ----------
    points, y
        The outer ring, as `x, y` or (n, 2): in either winding, open or closed. It may also be an
        OpenCV contour, a COCO ring or segmentation, a `pygame.Rect`, or any other shape.
    holes
        Rings to take away, in the same forms. They may overlap or stick out, and then the
        polygon's rings are those of what is left.
    plane
        "xy" or "xz", if points have three components. Later points are read the same way.

    Examples
    --------
    >>> field = Polygon([(0, 0), (8, 0), (8, 6), (0, 6)], holes=[[(2, 2), (4, 2), (3, 4)]])
    >>> field.contains(6, 3), field.contains(3, 3)
    (True, False)
    >>> field.locate([(1, 1), (8, 3), (9, 3)])
    array([ 1,  0, -1], dtype=int8)
    """

    def __init__(
        self,
        points: PointsLike | Region,
        y: ArrayLike | None = None,
        *,
        holes: Iterable[PointsLike | Region] = _NO_HOLES,
        plane: Plane = None,
    ) -> None:
        if y is None and holes is _NO_HOLES and (small := small_ring(points)) is not None:
            self._outlines, self._plane = small, plane and check_plane(plane)
            return
        if y is None and isinstance(points, Region):
            if holes is _NO_HOLES:
                self._set(points.outlines, check_plane(plane) or points.plane)
                return
            plane, points = plane or points.plane, _one_ring(points)
        rings = (_one_ring(hole) if isinstance(hole, Region) else hole for hole in holes)
        outlines = zone_inputs.read_rings(points, y, rings, plane)
        has_holes = len(outlines.ring_starts) > len(outlines.part_starts)
        self._set(overlay.without_holes(outlines) if has_holes else outlines, plane)

    @staticmethod
    def from_geometry(geometry: GeometryLike, *, plane: Plane = None) -> "Polygon":
        """Read a GeoJSON mapping, anything with `__geo_interface__`, WKT or WKB.

        A multipolygon or collection is the union of its polygons. Altitudes are ignored, so
        `plane` only says how later points are read. An empty geometry covers nothing, and a point
        or a line is an `InputError`.

        Examples
        --------
        >>> Polygon.from_geometry("POLYGON ((0 0, 4 0, 0 3, 0 0))").covers(2, 1.5)
        True
        """
        if isinstance(geometry, Region):
            return polygon_of(geometry.outlines, check_plane(plane) or geometry.plane)
        return polygon_of(geometries.outlines_from_geometry(geometry), check_plane(plane))

    def _set(self, outlines: Outlines, plane: Plane) -> None:
        self._outlines, self._plane = outlines, plane
        if len(outlines[0]) > LARGE:
            note_shape(self, len(outlines[0]))

    @property
    def outlines(self) -> Outlines:
        """The rings as flat, read-only arrays."""
        return self._outlines

    @property
    def parts(self) -> list[list[FloatArray]]:
        """Each part as a list of closed (n, 2) rings."""
        return self._outlines.parts()

    @property
    def is_convex(self) -> bool:
        """Whether this is one ring, with some area, that turns one way and goes round once."""
        return self._index.winding != 0

    def transformed(
        self,
        *,
        translate: PointsLike = _ZERO,
        rotate: float = 0,
        scale: PointsLike = 1,
        origin: PointsLike = _ZERO,
    ) -> "Polygon":
        """A new polygon: scaled and then rotated about `origin`, and then translated.

        `rotate` is in degrees from +x towards +y (or +z); quarter turns are exact. `scale` is one
        number or a pair. Transform the original each frame, so that rounding does not add up.
        A scale of 0 leaves a polygon with no area.

        Examples
        --------
        >>> Polygon([(0, 0), (4, 0), (0, 1)]).transformed(rotate=90, translate=(10, 0)).bounds
        (9.0, 0.0, 10.0, 4.0)
        """
        shift = _ZERO if translate is _ZERO else read_pair(translate, self._plane, "translate")
        centre = _ZERO if origin is _ZERO else read_pair(origin, self._plane, "origin")
        factors = _ONE
        if type(scale) not in (int, float) or scale != 1:
            both = scale if hasattr(scale, "__len__") else (scale, scale)
            factors = read_pair(both, self._plane, "scale")
        if type(rotate) not in (int, float) or not -1e300 < rotate < 1e300:
            rotate = read_number(rotate, "rotate")
        turn = _cosine_and_sine(rotate)
        if turn == (1.0, 0.0) and factors == _ONE:
            centre = _ZERO  # Going to the origin and back would only round.
        old, rings, parts, zones = self._outlines
        new = np.empty(old.shape)
        if not transform.direct(old, centre, factors, turn, shift, new):
            raise InputError("the transformed polygon is too large for float64")
        new.setflags(write=False)
        moved = object.__new__(Polygon)
        moved._set(tuple.__new__(Outlines, (new, rings, parts, zones)), self._plane)
        return moved

    def _warm_up(self) -> None:
        self._index.for_total(math.inf)
        self.distance(0.0, 0.0)

    def __reduce__(self) -> tuple[object, ...]:
        return polygon_of, (self._outlines, self._plane)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        return geometries.geojson_of(self._outlines)

    def __repr__(self) -> str:
        vertices, ring_starts, part_starts, _ = self._outlines
        if not len(vertices):
            return "<Polygon: empty>"
        rings, parts = len(ring_starts) - 1, len(part_starts) - 1
        facts = [f"edges={len(vertices) - int((ring_starts[1:] > ring_starts[:-1]).sum())}"]
        if parts > 1:
            facts.append(f"parts={parts}")
        if rings > parts:
            facts.append(f"holes={rings - parts}")
        if self._plane:
            facts.append(f"plane={self._plane!r}")
        return f"<Polygon: {', '.join(facts)}, bounds={self.bounds}>"


def polygon_of(outlines: Outlines, plane: Plane = None) -> Polygon:
    """Wrap the flat arrays of one zone."""
    polygon = object.__new__(Polygon)
    polygon._set(outlines, plane)
    return polygon


def _cosine_and_sine(degrees: float) -> tuple[float, float]:
    quarters, rest = divmod(degrees, 90)
    angle = math.radians(rest)
    cosine, sine = math.cos(angle), math.sin(angle)
    if quarters % 2:
        cosine, sine = -sine, cosine
    return (cosine, sine) if quarters % 4 < 2 else (-cosine, -sine)


def _one_ring(shape: Region) -> FloatArray:
    if len(shape.outlines.ring_starts) > 2:
        raise InputError("a shape with holes or parts of its own cannot be one ring of another")
    return shape.outlines.vertices
