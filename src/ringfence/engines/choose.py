"""Tables that come in parts: Dask, Polars' lazy frames, DuckDB, Spark and Arrow streams.

None of these libraries is imported until the caller has handed over one of its tables.
"""

from typing import Any

import pyarrow as pa

from ringfence.engines.arrow_stream import StreamEngine
from ringfence.engines.dask_frames import DaskEngine
from ringfence.engines.duckdb_relation import DuckDBEngine
from ringfence.engines.frames import is_instance
from ringfence.engines.polars_lazy import PolarsEngine
from ringfence.engines.spark_frame import SparkEngine
from ringfence.engines.steps import Engine


def engine_of(table: Any) -> Engine:
    """The engine of a table that is not in memory."""
    if is_instance(table, "dask.dataframe", "DataFrame"):
        return DaskEngine(table)
    if is_instance(table, "polars", "LazyFrame"):
        return PolarsEngine(table)
    if is_instance(table, "duckdb", "DuckDBPyRelation"):
        return DuckDBEngine(table)
    if is_instance(table, "pyspark.sql", "DataFrame"):
        return SparkEngine(table)
    if hasattr(table, "__arrow_c_stream__"):
        return StreamEngine(pa.RecordBatchReader.from_stream(table))
    raise TypeError(
        "expected a pandas, Polars, Arrow, Dask, DuckDB or Spark table, or an Arrow stream, "
        f"not {type(table).__name__}"
    )
