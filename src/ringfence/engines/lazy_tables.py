"""Jobs on a Dask frame, a Polars `LazyFrame` and an Arrow stream."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pyarrow as pa

from ringfence.engines.steps import Found, SummarySteps, TagSteps
from ringfence.engines.versions import check_version
from ringfence.jobs.stream import BATCH_ROWS

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd
    import polars as pl

Result = TypeVar("Result")

_FAN_IN = 8
_MOST_THREADS = 1024  # They start only as needed. One may wait for another, in a nested query.


def _on_python_thread(work: Callable[..., Result], *arguments: object) -> Result:
    """Do work that Polars, or whatever reads a stream, may ask for on a thread of its own.

    Python forgets such a thread's state after each call. That frees the thread's PROJ context,
    which pyproj then uses again, and the process crashes.
    """
    if not isinstance(threading.current_thread(), threading._DummyThread):
        return work(*arguments)
    return _python_threads(os.getpid()).submit(work, *arguments).result()


@cache
def _python_threads(process: int) -> ThreadPoolExecutor:
    """They last, and so do their PROJ contexts. A forked process needs its own."""
    return ThreadPoolExecutor(_MOST_THREADS)


class DaskEngine(NamedTuple):
    """A job holds the zones, so it is one node of the graph, on which every task depends.

    Dask then sends it once to each worker, where it keeps its index. It may drop the copy of a
    worker that falls idle, and send it again.
    """

    frame: "dd.DataFrame"

    def empty(self) -> "pd.DataFrame":
        check_version("dask")
        return self.frame._meta

    def head(self, rows: int) -> "pd.DataFrame":
        parts = (self.frame.partitions[at].compute() for at in range(self.frame.npartitions))
        return next(filter(len, parts), self.empty()).iloc[:rows]

    def tag(self, steps: TagSteps) -> object:
        meta = steps.alone(self.empty())
        return self.frame.map_partitions(
            _tag_partition, _shared(steps), meta=meta, enforce_metadata=False
        )

    def summarise(self, steps: SummarySteps[Found]) -> object:
        """A frame of one partition, from the partitions' results merged in order as a tree."""
        import dask
        import dask.dataframe

        narrow = self.frame[list(self.frame.columns[steps.used])]
        shared = _shared(steps)
        level = [shared.gather([part]) for part in narrow.to_delayed()]
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [shared.merge(level[at : at + _FAN_IN]) for at in starts]
        result, meta = shared.finish(level[0], self.empty()), steps.blank(self.empty())
        # Dask would otherwise turn a column of shapely objects into text.
        with dask.config.set({"dataframe.convert-string": False}):
            return dask.dataframe.from_delayed([result], meta=meta, verify_meta=False)


def _shared(value: object) -> Any:
    import dask

    return dask.delayed(value, name=f"ringfence-job-{uuid.uuid4().hex}", traverse=False)


def _tag_partition(partition: "pd.DataFrame", steps: TagSteps) -> "pd.DataFrame":
    return steps.alone(partition)


class PolarsEngine(NamedTuple):
    frame: "pl.LazyFrame"

    def empty(self) -> "pl.DataFrame":
        check_version("polars")
        return self.frame.collect_schema().to_frame()

    def head(self, rows: int) -> "pl.DataFrame":
        return self.frame.head(rows).collect(engine="streaming")

    def tag(self, steps: TagSteps) -> "pl.LazyFrame":
        # A filter or slice on the result may be about the added columns, so none is pushed down.
        return self.frame.map_batches(
            partial(_on_python_thread, _tag_batch, steps),
            schema=steps.alone(self.empty()).schema,
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=False,
        )

    def summarise(self, steps: SummarySteps[Found]) -> "pl.LazyFrame":
        import polars

        narrow, like = self.frame.select(polars.nth(steps.used)), polars.DataFrame()

        def result() -> "pl.DataFrame":
            parts = narrow.collect_batches(chunk_size=BATCH_ROWS, engine="streaming")
            return steps.finish(steps.gather(parts, whole=True), like, as_blank=True)

        return polars.defer(partial(_on_python_thread, result), schema=steps.blank(like).schema)


def _tag_batch(steps: TagSteps, part: "pl.DataFrame") -> "pl.DataFrame":
    """The streaming engine has its own threads. The in-memory one hands over all rows at once."""
    return steps.alone(part, threaded=len(part) > 8 * BATCH_ROWS)


class StreamEngine:
    """A stream can be read once, so the batches that `head` takes are kept."""

    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._schema = reader.schema
        self._batches: Iterator[pa.RecordBatch] = iter(reader)

    def empty(self) -> pa.Table:
        return pa.Table.from_batches([], self._schema)

    def head(self, rows: int) -> pa.Table:
        first, held = [], 0
        while held < rows and (batch := next(self._batches, None)) is not None:
            first.append(batch)
            held += len(batch)
        self._batches = chain(iter(first), self._batches)
        return pa.Table.from_batches(first, self._schema)[:rows]

    def tag(self, steps: TagSteps) -> pa.RecordBatchReader:
        tagged = steps.in_order(pa.Table.from_batches([batch]) for batch in self._batches)
        tables = iter(partial(_on_python_thread, next, tagged, None), None)
        batches = (batch for table in tables for batch in table.to_batches())
        return pa.RecordBatchReader.from_batches(steps.alone(self.empty()).schema, batches)

    def summarise(self, steps: SummarySteps[Found]) -> pa.RecordBatchReader:
        gathered = steps.gather((batch.select(steps.used) for batch in self._batches), whole=True)
        return steps.finish(gathered, self.empty()).to_reader()
