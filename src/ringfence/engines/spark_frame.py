"""Jobs as stages of a Spark query, through `mapInArrow`, in a classic or a Connect session.

The steps hold the zones. Spark Connect has no broadcast variables, so they travel pickled inside
the stage's function, which Spark itself broadcasts if it is large. A Python worker unpickles them
once, and keeps their index for its later tasks. Columns go by position, since Spark reads dots and
backticks in a name.
"""

import json
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.columns import value_type
from ringfence.engines.steps import SummarySteps, TagSteps
from ringfence.engines.versions import check_version
from ringfence.errors import InputError
from ringfence.jobs.stream import BATCH_ROWS

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import DataType, StructField, StructType

Batches = Iterator[pa.RecordBatch]

_PART_BYTES = 2**25
_GATHERED = "part long, found binary"
_INSTANT = pa.timestamp("us", "UTC")
_MIXED_SRIDS, _NO_SRID, _LAST_EPSG_CODE = -1, 0, 32767
# Spark has no unsigned integers, and no column without a type.
_STAND_INS = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20),
    pa.float16(): pa.float32(),
    pa.null(): pa.string(),
    pa.string_view(): pa.string(),
}
_SPARK_TYPES = {
    pa.bool_().id: "BooleanType",
    pa.int8().id: "ByteType",
    pa.int16().id: "ShortType",
    pa.int32().id: "IntegerType",
    pa.int64().id: "LongType",
    pa.float32().id: "FloatType",
    pa.float64().id: "DoubleType",
    pa.string().id: "StringType",
    pa.large_string().id: "StringType",
    pa.binary().id: "BinaryType",
    pa.binary(1).id: "BinaryType",
    pa.large_binary().id: "BinaryType",
    pa.date32().id: "DateType",
    pa.time32("s").id: "TimeType",
    pa.time64("us").id: "TimeType",
    pa.duration("us").id: "DayTimeIntervalType",
}

_unpickled = lru_cache(maxsize=4)(pickle.loads)


class SparkEngine(NamedTuple):
    frame: "DataFrame"

    def empty(self) -> pa.Table:
        check_version("pyspark")
        return _readable(self._without_rows(self.frame.schema))

    def head(self, rows: int) -> pa.Table:
        # `toArrow` fails on a null geometry, so Spark makes the WKB. Mixed SRIDs are not read.
        frame, schema = self._numbered(), self.empty().schema
        cells = [
            f"ST_AsBinary({field.name})" if hasattr(field.dataType, "srid") else field.name
            for field in frame.schema
        ]
        first = frame.limit(rows).selectExpr(*cells).toArrow()
        columns = [
            column if column.type == kind else pa.nulls(len(first), kind)
            for column, kind in zip(first.columns, schema.types, strict=True)
        ]
        return pa.table(columns, schema=schema)

    def tag(self, steps: TagSteps) -> "DataFrame":
        own, schema = self.frame.schema.fields, steps.alone(self.empty()).schema
        fields = [*own, *map(_spark_field, list(schema)[len(own) :])]
        return self._mapped(self._numbered(), partial(_tag, pickle.dumps(steps), len(own)), fields)

    def summarise(self, steps: SummarySteps[Any]) -> "DataFrame":
        pickled, narrow = pickle.dumps(steps), self._numbered().select(*_names(steps.used))
        gathered = narrow.mapInArrow(partial(_gather, pickled), _GATHERED).repartition(1)
        fields = list(map(_spark_field, steps.blank(pa.table({})).schema))
        return self._mapped(gathered, partial(_finish, pickled), fields)

    def _numbered(self) -> "DataFrame":
        return self.frame.toDF(*_names(range(len(self.frame.columns))))

    def _mapped(
        self,
        frame: "DataFrame",
        stage: Callable[[pa.Schema, Batches], Batches],
        fields: list["StructField"],
    ) -> "DataFrame":
        """Run a stage, which is told the Arrow types that Spark expects of it."""
        schema = _numbered_schema(fields)
        mapped = frame.mapInArrow(partial(stage, self._without_rows(schema).schema), schema)
        return mapped.toDF(*(field.name for field in fields))

    def _without_rows(self, schema: "StructType") -> pa.Table:
        """Spark's own Arrow types for a schema. With a limit of 0, it starts no task."""
        blank = self.frame.sparkSession.createDataFrame([], _numbered_schema(schema.fields))
        return blank.limit(0).toArrow().rename_columns(schema.names)


def _names(positions: Iterable[int]) -> list[str]:
    return [f"c{at}" for at in positions]


def _numbered_schema(fields: list["StructField"]) -> "StructType":
    from pyspark.sql.types import StructField, StructType

    numbered = zip(_names(range(len(fields))), fields, strict=True)
    return StructType([StructField(n, f.dataType, f.nullable, f.metadata) for n, f in numbered])


def _spark_field(field: pa.Field) -> "StructField":
    from pyspark.sql.types import StructField

    return StructField(field.name, _spark_type(field.type, field.name))


