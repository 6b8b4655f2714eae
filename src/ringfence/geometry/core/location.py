"""Where a point is, relative to a shape."""

from enum import IntEnum


class Location(IntEnum):
    """The answer of `locate`. Arrays hold the same numbers as int8."""

    OUTSIDE = -1
    BOUNDARY = 0
    INSIDE = 1

    def __bool__(self) -> bool:
        raise TypeError(
            "a Location is neither true nor false, since OUTSIDE is -1: "
            "compare it, or use contains() or covers()"
        )
