"""The other libraries that find which polygon a point is in, each used its fastest way.

Each of `PEERS` takes `Wkb`, and returns a query that gives the first zone of each point, or
-1. They index on first use, so the first query is part of building.
"""

import os

import numpy as np
import pyarrow as pa
import shapely

os.environ["RAYON_NUM_THREADS"] = "1"


class Wkb:
    """Geometries as WKB, in each form that a peer reads fastest."""

    def __init__(self, geometry):
        self.cells = shapely.to_wkb(np.atleast_1d(geometry))
        self.column = pa.array(self.cells, pa.large_binary())


def _first_zones(count, points, zones):
    first = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(first, points, zones.astype(np.int64))
    return np.where(first < np.iinfo(np.int64).max, first, -1)


def shapely_prepared(geometries):
    """From shapely's own objects: its tree for the boxes, and then the prepared test."""
    shapely.prepare(geometries)
    if len(geometries) == 1:
        return lambda x, y: shapely.intersects_xy(geometries[0], x, y).view(np.int8) - 1
    tree = shapely.STRtree(geometries)

    def lookup(x, y):
        points, zones = tree.query(shapely.points(x, y))
        hit = shapely.intersects_xy(geometries[zones], x[points], y[points])
        return _first_zones(len(x), points[hit], zones[hit])

    return lookup


def shapely_unprepared(geometries):
    """Quicker for a few points in small polygons."""
    tree = shapely.STRtree(geometries)
    return lambda x, y: _first_zones(len(x), *tree.query(shapely.points(x, y), "intersects"))


def _gometry(wkb):
    """It indexes the points, and walks the zones."""
    import gometry

    zones = gometry.from_wkb(wkb.column)
    if len(zones) == 1:
        polygon = zones[0]
        return lambda x, y: gometry.intersects(polygon, x=x, y=y).view(np.int8) - 1
    return lambda x, y: _first_zones(len(x), *gometry.join(zones, gometry.points(x, y))[::-1])


def _gometry_index(wkb):
    import gometry

    index = gometry.SpatialIndex(gometry.from_wkb(wkb.column))
    return lambda x, y: _first_zones(len(x), *index.join(gometry.points(x, y)))


def _pycanopy(wkb):
    import pycanopy

    engine = pycanopy.Engine.from_wkb_polygons(wkb.column)

    def lookup(x, y):
        x, y = np.ascontiguousarray(x, np.float64), np.ascontiguousarray(y, np.float64)
        return _first_zones(len(x), *engine.batch_contains(x, y).reshape(-1, 2).T)

    return lookup


PEERS = {
    "shapely": lambda wkb: shapely_prepared(shapely.from_wkb(wkb.cells)),
    "gometry": _gometry,
    "gometry's index": _gometry_index,
    "PyCanopy": _pycanopy,
}


def best_peer(times, answers):
    """The name and time of the quickest of `PEERS` that gives shapely's answers.

    The name tells of a quicker one that does not, as may happen on boundaries.
    """
    ranked = sorted(zip(times, PEERS, answers, strict=True), key=lambda each: each[0])
    time, name, _ = next(each for each in ranked if np.array_equal(each[2], answers[0]))
    return name + ("" if name == ranked[0][1] else f" ({ranked[0][1]} differs)"), time