def _spark_type(kind: pa.DataType, column: str) -> "DataType":
    """`createDataFrame` would choose, but it gives a zone to timestamps that have none."""
    from pyspark.sql import types

    kind = value_type(kind)
    kind = _STAND_INS.get(kind, kind)
    if pa.types.is_timestamp(kind):
        return types.TimestampType() if kind.tz else types.TimestampNTZType()
    if pa.types.is_decimal(kind):
        return types.DecimalType(kind.precision, kind.scale)
    if pa.types.is_struct(kind):
        members = [types.StructField(f.name, _spark_type(f.type, column)) for f in kind]
        return types.StructType(members)
    if pa.types.is_map(kind):
        key, item = (_spark_type(each, column) for each in (kind.key_type, kind.item_type))
        return types.MapType(key, item)
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return types.ArrayType(_spark_type(kind.value_type, column))
    if (name := _SPARK_TYPES.get(kind.id, "")) not in dir(types):  # TimeType came with Spark 4.1.
        raise InputError(f"column {column!r} is of the type {kind}, which Spark does not have")
    return getattr(types, name)()


def _readable(table: pa.Table) -> pa.Table:
    """With GEOMETRY and GEOGRAPHY as WKB that declares its CRS, and TIMESTAMP in UTC.

    Spark labels a TIMESTAMP as UTC on the driver, and with the session's zone on a worker.
    """
    for at, field in enumerate(table.schema):
        if pa.types.is_timestamp(field.type) and field.type.tz:
            table = table.set_column(at, field.name, table.column(at).cast(_INSTANT))
        elif (srid := _srid(field.type)) is not None:
            marks = {
                "ARROW:extension:name": "geoarrow.wkb",
                "ARROW:extension:metadata": json.dumps({"crs": _crs_of(srid)}),
            }
            wkb = pc.struct_field(table.column(at), "wkb")
            table = table.set_column(at, pa.field(field.name, wkb.type, metadata=marks), wkb)
    return table


def _srid(kind: pa.DataType) -> int | None:
    """Spark's geometry is a struct of `srid` and `wkb`. None unless all its rows share one SRID."""
    if not (pa.types.is_struct(kind) and kind.names == ["srid", "wkb"]):
        return None
    srid = int((kind.field("wkb").metadata or {}).get(b"srid", _MIXED_SRIDS))
    return None if srid == _MIXED_SRIDS else srid


def _crs_of(srid: int) -> str | None:
    """Spark numbers its systems as PostGIS does, where those of Esri come after EPSG's."""
    return None if srid == _NO_SRID else f"{'EPSG' if srid <= _LAST_EPSG_CODE else 'ESRI'}:{srid}"


def _tag(pickled: bytes, own: int, schema: pa.Schema, batches: Batches) -> Batches:
    steps: TagSteps = _unpickled(pickled)
    for part in _joined(batches):
        yield from _conformed(steps.alone(_readable(part)), schema, own)


def _gather(pickled: bytes, batches: Batches) -> Batches:
    from pyspark import TaskContext

    task = TaskContext.get()
    assert task is not None
    steps: SummarySteps[Any] = _unpickled(pickled)
    found = pickle.dumps(steps.gather(map(_readable, _joined(batches))))
    yield pa.record_batch({"part": [task.partitionId()], "found": [found]})


def _finish(pickled: bytes, schema: pa.Schema, batches: Batches) -> Batches:
    steps: SummarySteps[Any] = _unpickled(pickled)
    parts = sorted((row["part"], row["found"]) for batch in batches for row in batch.to_pylist())
    gathered = steps.merge([pickle.loads(found) for _, found in parts] or [steps.gather([])])
    yield from _conformed(steps.finish(gathered, pa.table({}), as_blank=True), schema, 0)


def _joined(batches: Batches) -> Iterator[pa.Table]:
    """Spark's batches have 10,000 rows, which is too few to pay for a job's fixed costs."""
    held, rows, size = [], 0, 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= BATCH_ROWS or size >= _PART_BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def _conformed(table: pa.Table, schema: pa.Schema, own: int) -> list[pa.RecordBatch]:
    """The first `own` columns came from Spark, and go back as they came."""
    columns = [
        _restored(column, kind) if at < own else column.cast(kind)
        for at, (column, kind) in enumerate(zip(table.columns, schema.types, strict=True))
    ]
    return pa.table(columns, names=schema.names).to_batches()


def _restored(column: pa.ChunkedArray, kind: pa.DataType) -> pa.Array | pa.ChunkedArray:
    """A geometry as Spark has it. Under a null row, Spark wants members that are not null."""
    if (srid := _srid(kind)) is None:
        return column
    wkb = column.combine_chunks()
    members = [pa.repeat(pa.scalar(srid, pa.int32()), len(wkb)), wkb.fill_null(b"")]
    return pa.StructArray.from_arrays(members, fields=list(kind), mask=wkb.is_null())
