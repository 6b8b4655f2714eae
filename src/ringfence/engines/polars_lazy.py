"""Jobs as nodes of a Polars query."""

from functools import partial
from typing import Any, NamedTuple

from ringfence.engines.steps import SummarySteps, TagSteps
from ringfence.jobs.stream import BATCH_ROWS


class PolarsEngine(NamedTuple):
    frame: Any

    def empty(self) -> Any:
        return self.frame.collect_schema().to_frame()

    def head(self, rows: int) -> Any:
        return self.frame.head(rows).collect(engine="streaming")

    def tag(self, steps: TagSteps) -> Any:
        # A filter or slice on the result may be about the added columns, so none is pushed down.
        return self.frame.map_batches(
            partial(_tag, steps),
            schema=steps.alone(self.empty()).schema,
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=False,
        )

    def summarise(self, steps: SummarySteps[Any]) -> Any:
        import polars

        narrow, like = self.frame.select(polars.nth(steps.used)), polars.DataFrame()

        def result() -> Any:
            parts = narrow.collect_batches(chunk_size=BATCH_ROWS, engine="streaming")
            return steps.finish(steps.gather(parts, whole=True), like)

        return polars.defer(result, schema=steps.blank(like).schema)


def _tag(steps: TagSteps, part: Any) -> Any:
    """The streaming engine has its own threads. The in-memory one hands over all rows at once."""
    return steps.alone(part, threaded=len(part) > 8 * BATCH_ROWS)
