"""Points in one polygon, and in a map of many."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np
import pyogrio
import shapely

import ringfence as rf
from benchmarks import inputs
from benchmarks.data import provinces
from benchmarks.library.point_peers import (
    PEERS,
    Wkb,
    best_peer,
    shapely_prepared,
    shapely_unprepared,
)
from benchmarks.timing import agree, figure, heading, no_collection, one_pass, race, row
from ringfence.shapes.polygon import polygon_of
from ringfence.shapes.zone_map import ZoneMap

COLUMNS = (
    *("Work", "Vertices", "Floor ns", "Ours ns", "shapely ns", "Ratio", "Best peer", "Its ns"),
    *("Ratio", "Our build ms", "shapely build ms", "Index MB", "Hits"),
)
PEER_POINTS = 100_000


def fresh(geometry):
    return np.atleast_1d(shapely.from_wkb(shapely.to_wkb(geometry)))


def ours_for(geometry):
    """Our index and query for one polygon, or for an array of zones."""
    if np.ndim(geometry):
        zones = rf.Zones(geometry)
        return zones._map.index, partial(zones.lookup, threads=1)
    polygon = rf.Polygon.from_geometry(geometry)
    return polygon._index, partial(polygon.covers, threads=1)


def as_zones(found):
    """One polygon is zone 0."""
    return found.view(np.int8) - 1 if found.dtype == bool else found


def compare(work, geometry, x, y, peer_share=1):
    """One row. The peers get the first `1 / peer_share` of the points, up to `PEER_POINTS`."""
    count, few = len(x), min(len(x) // peer_share, PEER_POINTS)
    copies = iter([fresh(geometry) for _ in range(2)])
    inner = shapely.get_coordinates(shapely.centroid(shapely.envelope(geometry))).T

    def build_ours():
        index, query = ours_for(geometry)
        # Repeated queries would earn the finest index anyway, so that is the one to time.
        return index.for_points(np.inf, 1).words.nbytes, query

    def build_shapely():
        # GEOS indexes a polygon when a second point falls in its box.
        shapely_prepared(next(copies))(*np.tile(inner, 2))

    builds, ((size, ours), _) = race(build_ours, build_shapely, most_rounds=2)
    wkb = Wkb(geometry)
    peers = [partial(build(wkb), x[:few], y[:few]) for build in PEERS.values()]
    for peer in peers:
        peer()
    (floor, our_time, *peer_times), (_, found, *answers) = race(
        lambda: one_pass(x, y), lambda: ours(x, y), *peers, seconds=0.2
    )
    agree(np.array_equal(as_zones(found[:few]), answers[0]), work)
    name, best = best_peer(peer_times, answers)
    our_ns, shapely_ns, best_ns = (
        our_time / count * 1e9,
        peer_times[0] / few * 1e9,
        best / few * 1e9,
    )
    row(
        *(work, int(shapely.get_num_coordinates(geometry).sum()), floor / count * 1e9, our_ns),
        *(shapely_ns, shapely_ns / our_ns, name, best_ns, best_ns / our_ns),
        *(builds[0] * 1e3, builds[1] * 1e3, size / 1e6, int((as_zones(found) >= 0).sum())),
    )


def polygons(count):
    heading(f"{count:,} points in one polygon", *COLUMNS)
    octagon = shapely.Polygon(inputs.ring(8))
    brazil, canada = (inputs.real_outline("Countries", name) for name in ("Brazil", "Canada"))
    outlines = {"Octagon": octagon, "Brazil": brazil, "Canada": canada}
    outlines["Queens"] = inputs.real_outline("NYC boroughs", "Queens")
    outlines |= {name: inputs.real_outline("Countries", name) for name in ("Norway", "Indonesia")}
    for name, outline in outlines.items():
        compare(name, outline, *inputs.uniform_over(outline, count))
    for name in ("Brazil", "Canada", "Norway"):
        points = inputs.near_outline(outlines[name], count, 0.01)
        compare(f"{name}, within 0.01° of the outline", outlines[name], *points)
    for name in ("Octagon", "Brazil"):
        points = inputs.uniform_over(outlines[name], count)
        compare(f"{name}, (n, 2) input", outlines[name], *inputs.as_rows(*points))
        compare(f"{name}, float32 input", outlines[name], *inputs.as_float32(*points))


def maps(count):
    heading(f"{count:,} points in a map", *COLUMNS)
    for name in inputs.MAPS:
        zones = inputs.real_map(name)
        compare(name, zones, *inputs.uniform_over(zones, count))
    countries, districts = inputs.real_map("Countries"), inputs.real_map("US counties")
    compare("Countries, real towns", countries, *inputs.places(count))
    points = inputs.near_outline(districts, count, 0.01)
    compare("US counties, within 0.01° of a border", districts, *points)
    points = inputs.uniform_over(countries, count)
    compare("Countries, (n, 2) input", countries, *inputs.as_rows(*points))
    compare("Countries, float32 input", countries, *inputs.as_float32(*points))
    for name, zones in (
        ("5,000 plain districts", inputs.districts(5000)),
        ("200,000 footprints", inputs.footprints(200_000)),
    ):
        compare(name, zones, *inputs.uniform_over(zones, count))


def worst(count):
    heading(f"{count:,} points in the worst cases", *COLUMNS)
    scribble, spikes, nested = inputs.scribble(10_000), inputs.spikes(5000), inputs.nested(1000)
    compare("Random scribble", scribble, *inputs.uniform_over(scribble, count), 200)
    compare("Fan of spikes", spikes, *inputs.uniform_over(spikes, count), 200)
    hub = [column * 0.002 for column in inputs.disk(count // 20)]
    compare("Fan of spikes, points at its hub (a 20th as many)", spikes, *hub, 10)
    compare("1,000 nested zones", nested, *inputs.uniform_over(nested, count), 400)
    zones = inputs.tiny_in_huge()
    compare("A tiny zone in a huge map", zones, *inputs.uniform_over(zones[0], count), 8)
    stairs, tiles = inputs.staircase(10), inputs.tiles(100)
    compare("Integer points, staircase", stairs, *inputs.integers_over(stairs, count))
    diamond = shapely.Polygon([(2, 0), (0, 2), (-2, 0), (0, -2)])
    compare("Integer points, diamond", diamond, *inputs.integers_over(diamond, count))
    compare("Integer points, tile corners", tiles, *inputs.integers_over(tiles, count), 8)


def threads(count):
    columns = "One thread ns", "Two ns", "Ratio", "Ratio for plain sines"
    heading(f"{count:,} points on two threads", "Work", *columns)
    for name in inputs.MAPS:
        zones = inputs.real_map(name)
        _threads_row(name, rf.Zones(zones).lookup, *inputs.uniform_over(zones, count))


def _threads_row(name, lookup, x, y):
    """The sines show how much the second core gives just now, since a host may lend it out."""
    angles = np.random.default_rng(11).random(800_000)
    with ThreadPoolExecutor(2) as pool:
        (one, two, alone, shared), (*results, _, _) = race(
            lambda: lookup(x, y, threads=1),
            lambda: lookup(x, y, threads=2),
            lambda: pool.submit(np.sin, angles).result(),
            lambda: list(pool.map(np.sin, [angles, angles])),
        )
    agree(np.array_equal(*results), name)
    row(name, one / len(x) * 1e9, two / len(x) * 1e9, one / two, 2 * alone / shared)


def _from_objects(geometry, x, y):
    """The ratio of shapely's better way to ours, with no index on either side: when each starts
    from its own objects, and when we must first convert shapely's."""
    ways = [shapely_prepared, shapely_unprepared][: 2 if len(x) <= 1000 else 1]
    rounds = 5 if len(x) < 100_000 else 1
    copies = [fresh(geometry) for _ in range(rounds * len(ways))]
    outlines = ours_for(geometry)[0].outlines

    def from_outlines():
        if np.ndim(geometry):
            return rf.Zones(ZoneMap(outlines)).lookup(x, y, threads=1)
        return polygon_of(outlines, None).covers(x, y, threads=1)

    (own, converted), (found, _) = race(
        from_outlines, lambda: ours_for(geometry)[1](x, y), most_rounds=5
    )
    rivals = (lambda way=way: way(copies.pop())(x, y) for way in ways)
    peers, (expected, *_) = race(*rivals, most_rounds=rounds, seconds=0.3)
    agree(np.array_equal(as_zones(found), expected), "build and query")
    return f"{figure(min(peers) / own)} ({figure(min(peers) / converted)})"


