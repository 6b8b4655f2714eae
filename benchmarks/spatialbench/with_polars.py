"""The steps with no geometry, which Ringfence's queries and PyCanopy's share."""

import polars as pl

from benchmarks.spatialbench.tables import BEST_TIPS, COUNTY, DEGREES_A_METRE, LIMIT

MONTH = pl.col("t_pickuptime").dt.truncate("1mo").alias("month")
DURATION = (pl.col("t_dropofftime") - pl.col("t_pickuptime")).alias("duration")
TIMES = ["t_pickuptime", "t_dropofftime"]


def read(path, *columns):
    return pl.read_parquet(path, columns=list(columns) or None)


def ordered(table, *keys, limit=LIMIT):
    """SQL's ORDER BY and LIMIT. A key that starts with a minus sign is descending."""
    names, descending = [key.lstrip("-") for key in keys], [key[0] == "-" for key in keys]
    rows = table.lazy().sort(names, descending=descending, nulls_last=True)
    return (rows if limit is None else rows.head(limit)).collect()


def county_wkb(tables):
    named = pl.scan_parquet(tables.zone).filter(z_name=COUNTY)
    return named.select("z_boundary").head(1).collect().item()


def best_tipped(tables):
    trips = pl.scan_parquet(tables.trip).select("t_tip", "t_tripkey", "t_pickuploc")
    return ordered(trips, "-t_tip", "t_tripkey", limit=BEST_TIPS).select("t_pickuploc")


def monthly_means(trips):
    means = pl.mean("t_distance"), DURATION.mean(), pl.mean("t_fare")
    return trips.group_by(MONTH).agg(pl.len(), *means).sort("month")


def largest_hulls(tables, months):
    named = months.join(
        read(tables.customer, "c_custkey", "c_name"), left_on="t_custkey", right_on="c_custkey"
    )
    columns = named.select("t_custkey", "c_name", "month", "area", "trips")
    return ordered(columns, "-area", "t_custkey", "month")


def longest_detours(trips, degrees):
    lines = trips.select("t_tripkey", pl.col("t_distance").cast(float), line=degrees).lazy()
    lines = lines.with_columns(pl.col("line") / DEGREES_A_METRE)
    detour = pl.when(pl.col("line") != 0).then(pl.col("t_distance") / pl.col("line"))
    return ordered(lines.with_columns(detour=detour), "-detour", "-t_distance", "t_tripkey")


def count_crossings(starts, ends):
    """Both tables are pairs of a `trip` and a `zone`."""
    both = starts.lazy().join(ends.lazy(), on="trip")
    return both.select((pl.col("zone") != pl.col("zone_right")).sum()).collect().item()
