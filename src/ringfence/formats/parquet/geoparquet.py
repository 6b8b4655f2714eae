"""Which column of a Parquet file holds the geometry, how, and in what CRS."""

import json
from typing import Any

from ringfence.cells.geometry.geometry_column import (
    LONLAT,
    GeometryColumn,
    crs_text,
    geometry_column,
)
from ringfence.errors import InputError

__all__ = ["GeometryColumn", "geometry_column", "parquet_geometry"]


def parquet_geometry(file: Any) -> GeometryColumn | None:
    """What a `ParquetFile` declares: in its metadata, or by the types GEOMETRY and GEOGRAPHY."""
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
        column = declared or GeometryColumn(name, crs=_crs(own.get("crs"), file.metadata.metadata))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"the CRS of its column {name!r} cannot be read") from error
    if typed[name].type == "GEOMETRY":
        return column
    return column._replace(edges=own.get("algorithm", "spherical").lower())


def _crs(crs: Any, metadata: dict[bytes, bytes]) -> str | None:
    scheme, _, rest = crs.partition(":") if isinstance(crs, str) else ("", "", "")
    if scheme == "srid":
        return None if rest == "0" else f"EPSG:{rest}"
    if scheme == "projjson":
        return crs_text(json.loads(metadata[rest.encode()]))
    return crs_text(crs or LONLAT)