def cold(count):
    sizes = [size for size in (10**k for k in range(3, 8)) if size <= 2.5 * count]
    heading("Build and query together: ratio to shapely, by number of points", "Work", *sizes)
    cases = {"Octagon": shapely.Polygon(inputs.ring(8))}
    cases |= {name: inputs.real_outline("Countries", name) for name in ("Brazil", "Canada")}
    cases |= {name: inputs.real_map(name) for name in inputs.MAPS}
    for name, geometry in cases.items():
        row(name, *(_from_objects(geometry, *inputs.uniform_over(geometry, n)) for n in sizes))


def from_wkb(_count):
    columns = "Points", "Ours ms", "shapely ms", "Ratio", "Best peer", "Its ms", "Ratio"
    heading("A map from WKB, and then some points", "Map", *columns)
    world = shapely.from_wkb(pyogrio.raw.read(provinces(), columns=[])[2])
    for name, zones in ("World provinces", world), ("US counties", inputs.real_map("US counties")):
        for count in 1000, 10_000, 100_000:
            _wkb_row(name, Wkb(zones), *inputs.uniform_over(zones, count))
    _wkb_row("World provinces, real towns", Wkb(world), *inputs.places(100_000))

    heading("A map's first lookup", "Map", "One point ms", "An array of one ms", "Ratio")
    outlines = rf.Zones(world).outlines
    (one, array), (found, expected) = race(
        lambda: rf.Zones(ZoneMap(outlines)).lookup(2.35, 48.86),
        lambda: rf.Zones(ZoneMap(outlines)).lookup([2.35], [48.86]).item(),
    )
    agree(found == expected, "the first lookup")
    row("World provinces", one * 1e3, array * 1e3, array / one)


