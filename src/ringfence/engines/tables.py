"""Getting any kind of table into a job, and the result out as a table of the same kind.

No engine's library is imported until the caller has handed over one of its tables.
"""

import os
from typing import TYPE_CHECKING, cast

import pyarrow as pa

from ringfence.cells.frames import Frame, as_frame, is_instance
from ringfence.coordinates.resolve import types_settle
from ringfence.core.threads import thread_count
from ringfence.engines.frames import appended, summarised
from ringfence.engines.steps import Engine, SummarySteps, TagSteps, finished, frame_of
from ringfence.errors import Note, Option
from ringfence.formats.paths import find_files
from ringfence.formats.source import Source, frame_source
from ringfence.jobs.job import Inputs, SummaryJob, ZonesLike
from ringfence.jobs.options import JobKind, JobOptions
from ringfence.jobs.runner import Runner, job_class, on_files, on_table
from ringfence.shapes.placement import SAMPLE_POINTS

if TYPE_CHECKING:
    from ringfence.jobs.tag import TagJob

_FOR_FILES = ("points_layer", "encoding", "delimiter", "no_header")
_CALLER = 4  # Frames up from `run_on_table`: the function, its wrapper, and their caller.


def run_on_table(
    kind: JobKind, table: object, zones: "ZonesLike | None", options: JobOptions
) -> object:
    inputs = Inputs(zones, as_map=options.to_crs is not None)
    if isinstance(table, str | os.PathLike):
        path = os.fspath(table)
        with on_files(kind, options, find_files(path), inputs._replace(file=path)) as runner:
            result = _in_memory(runner, None)
    elif (frame := as_frame(table)) is not None:
        runner = on_table(kind, options, _source(kind, options, frame), inputs)
        result = _in_memory(runner, frame)
    else:
        engine = _engine_of(table)
        sample = _sample(kind, options, engine)
        runner = on_table(kind, options, sample, inputs._replace(fixed_types=True))
        result = _in_parts(runner, engine)
    if runner.file is None:
        unused = (Option(name) for name in _FOR_FILES if getattr(options, name))
        runner.run.report.add(Note(each, " is for a file, and was not used.") for each in unused)
    runner.run.report.warn(stacklevel=_CALLER)
    return result


def _in_memory(runner: Runner, frame: Frame | None) -> object:
    """The result as a table like `frame`, or else as Arrow's."""
    report = runner.run.report
    if isinstance(runner.job, SummaryJob):
        summary = finished(runner.summarise().summary, runner.job.options, report)
        return summary.table if frame is None else summarised(frame, summary)
    job = cast("TagJob", runner.job)
    if frame is None:
        result = job.table(runner.source, runner.run)
    else:
        result = appended(frame, *job.columns(runner.source, runner.run))
    job.finish(report)
    return result


def _in_parts(runner: Runner, engine: Engine) -> object:
    """The engine runs the job later, on its own parts. The runner's table is only a sample."""
    threads = thread_count(runner.job.options.threads)
    if isinstance(runner.job, SummaryJob):
        return engine.summarise(SummarySteps(runner.job, threads))
    job = cast("TagJob", runner.job)
    runner.run.report.add([*job.assigner.notes, *runner.source.notes])
    return engine.tag(TagSteps(job, threads, told=runner.run.report.messages))


def _source(kind: JobKind, options: JobOptions, frame: Frame) -> Source:
    keep = job_class(kind).columns_read(options, frame.names)
    return frame_source(frame, options.reading(), keep or ())


def _sample(kind: JobKind, options: JobOptions, engine: Engine) -> Source:
    """The engine's first rows. It is not asked for them if the columns' types tell enough."""
    empty = frame_of(engine.empty())
    if types_settle(empty, options.reading()):
        source = _source(kind, options, empty)
        if not job_class(kind).needs_rows(options, source.layout):
            return source
    return _source(kind, options, frame_of(engine.head(SAMPLE_POINTS)))


def _engine_of(table: object) -> Engine:
    from ringfence.engines.duckdb_relation import DuckDBEngine
    from ringfence.engines.lazy_tables import DaskEngine, PolarsEngine, StreamEngine
    from ringfence.engines.spark_frame import SparkEngine

    for module, name, engine in [
        ("dask.dataframe", "DataFrame", DaskEngine),
        ("polars", "LazyFrame", PolarsEngine),
        ("duckdb", "DuckDBPyRelation", DuckDBEngine),
        ("pyspark.sql", "DataFrame", SparkEngine),
    ]:
        if is_instance(table, module, name):
            return cast(Engine, engine(table))
    if hasattr(table, "__arrow_c_stream__"):
        return StreamEngine(pa.RecordBatchReader.from_stream(table))
    raise TypeError(
        "expected a pandas, Polars, Arrow, Dask, DuckDB or Spark table, or an Arrow stream, "
        f"not {type(table).__name__}"
    )
