"""The output formats, by extension."""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ringfence.errors import InputError
from ringfence.files.results import Form, Writer


class Format(NamedTuple):
    suffix: str
    module: str
    writer_class: str

    @property
    def is_map(self) -> bool:
        """Whether every row needs a geometry."""
        return self.module == "map_writers"

    def writer(self, form: Form) -> Writer:
        return getattr(import_module(f"ringfence.files.{self.module}"), self.writer_class)(form)


CSV = Format(".csv", "csv_writer", "CsvWriter")
PARQUET = Format(".parquet", "parquet_writer", "ParquetWriter")
GEOJSON = Format(".geojson", "map_writers", "GeoJsonWriter")

_FORMATS = (
    CSV,
    CSV._replace(suffix=".csv.gz"),
    CSV._replace(suffix=".txt"),
    Format(".tsv", "csv_writer", "TsvWriter"),
    PARQUET,
    PARQUET._replace(suffix=".geoparquet"),
    GEOJSON,
    GEOJSON._replace(suffix=".json"),
    Format(".gpkg", "map_writers", "GeoPackageWriter"),
)


def format_of(path: Path | None, *, default: Format) -> Format:
    if path is None or (not path.suffix and path.exists() and not path.is_file()):
        return default
    for known in _FORMATS:
        if path.name.lower().endswith(known.suffix):
            return known
    suffixes = ", ".join(known.suffix for known in _FORMATS)
    raise InputError(f"{path}: the extension gives the format, and must be one of {suffixes}")
