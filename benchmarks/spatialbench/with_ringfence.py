"""The queries with Ringfence and Polars."""

import numpy as np
import polars as pl

import ringfence as rf
from benchmarks.spatialbench import tables as given
from benchmarks.spatialbench import with_polars as common
from benchmarks.spatialbench.with_polars import DURATION, MONTH, TIMES, ordered, read

PICKUP = "t_pickuploc"


def _zone_means(tables, zones):
    trips = pl.scan_parquet(tables.trip).select(PICKUP, DURATION, distance="t_distance")
    counts = rf.count(trips, zones, overlap="each", mean=["duration", "distance"]).collect()
    return counts.rename({"duration_mean": "duration", "distance_mean": "distance"})


def q1(tables):
    trips = read(tables.trip, "t_tripkey", "t_pickuptime", PICKUP)
    near = trips.filter(rf.Circle(given.CENTRE, given.RADIUS).covers(trips[PICKUP]))
    x, y = rf.xy(near[PICKUP])
    distances = np.hypot(x - given.CENTRE[0], y - given.CENTRE[1])
    rows = near.select("t_tripkey", pl.Series("x", x), pl.Series("y", y), "t_pickuptime")
    return ordered(rows.with_columns(distance=distances), "distance", "t_tripkey")


def q2(tables):
    county = rf.Polygon.from_geometry(common.county_wkb(tables))
    return pl.DataFrame({"trips": county.covers(read(tables.trip, PICKUP)).sum()})


def q3(tables):
    trips = read(tables.trip, PICKUP, "t_distance", "t_fare", *TIMES)
    near, _ = rf.Zones([given.TOWN]).join(trips[PICKUP], max_distance=given.TOWN_MARGIN)
    return common.monthly_means(trips[near])


def q4(tables):
    zones = read(tables.zone)
    counts = rf.Zones(zones["z_boundary"]).count(common.best_tipped(tables))
    rows = zones.select("z_zonekey", "z_name", trips=counts).filter(pl.col("trips") > 0)
    return ordered(rows, "-trips", "z_zonekey", limit=None)


def q5(tables):
    trips = read(tables.trip, "t_custkey", "t_pickuptime", "t_dropoffloc")
    months = trips.group_by("t_custkey", MONTH).agg("t_dropoffloc", trips=pl.len())
    months = months.filter(pl.col("trips") > given.FEW_TRIPS)
    points = months.select("t_dropoffloc").with_row_index().explode("t_dropoffloc")
    areas = rf.convex_hulls(points["t_dropoffloc"], groups=points["index"]).areas
    return common.largest_hulls(tables, months.with_columns(area=areas))


def q6(tables):
    zones = read(tables.zone)
    touching = zones[rf.Zones(zones["z_boundary"]).intersecting(given.REGION)]
    means = _zone_means(tables, touching).filter(pl.col("count") > 0)
    rows = means.select("z_zonekey", "z_name", "count", "distance", "duration")
    return ordered(rows, "-count", "z_zonekey", limit=None)


def q7(tables):
    trips = read(tables.trip, "t_tripkey", "t_distance", PICKUP, "t_dropoffloc")
    (x, y), (u, v) = rf.xy(trips[PICKUP]), rf.xy(trips["t_dropoffloc"])
    return common.longest_detours(trips, np.sqrt((x - u) ** 2 + (y - v) ** 2))


def q8(tables):
    buildings, trips = read(tables.building), read(tables.trip, PICKUP)
    _, near = rf.Zones(buildings["b_boundary"]).join(trips, max_distance=given.NEAR_BUILDING)
    counts = np.bincount(near, minlength=len(buildings))
    rows = buildings.select("b_buildingkey", "b_name", trips=counts).filter(pl.col("trips") > 0)
    return ordered(rows, "-trips", "b_buildingkey")


def q9(tables):
    buildings = read(tables.building, "b_buildingkey", "b_boundary")
    zones, keys = rf.Zones(buildings["b_boundary"]), buildings["b_buildingkey"].to_numpy()
    found = zones.overlaps(zones)
    once = np.flatnonzero(np.less(*keys[found.pairs]))
    one, other = found.pairs[:, once]
    pairs = {
        "one": keys[one],
        "other": keys[other],
        "area": zones.areas[one],
        "other_area": zones.areas[other],
        "shared": found.size[once],
        "iou": found.iou[once],
    }
    return ordered(pl.DataFrame(pairs), "-iou", "one", "other")


def q10(tables):
    means = _zone_means(tables, read(tables.zone))
    rows = means.select("z_zonekey", "z_name", "duration", "distance", "count")
    return ordered(rows, "-duration", "z_zonekey")


def q11(tables):
    zones = rf.Zones(read(tables.zone, "z_boundary"))
    trips = read(tables.trip, PICKUP, "t_dropoffloc")
    starts, ends = (
        pl.DataFrame(zones.join(places), ["trip", "zone"], orient="col") for places in trips
    )
    return pl.DataFrame({"trips": common.count_crossings(starts, ends)})


def q12(tables):
    buildings = rf.Zones(read(tables.building, "b_boundary"))
    trips = read(tables.trip, "t_tripkey", PICKUP)
    _, distances = buildings.nearest(trips[PICKUP], k=given.NEIGHBOURS)
    rows = trips.select("t_tripkey", distance=distances.mean(axis=1))
    return ordered(rows, "-distance", "t_tripkey")
