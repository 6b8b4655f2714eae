"""A table as the points of a query or a hull.

It means what it means to a job, by `resolve.lay_out`. Where the names alone settle that, and the
columns hold numbers, they are used as they are: nothing is copied, and Arrow is not loaded.

Beyond what a job takes, a table may be one row, may have three components, and needs no names if it
has just two or three columns of numbers. One column of geometry or of pairs is a table too.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np

from ringfence.cells.geometry.features import CrsLike, Plane
from ringfence.cells.geometry.geojson import is_geojson
from ringfence.cells.names import listing
from ringfence.coordinates.column_names import (
    ColumnChoice,
    NoCoordinatesError,
    axis_pairs,
    settled_by_names,
)
from ringfence.core.arrays import FloatArray, ObjectArray, as_array
from ringfence.errors import InputError, InputWarning, Note, Option, counted

_CHOICES = {"xy": ColumnChoice(), "xz": ColumnChoice(plane="xz")}
_NOT_NUMBERS = (str, bytes)
# How the names of such types begin in NumPy, pandas, Polars and Arrow.
_ENCODED_TYPES = ("<u", "str", "large_string", "binary", "large_binary", "extension")

#: Gives the column at a position, as its own library holds it.
ColumnGetter = Callable[[int], Any]


class PointTable(NamedTuple):
    """x, y and perhaps z. Each column keeps a type of its own."""

    columns: list[np.ndarray]
    lonlat: bool = False
    crs: CrsLike | None = None
    notes: Sequence[InputWarning] = ()


def read_table(table: Any, plane: Plane) -> PointTable | None:
    """A data frame, a dict of columns, a record array, one row or one column; else None."""
    if type(table) is np.ndarray and table.dtype.kind not in "VOU":
        return None
    if hasattr(type(table), "crs") and (shapes := getattr(table, "geometry", None)) is not None:
        import shapely

        if not (shapely.get_type_id(objects := np.asarray(shapes)) > 0).any():
            return PointTable(shapely_columns(objects), crs=shapes.crs)
        table = shapes.to_frame("geometry")
    labels, column = _named_parts(table)
    if labels is None:
        return _read_one_column(table) if _is_encoded(table) else None
    names = tuple(map(str, labels))
    try:
        if _declares_geometry(table):
            return _resolved(table, ColumnChoice())
        return _read_columns(table, names, column, plane)
    except InputError as error:
        if isinstance(error, NoCoordinatesError) and isinstance(table, Mapping):
            raise InputError(
                f"no two keys name the axes among {listing(names)}. For a dict of points, give its "
                "values(); for one of columns, pick x and y from it"
            ) from None
        if not any(isinstance(part, Option) for part in error.parts):
            raise
        # A query lacks the options that the rest of the message names.
        cause = str(error.parts[0]).partition(". ")[0]
        if isinstance(error, NoCoordinatesError) and len(names) != 2:
            cause += f". A table of points needs 2 columns, not {len(names)}"
        raise InputError(f"{cause}: pick x and y from it, as numbers") from None


def shapely_columns(points: ObjectArray) -> list[FloatArray]:
    """x and y of shapely's points, with NaN for an empty or missing one."""
    import shapely

    return list(shapely.bounds(points).T[:2])


def _is_encoded(column: object) -> bool:
    """Whether this is one column of bytes, of text or of GeoArrow's geometry."""
    kind = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    if getattr(column, "ndim", 1) != 1 or not isinstance(column, Iterable):
        return False
    if kind != "object":
        return kind.startswith(_ENCODED_TYPES)
    filled = (cell for cell in column if not (cell is None or isinstance(cell, float)))
    return isinstance(next(filled, None), _NOT_NUMBERS)


def _read_one_column(column: Any) -> PointTable | None:
    """None for text that holds no positions, such as the two numbers of one point."""
    import pyarrow as pa

    from ringfence.cells.frames import to_column

    if hasattr(column, "to_frame"):  # Its name may say which comes first in a pair.
        table = column.to_frame(column.name or "geometry")
    else:
        table = pa.table({"geometry": to_column(column)})
    try:
        return _resolved(table, ColumnChoice())
    except NoCoordinatesError:
        return None


def _named_parts(table: Any) -> tuple[Sequence[object] | None, ColumnGetter]:
    """The labels of the columns, if there are any, and a function that gives each column."""
    if hasattr(table, "iloc"):
        if table.ndim == 2:
            return table.columns, lambda at: table.iloc[:, at]
        is_row = table.index.dtype.kind == "O" and axis_pairs(list(map(str, table.index[:99])))
        return table.index if is_row else None, table.iloc.__getitem__
    if isinstance(table, Mapping):
        is_shape = isinstance(table.get("type"), str) and is_geojson(table)
        labels: Any = None if is_shape else list(table)
    elif isinstance(table, np.ndarray | np.void):
        labels = table.dtype.names
    elif hasattr(table, "column_names"):
        return table.column_names, table.column
    else:
        labels = getattr(table, "columns", None)
    return labels, lambda at: table[labels[at]]


