import json
import math
import pickle
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given, settings

import ringfence as rf
from ringfence.core.outlines import MAX_VERTICES
from tests import contacts, paths, reference, strategies
from tests.reference import trigger as reference_trigger

SQUARE, HOLE = [(0, 0), (4, 0), (4, 4), (0, 4)], [(1, 1), (2, 1), (1, 2)]
HOLED = shapely.Polygon(SQUARE, [HOLE])


def test_edges_are_in_input_order_with_the_closing_edge():
    edges = [[1, 1, 2, 1], [2, 1, 1, 2], [1, 2, 1, 1]]
    assert rf.Polygon(HOLE).edges.tolist() == rf.Polygon([*HOLE, HOLE[0]]).edges.tolist() == edges
    assert rf.Polygon(SQUARE, holes=[[], HOLE]).edges[4:].tolist() == edges


@pytest.mark.parametrize(
    ("ring", "convex"),
    [
        (SQUARE, True),
        (SQUARE[::-1], True),
        ([(0, 0), (0, 0), (2, 0), (4, 0), (4, 4), (4, 4), (0, 0), (0, 0)], True),
        ([(0, 0), (4, 0), (1, 1), (0, 4)], False),
        ([(0, 10), (6, -8), (-9, 3), (9, 3), (-6, -8)], False),
        (SQUARE * 2, False),
        ([(0, 0), (4, 0), (2, 0), (4, 0), (4, 4)], False),
        ([(0, 0), (1, 1), (2, 2)], False),
        ([(1, 1)], False),
        ([], False),
    ],
)
def test_is_convex(ring, convex):
    assert rf.Polygon(ring).is_convex is convex


@pytest.mark.parametrize(
    "geometry",
    [
        HOLED,
        HOLED.wkt,
        HOLED.wkb,
        HOLED.wkb_hex,
        HOLED.__geo_interface__,
        shapely.to_geojson(HOLED),
        shapely.force_3d(HOLED, 7).wkb,
        shapely.force_3d(HOLED, 7).__geo_interface__,
        {"type": "Feature", "geometry": HOLED.__geo_interface__},
        shapely.GeometryCollection([shapely.Point(9, 9), shapely.MultiPolygon([HOLED])]),
        shapely.GeometryCollection([shapely.Point(9, 9), HOLED]).__geo_interface__,
        "POLYGON ((0 0, 4 0, 4 4, 0 4), (1 1, 2 1, 1 2))",
        rf.Polygon(SQUARE, holes=[HOLE]),
    ],
)
def test_from_geometry(geometry):
    polygon = rf.Polygon.from_geometry(geometry)
    assert shapely.geometry.shape(polygon) == HOLED
    assert polygon.locate([(3, 3), (1, 1), (1.2, 1.2), (9, 9)]).tolist() == [1, 0, -1, -1]


