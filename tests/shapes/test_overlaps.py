import math
import pickle

import numpy as np
import pyproj
import pytest
import shapely

import ringfence as rf
from ringfence.core import resources
from ringfence.plane import intersections
from tests import fuzz_overlaps

box = shapely.box
HALVES = rf.Zones([box(0, 0, 4, 4), box(4, 0, 8, 4)])
ELL = [(0, 0), (4, 0), (4, 1), (1, 1), (1, 4), (0, 4)]
BOW_TIE = [(0, 0), (4, 4), (4, 0), (0, 4)]
FRAME = box(0, 0, 4, 4) - box(1, 1, 3, 3)


def table(found):
    return np.column_stack([*found.pairs, found.size, found.share, found.iou]).tolist()


def grid(west, south, east, north, side):
    x, y = np.linspace(west, east, side + 1), np.linspace(south, north, side + 1)[:, None]
    return box(x[:-1], y[:-1], x[1:], y[1:]).ravel()


@pytest.fixture(scope="module")
def countries(examples):
    return rf.read_zones(examples / "countries_110m.geojson")


@pytest.mark.parametrize(
    ("shape", "rows"),
    [
        (box(1, 1, 2, 2), [[0, 1, 1, 1 / 16]]),
        (box(1, 0, 5, 2), [[0, 6, 0.75, 1 / 3], [1, 2, 0.25, 1 / 11]]),
        (box(0, 0, 4, 4), [[0, 16, 1, 1], [1, 0, 0, 0]]),
        (box(8, 4, 9, 9), [[1, 0, 0, 0]]),
        (box(-1, -1, 9, 9), [[0, 16, 0.16, 0.16], [1, 16, 0.16, 0.16]]),
        (box(-2, -2, 10, 10) - box(-1, -1, 9, 9), []),
        (FRAME, [[0, 12, 1, 0.75], [1, 0, 0, 0]]),
        (BOW_TIE, [[0, 8, 1, 0.5], [1, 0, 0, 0]]),
        (box(1, 1, 2, 2) | box(20, 0, 23, 1), [[0, 1, 0.25, 1 / 19]]),
        ("LINESTRING (1 1, 5 1)", [[0, 3, 0.75, 0], [1, 1, 0.25, 0]]),
        ("LINESTRING (1 1, 6 1, 3 1)", [[0, 4, 0.5, 0], [1, 4, 0.5, 0]]),
        ("LINESTRING (4 1, 4 3)", [[0, 2, 1, 0], [1, 2, 1, 0]]),
        ("LINESTRING (1 1, 4 1)", [[0, 3, 1, 0], [1, 0, 0, 0]]),
        ("LINESTRING (1 1, 2 1, 2 2, 1 2, 1 1)", [[0, 4, 1, 0]]),
        ("LINESTRING (4 1, 4 1)", [[0, 0, 1, 0], [1, 0, 1, 0]]),
        ("POINT (4 4)", [[0, 0, 1, 0], [1, 0, 1, 0]]),
        ("MULTIPOINT (1 1, 2 1, 5 1, 9 9)", [[0, 0, 0.5, 0], [1, 0, 0.25, 0]]),
        ([(1, 1), (2, 1), (5, 1)], [[0, 0, 0.75, 0], [1, 0, 0.25, 0]]),
        ("POLYGON EMPTY", []),
        (None, []),
    ],
)
def test_each_kind_of_shape(shape, rows):
    found = HALVES.overlaps([None, shape])
    assert table(found) == [[1, *row] for row in rows]
    assert HALVES.intersecting(shape or "POINT EMPTY").tolist() == [row[0] for row in rows]


def test_a_shape_in_a_hole_or_round_one():
    found = rf.Zones([FRAME]).overlaps([box(1.5, 1.5, 2, 2), box(0.5, 0.5, 3.5, 3.5)])
    assert table(found) == [[1, 0, 5, 5 / 9, 5 / 16]]


def test_zones_that_are_lines_or_points():
    zones = rf.Zones(["LINESTRING (0 1, 3 1)", "POINT (1 1)"])
    found = zones.overlaps([box(0, 0, 2, 2), "LINESTRING (1 1, 5 1)"])
    assert table(found) == [[0, 0, 0, 0, 0], [0, 1, 0, 0, 0], [1, 0, 2, 0.5, 0], [1, 1, 0, 0, 0]]


@pytest.mark.parametrize(("zones", "shapes"), [(HALVES, []), (rf.Zones([]), [ELL])])
def test_nothing(zones, shapes):
    found = zones.overlaps(shapes)
    assert (found.pairs.shape, table(found)) == ((2, 0), [])


