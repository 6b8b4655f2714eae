"""The table of file formats. To add one, write its module and give it a row here.

A reader or writer is named as "module:name" within this package, and is imported when a file
needs it, since start-up is most of a small job.
"""

import re
from importlib import import_module
from pathlib import PurePath
from typing import Any, NamedTuple

from ringfence.errors import InputError


class Format(NamedTuple):
    """A format has `rows` if a file is one table, `layers` if it is a map, or else a `refusal`."""

    suffixes: tuple[str, ...]
    magic: bytes | None = None  # A pattern for a file's first bytes.
    rows: str | None = None  # (InputFile, ReadOptions) -> Source
    layers: str | None = None  # (InputFile) -> Sequence[Layer]
    refusal: str | None = None
    is_text: bool = False  # Text may lack its magic, as it does in UTF-16.
    counts_rows: bool = False  # Whether a file states how many rows it has.
    sidecars: tuple[str, ...] = ()  # The suffixes of the files that go with one.
    writer: str | None = None  # (ResultSchema) -> Writer
    written_as: tuple[str, ...] = ()
    needs_geometry: bool = False  # Whether every row that is written needs one.
    is_typed: bool = True  # Whether it tells numbers from text.
    only_crs: str | None = None

    def starts(self, head: bytes) -> bool:
        return self.magic is not None and re.match(self.magic, head, re.DOTALL) is not None


_XML = rb"(\xef\xbb\xbf)?\s*(?=<)"
_SQLITE = b"SQLite format 3"

CSV = Format(
    (".csv", ".psv", ".txt", ".dat", ".xyz", ".wkt"),
    rows="csv.reader:open_rows",
    is_text=True,
    writer="csv.writer:CsvWriter",
    written_as=(".csv", ".csv.gz", ".txt"),
    is_typed=False,
)
TSV = CSV._replace(suffixes=(".tsv",), writer="csv.writer:TsvWriter", written_as=(".tsv",))
PARQUET = Format(
    (".parquet", ".geoparquet", ".pq", ".parq"),
    b"PAR1",
    rows="parquet.reader:open_rows",
    counts_rows=True,
    writer="parquet.writer:ParquetWriter",
    written_as=(".parquet", ".geoparquet"),
)
ARROW = Format(
    (".arrow", ".feather", ".arrows"),
    rb"ARROW1\0\0|\xff\xff\xff\xff",
    rows="arrow:open_rows",
    writer="arrow:ArrowWriter",
    written_as=(".arrow", ".feather"),
)
EXCEL = Format(
    (".xlsx",),
    rb"PK\x03\x04",
    rows="excel.reader:open_rows",
    writer="excel.writer:XlsxWriter",
    written_as=(".xlsx",),
)
ZIP = Format((".zip", ".kmz", ".shz"), EXCEL.magic)  # It is unpacked, and never read itself.
JSON = Format(
    (".json", ".geojson", ".topojson", ".tmj"),
    # A header such as [id],[lon],[lat] and rows such as [0, 5] are not taken for JSON.
    rb'(\xef\xbb\xbf)?[\s\x1e]*(\{\s*["}]|\[\s*[\[{\]])',
    layers="json.reader:json_layers",
    is_text=True,
    writer="json.writer:GeoJsonWriter",
    written_as=(".geojson", ".json"),
    needs_geometry=True,
)
JSON_LINES = JSON._replace(
    suffixes=(".jsonl", ".ndjson", ".geojsonl", ".geojsons"),
    writer="json.writer:JsonLinesWriter",
    written_as=(".jsonl",),
    needs_geometry=False,
)
SHAPEFILE = Format(
    (".shp",),
    rb"\0\0\x27\x0a",
    layers="shapefile:shapefile_layers",
    counts_rows=True,
    # Its own parts, then the indexes and notes that GIS programs add.
    sidecars=(
        *(".shx", ".dbf", ".prj", ".cpg"),
        *(".qpj", ".qix", ".sbn", ".sbx", ".fbn", ".fbx", ".ain", ".aih", ".ixs", ".mxs"),
        ".shp.xml",
    ),
    writer="shapefile:ShapefileWriter",
    written_as=(".shp",),
    needs_geometry=True,
)
GEODATABASE = Format((".gdb",), layers="gdal.drivers:database_layers")  # A folder.

