"""What the trigger's tests share: boxes, walks, and zones that move at random."""

import math

import ringfence as rf
from tests import paths
from tests.reference import trigger as reference_trigger


def box(left, bottom, right, top, **options):
    return rf.Polygon([(left, bottom), (right, bottom), (right, top), (left, top)], **options)


def written(events):
    """Events as "+zone" and "-zone"."""
    return " ".join(f"{'-+'[event.kind == 'enter']}{event.zone}" for event in events)


def walk(trigger, *path, **options):
    """The events of each of one thing's moves."""
    return [written(trigger.update(["a"], [point], **options)) for point in path]


def moved(rng, make, parts):
    """A zone left as it is, slid, bent, scrambled or swapped for another."""
    (ax, ay), (bx, by) = make(), make()

    def slid(point):
        x, y = point[0] + (bx - ax), point[1] + (by - ay)
        return (x, y) if math.isfinite(x) and math.isfinite(y) else point

    def bent(point):
        return make() if rng.random() < 0.3 else point

    way = rng.choice([tuple, slid, slid, bent, bent, lambda _: make(), None])
    if way is None:
        return [[[make() for _ in range(rng.randint(1, 5))]]] * rng.randint(0, 1)
    return [[list(map(way, ring)) for ring in rings] for rings in parts]


def check_trigger(frames, path):
    maps = [list(map(paths.polygon_of, zones)) for zones in frames]
    trigger = rf.Trigger(maps[0])
    found = [
        [event[1:] for event in trigger.update("thing", point, zones=zones)]
        for zones, point in zip(maps, path, strict=True)
    ]
    assert found == reference_trigger.events_among(frames, path)
