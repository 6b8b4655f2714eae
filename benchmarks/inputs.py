"""The maps and point clouds that the benchmarks use."""

import functools

import numpy as np
import pyarrow.csv
import pyogrio
import shapely

from benchmarks.data import fetch

MAPS = {
    "Countries": ("countries.zip", "NAME"),
    "US counties": ("counties.gpkg", "NAME"),
    "NYC boroughs": ("boroughs.zip", "BoroName"),
}


@functools.cache
def _read(name):
    file, field = MAPS[name]
    _, _, wkb, (names,) = pyogrio.raw.read(fetch(file), columns=[field])
    return wkb, list(names)


def real_map(name):
    """Fresh shapely geometries, not prepared."""
    return shapely.from_wkb(_read(name)[0])


def real_outline(map_name, name):
    wkb, names = _read(map_name)
    return shapely.from_wkb(wkb[names.index(name)])


def places(count):
    """Real, clustered points: the world's towns, drawn at random and moved by about a kilometre."""
    table, rng = pyarrow.csv.read_csv(fetch("places.csv")), np.random.default_rng(1)
    rows = rng.integers(len(table), size=count)
    columns = table["longitude"].to_numpy(), table["latitude"].to_numpy()
    return tuple(column[rows] + rng.normal(0, 0.01, count) for column in columns)


def uniform_over(geometry, count):
    left, bottom, right, top = shapely.total_bounds(geometry)
    rng = np.random.default_rng(2)
    return rng.uniform(left, right, count), rng.uniform(bottom, top, count)


def near_outline(geometry, count, distance):
    """Points within `distance` of a vertex."""
    vertices = shapely.get_coordinates(geometry)
    chosen = vertices[np.random.default_rng(3).integers(len(vertices), size=count)]
    dx, dy = disk(count)
    return chosen[:, 0] + dx * distance, chosen[:, 1] + dy * distance


def ring(corners, radius=1.0):
    angles = np.arange(corners) * 2 * np.pi / corners + 0.1
    return np.column_stack([np.cos(angles) * radius, np.sin(angles) * radius])


def scribble(corners):
    return shapely.Polygon(np.random.default_rng(4).random((corners, 2)))


def spikes(count):
    return shapely.Polygon(ring(2 * count, np.tile([1, 0.001], count)))


def staircase(steps):
    """A diamond of unit steps, with integer corners and level and upright edges."""
    quarter = np.array([(steps - k // 2, (k + 1) // 2) for k in range(2 * steps)], float)
    turns = [[[1, 0], [0, 1]], [[0, 1], [-1, 0]], [[-1, 0], [0, -1]], [[0, -1], [1, 0]]]
    return shapely.Polygon(np.concatenate([quarter @ turn for turn in turns]))


def nested(count):
    """Concentric zones, the smallest first, so that a lookup cannot stop early."""
    return np.array([shapely.Polygon(ring(64, radius + 1)) for radius in range(count)])


def tiny_in_huge():
    radii = 1 + 0.3 * np.sin(np.arange(50_000) / 80) * np.cos(np.arange(50_000) / 7)
    return np.array([shapely.Polygon(ring(50_000, radii)), shapely.Polygon(ring(40, 1e7))])


def tiles(side):
    left, bottom = np.divmod(np.arange(side * side), side)
    return shapely.box(left, bottom, left + 1, bottom + 1)


def footprints(count):
    """Small, scattered boxes, like a city's buildings."""
    rng = np.random.default_rng(12)
    corners = rng.uniform(0, 70 * count**0.5, (2, count))
    return shapely.box(*corners, *(corners + rng.uniform(8, 30, (2, count))))


def districts(count):
    """Zones that tile a square, with few vertices each."""
    seeds = shapely.multipoints(np.random.default_rng(13).random((count, 2)))
    return shapely.intersection(
        shapely.get_parts(shapely.voronoi_polygons(seeds)), shapely.box(0, 0, 1, 1)
    )


def integers_over(geometry, count):
    return tuple(map(np.round, uniform_over(geometry, count)))


def square(count):
    rng = np.random.default_rng(5)
    return rng.random(count), rng.random(count)


def gaussian(count):
    rng = np.random.default_rng(6)
    return rng.normal(size=count), rng.normal(size=count)


def circle(count):
    angles = np.random.default_rng(7).uniform(0, 2 * np.pi, count)
    return np.cos(angles), np.sin(angles)


def disk(count):
    radii = np.sqrt(np.random.default_rng(8).random(count))
    return tuple(column * radii for column in circle(count))


def as_rows(x, y):
    """The same points as the columns of one (n, 2) array."""
    rows = np.column_stack([x, y])
    return rows[:, 0], rows[:, 1]


def as_float32(x, y):
    return x.astype(np.float32), y.astype(np.float32)
