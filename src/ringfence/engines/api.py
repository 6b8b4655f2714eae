"""The commands as functions on data frames and files.

Their keywords, and those entries of their docstrings, come from `jobs.options`. No engine's library
is imported until the caller has handed over one of its tables.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from ringfence.cells.frames import Frame, as_frame, is_instance
from ringfence.coordinates.resolve import types_settle
from ringfence.core.threads import thread_count
from ringfence.engines.frames import summarised, tagged
from ringfence.engines.signatures import with_table, with_zones
from ringfence.engines.steps import Engine, SummarySteps, TagSteps, frame_of
from ringfence.errors import Note, Option
from ringfence.formats.paths import find_files, source_name
from ringfence.formats.source import Source, frame_source
from ringfence.jobs.job import AnyJob, Inputs, SummaryJob, ZonesLike, about, new_job, open_job
from ringfence.jobs.options import (
    JOBS,
    CountOptions,
    HullOptions,
    JobKind,
    JobOptions,
    TagOptions,
    VisitOptions,
)
from ringfence.jobs.stream import Preview, Run, threads_for
from ringfence.shapes.placement import SAMPLE_POINTS

_FOR_FILES = ("points_layer", "encoding", "delimiter", "no_header")
_CALLER = 4  # Frames up from `_run`: the function, its wrapper, and their caller.


@with_zones(TagOptions)
def tag(table: object, zones: ZonesLike, options: TagOptions) -> object:
    """Append to each row the number and the fields of the zone that covers its point.

    This is a spatial join that keeps every row.

    Parameters
    ----------
    table
        A pandas, Polars, Arrow, Dask, DuckDB or Spark table, an Arrow stream, a dict of columns,
        or a file of points: its path, its URL or the open file. It is not changed.
    zones
        `Zones`, what `Zones` takes, or a zones file. To choose among them, `where` also
        takes a mapping, as in `{"name": ["A", "B"]}`.

    Returns
    -------
    table
        Of the same kind, with its index, order and types kept. For Dask, Spark and a `LazyFrame`
        it is lazy, for a stream it is a `RecordBatchReader`, and for a path or a dict it is a
        `pyarrow.Table`. The added cells are null for a point in no zone, and for a row
        without usable coordinates, which also gets a `Note`. `max_distance` adds `zone_distance`.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> rf.tag(pa.table({"x": [1, 9], "y": [1, 1]}), zones).to_pydict()
    {'x': [1, 9], 'y': [1, 1], 'zone_index': [0, None]}
    """
    return _run("tag", table, zones, options)


@with_zones(CountOptions)
def count(table: object, zones: ZonesLike, options: CountOptions) -> object:
    """Count a table's points by zone.

    Parameters
    ----------
    table, zones
        As for `tag`.

    Returns
    -------
    table
        Of the same kind, with one row a zone: `zone_index`, its fields and `count`. With no
        points, every count is 0. Statistics are named as in `fare_sum`, and periods as in
        `time_day`. Sums and means are correctly rounded, and integers have integer sums. Cells
        that hold no finite number are skipped, with a `Note`.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> rf.count(pa.table({"x": [1, 2, 9], "y": [1, 1, 1]}), zones).to_pydict()
    {'zone_index': [0], 'count': [2]}
    """
    return _run("count", table, zones, options)


@with_table(HullOptions)
def hull(table: object, options: HullOptions) -> object:
    """Outline each group of a table's points, in order of first appearance.

    Parameters
    ----------
    table
        As for `tag`.

    Returns
    -------
    table
        Of the same kind, with the label, `points`, `area`, `perimeter` and `geometry`: shapely
        objects in pandas and Dask, and WKB otherwise. Measures are in metres wherever there is a
        CRS. A group with no area is a point or a line, and one with no usable point has no row.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> table = pa.table({"x": [0, 400, 0, 100], "y": [0, 0, 300, 100]})
    >>> rf.hull(table).drop_columns("geometry").to_pylist()
    [{'points': 4, 'area': 60000.0, 'perimeter': 1200.0}]
    """
    return _run("hull", table, None, options)


@with_zones(VisitOptions)
def visits(table: object, zones: ZonesLike, options: VisitOptions) -> object:
    """List each stay of a track in a zone, with its times interpolated to the border.

    Rows may come in any order. A move between two fixes is straight and at an even speed, so a
    zone that lies between them gets a visit with no points. The boundary counts as in.

    Parameters
    ----------
    table, zones
        As for `tag`.

    Returns
    -------
    table
        Of the same kind, with the id, `zone_index`, the zone's fields, `enter`, `leave`, `seconds`,
        `points`, `entered` and `left`. The last two are false where the track's end or a gap cut
        the stay short. Tracks are in order of first appearance, and their stays by time. A lone
        fix in a zone is a stay of 0 seconds, and with no fixes there are no rows.

    Examples
    --------
    >>> import ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> track = {"time": [0, 60], "x": [-1, 5], "y": [1, 1]}
    >>> rf.visits(track, zones).select(["enter", "leave", "points"]).to_pylist()
    [{'enter': 10.0, 'leave': 50.0, 'points': 0}]
    """
    return _run("visits", table, zones, options)


def _run(name: str, table: object, zones: "ZonesLike | None", options: JobOptions) -> object:
    """Get any kind of table into a job, and the result out as a table of the same kind."""
    kind, run = JOBS[name], Run(thread_count(options.threads))
    inputs = Inputs(zones, as_map=options.to_crs is not None, to_crs=options.to_crs)
    frame = as_frame(table)
    if frame is None and (path := source_name(table)) is not None:
        inputs, files = inputs._replace(file=path), find_files(path)
        with open_job(kind, options, files, inputs, read_ahead=run.threads > 1) as (job, source):
            result = _at_once(job, source, run)
    else:
        if frame is not None:
            is_summary = issubclass(kind.load(), SummaryJob)
            points = _points(kind, options, frame.with_index() if is_summary else frame)
            run.threads = threads_for(len(frame), run.threads)
            result = _at_once(new_job(kind, options, points, inputs), points.source(), run, frame)
        else:
            engine = _engine_of(table)
            points = _first_points(kind, options, engine)
            job = new_job(kind, options, points, inputs._replace(fixed_types=True))
            result = _in_parts(job, engine, run)
        unused = (Option(name) for name in _FOR_FILES if getattr(options, name))
        run.report.add(Note(each, " is for a file, and was not used.") for each in unused)
    run.report.warn(stacklevel=_CALLER)
    return result


def _at_once(job: AnyJob, source: Source, run: Run, frame: Frame | None = None) -> object:
    """The result as a table like `frame`, or else as Arrow's."""
    if isinstance(job, SummaryJob):
        with about(job.file):
            found = job.gather(source, run)
        return summarised(frame, job.result(found, run).summary, job.options.infer_types)
    rows = job.table(source, run) if frame is None else tagged(job, frame, source, run)
    job.finish(run.report)
    return rows