def _wkb_row(work, wkb, x, y):
    peers = (lambda build=build: build(wkb)(x, y) for build in PEERS.values())
    (ours, *times), (found, *answers) = race(
        lambda: rf.Zones(wkb.cells).lookup(x, y, threads=1), *peers, seconds=0.5, most_rounds=8
    )
    agree(np.array_equal(found, answers[0]), work)
    name, best = best_peer(times, answers)
    row(work, len(x), ours * 1e3, times[0] * 1e3, times[0] / ours, name, best * 1e3, best / ours)


def service(_count):
    """One point a call on a new map, with no `warm_up`. The calls go on until all is built."""
    columns = "Calls", "First ms", "Slowest ms", "Last 100, median µs"
    heading("The slowest single call, on the countries with 8 million vertices", "Call", *columns)
    outlines = rf.Zones(shapely.segmentize(inputs.real_map("Countries"), 0.0023)).outlines
    points = np.column_stack(inputs.uniform_over(shapely.box(-180, -80, 180, 84), 40_000))
    for work, query, crs, calls in (
        ("`lookup`", rf.Zones.lookup, None, 40_000),
        ("`nearest`", rf.Zones.nearest, None, 4000),
        ("`nearest`, on the globe", rf.Zones.nearest, 4326, 4000),
        ("`nearest`, on a projected map", rf.Zones.nearest, 4087, 4000),
    ):
        unit = 111_319 if crs == 4087 else 1  # That map's metres in a degree.
        query(rf.Zones([inputs.ring(5) * unit], crs=crs), 9.0 * unit, 9.0 * unit)  # For imports.
        scaled = outlines._replace(vertices=outlines.vertices * unit)
        zones, some = rf.Zones(ZoneMap.of(scaled, crs=crs)), (points[:calls] * unit).tolist()
        times, found = _each_call(partial(query, zones), some)
        expected = np.transpose(query(zones, some))
        agree(np.allclose(found, expected, rtol=1e-12, atol=0), work)
        row(work, calls, times[0] * 1e3, times.max() * 1e3, np.median(times[-100:]) * 1e6)


