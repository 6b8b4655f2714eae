"""One frame of a game: 1,000 movers against 200 zones, ten of them rotated anew."""

from itertools import chain

import numpy as np
import pygame
import shapely

import ringfence as rf
from benchmarks import inputs
from benchmarks.timing import agree, heading, race, row

MOVERS, ZONES, TURNING, FRAMES = 1000, 200, 10, 100


def world():
    rng = np.random.default_rng(10)
    centres = rng.uniform(0, 1000, (ZONES, 2))
    rings = [inputs.ring(10, rng.uniform(15, 40, 10)) + centre for centre in centres]
    start, speed = rng.uniform(0, 1000, (MOVERS, 2)), rng.normal(0, 1.5, (MOVERS, 2))
    return rings, list(map(tuple, centres.tolist())), [start + speed * t for t in range(FRAMES)]


def _pairs(movers, zones):
    return set(zip(movers.tolist(), zones.tolist(), strict=True))


def with_ringfence(rings, centres, frames):
    still, ids = list(map(rf.Polygon, rings)), list(range(MOVERS))
    trigger, zones = rf.Trigger(still), list(still)

    def play():
        for angle, points in enumerate(frames):
            for k in range(TURNING):
                zones[k] = still[k].transformed(rotate=angle, origin=centres[k])
            trigger.update(ids, points, zones=zones)

    return play, lambda: {(id_, zone) for id_ in ids for zone in trigger.zones_of(id_)}


def with_shapely(rings, centres, frames, *, swept):
    """If `swept`, it finds the zones that a mover jumped, as a trigger does, though unordered."""
    still = np.array(list(map(shapely.Polygon, rings)))
    shapely.prepare(still)
    zones, inside, before = still.copy(), set(), np.array(frames[0])
    corners = np.array(rings[:TURNING]).view(complex)[..., 0]
    pivots = np.array(centres[:TURNING]).view(complex)

    def play():
        nonlocal inside, before
        for angle, points in enumerate(frames):
            turned = (corners - pivots) * np.exp(1j * np.radians(angle)) + pivots
            zones[:TURNING] = shapely.polygons(turned.view(float).reshape(TURNING, -1, 2))
            if isinstance(points, list):  # Twice as fast as np.asarray.
                points = np.fromiter(chain.from_iterable(points), float).reshape(-1, 2)
            if swept:
                moves = shapely.linestrings(np.stack([before, points], axis=1))
                numbers, movers = shapely.STRtree(moves).query(zones, predicate="intersects")
                stays = shapely.intersects_xy(zones[numbers], points[movers])
                met, now = _pairs(movers, numbers), _pairs(movers[stays], numbers[stays])
            else:
                tree = shapely.STRtree(shapely.points(points))
                met = now = _pairs(*tree.query(zones, predicate="intersects")[::-1])
            events = [(*pair, "enter") for pair in met - inside]
            events += [(*pair, "leave") for pair in (met | inside) - now]
            inside, before = now, points

    return play, lambda: inside


def frame(_count):
    heading(
        "A game frame",
        "Positions as",
        "Ours µs",
        "shapely µs",
        "Ratio",
        "shapely, ends of moves only, µs",
        "Ratio",
    )
    rings, centres, arrays = world()
    arrays += arrays[::-1]  # There and back, so that a replay starts where the last one ended.
    tuples = [list(map(tuple, points.tolist())) for points in arrays]
    vectors = [[pygame.Vector2(point) for point in points] for points in tuples]
    for form, frames in ("An array", arrays), ("Tuples", tuples), ("pygame vectors", vectors):
        games = [with_ringfence(rings, centres, frames)]
        games += [with_shapely(rings, centres, frames, swept=swept) for swept in (True, False)]
        times, _ = race(*(play for play, _ in games), seconds=3)
        agree(all(state() == games[0][1]() for _, state in games), "a game frame")
        ours, swept, ends = (seconds / len(frames) * 1e6 for seconds in times)
        row(form, ours, swept, swept / ours, ends, ends / ours)
