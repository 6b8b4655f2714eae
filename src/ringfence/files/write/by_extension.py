"""The output formats, by extension."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ringfence.errors import (
    InputError,
)
from ringfence.files.write.result import ResultSchema, Writer


class Format(NamedTuple):
    suffix: str
    writer: Callable[[ResultSchema], Writer]
    is_map: bool = False  # Whether every row needs a geometry.
    is_typed: bool = True  # Whether it tells numbers from text.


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


CSV = Format(".csv", _csv, is_typed=False)
PARQUET = Format(".parquet", _parquet)
GEOJSON = Format(".geojson", _geojson, is_map=True)

_FORMATS = (
    CSV,
    CSV._replace(suffix=".csv.gz"),
    CSV._replace(suffix=".txt"),
    Format(".tsv", _tsv, is_typed=False),
    PARQUET,
    PARQUET._replace(suffix=".geoparquet"),
    GEOJSON,
    GEOJSON._replace(suffix=".json"),
    Format(".gpkg", _geopackage, is_map=True),
)


def format_of(
    path: Path | None, *, default: Format, to_crs: Any = None, infer_types: bool = False
) -> Format:
    """The format that a path names, with a writer that does these conversions."""
    found = _named_by(path, default)
    if to_crs is None and not infer_types:
        return found
    from ringfence.files.write import convert

    writer = found.writer
    if infer_types and found.is_typed:
        writer = partial(convert.InferringWriter, new_writer=writer)
    if to_crs is not None:
        convert.check_target(to_crs)
        writer = partial(convert.ReprojectingWriter, new_writer=writer, to_crs=to_crs)
    return found._replace(writer=writer, is_map=found.is_map or to_crs is not None)


def _named_by(path: Path | None, default: Format) -> Format:
    if path is None or (not path.suffix and path.exists() and not path.is_file()):
        return default
    for known in _FORMATS:
        if path.name.lower().endswith(known.suffix):
            return known
    suffixes = ", ".join(known.suffix for known in _FORMATS)
    raise InputError(f"{path}: the extension gives the format, and must be one of {suffixes}")
