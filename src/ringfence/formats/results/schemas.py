"""Changing a column's type or CRS, together with the metadata that would contradict it."""

import contextlib
import json
from typing import Any

import pyarrow as pa

from ringfence.coordinates.crs import parse_crs
from ringfence.formats.results.true_metadata import true_metadata

# Where pandas and Spark list the columns. `true_metadata` lists anew any that are missing.
_COLUMN_LISTS = {b"pandas": "columns", b"org.apache.spark.sql.parquet.row.metadata": "fields"}


def retyped(schema: pa.Schema, types: dict[int, pa.DataType]) -> pa.Schema:
    if not types:
        return schema
    names, metadata = {schema.field(at).name for at in types}, dict(schema.metadata or {})
    for key in _COLUMN_LISTS.keys() & metadata.keys():
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            found, member = json.loads(metadata[key]), _COLUMN_LISTS[key]
            found[member] = [
                each for each in found[member] if each.get("field_name", each["name"]) not in names
            ]
            metadata[key] = json.dumps(found).encode()
    fields = [pa.field(f.name, types[at]) if at in types else f for at, f in enumerate(schema)]
    return pa.schema(fields, true_metadata(pa.schema(fields, metadata), None))


def declaring(schema: pa.Schema, geometry: int, crs: Any, *, moved: bool) -> pa.Schema:
    """The schema with this column as WKB in this CRS, for readers of GeoArrow and of GeoParquet."""
    name, metadata = schema.field(geometry).name, dict(schema.metadata or {})
    described = None if crs is None else parse_crs(crs).to_json_dict()
    geo = json.loads(metadata.get(b"geo", '{"version": "1.1.0", "columns": {}}'))
    geo.setdefault("primary_column", name)
    # Of a geometry that has moved, the column of bounding boxes is no longer true.
    kept = {} if moved else geo["columns"].get(name, {})
    geo["columns"][name] = kept | {"encoding": "WKB", "geometry_types": [], "crs": described}
    marks = {
        "ARROW:extension:name": "geoarrow.wkb",
        "ARROW:extension:metadata": json.dumps({"crs": described} if described else {}),
    }
    schema = schema.set(geometry, pa.field(name, pa.binary(), metadata=marks))
    return schema.with_metadata(metadata | {b"geo": json.dumps(geo).encode()})