@no_collection()
def _each_call(query, points):
    times, answers = [], []
    for x, y in points:
        start = time.perf_counter()
        answers.append(query(x, y))
        times.append(time.perf_counter() - start)
    return np.array(times), answers


def single(count):
    heading(
        "One point a call", "Work", "Ours ns", "shapely ns", "Ratio", "Best peer", "Its ns", "Ratio"
    )
    brazil, calls = inputs.real_outline("Countries", "Brazil"), min(count, 20_000)
    mainland = max(brazil.geoms, key=lambda part: part.area)
    for name, geometry in ("Octagon", shapely.Polygon(inputs.ring(8))), ("Brazil", mainland):
        _single_row(name, geometry, np.column_stack(inputs.uniform_over(geometry, calls)).tolist())
    _time_zones(calls)


def _single_row(name, geometry, pairs):
    import gometry

    polygon, contour = rf.Polygon.from_geometry(geometry), np.float32(geometry.exterior.coords)
    points, other = list(map(tuple, pairs)), gometry.from_wkb(geometry.wkb)
    shapely.prepare(geometry)
    times, (found, as_pairs, expected, by_gometry, by_opencv) = race(
        lambda: [polygon.covers(x, y) for x, y in points],
        lambda: [polygon.covers(point) for point in points],
        lambda: [shapely.intersects_xy(geometry, x, y) for x, y in points],
        lambda: [gometry.intersects(other, x=x, y=y) for x, y in points],
        lambda: [cv2.pointPolygonTest(contour, point, False) >= 0 for point in points],
        seconds=0.5,
    )
    agree(found == as_pairs == expected == by_gometry, name)
    agree(np.not_equal(found, by_opencv).mean() < 1e-3, name)  # It works in float32.
    times = [seconds / len(points) * 1e9 for seconds in times]
    best, peer = min(zip(times[2:], ("shapely", "gometry", "OpenCV"), strict=True))
    for form, ours in zip(("x, y", "a tuple"), times, strict=False):
        row(f"{name}, {form}", ours, times[2], times[2] / ours, peer, best, best / ours)


def _time_zones(calls):
    """The name of a time zone, with tzfpy's own polygons on both sides."""
    import tzfpy

    names = tzfpy.timezonenames()
    zones = rf.Zones([json.loads(tzfpy.get_tz_polygon_geojson(name)) for name in names])
    title = f"The time zone of one point a call, among {len(zones.outlines.vertices):,} vertices"
    heading(title, "Points", "Ours ns", "tzfpy ns", "Ratio")
    for work, (x, y) in (
        ("Uniform", inputs.uniform_over(shapely.box(-180, -90, 180, 90), calls)),
        ("Real towns", inputs.places(calls)),
    ):
        points = np.column_stack([x, y]).tolist()
        (ours, theirs), (found, expected) = race(
            lambda points=points: [names[zones.lookup(x, y)] for x, y in points],
            lambda points=points: [tzfpy.get_tz(x, y) for x, y in points],
        )
        # Where zones overlap it may take another, and its tiles can stray over a border.
        agree(np.not_equal(found, expected).mean() < 0.01, work)
        row(work, ours / calls * 1e9, theirs / calls * 1e9, theirs / ours)
