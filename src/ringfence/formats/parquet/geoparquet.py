"""GeoParquet's and GeoArrow's metadata: which column holds the geometry, how, and in what CRS.

Within Ringfence a table declares its geometry as GeoParquet does, in the schema's `geo` entry.
`geometry_column` reads that. This module writes it.
"""

import json
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from ringfence.cells.geometry.geometry_column import GeometryColumn, crs_text, geometry_column
from ringfence.coordinates.crs import WGS84, CrsLike, epoch_of, parse_crs
from ringfence.errors import InputError

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

JsonObject: TypeAlias = dict[str, Any]

_VERSION = "1.1.0"  # Version 2 promises Parquet's GEOMETRY type.
_NAME, _DETAILS = b"ARROW:extension:name", b"ARROW:extension:metadata"


def declared_schema(file: "ParquetFile") -> pa.Schema:
    """The file's schema. Arrow reads GEOMETRY and GEOGRAPHY as bytes, so `geo` restates them."""
    schema, column = file.schema_arrow, _declared_geometry(file)
    if column is None or column.encoding != "wkb" or column == geometry_column(schema):
        return schema
    return _updated(schema, column.name, {"edges": column.edges}, {"crs": column.crs})


def _declared_geometry(file: "ParquetFile") -> GeometryColumn | None:
    """What a file declares: in its metadata, or by the types GEOMETRY and GEOGRAPHY."""
    declared = geometry_column(file.schema_arrow)
    typed = {
        column.path: column.logical_type
        for column in file.schema
        if column.logical_type.type in ("GEOMETRY", "GEOGRAPHY") and column.path == column.name
    }
    name = declared.name if declared else next(iter(typed), "")
    if name not in typed:
        return declared
    try:
        own = json.loads(typed[name].to_json())
        if declared and b"geo" in (file.schema_arrow.metadata or {}):
            column = declared
        else:  # Arrow's own marks repeat the type's CRS, without resolving it.
            column = GeometryColumn(name, crs=_crs(own.get("crs"), file.metadata.metadata))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"the CRS of its column {name!r} cannot be read") from error
    if typed[name].type == "GEOMETRY":
        return column
    return column._replace(edges=own.get("algorithm", "spherical").lower())


def as_geoparquet(schema: pa.Schema, at: int, crs: CrsLike | None) -> pa.Schema:
    """The schema with this column as WKB in this CRS. What else `geo` says of it stays.

    GeoArrow's marks are removed, since an option may have overruled their CRS.
    """
    field = schema.field(at)
    kept = {k: v for k, v in (field.metadata or {}).items() if k not in (_NAME, _DETAILS)}
    kind = getattr(field.type, "storage_type", field.type)
    schema = schema.set(at, pa.field(field.name, kind, field.nullable, kept or None))
    members: JsonObject = {"geometry_types": [], "crs": _projjson(crs)}
    if (epoch := epoch_of(crs)) is not None:
        members["epoch"] = epoch
    return _updated(schema, field.name, members, {})


def as_geoarrow(schema: pa.Schema, at: int, crs: CrsLike | None) -> pa.Schema:
    """`as_geoparquet`, with the column marked for readers of GeoArrow too."""
    details = {} if crs is None else {"crs": _projjson(crs)}
    marks = {_NAME: "geoarrow.wkb", _DETAILS: json.dumps(details)}
    field = pa.field(schema.field(at).name, pa.binary(), metadata=marks)
    return as_geoparquet(schema, at, crs).set(at, field)


def as_reprojected(schema: pa.Schema, at: int, crs: CrsLike) -> pa.Schema:
    """`as_geoarrow`, without what was said of the geometry before, such as its bounding boxes."""
    geo = _geo(schema)
    geo["columns"].pop(schema.field(at).name, None)
    return as_geoarrow(_with_geo(schema, geo), at, crs)


def correct_geo(geo: JsonObject, schema: pa.Schema) -> None:
    """Make an input's `geo` true of a result. Raises KeyError if a geometry has been dropped."""
    geo["version"] = _VERSION
    for name, column in geo["columns"].items():
        schema.field(name)
        column.pop("bbox", None)  # These two are those of the first input file only.
        column["geometry_types"] = []
        if column.get("edges") not in (None, "planar"):
            column["edges"] = "spherical"  # This version knows no ellipsoid.
        if isinstance(column.get("crs"), str):
            column["crs"] = _projjson(column["crs"])


def _updated(schema: pa.Schema, name: str, members: JsonObject, defaults: JsonObject) -> pa.Schema:
    """With these members set for a column of WKB. `defaults` are for one that `geo` lacks."""
    geo = _geo(schema)
    geo.setdefault("primary_column", name)
    geo["columns"][name] = geo["columns"].get(name, defaults) | {"encoding": "WKB"} | members
    return _with_geo(schema, geo)


def _geo(schema: pa.Schema) -> JsonObject:
    text = (schema.metadata or {}).get(b"geo")
    return json.loads(text) if text else {"version": _VERSION, "columns": {}}


def _with_geo(schema: pa.Schema, geo: JsonObject) -> pa.Schema:
    return schema.with_metadata((schema.metadata or {}) | {b"geo": json.dumps(geo).encode()})


def _projjson(crs: CrsLike | None) -> JsonObject | None:
    return None if crs is None else parse_crs(crs).to_json_dict()


def _crs(crs: object, metadata: dict[bytes, bytes]) -> str | None:
    """The CRS of a GEOMETRY or GEOGRAPHY column, in any of the ways that Parquet spells it."""
    scheme, _, rest = crs.partition(":") if isinstance(crs, str) else ("", "", "")
    if scheme == "srid":
        return None if rest == "0" else f"EPSG:{rest}"
    if scheme == "projjson":
        return crs_text(json.loads(metadata[rest.encode()]))
    return crs_text(crs or WGS84)
