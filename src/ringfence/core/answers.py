"""What `locate`, `nearest` and `raycast` return."""

from enum import IntEnum
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from ringfence.core.arrays import FloatArray, IntArray

Pair: TypeAlias = tuple[float, float]

Vector = TypeVar("Vector")
Measure = TypeVar("Measure")
Index = TypeVar("Index")


class Location(IntEnum):
    """The answer of `locate`. Arrays hold the same numbers as int8.

    It has no truth value, since `OUTSIDE` is -1 and would be true.

    Examples
    --------
    >>> import ringfence as rf
    >>> rf.Polygon([(0, 0), (4, 0), (0, 4)]).locate(2, 2) is rf.Location.BOUNDARY
    True
    """

    OUTSIDE = -1
    BOUNDARY = 0
    INSIDE = 1

    def __bool__(self) -> bool:
        raise TypeError(
            "a Location is neither true nor false, since OUTSIDE is -1: "
            "compare it, or use contains() or covers()"
        )


class Nearest(NamedTuple, Generic[Vector, Measure, Index]):
    """The nearest point of a boundary. For an array of points, each field is an array.

    A point that is not finite, or an empty shape, gives NaN, an infinite distance and edge -1.

    Attributes
    ----------
    point
        The place on the boundary, rounded. On the xz plane it is an (x, z) pair.
    distance
        How far that is. It is never negative.
    edge
        Its row in `edges`.
    normal
        The unit vector that points out of the shape there. At a corner it is in line with the
        point that was asked about.

    Examples
    --------
    >>> import ringfence as rf
    >>> rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)]).nearest(11, 10)
    Nearest(point=(8.0, 6.0), distance=5.0, edge=1, normal=(0.6, 0.8))
    """

    point: Vector
    distance: Measure
    edge: Index
    normal: Vector


class Hit(NamedTuple, Generic[Vector, Measure, Index]):
    """Where a ray first meets a boundary. For arrays of rays, each field is an array, and a miss
    has NaN, edge -1 and zone -1.

    Attributes
    ----------
    point
        The place, rounded. On the xz plane it is an (x, z) pair.
    fraction
        How far along the ray that is, from 0 at its start to 1 at its end.
    normal
        The edge's unit normal that points out of the shape, whichever side the ray came from.
    edge
        Its row in the `edges` of the shape, or of the zone.
    zone
        The zone's number. One shape is zone 0.

    Examples
    --------
    >>> import ringfence as rf
    >>> rf.Polygon([(0, 0), (8, 0), (8, 6), (0, 6)]).raycast((-2, 3), (6, 3))
    Hit(point=(0.0, 3.0), fraction=0.25, normal=(-1.0, 0.0), edge=3, zone=0)
    """

    point: Vector
    fraction: Measure
    normal: Vector
    edge: Index
    zone: Index


OneNearest: TypeAlias = Nearest[Pair, float, int]
ManyNearest: TypeAlias = Nearest[FloatArray, FloatArray, IntArray]
OneHit: TypeAlias = Hit[Pair, float, int]
ManyHits: TypeAlias = Hit[FloatArray, FloatArray, IntArray]
