"""Points that come as a table: read by the names of its columns, where those name the axes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.names import listing
from ringfence.coordinates.axis_names import axis_pairs
from ringfence.coordinates.point_objects import shapely_coordinates
from ringfence.core.arrays import as_array
from ringfence.errors import InputError


class PointTable(NamedTuple):
    """x, y and perhaps z. Each column keeps a type of its own."""

    columns: list[NDArray[Any]]
    lonlat: bool = False
    crs: Any = None


def read_table(table: Any, plane: str | None) -> PointTable | None:
    """A data frame, a GeoSeries, a dict of columns, a record array or one row; else None."""
    if type(table) is np.ndarray and table.dtype.names is None:
        return None
    if hasattr(type(table), "crs") and hasattr(table, "geometry"):
        return PointTable(shapely_coordinates(table.geometry), crs=table.geometry.crs)
    labels, column = _named_parts(table)
    if labels is None:
        return None
    names = list(map(str, labels))
    if isinstance(table, Mapping) and not (axis_pairs(names) or axis_pairs(names, "xz")):
        raise InputError(
            f"no two keys name the axes among {listing(names)}. For a dict of points, give its "
            "values(); for one of columns, pick x and y from it"
        )
    positions, lonlat = _axes(names, plane)
    return PointTable([as_array(column(at)) for at in positions], lonlat)


def _named_parts(table: Any) -> tuple[Any, Callable[[int], Any]]:
    """The labels of the columns, if there are any, and a function that gives each column."""
    if hasattr(table, "iloc"):
        if table.ndim == 2:
            return table.columns, lambda at: table.iloc[:, at]
        is_row = table.index.dtype.kind == "O" and axis_pairs(list(map(str, table.index[:99])))
        return table.index if is_row else None, table.iloc.__getitem__
    if isinstance(table, Mapping) and ("type" not in table or "x" in table):
        labels: Any = list(table)
    elif isinstance(table, np.ndarray | np.void):
        labels = table.dtype.names
    elif hasattr(table, "column_names"):
        return table.column_names, table.column
    else:
        labels = getattr(table, "columns", None)
    return labels, lambda at: table[labels[at]]


def _axes(names: list[str], plane: str | None) -> tuple[list[int], bool]:
    """The positions of the components, and whether they are longitude and latitude."""
    upright, ground = axis_pairs(names), axis_pairs(names, "xz")
    if len(upright) == len(ground) == 1 and upright[0].x == ground[0].x:
        return [upright[0].x, upright[0].y, ground[0].y], False
    pairs = ground or upright if plane == "xz" else upright or ground
    if len(pairs) == 1 and not (plane == "xz" and not ground and len(names) == 3):
        return [pairs[0].x, pairs[0].y], pairs[0].lonlat
    if len(names) not in (2, 3):
        cause = "several pairs of columns fit" if pairs else "no two columns name the axes"
        raise InputError(
            f"{cause} among {listing(names)}. A table of points needs 2 columns, not "
            f"{len(names)}: pick x and y from it"
        )
    return list(range(len(names))), False
