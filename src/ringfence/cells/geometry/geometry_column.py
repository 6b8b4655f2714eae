"""A table's column of geometry: what its metadata declares, and its cells as shapely geometry."""

import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.geometry.features import CrsAtEpoch
from ringfence.cells.geometry.geojson import MAX_NESTING
from ringfence.cells.text_buffers import one_array
from ringfence.core.arrays import ObjectArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputError

LONLAT = "EPSG:4326"
#: How a cell starts in each form of text.
WKT = (
    r"(?i)^(SRID=\d+\s*;\s*)?((MULTI)?(POINT|LINESTRING|POLYGON|SURFACE|CURVE)|LINEARRING"
    r"|GEOMETRYCOLLECTION|CURVEPOLYGON)\s*Z?M?\s*(\(|EMPTY)"
)
HEX_WKB = r"(?i)^(\\x|0x)?(01[0-9a-f]{4}00[2468ace0]0|00[2468ace0]000[0-9a-f]{4})[0-9a-f]{8}"
GEOJSON = r'^\{.*"(coordinates|geometries)"'

_NESTED = ("point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon")
_EDGES = ("planar", "spherical", "vincenty", "thomas", "andoyer", "karney")
_MISSING = ["", "null", "na", "n/a", "#n/a", "nan", "none", "\\n"]
_TOO_DEEP = {
    pa.large_string(): r"(?i)^\s*(SRID=\d+\s*;\s*|\\x|0x)?"
    r"(GEOMETRYCOLLECTION[\sZM]*\(\s*|0107000000.{8}|0000000007.{8})" + f"{{{MAX_NESTING + 1}}}",
    pa.large_binary(): rf"(?s)^((\x01\x07\0\0\0|\0\0\0\0\x07)....){{{MAX_NESTING + 1}}}",
}
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class CurveError(InputError):
    """Geometry with arcs, which shapely does not read."""


class DamagedGeometryError(InputError):
    """A cell that is no geometry."""


class GeometryColumn(NamedTuple):
    """The main geometry of a table. `crs` is None where it is unknown.

    `covering` names the column of bounding boxes, which is an index and no attribute. `edges` and
    `oriented` are as in `Features`.
    """

    name: str
    encoding: str = "wkb"
    crs: Any = None
    covering: str | None = None
    edges: str = "planar"
    oriented: bool = False

    def to_shapely(self, column: pa.Array | pa.ChunkedArray, first_row: int = 0) -> ObjectArray:
        """The column's geometries, with None for a null."""
        if self.encoding in _NESTED:
            return _parse_nested(plain_cells(column), self.encoding)
        return parse_cells(column, first_row)


def geometry_column(schema: pa.Schema) -> GeometryColumn | None:
    """What the table's GeoParquet or GeoArrow metadata says, or None if it has neither."""
    try:
        column = _geoparquet(schema) or next(filter(None, map(_geoarrow, schema)), None)
    except _DAMAGE as error:
        raise InputError("its GeoParquet or GeoArrow metadata is damaged") from error
    if column and column.encoding not in ("wkb", "wkt", *_NESTED):
        raise InputError(f"its geometry has the unknown encoding {column.encoding[:40]!r}")
    if column and column.edges not in _EDGES:
        raise InputError(f"its geometry has edges of the unknown kind {column.edges[:40]!r}")
    return column


def _geoparquet(schema: pa.Schema) -> GeometryColumn | None:
    if b"geo" not in (schema.metadata or {}):
        return None
    metadata = json.loads(schema.metadata[b"geo"])
    if (name := metadata["primary_column"]) not in schema.names:  # It has since been dropped.
        return None
    column = metadata["columns"][name]
    crs, epoch = crs_text(column.get("crs", LONLAT)), column.get("epoch")
    return GeometryColumn(
        name,
        column["encoding"].lower(),
        crs if crs is None or epoch is None else CrsAtEpoch.of(crs, epoch),
        column["covering"]["bbox"]["xmin"][0] if "covering" in column else None,
        (column.get("edges") or "planar").lower(),
        column.get("orientation") == "counterclockwise",
    )


def _geoarrow(field: pa.Field) -> GeometryColumn | None:
    if isinstance(field.type, pa.ExtensionType):
        name, text = field.type.extension_name, field.type.__arrow_ext_serialize__()
    else:
        name = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
        text = (field.metadata or {}).get(b"ARROW:extension:metadata")
    if not name.startswith(("geoarrow.", "ogc.wkb")):
        return None
    declared = json.loads(text or "{}")
    crs, edges = crs_text(declared.get("crs")), (declared.get("edges") or "planar").lower()
    return GeometryColumn(field.name, name.partition(".")[2], crs, edges=edges)


