"""GeoArrow's columns and Parquet's GEOMETRY type, restated as GeoParquet's `geo` metadata."""

import json
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ringfence.errors import InputError

EXTENSION_NAME, EXTENSION_METADATA = b"ARROW:extension:name", b"ARROW:extension:metadata"

_NO_ENCODING = ("wkt", "box", "geometry", "geometrycollection")


def with_geo_metadata(schema: pa.Schema, parquet_types: Mapping[str, str] = {}) -> pa.Schema:
    """The schema, with `geo` metadata if it has none but declares geometry in another way.

    `parquet_types` has the JSON of each GEOMETRY or GEOGRAPHY column's logical type.
    """
    metadata = schema.metadata or {}
    if b"geo" in metadata:
        return schema
    columns = {}
    for field in schema:
        if field.name in parquet_types:
            columns[field.name] = _from_parquet(json.loads(parquet_types[field.name]), metadata)
        elif (column := from_geoarrow(field)) and column["encoding"] not in _NO_ENCODING:
            columns[field.name] = column
    if not columns:
        return schema
    primary = "geometry" if "geometry" in columns else next(iter(columns))
    geo = {"version": "1.1.0", "primary_column": primary, "columns": columns}
    return schema.with_metadata(metadata | {b"geo": json.dumps(geo).encode()})


def from_geoarrow(field: pa.Field) -> dict[str, Any] | None:
    """What a GeoArrow column says of itself, whether or not its extension type is registered."""
    if isinstance(field.type, pa.ExtensionType):
        name, details = field.type.extension_name, field.type.__arrow_ext_serialize__()
    else:
        metadata = field.metadata or {}
        name = metadata.get(EXTENSION_NAME, b"").decode(errors="replace")
        details = metadata.get(EXTENSION_METADATA)
    family, _, encoding = name.partition(".")
    if family != "geoarrow":
        return None
    try:
        declared = json.loads(details or "{}")
        crs, edges = declared.get("crs"), declared.get("edges", "planar")
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"the GeoArrow metadata of column {field.name!r} is not JSON") from error
    column = {"encoding": encoding.replace("wkb", "WKB"), "geometry_types": [], "crs": crs}
    return column if edges == "planar" else column | {"edges": "spherical"}


def _from_parquet(kind: dict[str, Any], metadata: Mapping[bytes, bytes]) -> dict[str, Any]:
    column: dict[str, Any] = {"encoding": "WKB", "geometry_types": []}
    crs = kind.get("crs") or ""  # Both formats take none for longitude and latitude.
    if crs.startswith("srid:"):
        column["crs"] = None if crs == "srid:0" else crs.replace("srid:", "EPSG:")
    elif crs.startswith("projjson:"):
        key = crs.removeprefix("projjson:").encode()
        column["crs"] = metadata.get(key, key).decode(errors="replace")
    elif crs:
        column["crs"] = crs
    return column | {"edges": "spherical"} if kind["Type"] == "Geography" else column
