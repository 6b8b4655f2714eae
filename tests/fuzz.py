"""Compare every path with the exact reference on seeded random input: `make fuzz`.

A failure prints its case's seed. `--seed N --cases 1` runs that case alone.
"""

import argparse
import collections
import itertools
import math
import random
import time

import ringfence as rf
from tests import (
    contacts,
    fuzz_jobs,
    fuzz_nearest,
    fuzz_overlaps,
    fuzz_solids,
    moved_zones,
    paths,
    rasters,
    reference,
    strategies,
)
from tests.reference import concave as reference_concave
from tests.reference import shapes as reference_shapes


def point_maker(rng):
    """A function that makes points which all share one kind of trouble."""
    kind = rng.choice(["grid", "grid", "nudged", "line", "circle", "extreme", "clusters", "any"])
    frames = [rng.choice(strategies.FRAMES)] * 2
    frames[1] = rng.choice(strategies.FRAMES) if rng.random() < 0.2 else frames[1]
    reach, slope = rng.choice([2, 4, 8]), rng.choice([1, 3, 0.3, 1e-9, rng.random()])

    def in_units():
        if kind == "line":
            return (along := rng.uniform(-2, 2)), along * slope
        if kind == "circle":
            return math.cos(angle := rng.uniform(0, 7)) * reach, math.sin(angle) * reach
        if kind == "clusters":
            size = 2.0 ** rng.choice([0, -10, -25, -40, -50])
            return 1 + rng.randint(-4, 4) * size, 1 + rng.randint(-4, 4) * size
        return rng.randint(-reach, reach), rng.randint(-reach, reach)

    def make():
        if kind == "extreme":
            return tuple(rng.choice(strategies.EXTREMES) * rng.choice([1, -1]) for _ in "xy")
        if kind == "any":
            return tuple(math.ldexp(rng.uniform(-1, 1), rng.randint(-1074, 1024)) for _ in "xy")
        values = (unit * a + b for unit, (a, b) in zip(in_units(), frames, strict=True))
        ulps = [0, 0, -1, 1] if kind == "nudged" else [0]
        return tuple(strategies.nudged(float(value), rng.choice(ulps)) for value in values)

    return make


def some(rng, make, most, least=1):
    return [make() for _ in range(rng.randint(least, most))]


def random_zones(rng, make, most_zones, most_vertices):
    def part():
        return some(rng, lambda: some(rng, make, most_vertices), 2)

    zones = some(rng, lambda: some(rng, part, 3, least=0), most_zones)
    probes = [probe for parts in zones for probe in strategies.probes_of(parts)]
    return zones, some(rng, make, 20) + rng.sample(probes, min(len(probes), 40))


def orientations(rng, make):
    a, b, others = make(), make(), some(rng, make, 50)
    expected = [reference.orientation(a, b, c) for c in others]
    assert rf.orientation(a, b, others).tolist() == expected
    assert [rf.orientation(a, b, c) for c in others] == expected


def polygons(rng, make):
    (parts,), points = random_zones(rng, make, 1, rng.choice([5, 12, 60]))
    polygon, expected = paths.polygon_of(parts), [reference.locate(parts, p) for p in points]
    paths.check_locations(polygon, points, expected)
    contacts.check_distance_signs(parts, points)
    assert [rf.trace.ray_cast(polygon, point).location for point in points[:4]] == expected[:4]


def convex_polygons(rng, make):
    points = some(rng, make, 30)
    ring = [points[corner] for corner in reference.hull(points)][:: rng.choice([1, -1])]
    points += strategies.probes_of([[ring]])
    polygon, expected = rf.Polygon(ring), [reference.locate([[ring]], p) for p in points]
    assert polygon.is_convex == (len(ring) > 2)
    paths.check_locations(polygon, points, expected)
    if polygon.is_convex:
        assert [rf.trace.ccw_test(polygon, point).location for point in points[:4]] == expected[:4]


def maps(rng, make):
    zones, points = random_zones(rng, make, 6, rng.choice([4, 20]))
    covering = [reference.covering(zones, point) for point in points]
    paths.check_zones(list(map(paths.polygon_of, zones)), points, covering)


