"""The commands as functions on data frames and files."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from ringfence.adapters import dask_frames
from ringfence.adapters.frames import is_instance, source_of, wrap
from ringfence.adapters.signatures import with_table, with_zones
from ringfence.errors import InputWarning, Note, counted, warn_all
from ringfence.files.arrow.column_names import find_column
from ringfence.files.points.open import find_files, open_points
from ringfence.files.points.source import ReadOptions, Source
from ringfence.geometry.runtime.threads import thread_count
from ringfence.jobs.assign_zones import JobOptions, is_undeclared, open_assigner
from ringfence.jobs.conversions import summary_table
from ringfence.jobs.count import CountJob
from ringfence.jobs.hull import HullJob
from ringfence.jobs.hull_options import HullOptions
from ringfence.jobs.options import CountOptions, Names, TagOptions, split_names
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import SAMPLE_POINTS, Job, Run
from ringfence.jobs.tag import TagJob

Found = TypeVar("Found")


@with_zones(TagOptions)
def tag(table: Any, zones: Any, options: TagOptions) -> Any:
    """Append to each row the number and the fields of the zone that covers its point.

    This is a spatial join that keeps every row.

    Parameters
    ----------
    table
        A pandas, Polars, Arrow or Dask table, a dict of columns, or the path of a file of points.
        It is not changed.
    zones
        `Zones`, what `Zones` takes, or the path of a zones file.
    fields
        The zone fields to append. All of them by default.
    where
        Use only the zones with these values, as in `{"name": ["A", "B"]}`. They keep their numbers.
    prefix
        Goes before every added name. It also picks among several pairs of coordinate columns.
    keep
        "all" the rows, those that get a zone ("inside"), or the others ("outside").
    border_distance
        Add the distance to the outline of the point's zone, or of the nearest if it has none.
    overlap
        For a point in several zones: take the "first" or the "smallest", repeat the row for
        "all", or raise an "error".
    max_distance
        Give an unmatched point the nearest zone within this distance, and add `zone_distance`.
        It may carry a unit, as in "25km". A bare number is metres wherever there is a CRS.
    x, y, lon, lat
        The coordinate columns, if their names do not tell.
    decimal
        The decimal mark of coordinates held as text, if they leave it in doubt.
    points_crs, zones_crs
        Longitude and latitude are otherwise WGS 84, and x and y in the zones' coordinates.
        `points_crs="none"` takes the coordinates as they are.
    layer, zones_encoding, radius, antimeridian
        As for `read_zones`.
    points_layer, encoding, delimiter, no_header
        How to read a file of points, as on the command line.
    to_crs, infer_types
        Give the result a geometry, as WKB, in this CRS. Make numbers of text columns that hold
        only plain numbers. The columns of a table in memory stay as they are.
    threads
        The most threads to use.

    Returns
    -------
    table
        Of the same kind, with its index, order and types kept. For Dask it is lazy, and for a
        path or a dict it is a `pyarrow.Table`. The added cells are null for a point in no zone,
        and for a row without usable coordinates, which also gets a `Note`.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> rf.tag(pa.table({"x": [1, 9], "y": [1, 1]}), zones).to_pydict()
    {'x': [1, 9], 'y': [1, 1], 'zone_index': [0, None]}
    """
    reading, run = options.reading(), Run(thread_count(options.threads))
    with _opened(_sample(table, options), reading) as source:
        assigner, source = open_assigner(zones, source, options)
        job = TagJob(assigner, options.fields, as_map=False)
        if _is_lazy(table):
            warn_all(assigner.notes, stacklevel=3)
            return dask_frames.map_partitions(table, lambda part: _tag_part(part, job, reading))
        if _is_path(table):
            result = job.table(source, run)
        else:
            result = wrap(table).appended(*job.columns(source, run))
    _report(run.stats, job.warnings(run.stats), stacklevel=3)
    return result


@with_zones(CountOptions)
def count(table: Any, zones: Any, options: CountOptions) -> Any:
    """Count a table's points by zone.

    Parameters
    ----------
    table, zones
        As for `tag`, and so are the other options.
    overlap
        By default, "each": a point counts in every zone that has it inside, and one that is only
        on borders counts once, in the first. "all" counts it on every border too. "first",
        "smallest" and "error" are as for `tag`.
    by
        Give a row to each zone and value of these columns that occur together. "time:day" groups
        times as they are written, by "hour", "day", "month" or "year", into `time_day`.
    sum, mean, min, max
        Columns to add as `fare_sum` and so on. Sums and means are correctly rounded, and integers
        have integer sums. Cells that hold no finite number are skipped, with a `Note`.
    time_format
        The codes of `strptime`, or for numbers "s", "ms", "us" or "ns".
    geometry
        Add each zone's outline.

    Returns
    -------
    table
        Of the same kind, with one row a zone: `zone_index`, its fields and `count`. With no
        points, every count is 0.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> rf.count(pa.table({"x": [1, 2, 9], "y": [1, 1, 1]}), zones).to_pydict()
    {'zone_index': [0], 'count': [2]}
    """
    reading = options.reading()
    keep = (
        ()
        if _is_path(table)
        else options.columns_read(wrap(table._meta if _is_lazy(table) else table).names)
    )
    table = _narrowed(table, reading, keep)
    with _opened(_sample(table, options), reading, by=keep) as source:
        assigner, source = open_assigner(zones, source, options)
        job = CountJob(assigner, options.fields)
        return _summarise(table, source, job, reading, options)


@with_table(HullOptions)
def hull(table: Any, options: HullOptions) -> Any:
    """Outline each group of a table's points, in order of first appearance.

    Parameters
    ----------
    table
        As for `tag`, and so are the options that read it.
    by
        The column, or columns, whose values name the groups. Without it there is one group.
    shape
        The convex "hull", the "concave" hull, the bounding "box", the minimum-area "rectangle"
        or the minimum enclosing "circle".
    ratio, max_edge
        As for `concave_hull`. With a CRS, `max_edge` is in metres, or has a unit, as in "25km".
    percent
        Keep only this share of each group, nearest its mean: the minimum convex polygon. Several,
        as in `[50, 95]`, give a row each and a `percent` column.
    area_unit
        "m2", "km2", "ha", "acre" or "mi2", for points with a CRS. `perimeter` stays in metres.
    plane, z
        `plane="xz"` reads columns x and z, the ground of a y-up engine.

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
    reading = options.reading()
    table = _narrowed(table, reading, options.by)
    sample = table._meta if _is_lazy(table) else table
    with _opened(sample, reading, by=options.by) as source:
        job = HullJob(source.layout, options)
        return _summarise(table, source, job, reading, options)


