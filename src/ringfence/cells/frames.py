"""The columns of a pandas, Polars or Arrow table, or of a dict, as Arrow.

Neither pandas nor Polars is imported from here. narwhals would do the same, but drops pandas'
`attrs`, rounds large integers that stand beside a null, refuses repeated column names, and makes a
small call slower.
"""

import contextlib
import json
import sys
from array import array
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import INT128, UINT128, Column
from ringfence.cells.geometry.geometry_column import GeometryColumn, geometry_column
from ringfence.cells.geometry.wkb import encode_points
from ringfence.core.arrays import ObjectArray
from ringfence.errors import InputError

if TYPE_CHECKING:
    import pandas
    import polars

Library = Literal["arrow", "pandas", "polars", "dict"]
Table: TypeAlias = "pa.Table | pa.RecordBatch | pandas.DataFrame | polars.DataFrame"

_LARGE_INTEGERS = {"Int128": INT128, "UInt128": UINT128}
_NO_ARROW_TYPE = (pa.ArrowException, OverflowError, TypeError)


class Frame:
    """A table in memory. A column is converted only when it is asked for."""

    def __init__(self, table: Any, library: Library) -> None:
        self.table, self.library = table, library
        labels = table.schema.names if library == "arrow" else getattr(table, "columns", table)
        self.labels: list[Hashable] = list(table if library == "dict" else labels)
        self.names = list(map(str, self.labels))

    def __len__(self) -> int:
        return len(next(iter(self.table.values()), ()) if self.library == "dict" else self.table)

    def series(self, at: int) -> Any:
        """A column as its own library holds it."""
        if self.library == "arrow":
            return self.table.column(at)
        if self.library == "polars":
            return self.table.to_series(at)
        label = self.labels[at]
        if self.library == "pandas" and (type(label) is not str or self.labels.count(label) > 1):
            return self.table.iloc[:, at]  # By name is quicker, where that gives one column.
        return self.table[label]

    def column(self, at: int, rows: int | None = None, *, as_position: bool = False) -> Column:
        """A column, or its first rows, as `to_column` gives it."""
        series = self.series(at)
        if self.library == "dict" and len(series) != len(self):
            raise InputError(
                f"column {self.names[at]!r} has {len(series):,} values, "
                f"and {self.names[0]!r} has {len(self):,}"
            )
        if rows is not None:
            series = getattr(series, "iloc", series)[:rows]
        return to_column(series, as_position=as_position)

    def geometry(self, name: str | None = None) -> "GeometryColumn | None":
        """What the table declares of the geometry in this column, or else of its main one."""
        table = self.table
        if self.library == "arrow":
            return geometry_column(table.schema, name)
        if self.library == "polars":
            kinds = zip(self.names, table.dtypes, strict=True)
            marked = [each for each, kind in kinds if type(kind).__name__ == "Extension"]
            return (
                geometry_column(table[marked].clear().to_arrow().schema, name) if marked else None
            )
        if name is None and is_instance(table, "geopandas", "GeoDataFrame"):
            name = table.active_geometry_name
        if self.library == "pandas" and name in self.labels:
            shapes = self.series(self.labels.index(name)).array
            if is_instance(shapes, "geopandas.array", "GeometryArray"):
                return GeometryColumn(str(name), crs=shapes.crs)
        return None

    def with_index(self) -> "Frame":
        """With the levels of pandas' index as more columns, if they have names of their own.

        Times with no name are called time, unless a column holds times too.
        """
        if self.library != "pandas":
            return self
        table, index = self.table, self.table.index
        levels = {name: at for at, name in enumerate(index.names) if name is not None}
        if index.names == [None] and index.dtype.kind == "M":
            levels = {} if any(kind.kind == "M" for kind in table.dtypes) else {"time": 0}
        if not (levels := {name: at for name, at in levels.items() if name not in table}):
            return self
        table = table.copy(deep=False)
        for name, at in levels.items():
            table[name] = index.get_level_values(at)
        return Frame(table, "pandas")

    def to_arrow(self) -> pa.Table:
        """Every column, led by the levels of pandas' index that have names of their own."""
        if self.library == "arrow":
            return pa.table(self.table)
        if self.library == "polars" and self.geometry():  # Its CRS is in the field.
            return self.table.to_arrow()
        names, columns = self.names, [self.column(at) for at in range(len(self.names))]
        if self.library == "pandas":
            index = self.table.index
            levels = [name for name in index.names if name is not None and name not in self.table]
            names = [*map(str, levels), *names]
            columns = [*(to_column(index.get_level_values(name)) for name in levels), *columns]
        return table_of(columns, names, len(self))


