"""Zones from a table: a column of WKT or WKB, or the centres of circles."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ringfence.cells.geometry.feature_tables import BATCH_ZONES, NoGeometryError, gather, read_arrow
from ringfence.cells.geometry.features import Features, no_outlines
from ringfence.cells.names import listing
from ringfence.coordinates.crs import WGS84
from ringfence.coordinates.resolve import ReadOptions, lay_out
from ringfence.core.outlines import check_limits
from ringfence.errors import InputError, Option, naming
from ringfence.formats.dataset import is_parquet, is_table
from ringfence.formats.gdal.datasets import local_path
from ringfence.formats.parquet.geoparquet import parquet_geometry
from ringfence.formats.whole_table import read_table

_TABLES = {".csv", ".tsv", ".psv", ".txt", ".wkt", ".xlsx", ".xls", ".ods"}
_TABLES |= {".arrow", ".feather", ".zip"}


def is_table_of_zones(path: str) -> bool:
    """By its name, under any packing such as .gz."""
    name = Path(Path(path).name.lower())
    unpacked = Path(name.stem) if name.suffix in (".gz", ".bz2", ".zst") else name
    return is_parquet(path) or (unpacked.suffix in _TABLES and is_table(path))


def read_table_file(
    path: str, layer: str | None, *, encoding: str | None, circles: bool
) -> Features:
    local_path(path)
    if is_parquet(path) and (features := _read_geoparquet(path, layer)):
        return features
    table, notes = read_table(path, layer=layer, encoding=encoding)
    with naming(path):
        return features_of_table(table, circles=circles).noting(*notes)


def features_of_table(table: pa.Table, *, circles: bool) -> Features:
    """`circles` says that a radius was given, which no column then need hold."""
    check_limits(zones=len(table))
    if not len(table):
        raise InputError("it has no rows")
    try:
        return read_arrow(table)
    except NoGeometryError:
        circles = circles or "radius" in (name.strip().casefold() for name in table.column_names)
    names = listing(table.column_names)
    try:
        layout = lay_out(table, ReadOptions())
    except InputError:
        wanted = "a pair such as lon and lat" if circles else "WKT or WKB"
        raise InputError(f"it has no polygons: among {names}, no column holds {wanted}") from None
    if not circles:
        raise InputError(
            f"it has points and no polygons, in the columns {names}. POINTS comes before ZONES. "
            "For circles round these points, give ",
            Option("radius"),
        )
    points = np.column_stack(layout.batch(table)[1:3])
    if np.isnan(points).any(axis=1).all():
        raise InputError("no row has usable coordinates")
    crs = layout.crs or (WGS84 if layout.lonlat else None)
    return Features(no_outlines(len(table)), table, crs, points=points)


def _read_geoparquet(path: str, layer: str | None) -> Features | None:
    """None for a file that declares no geometry."""
    import pyarrow.parquet as pq

    with naming(path), Path(path).open("rb") as stream:
        if layer is not None:
            raise InputError("Parquet has no layers: leave out ", Option("layer"))
        try:
            file = pq.ParquetFile(stream)
            check_limits(zones=file.metadata.num_rows)
            geometry = parquet_geometry(file)
            return geometry and gather(file.schema_arrow, file.iter_batches(BATCH_ZONES), geometry)
        except pa.ArrowNotImplementedError as error:
            raise InputError(f"Arrow cannot read it: {error}") from error
        except pa.ArrowInvalid as error:
            raise InputError(f"it is cut off, damaged or not Parquet ({error})") from error
