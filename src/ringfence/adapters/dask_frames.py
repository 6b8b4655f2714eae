"""Jobs as Dask graphs.

A job holds the zones, so it is one node of the graph that every task depends on. Dask then sends
it once to each worker, where it keeps its index.
"""

import uuid
from collections.abc import Callable
from typing import Any

_FAN_IN = 8


def map_partitions(frame: Any, function: Callable[[Any], Any]) -> Any:
    meta = function(frame._meta)
    return frame.map_partitions(_apply, _shared(function), meta=meta, enforce_metadata=False)


def reduce_partitions(
    frame: Any,
    gather: Callable[[Any], Any],
    merge: Callable[[list[Any]], Any],
    finish: Callable[[Any, Any], Any],
) -> Any:
    """A frame of one partition: `finish` of the partitions' results, merged in order as a tree."""
    import dask
    import dask.dataframe

    steps, step = _shared((gather, merge, finish)), dask.delayed(_step)
    level = [step(steps, 0, part) for part in frame.to_delayed()]
    while len(level) > 1:
        level = [step(steps, 1, level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
    meta = finish(gather(frame._meta), frame._meta)
    result = step(steps, 2, level[0], frame._meta)
    # Dask would otherwise turn a column of shapely objects into text.
    with dask.config.set({"dataframe.convert-string": False}):
        return dask.dataframe.from_delayed([result], meta=meta, verify_meta=False)


def _shared(value: Any) -> Any:
    import dask

    return dask.delayed(value, name=f"ringfence-job-{uuid.uuid4().hex}", traverse=False)


def _apply(partition: Any, function: Callable[[Any], Any]) -> Any:
    return function(partition)


def _step(steps: tuple[Callable[..., Any], ...], which: int, *arguments: Any) -> Any:
    return steps[which](*arguments)