def as_frame(table: object) -> Frame | None:
    """None for anything but a table in memory. Any mapping is taken for a dict of columns."""
    if isinstance(table, Mapping):
        return Frame(table, "dict")
    if isinstance(table, pa.Table | pa.RecordBatch):
        return Frame(table, "arrow")
    if is_instance(table, "pandas", "DataFrame"):
        return Frame(table, "pandas")
    return Frame(table, "polars") if is_instance(table, "polars", "DataFrame") else None


def to_arrow(table: Any) -> pa.Table:
    """A whole table: one in memory, a lazy frame of Polars', or an Arrow stream."""
    frame = as_frame(table.collect() if is_instance(table, "polars", "LazyFrame") else table)
    return pa.table(table) if frame is None else frame.to_arrow()


def to_column(values: Any, *, as_position: bool = False) -> Column:
    """A series, array or list as Arrow. Shapes become WKB, and values of mixed types text.

    `as_position` says that only coordinates will be read from it. Then pandas' NaN need not be
    found and made null, and Polars' WKB need not be copied.
    """
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if is_instance(values, "polars", "Series"):
        if large := _LARGE_INTEGERS.get(str(values.dtype)):
            return values.cast(str).to_arrow().cast(large)
        if as_position and values.dtype == sys.modules["polars"].Binary:
            return pa.chunked_array(values)
        return to_column(values.to_list()) if values.dtype.is_object() else values.to_arrow()
    is_pandas = hasattr(values, "isna")
    if is_pandas and values.dtype == np.float64:
        floats = values.to_numpy()
        # Arrow's own search for NaN is several times slower.
        if as_position or not np.isnan(floats.min(initial=0)):
            data = pa.py_buffer(np.ascontiguousarray(floats))
            return pa.Array.from_buffers(pa.float64(), len(floats), [None, data])
    if is_pandas and values.dtype.name == "geometry":
        return _as_wkb(np.asarray(values), needs_heights=not as_position)
    try:
        return pa.array(values, from_pandas=is_pandas)
    except _NO_ARROW_TYPE:
        cells = np.fromiter(values, object, len(values))
        return _from_objects(np.where(values.isna(), np.array(None), cells) if is_pandas else cells)


def table_of(columns: list[Column], names: list[str], rows: int) -> pa.Table:
    """A table that has this many rows even if it has no columns."""
    return pa.table(columns, names) if columns else pa.table({"": pa.nulls(rows)}).select([])


def is_instance(value: object, module: str, name: str) -> bool:
    """Nothing can be an instance of a class whose module was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _from_objects(cells: ObjectArray) -> Column:
    """Python objects for which Arrow finds no type by itself."""
    kinds = set(map(type, cells)) - {type(None)}
    libraries = {kind.__module__.partition(".")[0] for kind in kinds}
    if libraries == {"shapely"}:
        return _as_wkb(cells)
    with contextlib.suppress(*_NO_ARROW_TYPE):
        if kinds == {int}:
            return pa.array(cells, INT128)
        if libraries == {"pandas"}:  # Periods and intervals.
            return pa.array(sys.modules["pandas"].array(cells))
    # GeoJSON keeps every digit of a shape, and its `str` does not.
    texts = [object_text(getattr(cell, "__geo_interface__", cell)) for cell in cells]
    return pa.array(texts, pa.large_string())


def object_text(value: object) -> str | None:
    """A value of a column of mixed types. JSON's own values are written as JSON."""
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, dict) and type(value) not in (bool, float, list):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=_unpacked, skipkeys=True)


def _unpacked(value: object) -> object:
    if isinstance(value, array):  # A ring that `pack_polygons` found in a feature's properties.
        value = np.reshape(value, (-1, 2))
    return value.tolist() if isinstance(value, np.ndarray | np.number) else str(value)


def _as_wkb(shapes: ObjectArray, *, needs_heights: bool = True) -> pa.Array:
    """GEOS writes each shape apart, which takes several times as long as copying flat points."""
    import shapely

    if not shapely.get_type_id(shapes).any() and not (
        needs_heights and shapely.has_z(shapes).any()
    ):
        x, y = shapely.bounds(shapes).T[:2]  # Several times quicker than `get_coordinates`.
        if not (points := encode_points(x, y)).null_count:
            return points
    return pa.array(shapely.to_wkb(shapes), pa.binary())
