"""The `rf.` functions on data frames: their fixed cost, and what they add to a bare lookup."""

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import shapely

import ringfence as rf
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, race, row

SMALL = 10
UNITED_STATES = (-124, 25), (-67, 49)


def frames(count):
    counties = geopandas.read_file(fetch("counties.gpkg"))[["NAME", "geometry"]].to_crs(4326)
    lon, lat = np.random.default_rng(0).uniform(*UNITED_STATES, (count // 2, 2)).T.copy()
    _small(counties, pd.DataFrame({"lon": lon[:SMALL], "lat": lat[:SMALL]}))
    _large(rf.Zones(counties), lon, lat)


def _cells(table, name):
    return pa.array(table[name]).to_pylist()


def _small(counties, frame):
    """By hand there are no checks and no report, and a point takes any zone that covers it."""
    zones, tree = rf.Zones(counties), shapely.STRtree(counties.geometry.array)
    shapely.prepare(tree.geometries)
    zones.expect(10_000 * SMALL)  # Both sides have their index ready.
    names = np.append(counties["NAME"].to_numpy(object), None)  # The last takes zone -1.
    texts = pd.array(names, "str")
    polars, arrow = pl.from_pandas(frame), pa.table(dict(frame.items()))
    geo = geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(frame.lon, frame.lat, crs=4326))

    def points_of(table):
        return shapely.points(table["lon"].to_numpy(), table["lat"].to_numpy())

    def look_up(points):
        found = np.full(len(points), -1)
        rows, matches = tree.query(points)
        covered = shapely.intersects(tree.geometries[matches], points[rows])
        found[rows[covered]] = matches[covered]
        return found

    def assign(table, found):
        return table.assign(zone_index=pd.arrays.IntegerArray(found, found < 0), NAME=texts[found])

    def as_arrow(found):
        return pa.array(found, mask=found < 0), pa.array(names[found], pa.string())

    def in_polars():
        index, name = as_arrow(look_up(points_of(polars)))
        return polars.hstack([pl.Series("zone_index", index), pl.Series("NAME", name)])

    def in_arrow():
        index, name = as_arrow(look_up(points_of(arrow)))
        return arrow.append_column("zone_index", index).append_column("NAME", name)

    def counts():
        totals = np.bincount(look_up(points_of(frame)) + 1, minlength=len(names))[1:]
        columns = {"zone_index": np.arange(len(totals)), "NAME": texts[:-1], "count": totals}
        return pd.DataFrame(columns)

    def outline():
        shape = shapely.convex_hull(shapely.linestrings(frame.to_numpy()))
        measures = {"points": [len(frame)], "area": [shape.area], "perimeter": [shape.length]}
        return pd.DataFrame(measures | {"geometry": [shape]})

    def tag(table):
        return lambda: rf.tag(table, zones, fields="NAME", threads=1)

    races = {
        "`tag`, pandas": (tag(frame), lambda: assign(frame, look_up(points_of(frame))), "NAME"),
        "The same, with no `zone_index` by hand": (
            tag(frame),
            lambda: frame.assign(NAME=texts[look_up(points_of(frame))]),
            "NAME",
        ),
        "`tag`, Polars": (tag(polars), in_polars, "NAME"),
        "`tag`, Arrow": (tag(arrow), in_arrow, "NAME"),
        "`tag`, GeoDataFrame": (
            tag(geo),
            lambda: assign(geo, look_up(np.asarray(geo.geometry.array))),
            "NAME",
        ),
        "`count`, pandas": (lambda: rf.count(frame, zones, threads=1), counts, "count"),
        "`hull`, pandas": (lambda: rf.hull(frame, points_crs="none", threads=1), outline, "points"),
    }
    title = f"{SMALL} rows, against shapely by hand on prepared counties"
    heading(title, "Work", "Ours, ms", "By hand, ms", "Ratio")
    for name, (*rivals, column) in races.items():
        (ours, theirs), results = race(*rivals, seconds=0.5, most_rounds=300)
        agree(_cells(results[0], column) == _cells(results[1], column), name)
        row(name, 1e3 * ours, 1e3 * theirs, theirs / ours)


def _large(zones, lon, lat):
    zones.expect(100 * len(lon))  # Or the index would grow finer from one row to the next.
    frame = pd.DataFrame({"lon": lon, "lat": lat})
    points = geopandas.points_from_xy(lon, lat, crs=4326)
    tables = {
        "pandas": frame,
        "Polars": pl.from_pandas(frame),
        "Arrow": pa.table({"lon": lon, "lat": lat}),
        "WKB in Polars": pl.DataFrame({"at": shapely.to_wkb(points).tolist()}),
        "GeoDataFrame": geopandas.GeoDataFrame(geometry=points),
    }

    def look_up():
        return zones.lookup(lon, lat, threads=1)

    title = f"{len(lon):,} rows and one field of the counties, against our own `Zones.lookup`"
    heading(title, "Work", "Ours, ms", "The lookup alone, ms", "Ratio")
    for name, table in tables.items():
        (ours, bare), (tagged, found) = race(
            lambda table=table: rf.tag(table, zones, fields="NAME", threads=1), look_up, seconds=0.5
        )
        agree(np.array_equal(pa.array(tagged["zone_index"]).fill_null(-1), found), name)
        row(f"`tag`, {name}", 1e3 * ours, 1e3 * bare, bare / ours)
    (ours, bare), (counted, found) = race(
        lambda: rf.count(frame, zones, overlap="first", threads=1), look_up, seconds=0.5
    )
    agree(
        np.array_equal(counted["count"], np.bincount(found + 1, None, len(zones) + 1)[1:]), "count"
    )
    row("`count`, pandas", 1e3 * ours, 1e3 * bare, bare / ours)
