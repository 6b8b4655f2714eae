"""Jobs as stages of a Spark query, through `mapInArrow`.

The steps hold the zones, and are broadcast: a Python worker unpickles them once, and keeps their
index for its later tasks. Columns go by position, since Spark reads dots and backticks in a name.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pyarrow as pa

from ringfence.cells.columns import value_type
from ringfence.engines.steps import SummarySteps, TagSteps
from ringfence.jobs.stream import BATCH_ROWS

if TYPE_CHECKING:
    from pyspark import Broadcast
    from pyspark.sql import DataFrame
    from pyspark.sql.types import StructField

Steps = TypeVar("Steps")
Batches = Iterator[pa.RecordBatch]

_PART_BYTES = 2**25
_GATHERED = "part long, found binary"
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


class SparkEngine(NamedTuple):
    frame: "DataFrame"

    def empty(self) -> pa.Table:
        from pyspark.sql.pandas.types import to_arrow_schema

        return pa.Table.from_batches([], to_arrow_schema(self.frame.schema))

    def head(self, rows: int) -> pa.Table:
        return self._numbered().limit(rows).toArrow().rename_columns(self.frame.columns)

    def tag(self, steps: TagSteps) -> "DataFrame":
        own, schema = self.frame.schema.fields, steps.alone(self.empty()).schema
        fields = [*own, *map(_spark_field, list(schema)[len(own) :])]
        return _mapped(self._numbered(), partial(_tag, self._shared(steps), len(own)), fields)

    def summarise(self, steps: SummarySteps[Any]) -> "DataFrame":
        shared, narrow = self._shared(steps), self._numbered().select(*_names(steps.used))
        gathered = narrow.mapInArrow(partial(_gather, shared), _GATHERED).repartition(1)
        fields = list(map(_spark_field, steps.blank(pa.table({})).schema))
        return _mapped(gathered, partial(_finish, shared), fields)

    def _numbered(self) -> "DataFrame":
        return self.frame.toDF(*_names(range(len(self.frame.columns))))

    def _shared(self, steps: Steps) -> "Broadcast[Steps]":
        return self.frame.sparkSession.sparkContext.broadcast(steps)


def _names(positions: Iterable[int]) -> list[str]:
    return [f"c{at}" for at in positions]


def _spark_field(field: pa.Field) -> "StructField":
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructField

    kind = value_type(field.type)
    spark_type = from_arrow_type(_STAND_INS.get(kind, kind), prefer_timestamp_ntz=True)
    return StructField(field.name, spark_type)


def _mapped(
    frame: "DataFrame", stage: Callable[[pa.Schema, Batches], Batches], fields: list["StructField"]
) -> "DataFrame":
    """Run a stage, which is told the Arrow types that Spark expects of it."""
    from pyspark.sql.pandas.types import to_arrow_schema
    from pyspark.sql.types import StructField, StructType

    numbered = zip(_names(range(len(fields))), fields, strict=True)
    schema = StructType([StructField(n, f.dataType, f.nullable, f.metadata) for n, f in numbered])
    mapped = frame.mapInArrow(partial(stage, to_arrow_schema(schema)), schema)
    return mapped.toDF(*(field.name for field in fields))


def _tag(shared: "Broadcast[TagSteps]", own: int, schema: pa.Schema, batches: Batches) -> Batches:
    for part in _joined(batches):
        yield from _conformed(shared.value.alone(part), schema, own)


def _gather(shared: "Broadcast[SummarySteps[Any]]", batches: Batches) -> Batches:
    from pyspark import TaskContext

    task = TaskContext.get()
    assert task is not None
    found = pickle.dumps(shared.value.gather(_joined(batches)))
    yield pa.record_batch({"part": [task.partitionId()], "found": [found]})


def _finish(shared: "Broadcast[SummarySteps[Any]]", schema: pa.Schema, batches: Batches) -> Batches:
    steps = shared.value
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
    """The first `own` columns came from Spark, and go back as they are."""
    added = [table.column(at).cast(schema.field(at).type) for at in range(own, len(schema))]
    return pa.table([*table.columns[:own], *added], names=schema.names).to_batches()