def test_the_result_is_read_only_and_can_be_pickled():
    found = HALVES.overlaps([ELL, box(3, 1, 5, 2)])
    assert table(pickle.loads(pickle.dumps(found))) == table(found)
    assert not any(a.flags.writeable for a in (found.pairs, found.size, found.share, found.iou))


def test_a_frame_keeps_every_kind_of_row():
    geopandas = pytest.importorskip("geopandas")
    shapes = shapely.from_wkt([box(1, 0, 5, 2).wkt, "LINESTRING (1 1, 5 1)", None, "POINT (1 1)"])
    frame = geopandas.GeoDataFrame(geometry=shapes)
    for form in frame, frame.geometry, frame.__geo_interface__, shapely.to_wkb(shapes):
        assert table(HALVES.overlaps(form)) == table(HALVES.overlaps(shapes))


@pytest.mark.parametrize("scale", [2.0**-520, 2.0**-300, 2.0**400, 2.0**1000])
def test_shares_do_not_depend_on_the_scale(scale):
    def scaled(factor):
        shapes = np.array(ELL) * factor, np.array([(0, 0), (3, 1), (1, 3)]) * factor
        return rf.Zones(shapes).overlaps([*shapes, shapes[1][:2]])

    assert scaled(scale).share.tolist() == scaled(1).share.tolist()
    assert scaled(scale).iou.tolist() == scaled(1).iou.tolist()


def test_a_zone_as_large_as_floats_go():
    found = rf.Zones([box(-1e308, -1e308, 1e308, 1e308)]).overlaps([ELL])
    assert table(found) == [[0, 0, 7, 1, 0]]
    found = rf.Zones([box(1, -1e99, 1e99, 1e99)]).overlaps([ELL, box(0, 0, 4, 4)])
    assert (found.size.tolist(), found.share.tolist()) == ([3, 12], [3 / 7, 0.75])
    with pytest.raises(rf.InputError, match="differ too much in size"):
        rf.Polygon.from_geometry(box(1, -1e308, 1e308, 1e308)).iou(ELL)


@pytest.mark.parametrize("threads", [1, 3])
def test_small_shapes_in_countries_agree_with_shapely(countries, threads, monkeypatch):
    """There are enough for the list of pairs to fill many times."""
    monkeypatch.setattr(intersections, "SHAPES_AT_ONCE", 16)
    rng, theirs = np.random.default_rng(0), [shapely.geometry.shape(zone) for zone in countries]
    theirs = shapely.make_valid([*theirs, *grid(0, 0, 40, 60, 2), box(0, 0, 20, 20)])
    centers = np.vstack([rng.uniform((-20, -35), (60, 70), (3000, 2)), np.indices((9, 9)).T[0] * 5])
    shapes = shapely.buffer(shapely.points(centers), rng.uniform(0, 0.3, len(centers)), quad_segs=1)
    shapes[::3] = shapely.get_exterior_ring(shapes[::3])
    shapes[::50] = shapely.buffer(shapely.points(centers[::50]), 15)
    found = rf.Zones(theirs).overlaps(shapes, threads=threads)
    pairs = shapely.STRtree(theirs).query(shapes, "intersects")
    assert found.pairs.T.tolist() == sorted(pairs.T.tolist())
    pieces = shapely.intersection(shapes[found.pairs[0]], theirs[found.pairs[1]])
    sizes = np.where(shapely.area(pieces) > 0, shapely.area(pieces), shapely.length(pieces))
    np.testing.assert_allclose(found.size, sizes, atol=1e-11)


@pytest.mark.parametrize(
    ("crs", "origin", "unit"),
    [
        (None, (0.1, 0.3), 1),
        (4326, (10, 60), 1),
        (4326, (177, -20), 1),
        (32633, (7e5, 7e6), 10),
        (32633, (7e5, 7e6), 3000),
        (3031, (-2e5, -1.3e5), 1e5),
    ],
)
def test_the_shares_in_a_tiling_add_up(crs, origin, unit):
    def placed(shapes):
        return shapely.transform(shapes, lambda points: points * unit + origin)

    shapes = [FRAME, shapely.Polygon(ELL), shapely.Polygon(BOW_TIE), shapely.LineString(BOW_TIE)]
    shapes = placed([*shapes, shapely.Point(2, 2).buffer(2, quad_segs=3)])
    found = rf.Zones(placed(grid(-0.7, -0.9, 5.1, 5.3, 7)), crs=crs).overlaps(shapes)
    assert np.bincount(found.pairs[0], found.share) == pytest.approx(1, abs=1e-8)
    areas = rf.Zones(shapes[:3], crs=crs).areas
    assert np.bincount(found.pairs[0], found.size)[:3] == pytest.approx(areas, rel=1e-8)


