import numpy as np
import pyarrow as pa
import pytest
import shapely

from ringfence.formats.output import output_format
from ringfence.formats.result import ResultSchema, Rows
from ringfence.jobs.to_crs import GeometryMover


@pytest.fixture
def save(tmp_path):
    """Write columns, and perhaps shapes, a few rows at a time. Gives the path and what was said."""

    def save(name, columns, shapes=None, *, crs="EPSG:4326", batch=2, **conversions):
        table, path = pa.table(columns), tmp_path / name
        file_format = output_format(path, default=".csv", **conversions)
        if shapes is not None:
            wkb = shapely.to_wkb(shapely.from_wkt(np.array(shapes, object)))
            wkb = pa.array(wkb, pa.binary())
            if file_format.to_crs:  # As a job would.
                mover = GeometryMover(crs, file_format.to_crs)
                wkb, crs = mover.move(wkb), mover.crs
            table = table.append_column("geometry", wkb)
        geometry = None if shapes is None else table.num_columns - 1
        form = ResultSchema(table.schema, pa.table({}), pa.schema([]), geometry, crs)
        writer = file_format.writer(form)
        parts = (table[start : start + batch] for start in range(0, len(table), batch))
        rows = (Rows(part.columns, np.full(len(part), -1), []) for part in parts)
        return path, " ".join(map(str, writer.save(map(writer.encode, rows), path)))

    return save