def crowded_maps(rng, make):
    """Too large for fractions, so the judge is plain ray casting, which `polygons` checks."""
    zones, points = random_zones(rng, make, 25, rng.choice([8, 200]))
    polygons = list(map(paths.polygon_of, zones))
    points += some(rng, make, 1500)
    covering = [[] for _ in points]
    for number, polygon in enumerate(polygons):
        for at in (paths.cast_rays(polygon, points) >= 0).nonzero()[0]:
            covering[at].append(number)
    paths.check_zones(polygons, points, covering)
    paths.check_locations(polygons[0], points, paths.cast_rays(polygons[0], points).tolist())


def masks(rng, make):
    zones, points = random_zones(rng, make, 4, rng.choice([4, 12]))
    shape, transform = rasters.grid_through(rng, rng.choice(points), rng.choice(points))
    zones = rf.Zones(list(map(paths.polygon_of, zones)))
    rasters.check(zones, shape, transform, tile=rng.choice([None, 7, 100]))


def boundaries(rng, make):
    zones, points = random_zones(rng, make, 3, rng.choice([4, 12, 30]))
    rng.shuffle(points)
    contacts.check_nearest(zones[0], points)
    contacts.check_room(zones[0], points, rng.choice(contacts.SHARES))
    contacts.check_rays(zones, points, rng)
    contacts.check_intersects(zones)


def hulls(rng, make):
    points = some(rng, make, rng.choice([6, 30, 90]))
    expected = reference.hull(points)
    paths.check_hull(points, expected)
    assert list(rf.trace.graham_scan(points).stack) == expected


def concave_hulls(rng, make):
    points = some(rng, make, rng.choice([5, 12, 24]))
    reference_concave.check(rng, points)


def enclosing_shapes(rng, make):
    points = some(rng, make, 12)
    hull = rf.convex_hull(points)
    if max(map(abs, hull.bounds)) < 1e307:  # Beyond, a corner may not fit a float.
        reference_shapes.check_rectangle(points, hull.min_rectangle())
        reference_shapes.check_circle(points, hull.min_circle())


def triggers(rng, make):
    zones, points = random_zones(rng, make, 3, rng.choice([4, 4, 12]))
    paths.check_trigger(zones, rng.choices(points, k=3))


def moving_triggers(rng, make):
    """Small, since the reference works on square roots of numbers that may span every float."""
    frames = [some(rng, lambda: [[some(rng, make, 4)]], 2)]
    frames[0][0][0] += some(rng, lambda: some(rng, make, 3), 1, least=0)
    points = [make(), make(), make(), rng.choice(strategies.probes_of(frames[0][0]))]
    for _ in range(2):
        frames.append([moved_zones.moved(rng, make, parts) for parts in frames[-1]])
    moved_zones.check_trigger(frames, rng.choices(points, k=3))


CHECKS = [
    *(orientations, polygons, convex_polygons, maps, crowded_maps, masks, boundaries),
    *(hulls, concave_hulls, enclosing_shapes, triggers, moving_triggers),
    *fuzz_jobs.CHECKS,
    *fuzz_nearest.CHECKS,
    *fuzz_overlaps.CHECKS,
    *fuzz_solids.CHECKS,
]


def run_case(seed):
    """Run one case, and return the name of its check."""
    rng, check = random.Random(seed), CHECKS[seed % len(CHECKS)]
    try:
        check(rng, point_maker(rng))
    except Exception as error:
        error.add_note(f"Run it again: python -m tests.fuzz --seed {seed} --cases 1")
        raise
    return check.__name__


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(10**12))
    parser.add_argument("--cases", type=int)
    parser.add_argument("--only", nargs="+", choices=[check.__name__ for check in CHECKS])
    options = parser.parse_args()
    print(f"Fuzzing from seed {options.seed}", flush=True)
    rf.warm_up()
    done, deadline = collections.Counter(), time.monotonic() + options.seconds
    for seed in itertools.islice(itertools.count(options.seed), options.cases):
        if time.monotonic() > deadline:
            break
        if not options.only or CHECKS[seed % len(CHECKS)].__name__ in options.only:
            done[run_case(seed)] += 1
    print(f"{done.total():,} cases agree with the reference: {dict(done)}")


if __name__ == "__main__":
    main()
