"""A table's column of geometry: what its metadata declares, and what its cells hold.

Any cell can be read by `geometries.decode`. The commonest forms have fast paths here, which make no
Python object for a row and leave every other cell to it.
"""

import contextlib
import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import Column, flat_cells, flat_type, holds_bytes, holds_text
from ringfence.cells.geometry.features import WGS84, CrsAtEpoch, CrsLike, Features
from ringfence.cells.geometry.geometries import CurveError as CurveError
from ringfence.cells.geometry.geometries import (
    Decoded,
    decode,
    decode_simple_wkb,
    features_of,
    points_of,
    srid_names,
    starts_like_geometry,
    type_name,
)
from ringfence.cells.geometry.wkb import from_hex, plain_polygons, uniform_points
from ringfence.core.arrays import FloatArray, ObjectArray
from ringfence.core.ragged import offsets
from ringfence.errors import InputError, within

_NESTED = ("point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon")
_EDGES = ("planar", "spherical", "vincenty", "thomas", "andoyer", "karney")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_NUMBER = r"-?\d+(?:\.\d*)?(?:[eE][+-]?\d\d?)?"
_WKT_POINT = (
    rf"^(?:SRID=(?P<srid>\d{{1,9}});)?POINT ?(?:Z ?)?\((?P<x>{_NUMBER}) (?P<y>{_NUMBER})"
    rf"(?: {_NUMBER})?\)$"
)
_COLLECTION = b"\7"  # A byte of the type of a collection in WKB, in either byte order.
_SAMPLE_CELLS = 16
_LONGEST_MISSING = len("null")

#: x and y, which are NaN for a cell that is not one point, and the CRSs that the cells name.
CellPoints = tuple[FloatArray, FloatArray, set[str]]


class GeometryColumn(NamedTuple):
    """The main geometry of a table. `crs` is None where it is unknown.

    `covering` names the column of bounding boxes, which is an index and no attribute. `edges` and
    `oriented` are as in `Features`.
    """

    name: str
    encoding: str = "wkb"
    crs: CrsLike | None = None
    covering: str | None = None
    edges: str = "planar"
    oriented: bool = False


def geometry_column(schema: pa.Schema, name: str | None = None) -> GeometryColumn | None:
    """What GeoParquet or GeoArrow metadata says of this column, or else of the main geometry."""
    fields = (field for field in schema if name in (None, field.name))
    try:
        column = _geoparquet(schema, name) or next(filter(None, map(_geoarrow, fields)), None)
    except _DAMAGE as error:
        raise InputError("its GeoParquet or GeoArrow metadata is damaged") from error
    if column and column.encoding not in ("wkb", "wkt", *_NESTED):
        raise InputError(f"its geometry has the unknown encoding {column.encoding[:40]!r}")
    if column and column.edges not in _EDGES:
        raise InputError(f"its geometry has edges of the unknown kind {column.edges[:40]!r}")
    return column


def _geoparquet(schema: pa.Schema, wanted: str | None) -> GeometryColumn | None:
    if b"geo" not in (schema.metadata or {}):
        return None
    metadata = json.loads(schema.metadata[b"geo"])
    if wanted is not None and wanted not in metadata["columns"]:
        return None
    if (name := wanted or metadata["primary_column"]) not in schema.names:  # It has been dropped.
        return None
    column = metadata["columns"][name]
    crs, epoch = crs_text(column.get("crs", WGS84)), column.get("epoch")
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


def crs_text(crs: object) -> str | None:
    """A CRS from JSON metadata, by its code if it is WGS 84, which saves loading pyproj."""
    match crs:
        case {"id": {"authority": "EPSG", "code": 4326} | {"authority": "OGC", "code": "CRS84"}}:
            return WGS84
        case None | str():
            return crs
    return json.dumps(crs)


def holds_geometry(column: Column) -> bool:
    """Whether at least half of a column's first filled cells are meant as geometry."""
    return _first_geometries(column) is not None


def _first_geometries(column: Column) -> list[object] | None:
    if _holds_mappings(column.type):
        return list(column.drop_null()[:_SAMPLE_CELLS].to_pylist())
    if not (holds_text(column.type) or holds_bytes(column.type)):
        return None
    cells = flat_cells(column)
    filled = pc.indices_nonzero(pc.greater(pc.binary_length(cells), _LONGEST_MISSING))
    sample = cells.take(filled[:_SAMPLE_CELLS]).to_pylist()
    fitting = list(filter(starts_like_geometry, sample))
    return fitting if 2 * len(fitting) >= max(len(sample), 1) else None


def geometry_types(column: Column) -> set[str] | None:
    """The types of a column's first geometries, such as "Polygon", if it `holds_geometry`."""
    if (fitting := _first_geometries(column)) is None:
        return None
    try:
        return set(filter(None, map(type_name, decode(fitting).geometries)))
    except InputError:  # Raised again when the cells are read.
        return set()


