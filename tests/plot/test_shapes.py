import numpy as np
import pytest
import shapely
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import ringfence as rf


def square(low, high):
    return [(low, low), (high, low), (high, high), (low, high)]


def painted(shape, points):
    canvas = FigureCanvasAgg(Figure())
    ax = shape.plot(canvas.figure.subplots())
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    columns, rows = ax.transData.transform(points).astype(int).T
    return (pixels[rows, columns] < 250).any(axis=1).tolist()


@pytest.mark.parametrize(
    ("parts", "points"),
    [
        ([[square(0, 9), square(1, 7), square(3, 5)]], [(8, 8), (2, 2), (4, 4)]),
        ([[square(2, 4), square(0, 9)]], [(3, 3), (6, 6)]),
        ([[square(0, 6)], [square(3, 9)[::-1]]], [(1, 1), (4, 4), (8, 8), (1, 8)]),
        ([[[(0, 10), (6, -8), (-9, 3), (9, 3), (-6, -8)]]], [(0, 0), (0, 6), (5, 2)]),
    ],
)
def test_what_is_filled_is_what_is_inside(parts, points):
    polygon = rf.Polygon.from_geometry({"type": "MultiPolygon", "coordinates": parts})
    assert painted(polygon, points) == polygon.covers(points).tolist()


def test_a_zone_across_the_seam_is_drawn_at_both_sides_and_to_scale():
    zones = rf.read_zones([shapely.box(150, 20, 210, 80)])
    assert painted(zones, [(165, 50), (-165, 50), (0, 50)]) == [True, True, False]
    assert zones.plot(Figure().subplots()).get_aspect() == pytest.approx(1 / np.cos(np.radians(50)))


@pytest.mark.parametrize("points", [[(1, 1)], [(1, 1), (3, 2)], square(1, 3)])
def test_a_hull_shows_its_corners(points):
    assert all(painted(rf.convex_hull(points), points))


def test_zones_that_are_points_or_lines_can_be_seen():
    zones = rf.Zones(["POINT (1 8)", "LINESTRING (0 0, 9 0, 9 9)", "MULTIPOINT (3 6, 5 8)"])
    assert painted(zones, [(1, 8), (5, 8), (4, 0), (7, 3)]) == [True, True, True, False]


def test_empty_shapes_get_new_axes_too():
    pyplot.switch_backend("agg")
    for shape in rf.convex_hull([]), rf.Zones([]), rf.Zones([None]):
        assert shape.plot().get_aspect() == 1
        pyplot.close()