def _declares_geometry(table: object) -> bool:
    if not (hasattr(type(table), "crs") or hasattr(type(table), "schema")):
        return False
    from ringfence.cells.frames import as_frame

    return (frame := as_frame(table)) is not None and frame.geometry() is not None


def _read_columns(
    table: object, names: tuple[str, ...], column: ColumnGetter, plane: Plane
) -> PointTable:
    upright, ground = axis_pairs(names), axis_pairs(names, "xz")
    # As with a pair of numbers, two axes are the plane whatever they are called.
    on_ground = bool(ground) and (plane == "xz" or not upright)
    choice, lonlat = _CHOICES["xz" if on_ground else "xy"], False
    if len(upright) == len(ground) == 1 and upright[0].x == ground[0].x:
        positions: Sequence[int] = (upright[0].x, upright[0].y, ground[0].y)
    elif not ground and (not upright or (plane == "xz" and len(names) == 3)):
        is_bare = len(names) in (2, 3) and (bool(upright) or not isinstance(table, Mapping))
        positions = range(len(names) if is_bare else 0)
        choice = _CHOICES[plane if plane and not upright else "xy"]
    elif settled := settled_by_names(names, choice):
        positions, lonlat = settled[:2], settled.lonlat
    else:
        positions = ()
    numbers = [each for at in positions if (each := _numbers(column(at))) is not None]
    if numbers and len(numbers) == len(positions):
        return PointTable(numbers, lonlat)
    if hasattr(type(table), "columns") and hasattr(table, "__len__"):
        return _resolved(table, choice)
    return _resolved_arrays(names, column, choice)


def _numbers(values: object) -> np.ndarray | None:
    """None for a column that only the resolver can read, or refuse."""
    try:
        array = as_array(values)
    except InputError:
        return None
    if array.dtype.kind == "O":
        kinds = set(map(type, array.flat))
        if any(issubclass(k, _NOT_NUMBERS) or hasattr(k, "__geo_interface__") for k in kinds):
            return None
    return None if array.dtype.kind == "b" else array


def _resolved_arrays(
    names: tuple[str, ...], column: ColumnGetter, choice: ColumnChoice
) -> PointTable:
    """`_resolved` for one row, or for columns that may have any shape, which the result keeps."""
    values = [column(at) for at in range(len(names))]
    values = [each.to_numpy() if hasattr(each, "dims") else each for each in values]  # xarray's.
    first: Any = values[choice.find(names).x] if choice.fits(names) else next(iter(values), None)
    is_row = _is_one_cell(first)
    if is_row and not (choice.fits(names) or "geometry" in names):
        choice.find(names)  # Raises, since a dict of points by their names is no row.
    shape = () if is_row else first.shape if isinstance(first, np.ndarray) else (len(first),)

    def cells(value: object) -> object:
        if is_row or _is_one_cell(value):
            return [value] * math.prod(shape)
        return value.reshape(-1) if isinstance(value, np.ndarray) else value

    found = _resolved(dict(zip(names, map(cells, values), strict=True)), choice)
    return found._replace(columns=[axis.reshape(shape) for axis in found.columns])


def _is_one_cell(value: object) -> bool:
    return isinstance(value, (*_NOT_NUMBERS, Mapping)) or not isinstance(value, Sized)


def _resolved(table: object, choice: ColumnChoice) -> PointTable:
    from ringfence.cells.frames import as_frame
    from ringfence.coordinates.resolve import ReadOptions, lay_out_frame

    if (frame := as_frame(table)) is None:
        raise InputError(f"a {type(table).__name__} is no table in memory: pick x and y from it")
    cells, layout = lay_out_frame(frame, ReadOptions(choice))
    _, x, y, _ = layout.batch(cells)
    notes = list(layout.notes)
    # A null is outside with no word, as in an array. A cell that could not be read is not null.
    if np.isnan(x.min(initial=0)) or np.isnan(y.min(initial=0)):
        unusable = np.flatnonzero(np.isnan(x) | np.isnan(y))
        nulls = [cells.column(at).is_null(nan_is_null=True).to_numpy() for at in layout.positions]
        if unread := np.count_nonzero(~np.any(nulls, axis=0)[unusable]):
            notes.append(Note(f"No usable coordinates in {counted(int(unread), 'row')}."))
    return PointTable([x, y], layout.lonlat, layout.crs, notes)
