"""pandas, Polars and Arrow tables behind one interface. Neither library is imported from here.

narwhals would do the same, but drops pandas' `attrs`, rounds large integers that stand beside a
null, refuses repeated column names, and makes a small call slower.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from ringfence.cells import frames
from ringfence.cells.geometry.wkb import encode_points
from ringfence.cells.names import find_column
from ringfence.cells.take_cells import take_rows
from ringfence.coordinates.resolve import (
    SAMPLE_ROWS,
    PointSchema,
    ReadOptions,
    columns_to_sample,
    lay_out,
)
from ringfence.formats.metadata import nullable_name, true_metadata
from ringfence.formats.parquet.geoparquet import geometry_column
from ringfence.formats.source import Source, table_source

Column: TypeAlias = pa.Array | pa.ChunkedArray


class Finished(NamedTuple):
    """The result of a job that sums a table up. Its geometry, if any, is WKB in `geometry`."""

    table: pa.Table
    has_geometry: bool
    crs: Any


def appended(frame: frames.Frame, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
    """A new table: these rows of the frame (None for all), with more columns."""
    return wrap(frame.table).appended(added, rows)


def summarised(like: frames.Frame, summary: Finished) -> Any:
    """A job's result, as a table of the same library."""
    return wrap(like.table).summarised(summary)


class Frame(Protocol):
    """What the jobs need of a table in memory."""

    @property
    def table(self) -> Any: ...

    @property
    def names(self) -> list[str]: ...

    def geometry(self) -> tuple[int | None, Any]:
        """The position and CRS of the column that it declares to be its geometry."""

    def column(self, at: int, rows: int | None = None, *, keep_nan: bool = False) -> Column:
        """A column, or its first rows. Geometries are WKB.

        pandas means NaN as null. `keep_nan` saves the search for it, where the two are alike.
        """

    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        """A new table: these rows of this one (None for all), with more columns."""

    def summarised(self, summary: Finished) -> Any:
        """A job's result, as a table of this kind."""


def source_of(frame: Frame, options: ReadOptions, keep: Sequence[str] = ()) -> Source:
    """The coordinates and the columns in `keep`. No other column is converted whole."""
    names = frame.names
    geometry, crs = frame.geometry() if options.columns.x is None else (None, None)
    used = columns_to_sample(names, options.columns) if geometry is None else {geometry}
    if used is None:
        sample = pa.table([frame.column(at, SAMPLE_ROWS) for at in range(len(names))], names=names)
        used = {at for at in lay_out(sample, options).positions if at is not None}
    columns = [pa.nulls(len(frame.table))] * len(names)
    kept = {find_column(names, name) for name in keep}
    for at in used | kept:
        columns[at] = frame.column(at, keep_nan=len(used) == 2 and at not in kept)
    table = pa.table(columns, names=names)
    layout = lay_out(table[:SAMPLE_ROWS], options, geometry=geometry, geometry_crs=crs)
    return table_source(table, layout)


def as_laid_out(layout: PointSchema, columns: Mapping[int, Any]) -> pa.Table:
    """A table with these columns at their positions, and nulls in the others."""
    names, nulls = layout.schema.names, pa.nulls(len(next(iter(columns.values()))))
    return pa.table([columns.get(at, nulls) for at in range(len(names))], names=names)


class ArrowFrame(NamedTuple):
    table: pa.Table | pa.RecordBatch

    @property
    def names(self) -> list[str]:
        return self.table.schema.names

    def geometry(self) -> tuple[int | None, Any]:
        return _declared_geometry(self.table.schema)

    def column(self, at: int, rows: int | None = None, *, keep_nan: bool = False) -> Column:
        return self.table.column(at)[:rows]

    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        table = self.table
        if rows is not None:
            columns = [take_rows(column, rows) for column in table.columns]
            table = type(table).from_arrays(columns, schema=table.schema)
        for field, column in zip(added.schema, added.columns, strict=True):
            whole = isinstance(table, pa.RecordBatch)
            table = table.append_column(field, column.combine_chunks() if whole else column)
        if not table.schema.metadata:
            return table
        return table.replace_schema_metadata(true_metadata(table.schema, len(table)))

    def summarised(self, summary: Finished) -> Any:
        return summary.table


class PolarsFrame(NamedTuple):
    table: Any

    @property
    def names(self) -> list[str]:
        return self.table.columns

    def geometry(self) -> tuple[int | None, Any]:
        if not any(type(kind).__name__ == "Extension" for kind in self.table.dtypes):
            return None, None
        return _declared_geometry(self.table.clear().to_arrow().schema)

    def column(self, at: int, rows: int | None = None, *, keep_nan: bool = False) -> Column:
        series = self.table.to_series(at)
        return (series if rows is None else series[:rows]).to_arrow()

    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        table = self.table if rows is None else self.table[rows]
        return table.hstack(sys.modules["polars"].from_arrow(added))

    def summarised(self, summary: Finished) -> Any:
        return sys.modules["polars"].from_arrow(summary.table)


