"""Where a point is, relative to a shape."""

from enum import IntEnum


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
