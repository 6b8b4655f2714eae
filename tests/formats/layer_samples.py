"""What the tests of zone files and of layers of points share."""

from pathlib import Path

import geopandas
import numpy as np
import pyarrow as pa

from ringfence.coordinates.resolve import ReadOptions
from ringfence.formats.dataset import open_points
from ringfence.formats.paths import find_files

DATA = Path(__file__).parents[1] / "data" / "maps"


def read_points(path, **options):
    """A file's table, and its points as a list."""
    with open_points(find_files(str(path)), ReadOptions(**options), root=str(path)) as source:
        batches = [piece.load() for piece in source.pieces(1000, None)]
        table = pa.concat_tables([source.layout.schema.empty_table(), *(b.table for b in batches)])
    return table, [point for b in batches for point in np.column_stack(b[1:3]).tolist()]


def save(path, geometries, fields=None, crs=4326, **options):
    frame = geopandas.GeoDataFrame(fields or {}, geometry=list(geometries), crs=crs)
    (frame.to_parquet if path.suffix == ".parquet" else frame.to_file)(path, **options)
    return path
