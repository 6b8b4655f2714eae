"""A job's result as a table in memory, of the same library as the table that it was given."""

import sys
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ringfence.cells.columns import INT128, INTERVAL, UINT128, extension_name, is_text
from ringfence.cells.frames import Frame, Table, is_instance
from ringfence.cells.take_cells import take_rows
from ringfence.errors import InputError
from ringfence.formats.metadata import nullable_name, true_metadata
from ringfence.formats.output import with_inferred_types
from ringfence.formats.result import Summary
from ringfence.formats.source import Source
from ringfence.jobs.stream import Run

if TYPE_CHECKING:
    import pandas
    import polars
    from pandas.api.extensions import ExtensionArray, ExtensionDtype

    from ringfence.jobs.tag import TagJob

PandasCells: TypeAlias = "np.ndarray | ExtensionArray | pandas.Series"

_MOST_BLOCKS = 100  # pandas warns of a frame whose columns are in more separate arrays.


def tagged(job: "TagJob", frame: Frame, source: Source, run: Run) -> Table:
    """A new table: the rows of the frame that the job keeps, with the columns that it adds."""
    added, rows = job.columns(source, run, text_as_views=frame.library == "polars")
    table = frame.table
    if frame.library == "polars":
        return (table if rows is None else table[rows]).hstack(_to_polars(added))
    if frame.library == "pandas":
        table = table if rows is None else table.take(rows)
        more = _to_pandas(added, table.index, nullable=True)
        both = sys.modules["pandas"].concat([table, more], axis=1, ignore_index=True, sort=False)
        both.columns = _appended_labels(frame, added.schema.names)
        return both.__finalize__(table)
    return _appended_to_arrow(frame.to_arrow() if frame.library == "dict" else table, added, rows)


def summarised(like: Frame | None, summary: Summary, infer_types: bool) -> Table:
    """A job's result, as a table of the same library. pandas gets its geometry as shapely's."""
    table = with_inferred_types(summary.table()) if infer_types else summary.table()
    if like is None or like.library in ("arrow", "dict"):
        return table
    if like.library == "polars":
        return _to_polars(table)
    import pandas

    nullable = any(column.null_count for column in table.columns)
    frame = _to_pandas(
        table, pandas.RangeIndex(len(table)), nullable=nullable, has_geometry=summary.has_geometry
    )
    frame.columns = _pandas_labels(tuple(table.schema.names)).view()
    if not (summary.has_geometry and is_instance(like.table, "geopandas", "GeoDataFrame")):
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
    if not large:
        return polars.DataFrame(table)
    return polars.DataFrame(large_integers_as_text(table)).cast(large)


def _to_pandas(
    table: pa.Table, index: "pandas.Index", *, nullable: bool, has_geometry: bool = False
) -> "pandas.DataFrame":
    """The columns, labelled by their positions. `Table.to_pandas` is slower than a small job.

    `nullable` types keep integers and booleans what they are beside a row with no zone.
    """
    import pandas

    columns = [_pandas_cells(column, index, nullable) for column in table.columns]
    if has_geometry:
        import shapely

        columns[-1] = shapely.from_wkb(np.asarray(columns[-1], object))
    return pandas.DataFrame(dict(enumerate(columns)), index, copy=len(columns) > _MOST_BLOCKS)


def _pandas_cells(column: pa.ChunkedArray, index: "pandas.Index", nullable: bool) -> PandasCells:
    """The cells in memory of their own, since the user may write to them."""
    kind = column.type
    is_masked = nullable and (pa.types.is_integer(kind) or pa.types.is_boolean(kind))
    if (is_masked or is_text(kind)) and (dtype := _extension_dtype(kind)) is not None:
        is_integer = pa.types.is_integer(kind) and len(column)
        return _masked_integers(column, dtype) if is_integer else dtype.__from_arrow__(column)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.binary():
        return np.require(column.to_numpy(), requirements="W")
    # Python's objects hold large integers, and intervals beside a null, which pandas garbles.
    if kind in (INT128, UINT128):
        values = np.fromiter(map(int, column.drop_null().to_pylist()), object)
    elif extension_name(kind) == INTERVAL and column.null_count:
        values = column.drop_null().to_pandas().to_numpy(object)
    else:
        return column.to_pandas().copy().set_axis(index)
    objects = np.full(len(column), None)
    objects[np.asarray(column.is_valid(), bool)] = values
    return sys.modules["pandas"].Series(objects, index, dtype=object)


def _masked_integers(column: pa.ChunkedArray, dtype: "ExtensionDtype") -> "ExtensionArray":
    """pandas would copy them twice, and unpack their nulls a bit at a time."""
    bits, data = pa.concat_arrays(column.chunks).buffers()
    if bits is None:
        missing = np.zeros(len(column), bool)
    else:
        missing = np.unpackbits(~np.frombuffer(bits, np.uint8), None, len(column), "little")
    values = np.frombuffer(data, dtype.numpy_dtype, len(column))
    return dtype.construct_array_type()(values, missing.view(bool))


def _appended_labels(frame: Frame, names: list[str]) -> "pandas.Index":
    own, both = frame.table.columns, _pandas_labels((*frame.names, *names))
    if frame.labels == frame.names and own.name is None and own.dtype == both.dtype:
        return both.view()  # As nearly always. Appending takes a tenth of a small job.
    return own.append(_pandas_labels(tuple(names)))


@lru_cache(maxsize=64)
def _pandas_labels(names: tuple[str, ...]) -> "pandas.Index":
    return sys.modules["pandas"].Index(names)


@lru_cache(maxsize=64)
def _extension_dtype(kind: pa.DataType) -> "ExtensionDtype | None":
    """pandas' type for text, integers or booleans with nulls. It has none for text before 3.0."""
    name = "str" if is_text(kind) else nullable_name(kind)
    dtype = sys.modules["pandas"].api.types.pandas_dtype(name)
    return dtype if hasattr(dtype, "__from_arrow__") else None
