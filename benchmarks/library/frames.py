"""`rf.tag` on pandas: its fixed cost, and what it adds to a bare lookup."""

import geopandas
import numpy as np
import pandas as pd
import shapely

import ringfence as rf
from benchmarks.data import fetch
from benchmarks.timing import agree, heading, race, row


def frames(count):
    countries = geopandas.read_file(fetch("countries.zip"))[["NAME", "geometry"]]
    zones, tree = rf.Zones(countries), shapely.STRtree(countries.geometry.array)
    shapely.prepare(tree.geometries)
    names = np.append(countries["NAME"].to_numpy(object), None)  # The last takes zone -1.
    uniform, size = np.random.default_rng(0).uniform, count // 2
    large = pd.DataFrame({"lon": uniform(-180, 180, size), "lat": uniform(-90, 90, size)})
    small, lon, lat = large[:10].copy(), large["lon"].to_numpy(), large["lat"].to_numpy()

    def tag(frame):
        return rf.tag(frame, zones, fields="NAME", threads=1)

    def by_hand():
        found = np.full(len(small), -1)
        points = shapely.points(small["lon"].to_numpy(), small["lat"].to_numpy())
        rows, matches = tree.query(points)
        covered = shapely.intersects(tree.geometries[matches], points[rows])
        found[rows[covered]] = matches[covered]
        return small.assign(NAME=names[found])

    heading("`rf.tag` on pandas, one field", "Rows", "Against", "Ours, ms", "Theirs, ms", "Ratio")
    (ours, theirs), (tagged, found) = race(
        lambda: tag(large), lambda: zones.lookup(lon, lat, threads=1)
    )
    agree(np.array_equal(tagged["zone_index"].fillna(-1), found), "a large frame")
    row(size, "`Zones.lookup`", 1e3 * ours, 1e3 * theirs, theirs / ours)
    (ours, theirs), both = race(lambda: tag(small), by_hand, most_rounds=200)
    tagged, assigned = (result["NAME"].fillna("").tolist() for result in both)
    agree(tagged == assigned, "a small frame")
    row(
        len(small),
        "`STRtree`, the prepared test and `assign`",
        1e3 * ours,
        1e3 * theirs,
        theirs / ours,
    )