@contextlib.contextmanager
def _opened(table: Any, reading: ReadOptions, *, by: Names = None) -> Iterator[Source]:
    if _is_path(table):
        pattern = os.fspath(table)
        with open_points(find_files(pattern), reading, root=pattern) as source:
            yield source
    else:
        frame = wrap(table)
        yield source_of(frame, reading, split_names(by, frame.names))


def _sample(table: Any, options: TagOptions | CountOptions) -> Any:
    """The table, or as much of a lazy one as it takes to tell what its coordinates are."""
    if not _is_lazy(table):
        return table
    with _opened(table._meta, options.reading()) as source:
        needs_rows = is_undeclared(source.layout, options)
    needs_rows |= isinstance(options, CountOptions) and options.needs_sample
    return table.partitions[0].compute()[:SAMPLE_POINTS] if needs_rows else table._meta


def _tag_part(part: Any, job: TagJob, reading: ReadOptions) -> Any:
    frame, run = wrap(part), Run()
    result = frame.appended(*job.columns(source_of(frame, reading), run))
    _report(run.stats, run.stats.warnings(job.assigner.layout), stacklevel=1)
    return result


def _summarise(
    table: Any,
    source: Source,
    job: Job[Found],
    reading: ReadOptions,
    options: JobOptions | HullOptions,
) -> Any:
    def gather(part: Any) -> tuple[Found, RunStats]:
        run = Run()
        return job.gather(source_of(wrap(part), reading, job.keep), run), run.stats

    def merge(parts: Sequence[tuple[Found, RunStats]]) -> tuple[Found, RunStats]:
        total = RunStats()
        for _, stats in parts:
            total.merge(stats)
        return job.merge([found for found, _ in parts]), total

    def finish(gathered: tuple[Found, RunStats], like: Any) -> Any:
        found, stats = gathered
        result = summary_table(job.summary(found, stats), options, stats)
        _report(stats, job.warnings(stats, found), stacklevel=5)
        return result if _is_path(like) else wrap(like).same_kind(result)

    if _is_lazy(table):
        return dask_frames.reduce_partitions(table, gather, merge, finish)
    run = Run(thread_count(options.threads))
    return finish((job.gather(source, run), run.stats), table)


def _narrowed(table: Any, reading: ReadOptions, by: Names = None) -> Any:
    """A lazy table with only the columns in use, so that Dask reads no others."""
    if not _is_lazy(table):
        return table
    with _opened(table._meta, reading) as source:
        layout = source.layout
    keep = split_names(by, layout.schema.names)
    used = {*layout.positions, *(find_column(layout.schema.names, name) for name in keep)}
    return table[[name for at, name in enumerate(table.columns) if at in used]]


def _is_lazy(table: Any) -> bool:
    return is_instance(table, "dask.dataframe", "DataFrame")


def _is_path(table: Any) -> bool:
    return isinstance(table, str | os.PathLike)


def _report(stats: RunStats, warnings: list[InputWarning], *, stacklevel: int) -> None:
    """Warn of all that the command's summary would say."""
    skipped = []
    if stats.unusable:
        rows = counted(stats.unusable, "row")
        skipped.append(Note(f"No usable coordinates in {rows}, first in {stats.examples[0]}."))
    warn_all([*warnings, *skipped, *stats.notes], stacklevel=stacklevel + 1)
