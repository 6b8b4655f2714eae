"""The output formats, by extension."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ringfence.coordinates.crs import WGS84, parse_crs
from ringfence.errors import InputError, Option
from ringfence.formats.results import convert
from ringfence.formats.results.result import ResultSchema, Writer


class Format(NamedTuple):
    """A format, and the conversions on the way to it. It can be pickled."""

    suffix: str
    plain_writer: Callable[[ResultSchema], Writer]
    is_map: bool = False  # Whether every row needs a geometry.
    is_typed: bool = True  # Whether it tells numbers from text.
    to_crs: Any = None
    infer_types: bool = False

    def writer(self, form: ResultSchema) -> Writer:
        new_writer = self.plain_writer
        if self.infer_types:
            new_writer = partial(convert.InferringWriter, new_writer=new_writer)
        if self.to_crs is None:
            return new_writer(form)
        return convert.ReprojectingWriter(form, new_writer=new_writer, to_crs=self.to_crs)

    def check_crs(self, crs: Any) -> None:
        """Refuse now what `writer` would, for a job that makes its writer after the work."""
        if self.to_crs is not None:
            convert.check_source(crs, self.to_crs)


# Each writer's libraries load only when it is used: start-up is most of a small job.
def _csv(form: ResultSchema) -> Writer:
    from ringfence.formats.csv.writer import CsvWriter

    return CsvWriter(form)


def _tsv(form: ResultSchema) -> Writer:
    from ringfence.formats.csv.writer import TsvWriter

    return TsvWriter(form)


def _parquet(form: ResultSchema) -> Writer:
    from ringfence.formats.parquet.writer import ParquetWriter

    return ParquetWriter(form)


def _geojson(form: ResultSchema) -> Writer:
    from ringfence.formats.json.writer import GeoJsonWriter

    return GeoJsonWriter(form)


def _geopackage(form: ResultSchema) -> Writer:
    from ringfence.formats.gdal.writer import GeoPackageWriter

    return GeoPackageWriter(form)


def _flatgeobuf(form: ResultSchema) -> Writer:
    from ringfence.formats.gdal.writer import FlatGeobufWriter

    return FlatGeobufWriter(form)


def _shapefile(form: ResultSchema) -> Writer:
    from ringfence.formats.shapefile.writer import ShapefileWriter

    return ShapefileWriter(form)


def _kml(form: ResultSchema) -> Writer:
    from ringfence.formats.kml.writer import KmlWriter

    return KmlWriter(form)


def _xlsx(form: ResultSchema) -> Writer:
    from ringfence.formats.excel.writer import XlsxWriter

    return XlsxWriter(form)


def _json_lines(form: ResultSchema) -> Writer:
    from ringfence.formats.json.writer import JsonLinesWriter

    return JsonLinesWriter(form)


def _arrow(form: ResultSchema) -> Writer:
    from ringfence.formats.arrow import ArrowWriter

    return ArrowWriter(form)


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
    Format(".fgb", _flatgeobuf, is_map=True),
    Format(".shp", _shapefile, is_map=True),
    Format(".kml", _kml, is_map=True, to_crs=WGS84),
    Format(".xlsx", _xlsx),
    Format(".jsonl", _json_lines),
    Format(".arrow", _arrow),
    Format(".feather", _arrow),
)


def format_of(
    path: Path | None, *, default: Format, to_crs: Any = None, infer_types: bool = False
) -> Format:
    """The format that a path names, with a writer that does these conversions."""
    found = _named_by(path, default)
    found = found._replace(infer_types=bool(infer_types) and found.is_typed)
    if to_crs is None:
        return found
    convert.check_target(to_crs)
    if found.to_crs and not parse_crs(to_crs).equals(found.to_crs, ignore_axis_order=True):
        raise InputError(
            f"{path}: this format is always in {found.to_crs}. Leave out ",
            Option("to_crs"),
            ", or write .gpkg, .shp, .fgb, .geojson or .parquet",
        )
    return found._replace(is_map=True, to_crs=to_crs)


def _named_by(path: Path | None, default: Format) -> Format:
    if path is None or (not path.suffix and path.exists() and not path.is_file()):
        return default
    for known in _FORMATS:
        if path.name.lower().endswith(known.suffix):
            return known
    suffixes = ", ".join(known.suffix for known in _FORMATS)
    raise InputError(f"{path}: the extension gives the format, and must be one of {suffixes}")
