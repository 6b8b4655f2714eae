"""Jobs as Dask graphs.

A job holds the zones, so it is one node of the graph that every task depends on. Dask then sends
it once to each worker, where it keeps its index.
"""

import uuid
from typing import Any, NamedTuple

from ringfence.engines.steps import SummarySteps, TagSteps

_FAN_IN = 8


class DaskEngine(NamedTuple):
    frame: Any

    def empty(self) -> Any:
        return self.frame._meta

    def head(self, rows: int) -> Any:
        parts = (self.frame.partitions[at].compute() for at in range(self.frame.npartitions))
        return next(filter(len, parts), self.empty()).iloc[:rows]

    def tag(self, steps: TagSteps) -> Any:
        meta = steps.alone(self.empty())
        return self.frame.map_partitions(_tag, _shared(steps), meta=meta, enforce_metadata=False)

    def summarise(self, steps: SummarySteps[Any]) -> Any:
        """A frame of one partition, from the partitions' results merged in order as a tree."""
        import dask
        import dask.dataframe

        narrow = self.frame[list(self.frame.columns[steps.used])]
        shared, step = _shared(steps), dask.delayed(_step)
        level = [step(shared, "gather", [part]) for part in narrow.to_delayed()]
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [step(shared, "merge", level[at : at + _FAN_IN]) for at in starts]
        result, meta = step(shared, "finish", level[0], self.empty()), steps.blank(self.empty())
        # Dask would otherwise turn a column of shapely objects into text.
        with dask.config.set({"dataframe.convert-string": False}):
            return dask.dataframe.from_delayed([result], meta=meta, verify_meta=False)


def _shared(value: Any) -> Any:
    import dask

    return dask.delayed(value, name=f"ringfence-job-{uuid.uuid4().hex}", traverse=False)


def _tag(partition: Any, steps: TagSteps) -> Any:
    return steps.alone(partition)


def _step(steps: SummarySteps[Any], name: str, *arguments: Any) -> Any:
    return getattr(steps, name)(*arguments)
