"""Hulls on the globe by other means: a linear program, Qhull on a gnomonic map, and pyproj."""

import itertools

import numpy as np
import pyproj
import shapely
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

GEOD = pyproj.Geod(ellps="WGS84")


def vectors(points):
    east, north = np.radians(np.asarray(points, float)).T
    return np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def places(directions):
    x, y, z = directions.T
    return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def hull_vectors(points):
    """The corners, counter-clockwise, or None if the points fit in no hemisphere."""
    directions = vectors(points)
    centre = directions.mean(axis=0)
    if (directions @ centre).min() < 0.1:
        limits = np.column_stack([-directions, np.ones(len(directions))])
        best = linprog([0, 0, 0, -1], limits, np.zeros(len(limits)), bounds=(-1, 1)).x
        if best[3] < 1e-9:
            return None
        centre = best[:3]
    first = np.cross(centre, np.eye(3)[np.abs(centre).argmin()])
    flat = directions @ np.array([first, np.cross(centre, first)]).T
    flat /= (directions @ centre)[:, None]
    return directions[ConvexHull(flat - flat.mean(axis=0)).vertices]


def along_edges(corners, steps):
    """Longitudes and latitudes round a ring of great circles."""
    share = np.arange(steps)[:, None] / steps
    chords = corners[:, None] * (1 - share) + np.roll(corners, -1, axis=0)[:, None] * share
    return places(chords.reshape(-1, 3))


def hull_measures(points, geod=GEOD):
    """The area and perimeter. Geodesics between close points stand in for the great circles."""
    corners = hull_vectors(points)
    if corners is None:
        return 8 * geod.polygon_area_perimeter([0, 90, 0], [0, 0, 90])[0], 0
    steps = int(np.clip(3000 * np.ptp(corners, axis=0).max(), 1, 3000))
    area, perimeter = geod.polygon_area_perimeter(*along_edges(corners, steps).T)
    # pyproj's areas err by up to 0.1 square metres a vertex.
    return abs(area) if steps > 1000 else fan_area(corners, geod), perimeter


def fan_area(corners, geod):
    """Gaussian quadrature over flat triangles, seen from the centre of the globe."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    u, v = np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2)
    weights, total = np.outer(weights, weights) / 4 * u, 0
    for b, c in itertools.pairwise(corners[1:] - corners[0]):
        points = corners[0] + u[..., None] * (b + v[..., None] * (c - b))
        lengths = np.linalg.norm(points, axis=-1)
        stretch = geod.b**2 / (1 - geod.es * (points[..., 2] / lengths) ** 2) ** 2
        total += np.cross(b, c) @ corners[0] * (weights * stretch / lengths**3).sum()
    return total


def written_area(geometry):
    """The square metres within edges that are straight in longitude and latitude."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    share, weights = (nodes[:, None] + 1) / 2, weights / 2
    total = 0
    for part in shapely.get_parts(geometry):
        x, y = shapely.get_coordinates(part.segmentize(5)).T
        east, north = x[:-1] - x[0] + share * np.diff(x), y[:-1] + share * np.diff(y)
        north = np.radians(north)
        stretch = GEOD.b**2 * np.cos(north) / (1 - GEOD.es * np.sin(north) ** 2) ** 2
        total += weights @ (np.radians(east) * stretch) @ np.radians(np.diff(y))
    return total
