"""One frame of a game: 1,000 movers against 200 zones, ten of them rotated anew."""

import numpy as np
import shapely
import shapely.affinity

import ringfence as rf
from benchmarks import inputs
from benchmarks.timing import agree, heading, race, row

MOVERS, ZONES, TURNING, FRAMES = 1000, 200, 10, 100


def _world():
    rng = np.random.default_rng(10)
    centres = rng.uniform(0, 1000, (ZONES, 2))
    rings = [inputs.ring(10, rng.uniform(15, 40, 10)) + centre for centre in centres]
    start, speed = rng.uniform(0, 1000, (MOVERS, 2)), rng.normal(0, 1.5, (MOVERS, 2))
    return rings, list(map(tuple, centres.tolist())), [start + speed * t for t in range(FRAMES)]


def with_ringfence(rings, centres, frames):
    still, ids = list(map(rf.Polygon, rings)), list(range(MOVERS))
    trigger, zones = rf.Trigger(still), list(still)

    def play():
        for angle, points in enumerate(frames):
            for k in range(TURNING):
                zones[k] = still[k].transformed(rotate=angle, origin=centres[k])
            trigger.update(ids, points, zones=zones)

    return play, lambda: {(id_, zone) for id_ in ids for zone in trigger.zones_of(id_)}


def with_shapely(rings, centres, frames):
    """It tests only where each mover now is, which is less than a trigger does."""
    still = np.array(list(map(shapely.Polygon, rings)))
    shapely.prepare(still)
    zones, inside = still.copy(), set()

    def play():
        nonlocal inside
        for angle, points in enumerate(frames):
            for k in range(TURNING):
                zones[k] = shapely.affinity.rotate(still[k], angle, origin=centres[k])
            tree = shapely.STRtree(shapely.points(points))
            zone_numbers, movers = tree.query(zones, predicate="intersects")
            now = set(zip(movers.tolist(), zone_numbers.tolist(), strict=True))
            events = [(*pair, "enter") for pair in now - inside]
            events += [(*pair, "leave") for pair in inside - now]
            inside = now

    return play, lambda: inside


def frame(_count):
    heading("A game frame", "Positions as", "Ours µs", "shapely µs", "Ratio")
    rings, centres, arrays = _world()
    arrays += arrays[::-1]  # There and back, so that a replay starts where the last one ended.
    tuples = [list(map(tuple, points.tolist())) for points in arrays]
    for form, frames in ("an array", arrays), ("a list of tuples", tuples):
        ours, our_state = with_ringfence(rings, centres, frames)
        peer, peer_state = with_shapely(rings, centres, frames)
        times, _ = race(ours, peer, seconds=3)
        agree(our_state() == peer_state(), "a game frame")
        row(form, *(seconds / len(frames) * 1e6 for seconds in times), times[1] / times[0])
