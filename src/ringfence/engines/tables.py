"""A job on any kind of table: a path, a frame in memory, or an engine's table."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from ringfence.coordinates.axis_names import other_words
from ringfence.coordinates.resolve import PointSchema, ReadOptions, columns_to_sample
from ringfence.core.threads import thread_count
from ringfence.engines.choose import engine_of
from ringfence.engines.frames import Frame, in_memory, source_of, wrap
from ringfence.engines.steps import (
    Engine,
    Options,
    SummarySteps,
    TagSteps,
    finished,
    report,
    threads_for,
)
from ringfence.errors import warn_all
from ringfence.formats.dataset import find_files, open_points
from ringfence.formats.source import Source
from ringfence.jobs.stream import SAMPLE_POINTS, Job, Run
from ringfence.jobs.tag import TagJob

_CALLER = 4  # Frames up from a method of `OpenTable`: the function, its wrapper, and their caller.


class OpenTable(NamedTuple):
    """A file, a `frame` or an `engine`'s table. Of the last, `source` has only a sample.

    A job is made from `source`. The methods take the source that is left after that.
    """

    source: Source
    options: Options
    threads: int
    frame: Frame | None = None
    engine: Engine | None = None

    def tag(self, job: TagJob, source: Source) -> Any:
        if self.engine is not None:
            warn_all([*job.assigner.notes, *source.notes], stacklevel=_CALLER)
            return self.engine.tag(TagSteps(job, source.layout, self.threads))
        run = Run(threads_for(source, self.threads))
        if self.frame is None:
            result = job.table(source, run)
        else:
            result = self.frame.appended(*job.columns(source, run))
        report(run.stats, job.warnings(run.stats), stacklevel=_CALLER)
        return result

    def summarise(self, job: Job[Any], source: Source) -> Any:
        if self.engine is not None:
            return self.engine.summarise(
                SummarySteps(job, source.layout, self.options, self.threads)
            )
        run = Run(threads_for(source, self.threads))
        found = job.gather(source, run)
        summary = finished(job, found, run.stats, self.options)
        report(run.stats, job.warnings(run.stats, found), stacklevel=_CALLER)
        return summary.table if self.frame is None else self.frame.summarised(summary)


@contextlib.contextmanager
def open_table(
    table: Any,
    options: Options,
    *,
    keep: Callable[[list[str]], Sequence[str]] = lambda names: (),
    needs_rows: Callable[[PointSchema], bool] = lambda layout: False,
) -> Iterator[OpenTable]:
    """Open a table for a job.

    `keep` picks, from the table's names, the columns that the job may read besides coordinates.
    An engine is asked for its first rows only if they tell how to read the coordinates, or if
    `needs_rows` says that making the job takes them.
    """
    reading, count = options.reading(), thread_count(options.threads)
    if isinstance(table, str | os.PathLike):
        pattern = os.fspath(table)
        with open_points(find_files(pattern), reading, root=pattern) as source:
            yield OpenTable(source, options, count)
    elif (frame := in_memory(table)) is not None:
        yield OpenTable(source_of(frame, reading, keep(frame.names)), options, count, frame)
    else:
        engine = engine_of(table)
        empty = wrap(engine.empty())
        kept = keep(empty.names)
        sample = source_of(empty, reading, kept) if _types_tell(empty, reading) else None
        if sample is None or needs_rows(sample.layout):
            sample = source_of(wrap(engine.head(SAMPLE_POINTS)), reading, kept)
        yield OpenTable(sample, options, count, engine=engine)


def _types_tell(frame: Frame, reading: ReadOptions) -> bool:
    """Whether the points are a declared geometry, or two columns of numbers."""
    if reading.columns.x is None and frame.geometry()[0] is not None:
        return True
    used = columns_to_sample(frame.names, reading.columns) or set()
    if any(other_words(frame.names[at], axis) for at in used for axis in range(2)):
        return False  # Under a name such as "Longitude (W)", the values tell the sign.
    kinds = [frame.column(at).type for at in used]
    numbers = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal)
    return len(kinds) == 2 and all(any(test(kind) for test in numbers) for kind in kinds)