FORMATS = (
    CSV,
    TSV,
    PARQUET,
    ARROW,
    EXCEL,
    ZIP,
    JSON,
    JSON_LINES,
    SHAPEFILE,
    GEODATABASE,
    Format(
        (".sqlite", ".sqlite3"),
        _SQLITE,
        layers="sqlite:sqlite_layers",
        sidecars=(".sqlite-wal", ".sqlite-shm", ".sqlite-journal"),
    ),
    Format(
        (".gpkg",),
        _SQLITE,
        layers="gdal.drivers:database_layers",
        counts_rows=True,
        sidecars=(".gpkg-wal", ".gpkg-shm", ".gpkg-journal", ".gpkg.aux.xml"),
        writer="gdal.writer:GeoPackageWriter",
        written_as=(".gpkg",),
        needs_geometry=True,
    ),
    Format(
        (".fgb",),
        rb"fgb[\x00-\x09]",
        layers="gdal.reader:gdal_layers",
        counts_rows=True,
        writer="gdal.writer:FlatGeobufWriter",
        written_as=(".fgb",),
        needs_geometry=True,
    ),
    Format(
        (".kml",),
        _XML + b".*<kml",
        layers="kml:kml_layers",
        is_text=True,
        writer="kml:KmlWriter",
        written_as=(".kml",),
        needs_geometry=True,
        only_crs="EPSG:4326",
    ),
    Format((".gpx",), _XML + b".*<gpx", layers="gdal.drivers:xml_layers", is_text=True),
    Format((".tmx",), _XML + b".*<map [^>]*tilewidth", layers="tiled:tmx_layers", is_text=True),
    Format((".gml",), _XML + b".*opengis.net/gml", layers="gdal.drivers:xml_layers", is_text=True),
    Format(
        (".tab",),
        layers="gdal.drivers:tab_layers",
        counts_rows=True,
        sidecars=(".dat", ".dbf", ".map", ".id", ".ind"),
    ),
    Format((".mif",), layers="gdal.drivers:mif_layers", sidecars=(".mid",)),
    Format((".dxf",), layers="gdal.drivers:dxf_layers"),
    Format(
        (".xls", ".xlsb", ".ods", ".numbers"),
        refusal="this kind of spreadsheet is not read. Save it as .xlsx or CSV",
    ),
    Format(
        (),
        rb"\xd0\xcf\x11\xe0",
        refusal="it is an old workbook, or has a password. Save it as plain .xlsx or CSV",
    ),
    Format((".dbf", ".shx", ".prj"), refusal="it is only a part of a Shapefile. Give the .shp"),
    Format(
        (".vrt",),
        _XML + b".*<OGRVRTDataSource",
        refusal="it refers to another data source, which is never followed. Give that file",
    ),
    # A header such as PARENT_ID starts with these letters too.
    Format((), rb"PARE(?![\w ,;\t]{2})", refusal="it is encrypted Parquet, which is not read"),
    Format(
        (),
        rb"II[*+]\0|MM\0[*+]|\x89PNG|\xff\xd8\xff",
        refusal="it is an image or a raster, which has no rows or polygons. For a raster of "
        "labels, read its array and give that to rf.label_polygons",
    ),
    Format(
        (),
        rb"\x89HDF|CDF[\1\2\5]",
        refusal="it is NetCDF or HDF5, which is not read. Open it with xarray, and save a table",
    ),
    Format(
        (),
        rb"[\x0c\x0e].{7}\.FIT|" + _XML + b".*<TrainingCenterDatabase",
        refusal="it is a FIT or TCX activity, which is not read. Export it as GPX",
    ),
    Format(
        (),
        _XML + rb"(?i:<!doctype html|<html)",
        refusal="it is a web page, and not the file. Use the address that downloads the data",
    ),
    Format((), b"FEA1", refusal="it is Feather version 1. Save it again as Feather or Parquet"),
    Format((), rb"\xfd7zXZ", refusal="it is packed with xz. Unpack it first"),
    Format((), rb"7z\xbc\xaf", refusal="it is packed with 7-Zip. Unpack it first"),
    Format(
        (),
        b"version https://git-lfs",
        refusal="it is a Git LFS pointer, and not the file. Run git lfs pull",
    ),
)

_BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}


def load(reference: str) -> Any:
    """The reader or writer that a row of the table names."""
    module, name = reference.split(":")
    return getattr(import_module(f"{__package__}.{module}"), name)


def unpacked_name(name: str) -> str:
    """A file's name without the suffix of its compression."""
    return re.sub(r"(?i)\.(gz|bz2|zstd?)$", "", name)


def suffix_of(name: str | PurePath) -> str:
    """In lower case, and under any compression."""
    return PurePath(unpacked_name(str(name))).suffix.lower()


def format_named(name: str | PurePath) -> Format | None:
    return _BY_SUFFIX.get(suffix_of(name))


def identify(name: str, head: bytes) -> Format:
    """The format of a file that starts with `head`. What nothing else claims is delimited text.

    Content overrules the name of a table. It overrules the name of a map only if it is JSON,
    because a map may have sidecars, which are found by its name.
    """
    named = format_named(name) or CSV
    if named.refusal:
        raise InputError(named.refusal)
    found = next((each for each in (named, *FORMATS) if each.starts(head)), None)
    if found is None:
        fits = named.is_text or named.magic is None
    else:
        fits = found in (named, JSON) or not named.layers or bool(found.refusal)
    if not fits:
        raise InputError(
            f"it is not the {suffix_of(name)} file that its name says, and starts with "
            f"{head[:40]!r}. Rename it for what it holds"
        )
    if found and found.refusal:
        raise InputError(found.refusal)
    return found or named
