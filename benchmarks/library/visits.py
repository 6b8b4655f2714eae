"""Whole visits, beside an R-tree of the moves that only finds those that cross an outline."""

import numpy as np
import pyarrow as pa
import shapely

import ringfence as rf
from benchmarks.timing import agree, heading, race, row

ZONES, TRACKS = 3000, 1000
CORNER, SIDE = np.array([-74.3, 40.4]), 0.6  # Degrees: a large city.


def maps(random):
    sites = shapely.points(CORNER + SIDE * random.random((ZONES, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(sites)))
    city = shapely.box(*CORNER, *CORNER + SIDE)
    yield "depots", shapely.buffer(sites, SIDE / 300)
    yield "districts", shapely.segmentize(shapely.intersection(cells, city), SIDE / 500)


def fleet(random, fixes):
    """A fix every 30 seconds from each vehicle, about 150 m apart, in time order."""
    steps = random.normal(0, SIDE / 500, (fixes // TRACKS, TRACKS, 2))
    places = CORNER + SIDE * random.random((TRACKS, 2)) + np.cumsum(steps, axis=0)
    ticks, ids = np.divmod(np.arange(places.size // 2), TRACKS)
    lon, lat = places.reshape(-1, 2).T.copy()
    times = pa.array(30 * ticks, pa.timestamp("s"))
    return pa.table({"id": ids, "time": times, "lon": lon, "lat": lat}), places


def crossing_moves(shapes, places):
    """This is two to three times as fast as querying a tree of the edges with the moves."""
    moves = shapely.linestrings(np.stack([places[:-1], places[1:]], axis=2).reshape(-1, 2, 2))
    return shapely.STRtree(moves).query(shapely.get_exterior_ring(shapes), predicate="intersects")


def crossings_of(found):
    """The zones and moves of the visits' ends, as `crossing_moves` numbers them."""
    pairs = set()
    for time, is_crossing in ("enter", "entered"), ("leave", "left"):
        own = found.filter(found[is_crossing])
        ticks = own[time].cast(pa.int64()).to_numpy() // 30_000_000
        moves = ticks * TRACKS + own["id"].to_numpy()
        pairs |= set(zip(own["zone_index"].to_pylist(), moves.tolist(), strict=True))
    return pairs


def visits(points):
    random = np.random.default_rng(0)
    table, places = fleet(random, max(points // 4, 2 * TRACKS))
    title = f"Visits of {len(table):,} fixes to {ZONES:,} zones, one thread"
    heading(title, "Zones", "Visits", "Ringfence, ms", "STRtree of moves, ms", "Times as fast")
    for name, shapes in maps(random):
        zones = rf.Zones(shapes, crs=4326)
        (ours, theirs), (found, crossings) = race(
            lambda zones=zones: rf.visits(table, zones, threads=1),
            lambda shapes=shapes: crossing_moves(shapes, places),
        )
        agree(crossings_of(found) == set(map(tuple, crossings.T.tolist())), f"visits to {name}")
        row(name, len(found), 1000 * ours, 1000 * theirs, theirs / ours)