def crs_text(crs: Any) -> str | None:
    """A CRS from JSON metadata, by its code if it is WGS 84, which saves loading pyproj."""
    match crs:
        case {"id": {"authority": "EPSG", "code": 4326} | {"authority": "OGC", "code": "CRS84"}}:
            return LONLAT
        case None | str():
            return crs
    return json.dumps(crs)


def plain_cells(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, with text and bytes in their large types, and no extension or dictionary."""
    parts = [getattr(part, "storage", part) for part in getattr(column, "chunks", [column])]
    cells = pa.chunked_array(parts, getattr(column.type, "storage_type", column.type))
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        kind = pa.large_string()
    elif kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
        kind = pa.large_binary()
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(pa.dictionary(pa.int64(), kind))
    return one_array(cells.cast(kind))


def tidy_text(cells: pa.Array) -> pa.Array:
    """Trimmed text, with null for the usual ways of writing that there is no value."""
    cells = pc.utf8_trim_whitespace(pc.replace_substring(cells, "\xa0", " "))
    start = pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, 5))
    return pc.if_else(pc.is_in(start, pa.array(_MISSING, cells.type)), None, cells)


def parse_cells(column: pa.Array | pa.ChunkedArray, first_row: int = 0) -> ObjectArray:
    """WKB, or text of any form, as shapely geometry. A null gives None. Open rings are closed."""
    import shapely

    cells = plain_cells(column)
    refuse_deep_nesting(cells)
    try:
        with np.errstate(invalid="ignore"):  # A NaN vertex gets its own message later.
            if cells.type == pa.large_string():
                geometries = _parse_text(cells := tidy_text(cells))
            else:
                geometries = shapely.from_wkb(cells.to_numpy(False), on_invalid="fix")
    except TypeError as error:
        raise InputError("its geometry column does not hold WKB") from error
    except NotImplementedError as error:
        raise CurveError("its geometry has curved edges") from error
    for row in np.flatnonzero(shapely.is_missing(geometries) & cells.is_valid().to_numpy(False)):
        start = f": {cell[:40]!r}" if isinstance(cell := cells[row].as_py(), str) else ""
        raise DamagedGeometryError(f"feature {first_row + row} has a damaged geometry{start}")
    return geometries


def refuse_deep_nesting(cells: pa.Array) -> None:
    """GEOS parses collections by recursion, and crashes on many thousands of levels."""
    if pattern := _TOO_DEEP.get(cells.type):
        if pc.any(pc.match_substring_regex(cells, pattern)).as_py():
            raise InputError(f"collections are nested past the limit of {MAX_NESTING}")


def _parse_text(cells: pa.Array) -> ObjectArray:
    import shapely

    def rows(pattern: str) -> tuple[Any, pa.Array]:
        fits = pc.match_substring_regex(cells, pattern).fill_null(False)
        return fits.to_numpy(False), cells.filter(fits)

    def after(prefix: str, text: pa.Array) -> ObjectArray:
        return pc.replace_substring_regex(text, prefix, "", max_replacements=1).to_numpy(False)

    geometries = np.full(len(cells), None, object)
    where, text = rows(HEX_WKB)
    geometries[where] = shapely.from_wkb(after(r"(?i)^(\\x|0x)", text), on_invalid="fix")
    where, text = rows(r"^\{")
    geometries[where] = shapely.from_geojson(text.to_numpy(False), on_invalid="ignore")
    where, text = rows(WKT)
    parsed = shapely.from_wkt(after(r"(?i)^SRID=\d+\s*;", text), on_invalid="fix")
    srids = pc.struct_field(pc.extract_regex(text, r"(?i)^SRID=(?P<code>\d{1,9})\b"), "code")
    if srids.null_count < len(srids):
        parsed = shapely.set_srid(parsed, srids.cast(pa.int32()).fill_null(0).to_numpy())
    geometries[where] = parsed
    return geometries


def _parse_nested(column: pa.Array, encoding: str) -> ObjectArray:
    """GeoArrow's lists of lists of x and y."""
    import shapely

    level, starts = column, []
    try:
        while not (pa.types.is_struct(level.type) or pa.types.is_fixed_size_list(level.type)):
            starts.append(offsets(level.value_lengths().fill_null(0).to_numpy()))
            level = level.flatten()
        if pa.types.is_struct(level.type):
            axes = [level.field(axis) for axis in "xy"]
        else:
            axes = [pc.list_element(level, axis) for axis in (0, 1)]
        points = np.column_stack([axis.to_numpy(False) for axis in axes])
        kind = shapely.GeometryType[encoding.upper()]
        geometries = shapely.from_ragged_array(kind, points, tuple(reversed(starts)) or None)
    except (AttributeError, KeyError, ValueError, shapely.errors.GEOSException) as error:
        raise InputError(f"its geometry is not the {encoding} that it claims ({error})") from error
    geometries[column.is_null().to_numpy(False)] = None
    return geometries
