from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest

from ringfence.coordinates.resolve import PointSchema
from ringfence.formats.dataset import open_points
from ringfence.formats.paths import find_files
from ringfence.jobs.options import PlaneOptions


class Read(NamedTuple):
    table: pa.Table
    points: list  # None for a row without coordinates.
    notes: str
    layout: PointSchema
    batches: list


@pytest.fixture
def read(tmp_path):
    """Read a file of this content, or a path, as the jobs do."""

    def read(content, name="points.csv", *, rows=1000, **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        reading = PlaneOptions(**options).reading()
        with open_points(find_files(str(path)), reading, root=str(path)) as source:
            batches = [piece.load() for piece in source.pieces(rows, None)]
            notes = " ".join(map(str, source.notes))
        pairs = [pair for b in batches for pair in zip(b.x.tolist(), b.y.tolist(), strict=True)]
        points = [None if np.isnan(pair).any() else pair for pair in pairs]
        tables = [batch.table for batch in batches]
        table = pa.concat_tables(tables or [source.layout.schema.empty_table()])
        return Read(table, points, notes, source.layout, tables)

    return read


@pytest.fixture
def faults():
    return Path(__file__).parents[2] / "data" / "faults"