def _in_parts(job: AnyJob, engine: Engine, run: Run) -> object:
    """The engine runs the job later, on its own parts. What was guessed is said now, once."""
    run.report.add(job.layout.notes)
    if isinstance(job, SummaryJob):
        return engine.summarise(SummarySteps(job, run.threads))
    run.report.add(job.assigner.notes)
    job.assigner.notes.clear()
    return engine.tag(TagSteps(job, run.threads))


def _points(kind: JobKind, options: JobOptions, frame: Frame) -> Preview:
    keep = kind.load().columns_read(options, frame.names)
    return Preview(frame_source(frame, options.reading(), keep or ()), keep)


def _first_points(kind: JobKind, options: JobOptions, engine: Engine) -> Preview:
    """If the columns' types tell enough, the engine's query runs only if the job asks for rows."""

    def head() -> Preview:
        return _points(kind, options, frame_of(engine.head(SAMPLE_POINTS)))

    empty = frame_of(engine.empty())
    if not types_settle(empty, options.reading()):
        return head()
    points = _points(kind, options, empty)
    if points.keep and kind.load().samples_cells:
        return head()
    return Preview(Source(points.layout, lambda *how: head().source().pieces(*how)), points.keep)


def _engine_of(table: object) -> Engine:
    from ringfence.engines.duckdb_relation import DuckDBEngine
    from ringfence.engines.lazy_tables import DaskEngine, PolarsEngine, StreamEngine
    from ringfence.engines.spark_frame import SparkEngine

    engines: list[tuple[str, str, Callable[[Any], Engine]]] = [
        ("dask.dataframe", "DataFrame", DaskEngine),
        ("polars", "LazyFrame", PolarsEngine),
        ("duckdb", "DuckDBPyRelation", DuckDBEngine),
        ("pyspark.sql", "DataFrame", SparkEngine),
    ]
    for module, name, engine in engines:
        if is_instance(table, module, name):
            return engine(table)
    if hasattr(table, "__arrow_c_stream__"):
        return StreamEngine(pa.RecordBatchReader.from_stream(table))
    raise TypeError(
        "expected a pandas, Polars, Arrow, Dask, DuckDB or Spark table, or an Arrow stream, "
        f"not {type(table).__name__}"
    )
