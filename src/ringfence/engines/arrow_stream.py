"""An Arrow stream, which can be read once."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ringfence.engines.steps import SummarySteps, TagSteps


class StreamEngine:
    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._reader = reader
        self._ahead: deque[pa.RecordBatch] = deque()

    def empty(self) -> pa.Table:
        return pa.Table.from_batches([], self._reader.schema)

    def head(self, rows: int) -> pa.Table:
        held = sum(map(len, self._ahead))
        while held < rows and (batch := next(self._reader, None)) is not None:
            self._ahead.append(batch)
            held += len(batch)
        return pa.Table.from_batches(self._ahead, self._reader.schema)[:rows]

    def tag(self, steps: TagSteps) -> pa.RecordBatchReader:
        tagged = steps.in_order(pa.Table.from_batches([batch]) for batch in self._batches())
        batches = (batch for table in tagged for batch in table.to_batches())
        return pa.RecordBatchReader.from_batches(steps.alone(self.empty()).schema, batches)

    def summarise(self, steps: SummarySteps[Any]) -> pa.RecordBatchReader:
        gathered = steps.gather((batch.select(steps.used) for batch in self._batches()), whole=True)
        return steps.finish(gathered, self.empty()).to_reader()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._reader
