"""Check masks and rasters against the point queries."""

from unittest import mock

import numpy as np

from ringfence.plane import raster


def centres(shape, transform):
    a, b, c, d, e, f = transform
    rows, columns = np.indices(shape) + 0.5
    with np.errstate(all="ignore"):
        return columns * a + rows * b + c, columns * d + rows * e + f


def check(zones, shape, transform, *, polygons=None, tile=None):
    """Tiles of `tile` pixels a side put joins of tiles and of bands inside a small image."""
    x, y = centres(shape, transform)
    matrix = (*transform, 0, 0, 1)
    sizes = {"TILE_SIDE": tile, "MOST_BAND": 3 * tile, "LAZY_ZEROS": 8 * tile} if tile else {}
    with mock.patch.dict(vars(raster), sizes):
        np.testing.assert_array_equal(zones.rasterize(shape, matrix), zones.lookup(x, y))
        for polygon in zones if polygons is None else polygons:
            np.testing.assert_array_equal(polygon.mask(shape, matrix), polygon.covers(x, y))


def grid_through(rng, first, second):
    """A shape and a transform with a centre on each of two points, as nearly as floats allow."""
    shape = rng.randint(1, 20), rng.choice([1, 9, 20, 64, 70])
    steps = [(q / 2 - p / 2) / rng.choice([1, 2, 3, 8]) for p, q in zip(first, second, strict=True)]
    a, e = (rng.choice([1, -1]) * (min(abs(step), 1e305) or 1.0) for step in steps)
    b, d = rng.choice([(0, 0)] * 3 + [(a, -e), (a, 0), (a * 0.3, e * -0.7), (a * 0.25, e)])
    if b and d and rng.random() < 0.3:
        a = e = 0.0
    column, row = rng.randrange(shape[1]) + 0.5, rng.randrange(shape[0]) + 0.5
    c, f = first[0] - (column * a + row * b), first[1] - (column * d + row * e)
    c, f = np.nan_to_num([c, f]).tolist()
    return shape, (a, b, c, d, e, f)
