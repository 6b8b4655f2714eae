"""Keep a table's metadata in step with its columns, their types and their CRS.

Within Ringfence a table declares its geometry as GeoParquet does, in the schema's `geo` entry.
`geometry_column` reads that. This module writes it, and GeoArrow's marks.
"""

import contextlib
import json
from collections.abc import Callable, Collection
from typing import Any

import pyarrow as pa

from ringfence.cells.columns import is_text
from ringfence.coordinates.crs import CrsLike, epoch_of, parse_crs

JsonObject = dict[str, Any]
Metadata = dict[bytes, bytes]

_VERSION = "1.1.0"  # Version 2 promises Parquet's GEOMETRY type.
_NAME, _DETAILS = b"ARROW:extension:name", b"ARROW:extension:metadata"

_SPARK = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_TYPES = {
    pa.bool_(): "boolean",
    pa.int8(): "byte",
    pa.int16(): "short",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.large_string(): "string",
    pa.binary(): "binary",
    pa.date32(): "date",
}
# Copies of the old schema that readers do without, and facts about the old file's bytes.
_STALE = (
    b"ARROW:schema",
    b"avro.schema",
    b"content_defined_chunking",
    b"huggingface",
    b"iceberg.schema",
    b"parquet.avro.",
    b"parquet.proto.",
    b"pig.schema",
    b"thrift.",
    b"writer.model.name",
)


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
    return with_wkb_column(schema, field.name, members, {})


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


def _correct_geo(geo: JsonObject, schema: pa.Schema) -> None:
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


def with_wkb_column(
    schema: pa.Schema, name: str, members: JsonObject, defaults: JsonObject
) -> pa.Schema:
    """With these members of `geo` set for the column. `defaults` are for one that it lacks."""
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


def true_metadata(schema: pa.Schema, rows: int | None, changed: Collection[str] = ()) -> Metadata:
    """The metadata of a result that has this schema and, if that is known, this many rows.

    Columns that are new, or whose types have `changed`, are described anew.
    """
    given = schema.metadata or {}
    metadata = {key: value for key, value in given.items() if not key.startswith(_STALE)}
    metadata.pop(b"r", None)  # R's attributes, with row names and groups.
    corrections: dict[bytes, Callable[[JsonObject], None]] = {
        b"pandas": lambda found: _correct_pandas(found, schema, rows, changed),
        b"geo": lambda found: _correct_geo(found, schema),
        _SPARK: lambda found: _correct_spark(found, schema, changed),
    }
    for key in corrections.keys() & metadata.keys():
        text = metadata.pop(key)
        # What cannot be put right is dropped.
        with contextlib.suppress(
            ValueError, LookupError, TypeError, AttributeError, RecursionError
        ):
            corrections[key](found := json.loads(text))
            metadata[key] = json.dumps(found).encode()
    return dict(sorted(metadata.items()))


def _correct_spark(found: JsonObject, schema: pa.Schema, changed: Collection[str]) -> None:
    """Only here does it say that a timestamp is an instant, so this is worth keeping."""
    known = {field["name"]: field for field in found["fields"] if field["name"] not in changed}
    found["fields"] = [
        known.get(field.name)
        or {"name": field.name, "type": _SPARK_TYPES[field.type], "nullable": True, "metadata": {}}
        for field in schema
    ]


def _correct_pandas(
    found: JsonObject, schema: pa.Schema, rows: int | None, changed: Collection[str]
) -> None:
    def is_true(index: str | JsonObject) -> bool:
        if isinstance(index, str):
            return index in schema.names
        if rows is None:  # pandas makes the plain numbering by itself.
            return (index["start"], index["step"], index["name"]) != (0, 1, None)
        return len(range(index["start"], index["stop"], index["step"])) == rows

    found["index_columns"] = list(filter(is_true, found["index_columns"]))
    known = {column.get("field_name", column["name"]): column for column in found["columns"]}
    known = {name: column for name, column in known.items() if name not in changed}
    found["columns"] = [known.get(field.name) or _pandas_column(field) for field in schema]
    labels = found.get("column_indexes", [])
    if len(labels) > 1 or any(label["pandas_type"] != "unicode" for label in labels):
        found["column_indexes"] = []  # The added names are neither numbers nor tuples.


def _pandas_column(field: pa.Field) -> JsonObject:
    """Nullable types keep integers and booleans what they are beside a row with no zone."""
    kind, stored = "unicode" if is_text(field.type) else "object", "object"
    if pa.types.is_integer(field.type) or pa.types.is_boolean(field.type):
        kind, stored = str(field.type), nullable_name(field.type)
    elif pa.types.is_floating(field.type):
        kind = stored = f"float{field.type.bit_width}"
    names = {"name": field.name, "field_name": field.name}
    return names | {"pandas_type": kind, "numpy_type": stored, "metadata": None}


def nullable_name(kind: pa.DataType) -> str:
    """pandas' name for an integer or boolean type that has nulls."""
    return "boolean" if pa.types.is_boolean(kind) else str(kind).title().replace("Ui", "UI")


def retyped(schema: pa.Schema, types: dict[int, pa.DataType]) -> pa.Schema:
    """The schema with other types for the columns at these positions."""
    if not types:
        return schema
    changed = {schema.field(at).name for at in types}
    fields = [pa.field(f.name, types[at]) if at in types else f for at, f in enumerate(schema)]
    return pa.schema(fields, true_metadata(pa.schema(fields, schema.metadata), None, changed))
