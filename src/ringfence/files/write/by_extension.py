"""The output formats, by extension."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ringfence.errors import (
    InputError,
)
from ringfence.files.write.result import ResultSchema, Writer


class Format(NamedTuple):
    suffix: str
    writer: Callable[[ResultSchema], Writer]
    is_map: bool = False  # Whether every row needs a geometry.


# Each writer's libraries load only when it is used: start-up is most of a small job.
def _csv(form: ResultSchema) -> Writer:
    from ringfence.files.write.csv_writer import CsvWriter

    return CsvWriter(form)


def _tsv(form: ResultSchema) -> Writer:
    from ringfence.files.write.csv_writer import TsvWriter

    return TsvWriter(form)


def _parquet(form: ResultSchema) -> Writer:
    from ringfence.files.write.parquet_writer import ParquetWriter

    return ParquetWriter(form)


def _geojson(form: ResultSchema) -> Writer:
    from ringfence.files.write.geojson_writer import GeoJsonWriter

    return GeoJsonWriter(form)


def _geopackage(form: ResultSchema) -> Writer:
    from ringfence.files.write.geopackage_writer import GeoPackageWriter

    return GeoPackageWriter(form)


CSV = Format(".csv", _csv)
PARQUET = Format(".parquet", _parquet)
GEOJSON = Format(".geojson", _geojson, is_map=True)

_FORMATS = (
    CSV,
    CSV._replace(suffix=".csv.gz"),
    CSV._replace(suffix=".txt"),
    Format(".tsv", _tsv),
    PARQUET,
    PARQUET._replace(suffix=".geoparquet"),
    GEOJSON,
    GEOJSON._replace(suffix=".json"),
    Format(".gpkg", _geopackage, is_map=True),
)


def format_of(path: Path | None, *, default: Format) -> Format:
    if path is None or (not path.suffix and path.exists() and not path.is_file()):
        return default
    for known in _FORMATS:
        if path.name.lower().endswith(known.suffix):
            return known
    suffixes = ", ".join(known.suffix for known in _FORMATS)
    raise InputError(f"{path}: the extension gives the format, and must be one of {suffixes}")