def test_metres_agree_with_geodesics():
    zones, geod = rf.Zones([box(10, 50, 11, 51)], crs=4326), pyproj.Geod(ellps="WGS84")
    shapes = [shapely.Point(11, 50.5).buffer(0.2), shapely.LineString([(10.5, 50.2), (11.5, 50.9)])]
    area, line = shapely.segmentize(shapely.intersection(shapes, box(10, 50, 11, 51)), 1e-4)
    expected = abs(geod.geometry_area_perimeter(area)[0]), geod.geometry_length(line)
    assert zones.overlaps(shapes).size == pytest.approx(expected, rel=1e-8)


def test_the_antimeridian_is_no_border():
    def found(middle):
        def moved(points):
            return np.column_stack([(points[:, 0] + middle + 180) % 360 - 180, points[:, 1]])

        def placed(shapes):
            return shapely.transform(shapely.segmentize(shapely.from_wkt(shapes), 1), moved)

        zones = placed([box(-2, 0, 2, 4).wkt, box(2, 0, 5, 4).wkt])
        shapes = [box(-1, 1, 3, 2).wkt, "LINESTRING (-3 1, 3 1, -1 1)", "POINT (0 1)"]
        return table(rf.Zones(zones, crs=4326).overlaps(placed(shapes)))

    np.testing.assert_allclose(found(180), found(0), rtol=1e-12)


def test_the_two_sides_of_the_map_touch():
    zones = rf.Zones([box(-180, 0, -170, 9)], crs=4326)
    found = zones.overlaps([box(170, 0, 180, 5), "POINT (180 1)", box(170, 20, 180, 25)])
    assert (found.pairs[0].tolist(), found.share.tolist()) == ([0, 1], [0, 1])


@pytest.mark.parametrize("crs", [3857, 32632, 3035, 2154, 3413])
def test_shapes_in_another_crs(countries, crs):
    """Some countries have no place on these maps, and others a wild one."""
    geopandas = pytest.importorskip("geopandas")
    cells = geopandas.GeoSeries(shapely.segmentize(grid(2, 44, 14, 52, 2), 0.01), crs=4326)
    for there, here in [
        (rf.Zones(cells.to_crs(crs)).overlaps(countries), rf.Zones(cells).overlaps(countries)),
        (countries.overlaps(cells.to_crs(crs)), countries.overlaps(cells)),
    ]:
        np.testing.assert_allclose(table(there), table(here), rtol=1e-4)


def test_a_shape_that_is_partly_off_the_zones_map():
    """The zones' map is a globe seen from afar, and the shape reaches round to its far side."""
    zones = rf.Zones([box(0, 0, 1e5, 1e5)], crs="+proj=ortho +lat_0=10 +ellps=WGS84")
    band = rf.Zones([box(-20, 0, 150, 30)], crs=4326)
    found = zones.overlaps(band)
    assert found.pairs.tolist() == [[0], [0]]
    assert found.share == pytest.approx(zones.areas / band.areas, rel=1e-5)


def test_shapes_that_do_not_fit_the_zones_are_refused(countries):
    with pytest.raises(rf.InputError, match="not degrees"):
        countries.overlaps([box(5e5, 4e6, 6e5, 5e6)])
    with pytest.raises(rf.InputError, match="plane"):
        rf.Polygon(ELL, plane="xy").iou(rf.Polygon(ELL, plane="xz"))
    for many in [ELL, ELL], HALVES:
        with pytest.raises(rf.InputError, match="one shape"):
            HALVES.intersecting(many)
    with pytest.raises(rf.InputError, match="not degrees: name their CRS with crs="):
        rf.Zones([box(5e5, 4e6, 6e5, 5e6)]).overlaps(countries)


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(resources, "SMALL", 1000)
    monkeypatch.setattr(resources, "available_bytes", lambda: 1000)
    with pytest.raises(MemoryError, match="pairs"):
        rf.Zones([ELL] * 20).overlaps([ELL] * 20)


def test_a_circle_touches_as_a_true_circle():
    assert HALVES.intersecting(rf.Circle((11, 8), 5)).tolist() == [1]
    assert HALVES.intersecting(rf.Circle((11, 8), math.nextafter(5, 0))).tolist() == []
    pacific = rf.Zones([box(170, 0, 190, 9), box(-160, 0, -150, 9)], crs=4326)
    assert pacific.intersecting(rf.Circle((195, 5), 5)).tolist() == [0, 1]


def test_a_pair_of_numbers_is_a_point():
    assert HALVES.intersecting((4, 1)).tolist() == [0, 1]


