import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ringfence.formats.parquet.writer import ParquetWriter
from ringfence.formats.result import ResultSchema, Rows


@pytest.mark.parametrize("sizes", [[], [0], [1], [3000, 0, 5], [40] * 14, [40] * 15, [2] * 130])
def test_batches_encoded_apart_read_as_one_file(tmp_path, sizes):
    count, rng = sum(sizes), np.random.default_rng(0)
    columns = {f"n{at}": rng.normal(size=count) for at in range(14)} | {
        "text": pa.array([f"é{row}" if row % 3 else None for row in range(count)], pa.string()),
        "same": pa.array(["a"] * count, pa.string()),
        "list": pa.array([[row] * (row % 3) for row in range(count)], pa.list_(pa.int64())),
    }
    own, keys = pa.table(columns), rng.integers(-1, 2, count)
    form = ResultSchema(own.schema, pa.table({"zone": [0, 1], "name": ["b", None]}), pa.schema([]))
    writer, ends, path = ParquetWriter(form), np.cumsum(sizes), tmp_path / "out.parquet"
    parts = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
    writer.save((writer.encode(Rows(own[part].columns, keys[part], [])) for part in parts), path)

    expected = form.table(Rows(own.columns, keys, []))
    assert pq.read_table(path).equals(expected)
    assert pl.read_parquet(path).equals(pl.from_arrow(expected))
    metadata = pq.read_metadata(path)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    assert [group.num_rows for group in groups] == [size for size in sizes if size]
    assert metadata.num_rows == count
    if count:
        assert max(group.column(0).statistics.max for group in groups) == columns["n0"].max()
