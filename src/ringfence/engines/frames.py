"""A job's result as a table in memory, of the same library as the table that it was given."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.columns import INT128, INTERVAL, UINT128, extension_name
from ringfence.cells.frames import Frame, is_instance
from ringfence.cells.take_cells import take_rows
from ringfence.errors import InputError
from ringfence.formats.metadata import nullable_name, true_metadata
from ringfence.formats.output import with_inferred_types
from ringfence.formats.result import Summary

if TYPE_CHECKING:
    import pandas
    import polars
    from pandas.api.extensions import ExtensionArray, ExtensionDtype


def appended(frame: Frame, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
    """A new table: these rows of the frame (None for all), with more columns."""
    table = frame.table
    if frame.library == "polars":
        return (table if rows is None else table[rows]).hstack(_to_polars(added))
    if frame.library == "pandas":
        table = table if rows is None else table.take(rows)
        more = _pandas_columns(added, table.index)
        return sys.modules["pandas"].concat([table, more], axis=1).__finalize__(table)
    return _appended_to_arrow(frame.to_arrow() if frame.library == "dict" else table, added, rows)


def summarised(like: Frame | None, summary: Summary, infer_types: bool) -> Any:
    """A job's result, as a table of the same library. pandas gets its geometry as shapely's."""
    table = with_inferred_types(summary.table()) if infer_types else summary.table()
    if like is None or like.library in ("arrow", "dict"):
        return table
    if like.library == "polars":
        return _to_polars(table)
    frame = _to_pandas(table, nullable=any(column.null_count for column in table.columns))
    if not summary.has_geometry:
        return frame
    import shapely

    frame["geometry"] = shapely.from_wkb(frame["geometry"].to_numpy(object))
    if not is_instance(like.table, "geopandas", "GeoDataFrame"):
        return frame
    return sys.modules["geopandas"].GeoDataFrame(frame, geometry="geometry", crs=summary.crs)


def large_integers_as_text(table: pa.Table) -> pa.Table:
    """Polars and DuckDB cannot read the decimals that stand for 128-bit integers."""
    for at, field in enumerate(table.schema):
        if field.type in (INT128, UINT128):
            least, most = (int(end or 0) for end in pc.min_max(table.column(at)).as_py().values())
            if least < -(2**127) or most >= (2**127 if field.type == INT128 else 2**128):
                raise InputError(f"column {field.name!r} has a value too large for 128 bits")
            table = table.set_column(at, field.name, table.column(at).cast(pa.large_string()))
    return table


def _appended_to_arrow(
    table: pa.Table | pa.RecordBatch, added: pa.Table, rows: NDArray[np.integer] | None
) -> pa.Table | pa.RecordBatch:
    if rows is not None:
        columns = [take_rows(column, rows) for column in table.columns]
        table = type(table).from_arrays(columns, schema=table.schema)
    is_batch = isinstance(table, pa.RecordBatch)
    for field, column in zip(added.schema, added.columns, strict=True):
        table = table.append_column(field, column.combine_chunks() if is_batch else column)
    if not table.schema.metadata:
        return table
    return table.replace_schema_metadata(true_metadata(table.schema, len(table)))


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
        elif extension_name(column.type) == INTERVAL and column.null_count:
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


def _pandas_columns(table: pa.Table, index: "pandas.Index") -> "pandas.DataFrame":
    """Nullable types keep integers and booleans what they are beside a row with no zone."""
    import pandas

    text = pandas.api.types.pandas_dtype("str")  # Before pandas 3, it reads no Arrow.
    texts = (pa.string(), pa.large_string())
    dtypes = [text if kind in texts else _nullable_type(kind) for kind in table.schema.types]
    if not all(hasattr(dtype, "__from_arrow__") for dtype in dtypes):
        return _to_pandas(table, nullable=True).set_axis(index)
    # The same columns, without the fixed cost of `to_pandas`.
    cells = zip(table.column_names, dtypes, table.columns, strict=True)
    columns = {name: _pandas_array(column, dtype) for name, dtype, column in cells}
    return pandas.DataFrame(columns, index=index, copy=False)


def _pandas_array(column: pa.ChunkedArray, dtype: "ExtensionDtype") -> "ExtensionArray":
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


def _nullable_type(kind: pa.DataType) -> "ExtensionDtype | None":
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return sys.modules["pandas"].api.types.pandas_dtype(nullable_name(kind))
    return None
