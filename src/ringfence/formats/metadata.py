"""Keep a table's metadata in step with its columns, their types and their CRS."""

import contextlib
import json
from collections.abc import Callable

import pyarrow as pa

from ringfence.cells.columns import is_text
from ringfence.formats.parquet.geoparquet import JsonObject, correct_geo

Metadata = dict[bytes, bytes]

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
# Where pandas and Spark list the columns. `true_metadata` lists anew any that are missing.
_COLUMN_LISTS = {b"pandas": "columns", _SPARK: "fields"}


def true_metadata(schema: pa.Schema, rows: int | None) -> Metadata:
    """The metadata of a result that has this schema and, if that is known, this many rows."""
    given = schema.metadata or {}
    metadata = {key: value for key, value in given.items() if not key.startswith(_STALE)}
    metadata.pop(b"r", None)  # R's attributes, with row names and groups.
    corrections: dict[bytes, Callable[[JsonObject], None]] = {
        b"pandas": lambda found: _correct_pandas(found, schema, rows),
        b"geo": lambda found: correct_geo(found, schema),
        _SPARK: lambda found: _correct_spark(found, schema),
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


def _correct_spark(found: JsonObject, schema: pa.Schema) -> None:
    """Only here does it say that a timestamp is an instant, so this is worth keeping."""
    known = {field["name"]: field for field in found["fields"]}
    found["fields"] = [
        known.get(field.name)
        or {"name": field.name, "type": _SPARK_TYPES[field.type], "nullable": True, "metadata": {}}
        for field in schema
    ]


def _correct_pandas(found: JsonObject, schema: pa.Schema, rows: int | None) -> None:
    def is_true(index: str | JsonObject) -> bool:
        if isinstance(index, str):
            return index in schema.names
        if rows is None:  # pandas makes the plain numbering by itself.
            return (index["start"], index["step"], index["name"]) != (0, 1, None)
        return len(range(index["start"], index["stop"], index["step"])) == rows

    found["index_columns"] = list(filter(is_true, found["index_columns"]))
    known = {column.get("field_name", column["name"]): column for column in found["columns"]}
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
