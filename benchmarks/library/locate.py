"""Points in one polygon, and in a map of many."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import shapely

import ringfence as rf
from benchmarks import inputs
from benchmarks.timing import agree, figure, heading, one_pass, race, row
from ringfence.shapes.polygon import polygon_of
from ringfence.shapes.zone_map import ZoneMap

COLUMNS = (
    *("Work", "Vertices", "Floor ns", "Ours ns", "shapely ns", "Ratio"),
    *("Our build ms", "shapely build ms", "Index MB", "Hits"),
)


def fresh(geometry):
    return shapely.from_wkb(shapely.to_wkb(geometry))


class OnePolygon:
    """Both sides' ways to build for, and query, a polygon."""

    @staticmethod
    def ours(geometry):
        polygon = rf.Polygon.from_geometry(geometry)
        return polygon._index, lambda x, y, n=1: polygon.covers(x, y, threads=n)

    @staticmethod
    def from_outlines(outlines, x, y):
        return polygon_of(outlines, None).covers(x, y, threads=1)

    @staticmethod
    def peer(geometry, prepared=True):
        if prepared:
            shapely.prepare(geometry)
            return lambda x, y: shapely.intersects_xy(geometry, x, y)
        return lambda x, y: shapely.intersects(geometry, shapely.points(x, y))


class ManyZones:
    """The same for a map. shapely's fastest way is its tree for the boxes, then a prepared test."""

    @staticmethod
    def ours(geometries):
        zones = rf.Zones(geometries)
        return zones._map.index, lambda x, y, n=1: zones.lookup(x, y, threads=n)

    @staticmethod
    def from_outlines(outlines, x, y):
        return rf.Zones(ZoneMap(outlines)).lookup(x, y, threads=1)

    @staticmethod
    def peer(geometries, prepared=True):
        tree = shapely.STRtree(geometries)
        if prepared:
            shapely.prepare(geometries)

        def lookup(x, y):
            if prepared:
                points, zones = tree.query(shapely.points(x, y))
                hit = shapely.intersects_xy(geometries[zones], x[points], y[points])
                points, zones = points[hit], zones[hit]
            else:
                points, zones = tree.query(shapely.points(x, y), predicate="intersects")
            first = np.full(len(x), len(geometries))
            np.minimum.at(first, points, zones)
            return np.where(first < len(geometries), first, -1)

        return lookup


def compare(work, kind, geometry, x, y, peer_share=1):
    """One row. Where shapely is very slow it gets only the first `1 / peer_share` of the points."""
    count, few = len(x), len(x) // peer_share
    copies = iter([fresh(geometry) for _ in range(3)])
    inner = shapely.get_coordinates(shapely.centroid(shapely.envelope(geometry))).T

    def build_ours():
        index, query = kind.ours(geometry)
        return index.for_points(count).words.nbytes, query

    def build_peer():
        query = kind.peer(next(copies))
        query(*np.tile(inner, 2))  # GEOS indexes a polygon when a second point falls in its box.
        return query

    builds, ((size, ours), peer) = race(build_ours, build_peer, most_rounds=3)
    (floor, our_time, peer_time), (_, found, expected) = race(
        lambda: one_pass(x, y), lambda: ours(x, y), lambda: peer(x[:few], y[:few])
    )
    agree(np.array_equal(found[:few], expected), work)
    hits = int((found >= (0 if kind is ManyZones else 1)).sum())
    times = floor / count * 1e9, our_time / count * 1e9, peer_time / few * 1e9
    vertices = int(shapely.get_num_coordinates(geometry).sum())
    row(work, vertices, *times, times[2] / times[1], *(t * 1e3 for t in builds), size / 1e6, hits)


def polygons(count):
    heading(f"{count:,} points in one polygon", *COLUMNS)
    octagon = shapely.Polygon(inputs.ring(8))
    brazil, canada = (inputs.real_outline("Countries", name) for name in ("Brazil", "Canada"))
    outlines = {"Octagon": octagon, "Brazil": brazil, "Canada": canada}
    outlines["Queens"] = inputs.real_outline("NYC boroughs", "Queens")
    outlines |= {name: inputs.real_outline("Countries", name) for name in ("Norway", "Indonesia")}
    for name, outline in outlines.items():
        compare(name, OnePolygon, outline, *inputs.uniform_over(outline, count))
    for name in ("Brazil", "Canada", "Norway"):
        points = inputs.near_outline(outlines[name], count, 0.01)
        compare(f"{name}, within 0.01° of the outline", OnePolygon, outlines[name], *points)
    for name in ("Octagon", "Brazil"):
        points = inputs.uniform_over(outlines[name], count)
        compare(f"{name}, (n, 2) input", OnePolygon, outlines[name], *inputs.as_rows(*points))
        compare(f"{name}, float32 input", OnePolygon, outlines[name], *inputs.as_float32(*points))


def maps(count):
    heading(f"{count:,} points in a map", *COLUMNS)
    for name in inputs.MAPS:
        zones = inputs.real_map(name)
        compare(name, ManyZones, zones, *inputs.uniform_over(zones, count))
    countries, districts = inputs.real_map("Countries"), inputs.real_map("US counties")
    compare("Countries, real towns", ManyZones, countries, *inputs.places(count), 4)
    points = inputs.near_outline(districts, count, 0.01)
    compare("US counties, within 0.01° of a border", ManyZones, districts, *points, 4)
    points = inputs.uniform_over(countries, count)
    compare("Countries, (n, 2) input", ManyZones, countries, *inputs.as_rows(*points), 4)
    compare("Countries, float32 input", ManyZones, countries, *inputs.as_float32(*points), 4)
    for name, zones in (
        ("5,000 plain districts", inputs.districts(5000)),
        ("200,000 footprints", inputs.footprints(200_000)),
    ):
        compare(name, ManyZones, zones, *inputs.uniform_over(zones, count), 4)


