"""The commands as functions on data frames and files.

Their keywords, and those entries of their docstrings, come from `jobs.options`.
"""

from ringfence.engines.signatures import with_table, with_zones
from ringfence.engines.tables import run_on_table
from ringfence.jobs.job import ZonesLike
from ringfence.jobs.options import JOBS, CountOptions, HullOptions, TagOptions, VisitOptions


@with_zones(TagOptions)
def tag(table: object, zones: ZonesLike, options: TagOptions) -> object:
    """Append to each row the number and the fields of the zone that covers its point.

    This is a spatial join that keeps every row.

    Parameters
    ----------
    table
        A pandas, Polars, Arrow, Dask, DuckDB or Spark table, an Arrow stream, a dict of columns,
        or the path of a file of points. It is not changed.
    zones
        `Zones`, what `Zones` takes, or the path of a zones file. To choose among them, `where` also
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
    return run_on_table(JOBS["tag"], table, zones, options)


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
    return run_on_table(JOBS["count"], table, zones, options)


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
    return run_on_table(JOBS["hull"], table, None, options)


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
    return run_on_table(JOBS["visits"], table, zones, options)
