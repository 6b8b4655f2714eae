"""Every form in which users give points, as types, and read into two float64 columns."""

import math
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from functools import partial
from itertools import starmap
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfence.cells.geometry.features import CrsLike
from ringfence.cells.geometry.features import Plane as Plane
from ringfence.core.arrays import EXACT_INTEGERS, FloatArray, IntArray, Namer, as_array, as_floats
from ringfence.core.lazy import lazy_module
from ringfence.errors import InputError, warn_all
from ringfence.kernels.measure.rings import all_within

if TYPE_CHECKING:
    import pyproj

    from ringfence.cells.geometry import geometries
    from ringfence.coordinates import point_tables
else:  # Numbers, lists and arrays need neither.
    geometries = lazy_module("ringfence.cells.geometry.geometries")
    point_tables = lazy_module("ringfence.coordinates.point_tables")

#: Gives an array of answers the dimensions and coordinates of its points.
Labeller = Callable[[NDArray[Any]], Any]
Move = Callable[[FloatArray, FloatArray], tuple[FloatArray, FloatArray]]

_SHORT_LIST = 100_000
_PLANAR_FORMS = "x and y, one pair, or an (n, 2) array of points"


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


class Points:
    """The user's own arrays, converted a chunk at a time, so that no query copies its input."""

    #: The CRS that the points brought with them, if any.
    crs: CrsLike | None = None
    #: Whether they came from a table.
    is_table = False
    #: Whether they are columns named like longitude and latitude.
    lonlat = False
    #: What makes a `DataArray` of the answers, if the points came from xarray.
    labeller: Labeller | None = None
    _moves: tuple[Move, ...] = ()

    def __init__(self, components: list[NDArray[Any]], plane: Plane, what: str) -> None:
        self.shape: tuple[int, ...] = components[0].shape
        self.size: int = components[0].size
        self.what = what
        self._components = [_flat(component) for component in components]
        self._x, self._y = self._components[0], self._components[-1 if plane == "xz" else 1]

    def columns(self, start: int, stop: int) -> tuple[FloatArray, FloatArray]:
        """The planar coordinates of a range of points. They may be the user's own memory."""
        return self._moved(*self._given(start, stop))

    def all_columns(self, start: int, stop: int) -> list[FloatArray]:
        """Every component of a range of points, as it was given: x, y and perhaps z."""
        return [
            as_floats(part[start:stop], lambda at: f"{self.what} {start + at}")
            for part in self._components
        ]

    def _given(self, start: int, stop: int) -> tuple[FloatArray, FloatArray]:
        return self._floats(slice(start, stop), lambda at: f"{self.what} {start + at}")

    def _moved(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        for move in self._moves:
            x, y = move(x, y)
        return x, y

    def take(self, indices: IntArray) -> tuple[FloatArray, FloatArray]:
        """The planar coordinates of chosen points, as they were given."""
        return self._floats(indices, lambda at: f"{self.what} {indices[at]}")

    def _floats(self, rows: slice | IntArray, name: Namer) -> tuple[FloatArray, FloatArray]:
        return as_floats(self._x[rows], name), as_floats(self._y[rows], name)

    def moved(self, move: Move) -> Self:
        """The same points, with `move` applied to each range that `columns` gives."""
        return self._with(_moves=(*self._moves, move))

    def _with(self, **changes: object) -> Self:
        points = object.__new__(type(self))
        vars(points).update(vars(self), **changes)
        return points

    def spread_with(self, shape: tuple[int, ...], others: str) -> Self:
        """These points, repeated as they must be to pair off with `others` in that shape."""
        try:
            whole = np.broadcast_shapes(self.shape, shape)
        except ValueError:
            found = f"{self.what}s in the shape {self.shape}, but {others} in the shape {shape}"
            raise InputError(f"there are {found}") from None
        if whole == self.shape:
            return self
        x, y = (_flat(stretched(axis[:].reshape(self.shape), whole)) for axis in (self._x, self._y))
        return self._with(_x=x, _y=y, shape=whole, size=math.prod(whole), labeller=None)

    def rows(self, indices: IntArray) -> NDArray[Any]:
        """Chosen points as they were given, with all their components."""
        columns = [np.asarray(part[indices]) for part in self._components]
        rows = np.empty((len(indices), len(columns)), np.result_type(*columns))
        for axis, column in enumerate(columns):
            rows[:, axis] = column
        return rows

    def require_finite(self, x: FloatArray, y: FloatArray) -> None:
        """If any of these coordinates is not finite, name the first such point of them all."""
        if all_within(x, sys.float_info.max) and all_within(y, sys.float_info.max):
            return
        for start in range(0, self.size, 1 << 16):
            x, y = self.columns(start, start + (1 << 16))
            for at in np.flatnonzero(~(np.isfinite(x) & np.isfinite(y)))[:1]:
                raise InputError(f"{self.what} {start + at} is not finite: ({x[at]}, {y[at]})")

    def shaped(self, answers: NDArray[Any]) -> Any:
        """One answer a point, in the input's shape: a Python scalar for one point."""
        if self.labeller and self.shape:
            return self.labeller(answers.reshape(self.shape))
        return answers.reshape(self.shape) if self.shape else answers.item()


def check_plane(plane: Plane) -> Plane:
    if plane not in (None, "xy", "xz"):
        raise InputError(f'plane must be "xy" or "xz", not {plane!r}')
    return plane


def read_points(
    points: object,
    y: object = None,
    *,
    plane: Plane = None,
    what: str = "point",
    expected: str = _PLANAR_FORMS,
) -> Points:
    """Read `x, y`, one pair, or an array whose last axis holds the components."""
    check_plane(plane)
    if isinstance(points, Points):
        return points
    if type(points) is np.ndarray and y is None and points.shape[1:] == (2,):
        if points.dtype.kind == "f":  # The usual form, which needs no search.
            return Points([points[:, 0], points[:, 1]], plane, what)
    labeller = None
    if y is not None:
        points, y, labeller = _broadcast_by_name(points, y)
    may_be_table = y is None and type(points) not in (list, tuple)
    table = point_tables.read_table(points, plane) if may_be_table else None
    if table:
        components = table.columns
    else:
        components = _split(points, expected) if y is None else _broadcast(points, y)
    if len(components) == 3 and plane is None:
        raise InputError(
            f'each {what} has three components: say plane="xy" to ignore z, '
            'or plane="xz" for the ground of a y-up engine. For a hull in space, use convex_hull_3d'
        )
    source = Points(components, plane, what)
    source.labeller = labeller
    if table:
        source.crs, source.lonlat, source.is_table = table.crs, table.lonlat, True
        warn_all(table.notes, stacklevel=3)
    return source


def read_vertices(
    points: object, y: object = None, *, plane: Plane = None, what: str = "point"
) -> FloatArray:
    """Points that a shape is made from: our own (n, 2) copy, with every coordinate finite."""
    source = read_points(points, y, plane=plane, what=what)
    vertices = np.empty((source.size, 2))
    vertices[:, 0], vertices[:, 1] = source.columns(0, source.size)
    source.require_finite(vertices[:, 0], vertices[:, 1])
    return vertices


def plain_point(point: Any, y: Any, plane: Plane) -> tuple[float, float] | None:
    """One point of Python's own numbers, read without NumPy. None for every other form."""
    if y is None and (type(point) is tuple or type(point) is list or _is_vector(point)):
        if len(point) == 2 and (plane is None or plane in ("xy", "xz")):
            point, y = point[0], point[1]
        elif len(point) == 3 and plane in ("xy", "xz"):
            point, y = point[0], point[2 if plane == "xz" else 1]
    elif y is None and type(point) is not np.ndarray and not hasattr(point, "__len__"):
        # shapely's points raise an error for a z that they lack.
        if not (hasattr(point, "geom_type") or hasattr(point, "z")) and plane in (None, "xy", "xz"):
            point, y = getattr(point, "x", None), getattr(point, "y", None)
    if type(point) is float and type(y) is float:
        return point, y
    if isinstance(point, float) or (type(point) is int and -(2**53) <= point <= 2**53):
        if isinstance(y, float) or (type(y) is int and -(2**53) <= y <= 2**53):
            return point, y
    return None


def read_pair(value: object, plane: Plane, name: str) -> tuple[float, float]:
    """An option that must be one finite point."""
    if type(value) is tuple and len(value) == 2 and type(value[0]) is type(value[1]) is float:
        if math.isfinite(value[0] + value[1]):
            return value
    pair = plain_point(value, None, plane)
    if pair and math.isfinite(pair[0]) and math.isfinite(pair[1]):
        return float(pair[0]), float(pair[1])
    rows = read_vertices(value, plane=plane, what=f"{name}: point")
    if len(rows) != 1:
        raise InputError(f"{name} must be one pair, not {len(rows)}")
    return rows.item(0), rows.item(1)


def read_number(value: Any, name: str, *, least: float = -math.inf) -> float:
    """An option that must be one finite number."""
    try:
        if not isinstance(value, str) and math.isfinite(value) and value >= least:
            return float(value)
    except (TypeError, OverflowError):
        pass
    floor = f" of {least:g} or more" if least > -math.inf else ""
    raise InputError(f"{name} must be a finite number{floor}, not {value!r:.60}")


def is_rect(value: object) -> bool:
    """Whether this is pygame's `Rect` or `FRect`, or is made from one."""
    return hasattr(type(value), "topleft") and hasattr(type(value), "collidepoint")


def named_axes(point: object) -> str:
    """The axes, "xy" or "xyz", that one point has as attributes or keys; else none."""
    if isinstance(point, Mapping):
        return "" if "x" not in point or "y" not in point else "xyz" if "z" in point else "xy"
    if isinstance(point, np.ndarray) or not (hasattr(point, "x") and hasattr(point, "y")):
        return ""
    if type(point).__name__ in ("Rect", "FRect") and is_rect(point):
        raise InputError("a Rect is a shape, not a point: give its center, or use intersects")
    # shapely's points raise an error for a z that they lack, and their altitude is ignored.
    return "xy" if geometries.is_shapely(point) or getattr(point, "z", None) is None else "xyz"


def _is_vector(value: object) -> bool:
    return type(value).__name__ in ("Vector2", "Vector3")


def _broadcast(xs: object, ys: object) -> list[NDArray[Any]]:
    if all(isinstance(value, tuple) or _is_vector(value) for value in (xs, ys)):
        raise InputError(
            "two tuples are ambiguous: give two points as [a, b], or x and y as lists or arrays"
        )
    x, y = as_array(xs), as_array(ys)
    if x.shape == y.shape:
        return [x, y]
    try:
        shape = np.broadcast_shapes(x.shape, y.shape)
    except ValueError:
        raise InputError(f"x has shape {x.shape} and y has shape {y.shape}") from None
    return [stretched(x, shape), stretched(y, shape)]


def _broadcast_by_name(x: Any, y: Any) -> tuple[Any, Any, Labeller | None]:
    """Two `DataArray`s, or one and a number, as NumPy views of one shape, with y's dimensions
    first, as on a map. Anything else comes back as it is."""
    xarray = sys.modules.get("xarray")
    if xarray is None or not any(isinstance(each, xarray.DataArray) for each in (x, y)):
        return x, y, None
    if not all(isinstance(each, xarray.DataArray) or np.ndim(each) == 0 for each in (x, y)):
        return x, y, None
    pair = [
        each if isinstance(each, xarray.DataArray) else xarray.DataArray(each) for each in (y, x)
    ]
    try:
        y, x = xarray.broadcast(*xarray.align(*pair, join="exact", copy=False))
    except ValueError as error:
        raise InputError(f"x and y differ along a dimension that they share: {error}") from None
    coords = y.coords.assign(x.coords)
    return x.to_numpy(), y.to_numpy(), partial(xarray.DataArray, coords=coords, dims=y.dims)


def stretched(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """`np.broadcast_to`, but it keeps a mask."""
    wide = np.broadcast_to(values, shape)
    if np.ma.is_masked(values):
        return np.ma.array(wide, mask=np.broadcast_to(np.ma.getmaskarray(values), shape))
    return wide


def _split(points: Any, expected: str) -> list[NDArray[Any]]:
    if type(points) is not np.ndarray or points.dtype.kind == "O":
        if isinstance(points, Iterator | Set | ValuesView):
            points = list(points)
        if type(points) is list and (columns := _float_columns(points)) is not None:
            return list(columns)
        if getattr(points, "geom_type", None).__class__ is str:
            points = _geometry_points(points)
        elif named_axes(points):
            return [column.reshape(()) for column in _object_columns([points])]
        elif isinstance(points, Iterable) and (components := _objects_in(points)):
            return components
    array = as_array(points)
    if array.shape == (0,):
        array = array.reshape(0, 2)
    if array.shape[-1:] not in ((2,), (3,)):
        found = f"shape {array.shape}" if array.ndim else f"{points!r:.60}"
        raise InputError(f"expected {expected}, not {found}")
    return [array[..., axis] for axis in range(array.shape[-1])]


def _objects_in(points: Any) -> list[NDArray[Any]] | None:
    """The components of a list, or of a sprite group or the like, of objects with x and y."""
    if hasattr(points, "__array__"):
        if str(getattr(points, "dtype", "")).lower() != "object" or np.ndim(points) != 1:
            return None
    listed = points if isinstance(points, list | tuple) else list(points)
    are_objects = len(listed) and (geometries.is_shapely(listed[0]) or named_axes(listed[0]))
    return _object_columns(listed) if are_objects else None


def _object_columns(points: Sequence[Any]) -> list[NDArray[Any]]:
    """The components of points that are objects or dicts, such as sprites and JSON records."""
    if geometries.is_shapely(points[0]):
        if others := set(map(type, points)) - {sys.modules["shapely"].Point, type(None)}:
            at = next(at for at, point in enumerate(points) if type(point) in others)
            if not geometries.is_shapely(points[at]):
                raise InputError("shapely's points cannot be mixed with other forms")
            raise InputError(f"expected points, but row {at} is a {points[at].geom_type}")
        return point_tables.shapely_columns(np.fromiter(points, object, len(points)))
    axes, is_dict = named_axes(points[0]), isinstance(points[0], Mapping)
    getter = itemgetter if is_dict else attrgetter
    try:
        return [as_array(list(map(getter(axis), points))) for axis in axes]
    except (AttributeError, KeyError, TypeError):
        alike = [isinstance(p, Mapping) == is_dict and axes in named_axes(p) for p in points]
        at = alike.index(False)
        raise InputError(f"point {at} has no {', '.join(axes)}, as the first has") from None


def _float_columns(points: list[Any]) -> FloatArray | None:
    """A short list of float tuples or vectors, read faster than NumPy does; else None."""
    first: Any = points[0] if 0 < len(points) <= _SHORT_LIST else None
    if not (type(first) is tuple or _is_vector(first)) or len(first) not in (2, 3):
        return None
    if type(first[0]) is not float:  # A hull gives back integers as integers.
        return None
    try:
        if type(first) is tuple:
            rows = starmap(struct.Struct(f"{len(first)}d").pack, points)
            columns = np.frombuffer(b"".join(rows)).reshape(len(points), -1).T
        else:  # Unpacking a vector would make a tuple of it first.
            axes = starmap(struct.Struct(f"{len(points)}d").pack, zip(*points, strict=True))
            columns = np.frombuffer(b"".join(axes)).reshape(-1, len(points))
    except (TypeError, ValueError, struct.error):
        return None
    return None if (np.abs(columns) >= EXACT_INTEGERS).any() else columns


def _geometry_points(geometry: Any) -> FloatArray:
    import shapely

    coordinates = shapely.get_coordinates(geometry)
    if geometry.geom_type == "Point":
        return coordinates[0] if len(coordinates) else np.full(2, np.nan)
    if geometry.geom_type not in ("MultiPoint", "LineString", "LinearRing"):
        raise InputError(f"expected points, not a {geometry.geom_type}: see Polygon.from_geometry")
    return coordinates


def _flat(values: NDArray[Any]) -> "NDArray[Any] | np.flatiter[NDArray[Any]] | _Unravelled":
    """Something to slice like a 1-D array, without copying one that is broadcast or strided."""
    if values.ndim == 1:
        return values
    try:
        return values.reshape(-1, copy=False)
    except ValueError:
        return _Unravelled(values) if type(values) is np.ndarray else values.flat


class _Unravelled:
    """`values.flat`, but a slice copies whole rows, which is several times faster."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values, self._row = values, values[0].size

    def __getitem__(self, key: slice | IntArray) -> NDArray[Any]:
        if isinstance(key, slice):
            start, stop, _ = key.indices(self._values.size)
            if stop - start >= self._row:
                rows = self._values[start // self._row : -(-stop // self._row)]
                return rows.ravel()[start % self._row :][: stop - start]
        return self._values.flat[key]
