"""pandas, Polars and Arrow tables behind one interface. Neither library is imported from here.

narwhals would do the same, but drops pandas' `attrs`, rounds large integers that stand beside a
null, refuses repeated column names, and makes a small call slower.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from ringfence.cells import frames
from ringfence.cells.columns import INT128, UINT128
from ringfence.cells.geometry.geometry_column import geometry_column
from ringfence.cells.names import find_column
from ringfence.cells.take_cells import take_rows
from ringfence.coordinates.resolve import (
    SAMPLE_ROWS,
    PointSchema,
    ReadOptions,
    columns_to_sample,
    lay_out,
)
from ringfence.errors import InputError
from ringfence.formats.metadata import nullable_name, true_metadata
from ringfence.formats.source import Source, table_source

if TYPE_CHECKING:
    import pandas
    import polars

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
        return frames.Frame(self.table, "polars").column(at, rows)

    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        table = self.table if rows is None else self.table[rows]
        return table.hstack(_to_polars(added))

    def summarised(self, summary: Finished) -> Any:
        return _to_polars(summary.table)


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
        return frames.Frame(self.table, "pandas").column(at, rows, keep_nan=keep_nan)

    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        table = self.table if rows is None else self.table.take(rows)
        more = _pandas_frame(added, table.index)
        return sys.modules["pandas"].concat([table, more], axis=1).__finalize__(table)

    def summarised(self, summary: Finished) -> Any:
        result = summary.table
        frame = _to_pandas(result, nullable=any(column.null_count for column in result.columns))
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


def large_integers_as_text(table: pa.Table) -> pa.Table:
    """Polars and DuckDB cannot read the decimals that stand for 128-bit integers."""
    for at, field in enumerate(table.schema):
        if field.type in (INT128, UINT128):
            least, most = (int(end or 0) for end in pc.min_max(table.column(at)).as_py().values())
            if least < -(2**127) or most >= (2**127 if field.type == INT128 else 2**128):
                raise InputError(f"column {field.name!r} has a value too large for 128 bits")
            table = table.set_column(at, field.name, table.column(at).cast(pa.large_string()))
    return table


def _to_polars(table: pa.Table) -> "polars.DataFrame":
    import polars

    large = {
        field.name: polars.Int128 if field.type == INT128 else polars.UInt128
        for field in table.schema
        if field.type in (INT128, UINT128)
    }
    frame = polars.DataFrame(large_integers_as_text(table))
    return frame.cast(large) if large else frame


def _to_pandas(table: pa.Table, *, nullable: bool) -> "pandas.DataFrame":
    """Python's objects hold large integers, and intervals beside a null, which pandas garbles."""
    objects = {}
    for at, column in enumerate(table.columns):
        if column.type in (INT128, UINT128):
            values = np.fromiter(map(int, column.drop_null().to_pylist()), object)
        elif getattr(column.type, "extension_name", "") == "pandas.interval" and column.null_count:
            values = column.drop_null().to_pandas().to_numpy(object)
        else:
            continue
        objects[at] = np.full(len(table), None)
        objects[at][np.asarray(column.is_valid(), bool)] = values
        table = table.set_column(at, table.column_names[at], pa.nulls(len(table)))
    frame = table.to_pandas(types_mapper=_nullable_type if nullable else None)
    for at, values in objects.items():
        frame.isetitem(at, sys.modules["pandas"].Series(values, dtype=object))
    return frame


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
        return _to_pandas(table, nullable=True).set_axis(index)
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
