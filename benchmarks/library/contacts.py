"""What a game asks of its shapes: nearest points, clamping, rays, overlap and spawning."""

import gc
import time

import numpy as np
import pymunk
import shapely

import ringfence as rf
from benchmarks import inputs
from benchmarks.library import game
from benchmarks.timing import agree, heading, race, row

CALLS, RAYS, RADIUS = 2000, 10_000, 4.0
EVERYTHING = pymunk.ShapeFilter()


def _compare(work, count, ours, *peers, check=None):
    """Each rival does `count` of something. A peer may be None."""
    rivals = [ours, *filter(None, peers)]
    times, results = race(*rivals, seconds=1)
    if check:
        agree(all(check(results[0], result) for result in results[1:]), work)
    cells, theirs = [], iter(times[1:])
    for seconds in (peer and next(theirs) for peer in peers):
        cells += [seconds / count * 1e6, seconds / times[0]] if seconds else ["", ""]
    row(work, times[0] / count * 1e6, *cells)


def _table(title):
    heading(title, "Work", "Ours µs", "shapely µs", "Ratio", "pymunk µs", "Ratio")


def _near(ours, theirs):
    return np.allclose(ours, theirs, atol=1e-6, equal_nan=True)


def _one_at_a_time(rng):
    """The polygon is convex, as pymunk's must be. shapely's points and lines are made in the call,
    from the numbers that a game holds."""
    _table("One call on a polygon of 24 vertices")
    ring = inputs.ring(24, np.full(24, 50.0))
    ours, theirs = rf.Polygon(ring), shapely.Polygon(ring)
    outline, shrunk = theirs.exterior, theirs.buffer(-RADIUS)
    shapely.prepare([theirs, outline, shrunk])
    space = pymunk.Space()
    solid = pymunk.Poly(space.static_body, ring.tolist())
    core = pymunk.Poly(space.static_body, shrunk.exterior.coords[:-1])
    space.add(solid, core)
    points = list(map(tuple, rng.uniform(-80, 80, (CALLS, 2)).tolist()))
    starts = inputs.ring(CALLS, np.full(CALLS, 90.0)).tolist()
    rays = list(zip(map(tuple, starts), points, strict=True))

    def nearest_in(geometry, point):
        return shapely.get_coordinates(shapely.shortest_line(geometry, shapely.points(point)))[0]

    def shapely_clamp(geometry, point):
        return point if shapely.intersects_xy(geometry, *point) else nearest_in(geometry, point)

    def pymunk_clamp(shape, point):
        found = shape.point_query(point)
        return found.point if found.distance > 0 else point

    def shapely_ray(start, end):
        ray = shapely.linestrings([start, end])
        if not outline.intersects(ray):
            return np.nan
        (x, y), met = start, shapely.get_coordinates(outline.intersection(ray)).tolist()
        return min(met, key=lambda point: abs(point[0] - x) + abs(point[1] - y))[0]

    def x_of(hit):
        return hit.point[0] if hit else np.nan

    _compare(
        "`nearest`",
        CALLS,
        lambda: [ours.nearest(point).point for point in points],
        lambda: [nearest_in(outline, point) for point in points],
        lambda: [solid.point_query(point).point for point in points],
        check=_near,
    )
    for work, radius, geometry, shape in (
        ("`clamp`", 0, theirs, solid),
        ("`clamp` with a radius; the peers' shape is shrunk beforehand", RADIUS, shrunk, core),
    ):
        _compare(
            work,
            CALLS,
            lambda radius=radius: [ours.clamp(point, radius=radius) for point in points],
            lambda geometry=geometry: [shapely_clamp(geometry, point) for point in points],
            lambda shape=shape: [pymunk_clamp(shape, point) for point in points],
            check=_near,
        )
    _compare(
        "`raycast`",
        CALLS,
        lambda: [x_of(ours.raycast(start, end)) for start, end in rays],
        lambda: [shapely_ray(start, end) for start, end in rays],
        lambda: [x_of(solid.segment_query(start, end)) for start, end in rays],
        check=_near,
    )
    rings = [ring / 4 + point for point in points]
    small, small_theirs = list(map(rf.Polygon, rings)), list(map(shapely.Polygon, rings))
    _compare(
        "`intersects`",
        CALLS,
        lambda: list(map(ours.intersects, small)),
        lambda: list(map(theirs.intersects, small_theirs)),
        None,
        check=_near,
    )
    _compare(
        "A new polygon, its `area` and `centroid`",
        CALLS,
        lambda: [(shape.area, *shape.centroid) for shape in map(rf.Polygon, rings)],
        lambda: list(map(_area_and_centroid, map(shapely.polygons, rings))),
        None,
        check=_near,
    )


def _area_and_centroid(shape):
    """For one shape, its own methods are far quicker than shapely's functions."""
    centroid = shape.centroid
    return shape.area, centroid.x, centroid.y


def _by_rejection(shape, count):
    """Faster than geopandas' `sample_points`, which makes an object of each point."""
    rng, (left, bottom, right, top) = np.random.default_rng(0), shape.bounds
    tries = int(1.05 * count * (right - left) * (top - bottom) / shape.area)
    points = rng.uniform((left, bottom), (right, top), (tries, 2))
    return points[shapely.contains_xy(shape, points)][:count]


