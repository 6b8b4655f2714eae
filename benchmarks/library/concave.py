"""Concave hulls beside shapely and gometry, and alpha shapes beside shull."""

import tracemalloc

import gometry
import numpy as np
import shapely

import ringfence as rf
from benchmarks.timing import agree, heading, race, row

RATIO = 0.05


def _sizes(count):
    return [size for size in (1_000, 10_000, 100_000, 1_000_000) if size <= count]


def _square(size):
    return np.random.default_rng(size).random((size, 2))


def _beside_peers(points, ratio):
    """gometry takes no ratio, so it is given the length that ours works out."""
    multipoint, line = shapely.multipoints(points), gometry.LineString(points)
    limit = rf.concave_hull(points, ratio=ratio).max_edge
    (ours, *peers), (hull, *polygons) = race(
        lambda: rf.concave_hull(points, ratio=ratio),
        lambda: shapely.concave_hull(multipoint, ratio),
        lambda: line.concave_hull(concavity=0, length_threshold=limit),
        seconds=0.5,
    )
    work = f"{len(points):,} points, ratio {ratio}"
    agree(all(abs(hull.area / polygon.area - 1) < 0.01 for polygon in polygons), work)
    row(work, ours * 1e3, *(peer * 1e3 for peer in peers), min(peers) / ours, len(hull))


def _beside_shull(points):
    """shull gives the boundary as loose edges, where ours is a polygon with its rings in order."""
    import shull

    radius = 2 / len(points) ** 0.5
    (ours, theirs), (shape, edges) = race(
        lambda: rf.alpha_shape(points, radius=radius),
        lambda: shull.AlphaShape(points, radius).boundary,
        seconds=1,
    )
    agree(len(shape.edges) == len(edges), f"the alpha shape of {len(points):,} points")
    row(f"{len(points):,} points", ours * 1e3, theirs * 1e3, theirs / ours, len(edges))


def _layouts(size, variant):
    square, side = np.random.default_rng([size, variant]).random((size, 2)), round(size**0.5)
    angles = np.linspace(0, 2 * np.pi, size, endpoint=False) + variant
    grid = np.mgrid[:side, :side].reshape(2, -1).T + divmod(variant, 10)
    return {
        "Square": square,
        "Sorted": square[square[:, 0].argsort()],
        "Grid": grid * 0.1,
        "Grid of integers": grid * 1.0,
        "Circle": np.column_stack([np.cos(angles), np.sin(angles)]),
        "Two far clusters": square + 1e6 * (np.arange(size) % 2)[:, None],
    }


def _nanoseconds(size):
    """For each layout. Small sets are many, or the processor would learn their branches."""
    variants = [_layouts(size, variant) for variant in range(max(100_000 // size, 1))]
    rivals = (
        lambda name=name: [rf.concave_hull(each[name]) for each in variants] for name in variants[0]
    )
    return np.array(race(*rivals, seconds=0.5)[0]) / (size * len(variants)) * 1e9


def _peak_bytes(points):
    tracemalloc.start()
    rf.concave_hull(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak // len(points)


def concave(count):
    sizes = _sizes(max(count, 1000))
    columns = "Ours ms", "shapely ms", "gometry ms", "Ratio to best", "Vertices"
    heading("Concave hulls in a square", "Work", *columns)
    for size in sizes:
        _beside_peers(_square(size), RATIO)
    for size in sizes[:2]:
        _beside_peers(_square(size), 0)

    heading("Alpha shapes in a square", "Work", "Ours ms", "shull ms", "Ratio", "Edges")
    for size in sizes:
        _beside_shull(_square(size))

    columns = (f"ns a point, of {size:,}" for size in sizes)
    heading("Growth of the default concave hull", "Points", *columns, "Bytes a point")
    times = np.transpose([_nanoseconds(size) for size in sizes]).tolist()
    for (name, largest), own in zip(_layouts(sizes[-1], 0).items(), times, strict=True):
        row(name, *own, _peak_bytes(largest))