def test_iou_of_any_two_shapes():
    square = rf.Rectangle.from_center((2, 2), (4, 4))
    assert square.iou(ELL) == rf.Polygon(ELL).iou(square) == 7 / 16
    assert square.iou(rf.convex_hull(BOW_TIE)) == 1
    assert square.iou(rf.Rectangle.from_center((2, 2), (4, 4), 45)) == pytest.approx(0.5**0.5)
    assert square.iou(rf.Circle((2, 2), 1)) == pytest.approx(math.pi / 16)
    assert square.iou(box(9, 9, 10, 10)) == square.iou([(0, 0), (1, 1)]) == 0
    assert rf.convex_hull([(1, 1)]).iou(rf.convex_hull([(1, 1)])) == 0


@pytest.mark.parametrize("nudge", [0, 1e-14, 1e-9, 1e-4])
def test_nearly_aligned_boxes(nudge):
    for angle in np.random.default_rng(0).uniform(0, 180, 5):
        boxes = rf.Rectangles.from_centers([(300, 200)] * 2, (80, 30), [angle, angle + nudge])
        shapes = [[[corners]] for corners in boxes.corners.tolist()]
        fuzz_overlaps.check_sizes(shapes, shapes)
        assert boxes[0].iou(boxes[0]) == 1


@pytest.mark.parametrize("plane", [None, "xz"])
def test_many_hulls_rectangles_or_circles_as_zones(plane):
    points = np.random.default_rng(0).random((24, 3 if plane else 2))
    groups = [0, 1, 1, *np.arange(21) % 3 + 2]
    hulls = rf.convex_hulls(points, groups=groups, plane=plane)
    for many in hulls, rf.concave_hulls(points, groups=groups, plane=plane):
        assert rf.Zones(many) == rf.Zones(dict(many))
    for many in hulls.min_rectangles(), hulls.min_circles():
        assert rf.Zones(many) == rf.Zones([many[at] for at in range(len(many))])


@pytest.mark.parametrize("angle", [0, 30, 90, 135, -20, 400, -1e-20])
@pytest.mark.parametrize("size", [(6, 2), (2, 6)])
def test_a_rectangle_from_its_center_is_that_of_opencv(size, angle):
    cv2 = pytest.importorskip("cv2")
    ours = rf.Rectangle.from_center((5, 7), size, angle)
    theirs = rf.convex_hull(cv2.boxPoints(((5, 7), size, angle)).round(5)).min_rectangle()
    np.testing.assert_allclose(ours.corners, theirs.corners, atol=1e-4)
    assert (ours.center, ours.length, ours.width, ours.area) == ((5, 7), 6, 2, 12)
    assert ours.angle == pytest.approx(theirs.angle, abs=1e-3)
    assert pickle.loads(pickle.dumps(ours)) == ours


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([(0, 0)], [(1, -2)]), "0 or more"),
        (([(0, 0)] * 3, [(1, 2)] * 2), "3 centers but 2 sizes"),
        (([(0, 0)], [(1, 2)], [np.nan]), "angle 0 is not finite"),
    ],
)
def test_bad_rectangles(arguments, message):
    with pytest.raises(rf.InputError, match=message):
        rf.Rectangles.from_centers(*arguments)


@pytest.mark.parametrize("crs", [None, 4326])
def test_zones_in_themselves_give_what_a_copy_of_them_does(crs):
    parts = shapely.MultiPolygon([box(0, 0, 2, 2), box(5, 5, 6, 6)])
    shapes = [parts, None, box(1, 1, 3, 3), box(0, 0, 9, 9), shapely.LineString([(0, 1), (4, 1)])]
    zones = rf.Zones(shapes, crs=crs)
    found, expected = zones.overlaps(zones), zones.overlaps(rf.Zones(shapes, crs=crs))
    assert found.pairs.tolist() == expected.pairs.tolist()
    for measure in "size", "share", "iou":
        assert getattr(found, measure) == pytest.approx(getattr(expected, measure))


def test_the_step_from_one_ring_to_the_next_is_no_edge():
    """That from the shell to the first hole passes over the second, and a line that lies in it."""
    holes = [box(8, 8, 9, 9).exterior, box(3, 3, 6, 6).exterior]
    holed = shapely.Polygon([(0, 0), (10, 0), (10, 10), (0, 10)], holes)
    line = shapely.LineString([(4, 5), (5, 3.5)])
    assert len(rf.Zones([holed]).overlaps([line])) == len(rf.Zones([line]).overlaps([holed])) == 0
    assert not rf.Polygon.from_geometry(holed).intersects(line)
