"""The commands as functions on data frames and files."""

from functools import partial
from typing import Any

from ringfence.coordinates.resolve import PointSchema
from ringfence.engines.signatures import with_table, with_zones
from ringfence.engines.tables import open_table
from ringfence.jobs.assign_zones import is_undeclared, open_assigner
from ringfence.jobs.count import CountJob
from ringfence.jobs.hull import HullJob
from ringfence.jobs.hull_options import HullOptions
from ringfence.jobs.options import CountOptions, TagOptions, split_names
from ringfence.jobs.tag import TagJob


@with_zones(TagOptions)
def tag(table: Any, zones: Any, options: TagOptions) -> Any:
    """Append to each row the number and the fields of the zone that covers its point.

    This is a spatial join that keeps every row.

    Parameters
    ----------
    table
        A pandas, Polars, Arrow, Dask, DuckDB or Spark table, an Arrow stream, a dict of columns,
        or the path of a file of points. It is not changed.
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
    to_crs
        Give the result a geometry, as WKB, in this CRS.
    infer_types
        Make numbers of text columns that hold only plain numbers. The columns of a table in
        memory stay as they are.
    threads
        The most threads to use.

    Returns
    -------
    table
        Of the same kind, with its index, order and types kept. For Dask, Spark and a `LazyFrame`
        it is lazy, for a stream it is a `RecordBatchReader`, and for a path or a dict it is a
        `pyarrow.Table`. The added cells are null for a point in no zone, and for a row
        without usable coordinates, which also gets a `Note`.

    Examples
    --------
    >>> import pyarrow as pa, ringfence as rf
    >>> zones = rf.Zones(["POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"])
    >>> rf.tag(pa.table({"x": [1, 9], "y": [1, 1]}), zones).to_pydict()
    {'x': [1, 9], 'y': [1, 1], 'zone_index': [0, None]}
    """
    with open_table(table, options, needs_rows=partial(is_undeclared, options=options)) as opened:
        assigner, source = open_assigner(zones, opened.source, options)
        return opened.tag(TagJob(assigner, options.fields, as_map=False), source)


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

    def needs_rows(layout: PointSchema) -> bool:
        return options.needs_sample or is_undeclared(layout, options)

    with open_table(table, options, keep=options.columns_read, needs_rows=needs_rows) as opened:
        assigner, source = open_assigner(zones, opened.source, options)
        job = CountJob(assigner, options.fields, fixed_types=opened.engine is not None)
        return opened.summarise(job, source)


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
    with open_table(table, options, keep=partial(split_names, options.by)) as opened:
        return opened.summarise(HullJob(opened.source.layout, options), opened.source)
