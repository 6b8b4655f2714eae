"""pandas, Polars and Arrow tables behind one interface. Neither library is imported from here."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from ringfence.files.arrow.column_names import find_column
from ringfence.files.arrow.geoparquet import geometry_column
from ringfence.files.points.source import ReadOptions, Source, lay_out, table_source, take_rows

_SAMPLE_ROWS = 1000


class ArrowFrame:
    def __init__(self, table: Any) -> None:
        self.table = table

    def source(self, options: ReadOptions, keep: Sequence[str] = ()) -> Source:
        """The coordinates and the columns in `keep`. No other column is converted."""
        names = self.names
        geometry, crs = self._geometry() if options.columns.x is None else (None, None)
        coordinates = options.columns.find(names)[:2] if geometry is None else [geometry]
        columns = [pa.nulls(len(self.table))] * len(names)
        for at in [find_column(names, name) for name in keep]:
            columns[at] = self._column(at)
        for at in coordinates:
            columns[at] = self._coordinates(at)
        table = pa.table(columns, names=names)
        layout = lay_out(table[:_SAMPLE_ROWS], options, geometry=geometry, geometry_crs=crs)
        return table_source(table, layout)

    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        """A new table: these rows of this one (None for all), with more columns."""
        table = self.table
        if rows is not None:
            columns = [take_rows(column, rows) for column in table.columns]
            table = type(table).from_arrays(columns, schema=table.schema)
        for field, column in zip(added.schema, added.columns, strict=True):
            whole = isinstance(table, pa.RecordBatch)
            table = table.append_column(field, column.combine_chunks() if whole else column)
        return table

    def same_kind(self, result: pa.Table) -> Any:
        return result

    @property
    def names(self) -> list[str]:
        return self.table.schema.names

    def _geometry(self) -> tuple[int | None, Any]:
        column = geometry_column(self.table.schema)
        return (None, None) if column is None else (self.names.index(column.name), column.crs)

    def _column(self, at: int) -> Any:
        return self.table.column(at)

    def _coordinates(self, at: int) -> Any:
        return self._column(at)


class PolarsFrame(ArrowFrame):
    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        table = self.table if rows is None else self.table[rows]
        return table.hstack(self.same_kind(added))

    def same_kind(self, result: pa.Table) -> Any:
        return sys.modules["polars"].from_arrow(result)

    @property
    def names(self) -> list[str]:
        return self.table.columns

    def _geometry(self) -> tuple[int | None, Any]:
        return None, None

    def _column(self, at: int) -> Any:
        return self.table.to_series(at).to_arrow()


class PandasFrame(ArrowFrame):
    def appended(self, added: pa.Table, rows: NDArray[np.integer] | None) -> Any:
        table = self.table if rows is None else self.table.take(rows)
        # Nullable types keep integers and booleans what they are beside a row with no zone.
        more = added.to_pandas(types_mapper=_nullable_type).set_axis(table.index)
        return sys.modules["pandas"].concat([table, more], axis=1).__finalize__(table)

    def same_kind(self, result: pa.Table) -> Any:
        gaps = any(column.null_count for column in result.columns)
        frame = result.to_pandas(types_mapper=_nullable_type if gaps else None)
        if "geometry" in result.column_names:
            frame["geometry"] = shapely.from_wkb(frame["geometry"].to_numpy(object))
        return frame

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.table.columns]

    def _geometry(self) -> tuple[int | None, Any]:
        if not hasattr(type(self.table), "crs") or self.table.active_geometry_name is None:
            return None, None
        return self.table.columns.get_loc(self.table.active_geometry_name), self.table.crs

    def _column(self, at: int) -> Any:
        series = self.table.iloc[:, at]
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # Numbers and text in one column.
            return pa.array(series.astype("string"))

    def _coordinates(self, at: int) -> Any:
        series = self.table.iloc[:, at]
        if series.dtype.name == "geometry":
            return pa.array(shapely.to_wkb(np.asarray(series)), pa.binary())
        return self._column(at)


def wrap(table: Any) -> ArrowFrame:
    if isinstance(table, Mapping):
        return ArrowFrame(pa.table(dict(table)))
    if isinstance(table, pa.Table | pa.RecordBatch):
        return ArrowFrame(table)
    if is_instance(table, "pandas", "DataFrame"):
        return PandasFrame(table)
    if is_instance(table, "polars", "DataFrame"):
        return PolarsFrame(table)
    advice = "; call .collect() first" if is_instance(table, "polars", "LazyFrame") else ""
    raise TypeError(
        f"expected a pandas, Polars, Arrow or Dask table, not {type(table).__name__}{advice}"
    )


def is_instance(value: Any, module: str, name: str) -> bool:
    """Nothing can be an instance of a class whose module was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _nullable_type(kind: pa.DataType) -> Any:
    pandas = sys.modules["pandas"]
    if pa.types.is_integer(kind):
        return pandas.api.types.pandas_dtype(str(kind).title().replace("Ui", "UI"))
    return pandas.BooleanDtype() if pa.types.is_boolean(kind) else None