def _shapely_rays(tree, starts, ends):
    rays = shapely.linestrings(np.stack([starts, ends], axis=1))
    zones, numbers = shapely.STRtree(rays).query(tree.geometries, predicate="intersects")
    met = shapely.intersection(rays[numbers], tree.geometries[zones])
    points, pairs = shapely.get_coordinates(met, return_index=True)
    lengths = np.full(len(rays), np.nan)
    np.fmin.at(lengths, numbers[pairs], np.hypot(*(points - starts[numbers[pairs]]).T))
    return lengths / np.hypot(*(ends - starts).T)


def _many_at_once(rng):
    """pymunk gets the zones' edges as segments, and takes one ray a call."""
    _table("Many at once, each")
    rings = game.world()[0]
    zones, tree = rf.Zones(rings), shapely.STRtree(shapely.linearrings(rings))
    shapely.prepare(tree.geometries)
    space = pymunk.Space()
    edges = np.vstack([zone.edges for zone in zones]).tolist()
    space.add(*(pymunk.Segment(space.static_body, edge[:2], edge[2:], 0) for edge in edges))
    for length in (30, 300):
        starts = rng.uniform(0, 1000, (RAYS, 2))
        ends = starts + inputs.ring(RAYS, np.full(RAYS, length))
        pairs = list(zip(starts.tolist(), ends.tolist(), strict=True))

        def with_pymunk(pairs=pairs):
            hits = (space.segment_query_first(a, b, 0, EVERYTHING) for a, b in pairs)
            return [hit.alpha if hit else np.nan for hit in hits]

        _compare(
            f"10,000 rays of length {length} against 200 zones",
            RAYS,
            lambda rays=(starts, ends): zones.raycast(*rays, threads=1).fraction,
            lambda rays=(starts, ends): _shapely_rays(tree, *rays),
            with_pymunk,
            check=_near,
        )

    angles = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    ring = inputs.ring(5000, 100 + 20 * np.sin(7 * angles) + 3 * np.sin(90 * angles))
    ours, theirs = rf.Polygon(ring), shapely.Polygon(ring)
    outline, points = theirs.exterior, rng.uniform(-130, 130, (RAYS, 2))
    shapely.prepare([theirs, outline])

    def nearest_in(geometry):
        shapely.prepare(geometry)
        return shapely.get_coordinates(shapely.shortest_line(geometry, shapely.points(points)))[::2]

    _compare(
        "`nearest` on 5,000 vertices",
        RAYS,
        lambda: ours.nearest(points, threads=1).point,
        lambda: nearest_in(outline),
        None,
        check=_near,
    )
    _compare(
        "`clamp` there with a radius, against a negative buffer",
        RAYS,
        lambda: ours.clamp(points, radius=RADIUS, threads=1),
        lambda: nearest_in(theirs.buffer(-RADIUS)),
        None,
        # GEOS simplifies an outline by 1% of the distance before it buffers it.
        check=lambda a, b: np.allclose(*(np.hypot(*(c - points).T) for c in (a, b)), atol=0.1),
    )
    _compare(
        "`sample` there, against rejection",
        RAYS,
        lambda: ours.sample(RAYS, 0),
        lambda: _by_rejection(theirs, RAYS),
        None,
        check=lambda a, b: a.shape == b.shape and np.allclose(a.std(0), b.std(0), rtol=0.05),
    )
    own, shapes = rng.integers(0, len(rings), RAYS), shapely.polygons(rings)
    near = np.mean(rings, axis=1)[own] + rng.uniform(-35, 35, (RAYS, 2))
    shapely.prepare(shapes)
    _compare(
        "`Zones.locate`",
        RAYS,
        lambda: zones.locate(near, zone=own, threads=1) > 0,
        lambda: shapely.contains_xy(shapes[own], near),
        None,
        check=_near,
    )


def _slowest_frames(rng):
    """Each frame moves 1,000 objects and ten zones, adds and discards a zone, clamps and spawns,
    and casts 100 rays and asks the area of a new polygon."""
    heading("Frames of a game", "First ms", "Median ms", "Slowest of 1,000 ms")
    rings, centres, frames = game.world()
    still, arena = (
        list(map(rf.Polygon, rings)),
        rf.Polygon(inputs.ring(24, rng.uniform(400, 700, 24)) + 500),
    )
    walls, trigger, ids, times = rf.Zones(still), rf.Trigger(still), list(range(game.MOVERS)), []
    zones = [*still]
    gc.collect()
    for number in range(1000):
        start = time.perf_counter()
        points = arena.clamp(frames[abs(number % 198 - 99)], radius=RADIUS)
        for k in range(game.TURNING):
            zones[k] = still[k].transformed(rotate=number, origin=centres[k])
        zones.append(still[0].transformed(translate=arena.sample(1, rng)[0]))
        trigger.discard(trigger.add(zones[-1]) - 1)
        trigger.update(ids, points, zones=zones)
        walls.raycast(points[0], points[1:101])
        agree(zones[0].area > 0, "a turned zone's area")
        times.append((time.perf_counter() - start) * 1e3)
    row(times[0], float(np.median(times)), max(times))


def contacts(_count):
    for table in (_one_at_a_time, _many_at_once, _slowest_frames):
        table(np.random.default_rng(11))
