"""How time and memory grow with the job."""

import tracemalloc

import numpy as np
import shapely

import ringfence as rf
from benchmarks import inputs
from benchmarks.timing import heading, race, row
from ringfence.shapes.zone_map import ZoneMap


def _peak_bytes(work):
    tracemalloc.start()
    result = work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - result.nbytes


def _measure(work, geometries, count):
    x, y = inputs.uniform_over(geometries, count)
    outlines = rf.Zones(geometries).outlines

    def build():
        zones = rf.Zones(ZoneMap(outlines))
        return zones, zones._map.index.for_points(np.inf).words.nbytes

    (building,), ((zones, size),) = race(build)
    (querying,), _ = race(lambda: zones.lookup(x, y, threads=1))
    extra = _peak_bytes(lambda: zones.lookup(x, y, threads=1))
    edges = len(outlines.vertices)
    figures = building / edges * 1e9, size / edges, querying / count * 1e9, extra / 1e6
    row(work, len(zones), edges, count, *figures)


def growth(count):
    sizes = "Zones", "Vertices", "Points"
    costs = "Build ns an edge", "Index bytes an edge", "Query ns", "Query MB beyond its output"
    heading("Ten times the points, vertices and zones", "Work", *sizes, *costs)
    countries = inputs.real_map("Countries")
    _measure("Countries", countries, count)
    _measure("Ten times the points", countries, 10 * count)
    _measure("Ten times the vertices", shapely.segmentize(countries, 0.0035), count)
    _measure("Tiles", inputs.tiles(316), count)
    _measure("Ten times the tiles", inputs.tiles(1000), count)