def column_features(
    column: Column, encoding: str, first_row: int, *, mixed: bool = False
) -> tuple[Features, set[str]]:
    """One zone a cell, and the CRSs that the cells name. A damaged cell is refused."""
    cells = flat_cells(column)
    place = within(f"counting from feature {first_row}") if first_row else contextlib.nullcontext()
    with place:
        if (outlines := plain_polygons(cells)) is not None:
            return Features(outlines), set()
        geometries, crss, damaged = decode_cells(cells, encoding)
        if not damaged:
            return features_of(geometries, mixed=mixed), crss
    start = f": {cell[:40]!r}" if isinstance(cell := cells[damaged[0]].as_py(), str) else ""
    raise InputError(f"feature {first_row + damaged[0]} has a damaged geometry{start}")


def column_points(column: Column) -> CellPoints:
    """The points of a column in any form. A cell that is missing or damaged gives NaN."""
    kind = flat_type(column.type)
    if pa.types.is_nested(kind) and not _holds_mappings(kind):
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            raise InputError("its geometry is lists of coordinates, not single points")
        return *_axes(flat_cells(column)), set()
    x, y, crss = _common_points(column)
    if np.isnan(x.min(initial=0)):
        cells = flat_cells(column)
        rest = np.flatnonzero(np.isnan(x) & cells.is_valid().to_numpy(False))
        geometries, more, _ = decode_cells(cells.take(rest))
        x[rest], y[rest] = points_of(geometries).T
        crss |= more
    return x, y, crss


def decode_points(column: Column) -> tuple[FloatArray, FloatArray]:
    """`column_points`, for a caller that knows the CRS."""
    return column_points(column)[:2]


def to_shapes(column: Column) -> ObjectArray:
    """WKB or WKT as shapely's geometries, with None for one that is missing or damaged."""
    return decode_cells(flat_cells(column)).geometries


def _holds_mappings(kind: pa.DataType) -> bool:
    """Whether this is what Arrow makes of GeoJSON's mappings."""
    kind = flat_type(kind)
    names = set(kind.names if pa.types.is_struct(kind) else ())
    return "type" in names and bool(names & {"coordinates", "geometries", "geometry"})


def decode_cells(cells: pa.Array, encoding: str = "wkb") -> Decoded:
    """`decode` for flat cells, which may also be GeoArrow's lists."""
    if encoding in _NESTED:
        return Decoded(_parse_nested(cells, encoding), set(), [])
    kind = cells.type
    if not (holds_bytes(kind) or holds_text(kind) or _holds_mappings(kind) or kind == pa.null()):
        raise InputError("its geometry column does not hold WKB")
    if holds_bytes(kind):
        has_collection = pc.any(pc.match_substring(pc.binary_slice(cells, 1, 5), _COLLECTION))
        if not has_collection.as_py():
            return decode_simple_wkb(cells.to_numpy(False))
    return decode(cells.to_numpy(False))


def _common_points(column: Column) -> CellPoints:
    """The fast paths for points. They give NaN for a cell that they leave to the decoder."""
    cells = column if holds_bytes(column.type) else flat_cells(column)
    if holds_text(cells.type) and (wkb := from_hex(cells)) is not None:
        cells = wkb
    if holds_bytes(cells.type):
        x, y, srids = uniform_points(cells)
    elif holds_text(cells.type):
        codes, *axes = pc.extract_regex(cells, _WKT_POINT).flatten()
        x, y = (axis.cast(pa.float64()).to_numpy(False, writable=True) for axis in axes)
        srids = {int(code) for code in pc.unique(codes).to_pylist() if code}
    else:
        (x, y), srids = np.full((2, len(cells)), np.nan), set()
    return x, y, srid_names(srids)


def _axes(points: pa.Array) -> tuple[FloatArray, FloatArray]:
    """GeoArrow's coordinates, which are separate or interleaved."""
    if pa.types.is_struct(points.type):
        axes = [pc.struct_field(points, axis) for axis in "xy"]
    else:
        axes = [pc.list_element(points, axis) for axis in range(2)]
    x, y = (axis.cast(pa.float64()).to_numpy(False) for axis in axes)
    return x, y


def _parse_nested(column: pa.Array, encoding: str) -> ObjectArray:
    """GeoArrow's lists of lists of x and y."""
    import shapely

    level, starts = column, []
    try:
        while not (pa.types.is_struct(level.type) or pa.types.is_fixed_size_list(level.type)):
            starts.append(offsets(level.value_lengths().fill_null(0).to_numpy()))
            level = level.flatten()
        points = np.column_stack(_axes(level))
        kind = shapely.GeometryType[encoding.upper()]
        geometries = shapely.from_ragged_array(kind, points, tuple(reversed(starts)) or None)
    except (AttributeError, KeyError, ValueError, shapely.errors.GEOSException) as error:
        raise InputError(f"its geometry is not the {encoding} that it claims ({error})") from error
    geometries[column.is_null().to_numpy(False)] = None
    return geometries