@pytest.mark.parametrize(
    "geometry", [None, "POLYGON EMPTY", {"type": "Polygon", "coordinates": []}]
)
def test_an_empty_polygon_covers_nothing(geometry):
    polygon = rf.Polygon.from_geometry(geometry)
    paths.check_locations(polygon, [(0, 0)], [-1])
    assert (polygon.distance(0, 0), polygon.edges.shape) == (-math.inf, (0, 4))
    assert np.isnan(polygon.bounds).all()
    assert repr(polygon) == "<Polygon: empty>"


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        ("LINESTRING (0 0, 1 1)", "not a LineString"),
        ({"type": "Point", "coordinates": [1, 2]}, "not a Point"),
        ("zones.shp", "not WKT, WKB or GeoJSON"),
        (HOLED.wkb[:30], "not WKT, WKB or GeoJSON"),
        ('{"a":' * 100_000, "not WKT, WKB or GeoJSON"),
        (SQUARE, "expected a GeoJSON mapping"),
        ({"type": "Polygon"}, '"coordinates" of a Polygon must be a list'),
        ({"type": "Polygon", "coordinates": SQUARE}, "a position must be a list"),
        ({"type": "Polygon", "coordinates": [[SQUARE]]}, "nested too deeply"),
        ({"type": "Polygon", "coordinates": [SQUARE, [(0, 0), (math.nan, 1)]]}, "ring 1, vertex 1"),
        ("POLYGON ((0 0, 1 inf, 1 1, 0 0))", "ring 0, vertex 1 is not finite"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_geometry(geometry, message):
    with pytest.raises(ValueError, match=message):
        rf.Polygon.from_geometry(geometry)


def test_bad_rings():
    with pytest.raises(ValueError, match=r"hole 0, vertex 1 is not finite: \(nan, 1.0\)"):
        rf.Polygon(SQUARE, holes=[[(1, 1), (math.nan, 1)]])
    with pytest.raises(ValueError, match="holes= is a list of rings"):
        rf.Polygon(SQUARE, holes=HOLE)
    with pytest.raises(ValueError, match="than the limit of 100,000,000"):
        rf.Polygon(np.broadcast_to(0.0, (MAX_VERTICES + 1, 2)))


def test_a_location_is_not_a_truth_value():
    with pytest.raises(TypeError, match=r"contains\(\) or covers\(\)"):
        bool(rf.Polygon(SQUARE).locate(9, 9))


def test_a_used_polygon_pickles_and_stays_read_only():
    polygon = rf.Polygon(SQUARE, holes=[HOLE], plane="xz")
    assert polygon.distance(3, 3) == 1
    copy = pickle.loads(pickle.dumps(polygon, protocol=4))
    assert (copy.distance((3, 0, 3)), repr(copy)) == (1, repr(polygon))
    with pytest.raises(ValueError, match="read-only"):
        copy.parts[0][0][0] = 9
    with pytest.raises(AttributeError):
        copy.plane = "xy"


def test_a_polygon_describes_itself():
    polygon = rf.Polygon(SQUARE, holes=[HOLE])
    assert repr(polygon) == "<Polygon: edges=7, holes=1, bounds=(0.0, 0.0, 4.0, 4.0)>"
    assert json.loads(json.dumps(polygon.__geo_interface__))["type"] == "Polygon"
    (path,) = ElementTree.fromstring(polygon._repr_svg_())
    assert path.get("d").startswith("M6,306 306,306 306,6 6,6 6,306ZM81,231")


@settings(max_examples=150)
@given(strategies.zones_and_points())
def test_distance_has_the_sign_of_locate_and_the_right_size(case):
    (parts,), points = case
    polygon, points = paths.polygon_of(parts), points[:25]
    distances = polygon.distance(points).tolist()
    assert distances == [polygon.distance(point) for point in points]
    walls = contacts.dissolved(parts)
    assert np.sign(distances).tolist() == [
        reference.locate(parts, point)
        or int(reference.locate(walls, point) > 0 and contacts.is_on_two_edges(polygon, point))
        for point in points
    ]
    for point, distance in zip(points, distances, strict=True) if parts else ():
        exact = reference_trigger.squared_distance(walls if distance else parts, point)
        if math.isinf(distance):
            assert exact > Fraction(1.79e308) ** 2
            continue
        size = Fraction(max(*map(abs, point), *map(abs, polygon.bounds)))
        length, slack = Fraction(abs(distance)), size / 2**48 + Fraction(5e-324) * 4
        assert max(length - slack, 0) ** 2 <= exact <= (length + slack) ** 2


def test_distance_to_a_long_coast_agrees_with_shapely(examples):
    canada = shapely.from_geojson((examples / "countries_110m.geojson").read_text()).geoms[3]
    x, y = np.random.default_rng(0).uniform((-150, 30), (-40, 90), (2000, 2)).T
    expected = shapely.distance(canada.boundary, shapely.points(x, y))
    assert np.abs(rf.Polygon.from_geometry(canada).distance(x, y)) == pytest.approx(expected)


def test_transformed_scales_then_rotates_then_translates():
    moved = rf.Polygon(HOLE).transformed(
        scale=(2, 3), rotate=-270, origin=(1, 1), translate=(10, 0)
    )
    assert moved.edges[:, :2].tolist() == [[11, 1], [11, 3], [8, 1]]
    turned = rf.Polygon.from_geometry(HOLED).transformed(rotate=123, origin=(1, 2))
    expected = shapely.affinity.rotate(HOLED, 123, origin=(1, 2))
    assert shapely.geometry.shape(turned).equals_exact(expected, 1e-14)


def test_transformed_keeps_the_plane_and_does_not_round_for_nothing():
    polygon = rf.Polygon([(0.1, 0.1), (1, 0), (0, 1)], plane="xz")
    assert polygon.transformed(translate=(1, 50, 0)).contains((1.3, 9, 0.3))
    assert polygon.transformed(rotate=360, origin=(1e9, 0)).edges.tolist() == polygon.edges.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rotate": math.nan}, "rotate must be a finite number"),
        ({"translate": (math.inf, 0)}, "translate: point 0 is not finite"),
        ({"scale": 1e308}, "too large for float64"),
    ],
)
def test_bad_transforms(options, message):
    with pytest.raises(ValueError, match=message):
        rf.Polygon(SQUARE).transformed(**options)