def worst(count):
    heading(f"{count:,} points in the worst cases", *COLUMNS)
    scribble, spikes, nested = inputs.scribble(10_000), inputs.spikes(5000), inputs.nested(1000)
    compare("Random scribble", OnePolygon, scribble, *inputs.uniform_over(scribble, count), 200)
    compare("Fan of spikes", OnePolygon, spikes, *inputs.uniform_over(spikes, count), 200)
    hub = [column * 0.002 for column in inputs.disk(count // 20)]
    compare("Fan of spikes, points at its hub (a 20th as many)", OnePolygon, spikes, *hub, 10)
    compare("1,000 nested zones", ManyZones, nested, *inputs.uniform_over(nested, count), 400)
    zones = inputs.tiny_in_huge()
    compare("A tiny zone in a huge map", ManyZones, zones, *inputs.uniform_over(zones[0], count), 8)
    stairs, tiles = inputs.staircase(10), inputs.tiles(100)
    compare("Integer points, staircase", OnePolygon, stairs, *inputs.integers_over(stairs, count))
    diamond = shapely.Polygon([(2, 0), (0, 2), (-2, 0), (0, -2)])
    compare("Integer points, diamond", OnePolygon, diamond, *inputs.integers_over(diamond, count))
    compare(
        "Integer points, tile corners", ManyZones, tiles, *inputs.integers_over(tiles, count), 8
    )


def threads(count):
    columns = "One thread ns", "Two ns", "Ratio", "Ratio for plain sines"
    heading(f"{count:,} points on two threads", "Work", *columns)
    for name in inputs.MAPS:
        zones = inputs.real_map(name)
        _threads_row(name, ManyZones.ours(zones)[1], *inputs.uniform_over(zones, count))


def _threads_row(name, lookup, x, y):
    """The sines show how much the second core gives just now, since a host may lend it out."""
    angles = np.random.default_rng(11).random(800_000)
    with ThreadPoolExecutor(2) as pool:
        (one, two, alone, shared), (*results, _, _) = race(
            lambda: lookup(x, y, 1),
            lambda: lookup(x, y, 2),
            lambda: pool.submit(np.sin, angles).result(),
            lambda: list(pool.map(np.sin, [angles, angles])),
        )
    agree(np.array_equal(*results), name)
    row(name, one / len(x) * 1e9, two / len(x) * 1e9, one / two, 2 * alone / shared)


def _from_cold(kind, geometry, x, y):
    """The ratio of shapely's better way to ours, with no index on either side: when each starts
    from its own objects, and when we must first convert shapely's."""
    copies = [fresh(geometry) for _ in range(14 if len(x) < 100_000 else 2)]
    outlines = kind.ours(geometry)[0].outlines
    rivals = [
        lambda: kind.from_outlines(outlines, x, y),
        lambda: kind.ours(geometry)[1](x, y),
        lambda: kind.peer(copies.pop())(x, y),
    ]
    if len(x) <= 1000:
        rivals.append(lambda: kind.peer(copies.pop(), prepared=False)(x, y))
    rounds = len(copies) // (len(rivals) - 2)
    (own, converted, *peers), (found, _, expected, *_) = race(*rivals, most_rounds=rounds)
    agree(np.array_equal(found, expected), "build and query")
    return f"{figure(min(peers) / own)} ({figure(min(peers) / converted)})"


def cold(count):
    sizes = [size for size in (10**k for k in range(3, 8)) if size <= 2.5 * count]
    heading("Build and query together: ratio to shapely, by number of points", "Work", *sizes)
    cases = [("Octagon", OnePolygon, shapely.Polygon(inputs.ring(8)))]
    cases += [(n, OnePolygon, inputs.real_outline("Countries", n)) for n in ("Brazil", "Canada")]
    cases += [(name, ManyZones, inputs.real_map(name)) for name in inputs.MAPS]
    for name, kind, geometry in cases:
        row(name, *(_from_cold(kind, geometry, *inputs.uniform_over(geometry, n)) for n in sizes))


def single(count):
    heading("One point a call", "Work", "Ours ns", "shapely ns", "Ratio", "OpenCV ns", "Ratio")
    brazil, calls = inputs.real_outline("Countries", "Brazil"), min(count, 20_000)
    mainland = max(brazil.geoms, key=lambda part: part.area)
    for name, geometry in ("Octagon", shapely.Polygon(inputs.ring(8))), ("Brazil", mainland):
        _single_row(name, geometry, np.column_stack(inputs.uniform_over(geometry, calls)).tolist())


def _single_row(name, geometry, pairs):
    polygon, contour = rf.Polygon.from_geometry(geometry), np.float32(geometry.exterior.coords)
    points = list(map(tuple, pairs))
    shapely.prepare(geometry)
    times, (found, as_pairs, expected, _) = race(
        lambda: [polygon.covers(x, y) for x, y in points],
        lambda: [polygon.covers(point) for point in points],
        lambda: [shapely.intersects_xy(geometry, x, y) for x, y in points],
        lambda: [cv2.pointPolygonTest(contour, point, False) >= 0 for point in points],
    )
    agree(found == as_pairs == expected, name)
    *ours, peer, opencv = (seconds / len(points) * 1e9 for seconds in times)
    for form, time in zip(("x, y", "a tuple"), ours, strict=True):
        row(f"{name}, {form}", time, peer, peer / time, opencv, opencv / time)
