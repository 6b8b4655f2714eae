"""The forms of points and options that the public functions take, as types."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    import pyproj


class HasXY(Protocol):
    """One point as an object, such as a `pygame.Vector2` or a shapely `Point`."""

    @property
    def x(self) -> float: ...

    @property
    def y(self) -> float: ...


class HasGeometry(Protocol):
    @property
    def __geo_interface__(self) -> Mapping[str, Any]: ...


Number: TypeAlias = float | np.floating[Any] | np.integer[Any]
#: One point, or its x.
PointLike: TypeAlias = Number | Sequence[Number] | HasXY
#: Rows of points, a table of them, or their x.
PointsLike: TypeAlias = ArrayLike | Iterable[Any] | HasXY
#: A GeoJSON mapping or text, WKT, WKB, or anything with `__geo_interface__`.
GeometryLike: TypeAlias = str | bytes | bytearray | memoryview | Mapping[str, Any] | HasGeometry


class Query(TypedDict, total=False):
    """The options of a query."""

    plane: Literal["xy", "xz"] | None
    threads: int | None


class ZoneQuery(Query, total=False):
    """The options of a query on zones."""

    crs: "str | int | pyproj.CRS | None"
