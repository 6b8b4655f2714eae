"""The three commands as functions on pandas, Polars, Arrow and Dask tables."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

from ringfence.adapters import dask_frames
from ringfence.adapters.frames import is_instance, wrap
from ringfence.files.arrow.column_names import ColumnChoice, find_column
from ringfence.files.points.source import PointSchema, ReadOptions
from ringfence.geometry.runtime.threads import thread_count
from ringfence.jobs.assign_zones import ZoneAssigner, load_zones
from ringfence.jobs.count import CountJob
from ringfence.jobs.hull import HullJob
from ringfence.jobs.keywords import in_keywords, speaks_in_keywords
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import Run
from ringfence.jobs.tag import TagJob

Overlap = Literal["first", "smallest", "all", "error"]
Names = str | Sequence[str] | None


@speaks_in_keywords
def tag(
    table: Any,
    zones: Any,
    *,
    fields: Names = None,
    overlap: Overlap = "first",
    max_distance: float | None = None,
    x: str | None = None,
    y: str | None = None,
    lon: str | None = None,
    lat: str | None = None,
    decimal: str | None = None,
    points_crs: Any = None,
    zones_crs: Any = None,
    layer: str | None = None,
    antimeridian: str | None = None,
    threads: int | None = None,
) -> Any:
    """Append to each row the number and the fields of the zone that covers its point.

    Parameters
    ----------
    table
        A pandas, Polars, Arrow or Dask table. It is not changed.
    zones
        `Zones`, a GeoDataFrame or GeoSeries, or the path of a zones file.
    fields
        The zone fields to append. All of them by default.
    overlap
        For a point in several zones: take the "first" or the "smallest", repeat the row for
        "all", or raise an "error".
    max_distance
        Give an unmatched point the nearest zone within this distance, and add `zone_distance`.
        It is in metres on geographic zones.
    x, y, lon, lat
        The coordinate columns, if their names do not tell.
    decimal
        The decimal mark of coordinates held as text, if they leave it in doubt.
    points_crs, zones_crs
        Longitude and latitude are otherwise WGS 84, and x and y in the zones' coordinates.
    layer, antimeridian
        As for `read_zones`.

    Returns
    -------
    A table of the same kind, with its index, order and types kept. For Dask it is lazy.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> rf.tag(pa.table({"x": [1, 9], "y": [1, 1]}), zones).to_pydict()
    {'x': [1, 9], 'y': [1, 1], 'zone_index': [0, None]}
    """
    options = _read_options(points_crs, decimal, x=x, y=y, lon=lon, lat=lat)
    layout = _layout(table, options)
    zones = load_zones(zones, layout, crs=zones_crs, layer=layer, antimeridian=antimeridian)
    assigner = ZoneAssigner(zones, layout, overlap=overlap, max_distance=max_distance)
    job = TagJob(assigner, _listed(fields), as_map=False)
    if _is_lazy(table):
        return dask_frames.map_partitions(table, lambda part: _tag(part, job, options, threads=1))
    return _tag(table, job, options, threads=thread_count(threads))


@speaks_in_keywords
def count(
    table: Any,
    zones: Any,
    *,
    fields: Names = None,
    overlap: Overlap = "first",
    max_distance: float | None = None,
    x: str | None = None,
    y: str | None = None,
    lon: str | None = None,
    lat: str | None = None,
    decimal: str | None = None,
    points_crs: Any = None,
    zones_crs: Any = None,
    layer: str | None = None,
    antimeridian: str | None = None,
    threads: int | None = None,
) -> Any:
    """Count a table's points by zone: one row a zone, with `zone_index`, its fields and `count`.

    The parameters are those of `tag`, and so is the kind of table returned.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> rf.count(pa.table({"x": [1, 2, 9], "y": [1, 1, 1]}), zones).to_pydict()
    {'zone_index': [0], 'count': [2]}
    """
    options = _read_options(points_crs, decimal, x=x, y=y, lon=lon, lat=lat)
    table = _narrowed(table, options)
    layout = _layout(table, options)
    zones = load_zones(zones, layout, crs=zones_crs, layer=layer, antimeridian=antimeridian)
    assigner = ZoneAssigner(zones, layout, overlap=overlap, max_distance=max_distance)
    return _summarise(table, CountJob(assigner, _listed(fields)), options, threads)


@speaks_in_keywords
def hull(
    table: Any,
    *,
    by: Names = None,
    shape: Literal["hull", "box", "rectangle", "circle"] = "hull",
    percent: float | None = None,
    plane: Literal["xy", "xz"] | None = None,
    x: str | None = None,
    y: str | None = None,
    z: str | None = None,
    lon: str | None = None,
    lat: str | None = None,
    decimal: str | None = None,
    points_crs: Any = None,
    threads: int | None = None,
) -> Any:
    """Outline each group of a table's points, in order of first appearance.

    Parameters
    ----------
    by
        The column, or columns, whose values name the groups. Without it there is one group.
    shape
        What to draw round each group.
    percent
        Keep only this share of each group, nearest its mean.
    plane
        "xz" reads columns x and z, the ground of a y-up engine.

    The other parameters are those of `tag`.

    Returns
    -------
    A table of the same kind, with the label, `points`, `area`, `perimeter` and `geometry`: shapely
    objects in pandas and Dask, and WKB otherwise. Longitude and latitude are measured in metres.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> table = pa.table({"x": [0, 4, 0, 1], "y": [0, 0, 3, 1]})
    >>> rf.hull(table).drop_columns("geometry").to_pylist()
    [{'points': 4, 'area': 6.0, 'perimeter': 12.0}]
    """
    options = _read_options(points_crs, decimal, x=x, y=y, z=z, lon=lon, lat=lat, plane=plane)
    names = _listed(by) or []
    table = _narrowed(table, options, names)
    job = HullJob(_layout(table, options, names), by=names, shape=shape, percent=percent)
    return _summarise(table, job, options, threads)


def _tag(table: Any, job: TagJob, options: ReadOptions, *, threads: int) -> Any:
    frame, run = wrap(table), Run(threads)
    added, rows = job.columns(frame.source(options), run)
    _warn(job.assigner.warnings(run.stats))
    return frame.appended(added, rows)


def _summarise(
    table: Any, job: CountJob | HullJob, options: ReadOptions, threads: int | None
) -> Any:
    def gather(part: Any, threads: int = 1) -> tuple[Any, RunStats]:
        run = Run(threads)
        return job.gather(wrap(part).source(options, job.keep), run), run.stats

    def merge(parts: Sequence[tuple[Any, RunStats]]) -> tuple[Any, RunStats]:
        total = RunStats()
        for _, stats in parts:
            total.merge(stats)
        return job.merge([found for found, _ in parts]), total

    def finish(gathered: tuple[Any, RunStats], like: Any) -> Any:
        found, stats = gathered
        _warn(job.warnings(stats, found), depth=1)
        return wrap(like).same_kind(job.summary(found).table())

    if _is_lazy(table):
        return dask_frames.reduce_partitions(table, gather, merge, finish)
    return finish(gather(table, thread_count(threads)), table)


def _read_options(points_crs: Any, decimal: str | None, **columns: Any) -> ReadOptions:
    return ReadOptions(ColumnChoice.from_options(**columns), points_crs, decimal=decimal)


def _layout(table: Any, options: ReadOptions, keep: Sequence[str] = ()) -> PointSchema:
    frame = wrap(table._meta if _is_lazy(table) else table)
    return wrap(frame.table[:0]).source(options, keep).layout


def _narrowed(table: Any, options: ReadOptions, keep: Sequence[str] = ()) -> Any:
    """A lazy table with only the columns in use, so that Dask reads no others."""
    if not _is_lazy(table):
        return table
    layout = _layout(table, options, keep)
    used = {*layout.positions, *(find_column(layout.schema.names, name) for name in keep)}
    return table[[name for at, name in enumerate(table.columns) if at in used]]


def _is_lazy(table: Any) -> bool:
    return is_instance(table, "dask.dataframe", "DataFrame")


def _listed(names: Names) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)


def _warn(messages: list[str], *, depth: int = 0) -> None:
    for message in messages:
        warnings.warn(in_keywords(message), stacklevel=5 + depth)