class PandasFrame(NamedTuple):
    table: Any

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.table.columns]

    def geometry(self) -> tuple[int | None, Any]:
        if not hasattr(type(self.table), "crs") or self.table.active_geometry_name is None:
            return None, None
        return self.table.columns.get_loc(self.table.active_geometry_name), self.table.crs

    def column(self, at: int, rows: int | None = None, *, keep_nan: bool = False) -> Column:
        labels = self.table.columns
        by_name = labels.is_unique and labels.nlevels == 1  # That is quicker than by position.
        series = self.table[labels[at]] if by_name else self.table.iloc[:, at]
        series = series if rows is None else series.iloc[:rows]
        if series.dtype == np.float64:
            values = series.to_numpy()
            # Arrow's own search for NaN is several times slower.
            has_nulls = not keep_nan and bool(np.isnan(values.min(initial=0)))
            return pa.array(values, from_pandas=has_nulls)
        if series.dtype.name == "geometry":
            return _as_wkb(np.asarray(series))
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # Objects, or numbers and text in one column.
            cells = series.to_numpy(object, na_value=None)
        if shapely.is_valid_input(cells).all():
            return _as_wkb(cells)
        return pa.array(series.astype("string"))

    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        table = self.table if rows is None else self.table.take(rows)
        more = _pandas_frame(added, table.index)
        return sys.modules["pandas"].concat([table, more], axis=1).__finalize__(table)

    def summarised(self, summary: Finished) -> Any:
        result = summary.table
        gaps = any(column.null_count for column in result.columns)
        frame = result.to_pandas(types_mapper=_nullable_type if gaps else None)
        if not summary.has_geometry:
            return frame
        frame["geometry"] = shapely.from_wkb(frame["geometry"].to_numpy(object))
        if not is_instance(self.table, "geopandas", "GeoDataFrame"):
            return frame
        return sys.modules["geopandas"].GeoDataFrame(frame, geometry="geometry", crs=summary.crs)


def in_memory(table: Any) -> Frame | None:
    if isinstance(table, Mapping):
        return ArrowFrame(pa.table(dict(table)))
    if isinstance(table, pa.Table | pa.RecordBatch):
        return ArrowFrame(table)
    if is_instance(table, "pandas", "DataFrame"):
        return PandasFrame(table)
    return PolarsFrame(table) if is_instance(table, "polars", "DataFrame") else None


def wrap(part: Any) -> Frame:
    """A table that is known to be in memory."""
    frame = in_memory(part)
    assert frame is not None
    return frame


def is_instance(value: Any, module: str, name: str) -> bool:
    """Nothing can be an instance of a class whose module was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _as_wkb(shapes: NDArray[np.object_]) -> pa.Array:
    """GEOS writes each shape apart, which takes several times as long as copying flat points."""
    if not shapely.get_type_id(shapes).any() and not shapely.has_z(shapes).any():
        points = shapely.get_coordinates(shapes)
        if len(points) == len(shapes) and np.isfinite(points).all():
            return encode_points(*points.T)
    return pa.array(shapely.to_wkb(shapes), pa.binary())


def _declared_geometry(schema: pa.Schema) -> tuple[int | None, Any]:
    column = geometry_column(schema)
    return (None, None) if column is None else (schema.names.index(column.name), column.crs)


def _pandas_frame(table: pa.Table, index: Any) -> Any:
    """Nullable types keep integers and booleans what they are beside a row with no zone."""
    pandas = sys.modules["pandas"]
    text = pandas.api.types.pandas_dtype("str")  # Before pandas 3, it reads no Arrow.
    texts = (pa.string(), pa.large_string())
    dtypes: list[Any] = [
        text if kind in texts else _nullable_type(kind) for kind in table.schema.types
    ]
    if not all(hasattr(dtype, "__from_arrow__") for dtype in dtypes):
        return table.to_pandas(types_mapper=_nullable_type).set_axis(index)
    # The same columns, without the fixed cost of `to_pandas`.
    cells = zip(table.column_names, dtypes, table.columns, strict=True)
    columns = {name: _pandas_column(column, dtype) for name, dtype, column in cells}
    return pandas.DataFrame(columns, index=index, copy=False)


def _pandas_column(column: pa.ChunkedArray, dtype: Any) -> Any:
    """pandas would copy integers twice, and unpack their nulls a bit at a time."""
    if not pa.types.is_integer(column.type) or not len(column):
        return dtype.__from_arrow__(column)
    bits, data = pa.concat_arrays(column.chunks).buffers()
    if bits is None:
        missing = np.zeros(len(column), bool)
    else:
        missing = np.unpackbits(~np.frombuffer(bits, np.uint8), None, len(column), "little")
    values = np.frombuffer(data, dtype.numpy_dtype, len(column))
    return dtype.construct_array_type()(values, missing.view(bool))


def _nullable_type(kind: pa.DataType) -> Any:
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return sys.modules["pandas"].api.types.pandas_dtype(nullable_name(kind))
    return None
