"""The queries with PyCanopy and Polars, by the calls that its own SpatialBench run makes."""

import numpy as np
import polars as pl
import pycanopy
import shapely
from pycanopy import SpatialFrame, agg

from benchmarks.spatialbench import tables as given
from benchmarks.spatialbench import with_polars as common
from benchmarks.spatialbench.with_polars import DURATION, MONTH, TIMES, ordered, read

ZONE, BUILDING = ["z_zonekey", "z_name"], ["b_buildingkey", "b_name"]


def _pickups(tables, *columns):
    return SpatialFrame.from_wkb_points(read(tables.trip, "t_pickuploc", *columns), "t_pickuploc")


def _with_xy(trips, column="t_pickuploc"):
    x, y = pycanopy.wkb_points_to_xy(trips[column])
    return trips.drop(column).with_columns(x=x, y=y)


def _zones(tables):
    return SpatialFrame.from_wkb_polygons(read(tables.zone), "z_boundary")


def _buildings(tables):
    return SpatialFrame.from_wkb_polygons(read(tables.building), "b_boundary")


def _zone_means(tables, zones):
    trips = _with_xy(read(tables.trip, "t_pickuploc", "t_distance", *TIMES))
    numbers = pl.col("t_distance").cast(float), DURATION.dt.total_milliseconds()
    groups = zones.lazy().within_join(trips.select("x", "y", *numbers), "x", "y").group_by(ZONE)
    means = groups.agg(
        trips=agg.count(), distance=agg.mean("t_distance"), duration=agg.mean("duration")
    )
    return means.with_columns(pl.col("duration").cast(pl.Duration("ms")))


def q1(tables):
    near = _pickups(tables, "t_tripkey", "t_pickuptime").radius_query(*given.CENTRE, given.RADIUS)
    distances = np.hypot(*(near["_x", "_y"].to_numpy() - given.CENTRE).T)
    rows = near.select("t_tripkey", "_x", "_y", "t_pickuptime", distance=distances)
    return ordered(rows, "distance", "t_tripkey")


def q2(tables):
    county = shapely.from_wkb(common.county_wkb(tables))
    inside = _pickups(tables).engine.points_within_distance_of_polygon(county, 0.0)
    return pl.DataFrame({"trips": len(inside)})


def q3(tables):
    trips = _pickups(tables, "t_distance", "t_fare", *TIMES)
    near = trips.points_within_distance_of_polygon(given.TOWN, given.TOWN_MARGIN)
    return common.monthly_means(near)


def q4(tables):
    joined = _zones(tables).lazy().within_join(_with_xy(common.best_tipped(tables)), "x", "y")
    return ordered(joined.group_by(ZONE).agg(trips=agg.count()), "-trips", "z_zonekey", limit=None)


def q5(tables):
    trips = _with_xy(read(tables.trip, "t_custkey", "t_pickuptime", "t_dropoffloc"), "t_dropoffloc")
    months = trips.group_by("t_custkey", MONTH).agg("x", "y", trips=pl.len())
    months = months.filter(pl.col("trips") > given.FEW_TRIPS)
    areas = pycanopy.Engine.group_convex_hull_areas(months["x"], months["y"])
    return common.largest_hulls(tables, months.drop("x", "y").with_columns(area=areas))


def q6(tables):
    means = _zone_means(tables, _zones(tables).range_filter(*given.REGION.bounds))
    return ordered(means, "-trips", "z_zonekey", limit=None)


def q7(tables):
    trips = read(tables.trip, "t_tripkey", "t_distance", "t_pickuploc", "t_dropoffloc")
    degrees = pycanopy.wkb_point_distance(trips["t_pickuploc"], trips["t_dropoffloc"])
    return common.longest_detours(trips, degrees)


def q8(tables):
    points, buildings = _with_xy(read(tables.trip, "t_pickuploc")), _buildings(tables).lazy()
    near = buildings.polygon_within_distance_join(points, "x", "y", distance=given.NEAR_BUILDING)
    return ordered(near.group_by(BUILDING).agg(trips=agg.count()), "-trips", "b_buildingkey")


def q9(tables):
    pairs, keys = _buildings(tables).intersects_pairs("b_buildingkey"), "b_buildingkey_"
    rows = pairs.select(f"{keys}1", f"{keys}2", "area_left", "area_right", "overlap_area", "iou")
    return ordered(rows, "-iou", f"{keys}1", f"{keys}2")


def q10(tables):
    zones = _zones(tables)
    means = zones.df.select(ZONE).join(_zone_means(tables, zones), on=ZONE, how="left")
    rows = means.select(*ZONE, "duration", "distance", pl.col("trips").fill_null(0))
    return ordered(rows, "-duration", "z_zonekey")


def q11(tables):
    zones, trips = _zones(tables), read(tables.trip, "t_tripkey", "t_pickuploc", "t_dropoffloc")

    def batches(column):
        joined = zones.lazy().within_join(_with_xy(trips["t_tripkey", column], column), "x", "y")
        for batch in joined.select("t_tripkey", "z_zonekey").collect_batched():
            yield batch.select(trip="t_tripkey", zone="z_zonekey")

    counts = map(common.count_crossings, batches("t_pickuploc"), batches("t_dropoffloc"))
    return pl.DataFrame({"trips": sum(counts)})


def q12(tables):
    points = _with_xy(read(tables.trip, "t_tripkey", "t_pickuploc"))
    near = _buildings(tables).lazy().polygon_knn_join(points, "x", "y", k=given.NEIGHBOURS)
    means = (
        batch.group_by("t_tripkey").agg(distance=pl.mean("distance_to_polygon"))
        for batch in near.select("t_tripkey", "distance_to_polygon").collect_batched()
    )
    best = pl.concat([ordered(batch, "-distance", "t_tripkey") for batch in means])
    return ordered(best, "-distance", "t_tripkey")
