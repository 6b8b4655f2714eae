"""`count --per` and `--density`."""

import pyarrow as pa
import pyproj
import pytest
import shapely

import ringfence as rf

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

# Two overlapping zones of chain b, one of chain a that borders them, and one of no chain.
BOXES = [(10, 50, 12, 51), (13, 50, 14, 51), (11, 50, 13, 51), (20, 50, 21, 51)]
ZONES = pa.table(
    {
        "chain": ["b", "a", "b ", None],
        "size": [1, 1, 2, 2],
        "wkt": [f"SRID=4326;{shapely.box(*box).wkt}" for box in BOXES],
    }
)
POINTS = {"lon": [10.5, 11.5, 13.0, 13.5], "lat": [50.5] * 4, "v": [1, 2, 4, 8], "k": list("xyxx")}


def square_km(*box):
    outline = shapely.segmentize(shapely.box(*box), 0.001)
    return pyproj.Geod(ellps="WGS84").geometry_area_perimeter(outline)[0] / 1e6


@pytest.mark.parametrize(
    ("options", "counts", "sums"),
    [
        ({}, [2, 2, 0], [12, 3, 0]),
        ({"overlap": "all"}, [2, 3, 0], [12, 7, 0]),
        ({"overlap": "all", "max_distance": "inf"}, [4, 4, 4], [15, 15, 15]),
    ],
)
def test_a_point_counts_once_in_a_value(options, counts, sums):
    expected = {"chain": ["a", "b", None], "count": counts}
    assert rf.count(POINTS, ZONES, per="chain", **options).to_pydict() == expected
    summed = rf.count(POINTS, ZONES, per="chain", sum="v", **options)
    assert summed.to_pydict() == expected | {"v_sum": sums}


def test_per_with_groups_conditions_and_two_fields():
    rows = rf.count(POINTS, ZONES, per="chain", by="k").to_pylist()
    assert [tuple(row.values()) for row in rows] == [("a", "x", 2), ("b", "x", 1), ("b", "y", 1)]
    chosen = rf.count(POINTS, ZONES, per="chain", where="size=2")
    assert chosen.to_pydict() == {"chain": ["b", None], "count": [2, 0]}
    assert rf.count(POINTS, ZONES, per="size,chain")["count"].to_pylist() == [2, 2, 1, 0]


def test_a_value_has_the_union_of_its_zones():
    found = rf.count(POINTS, ZONES, per="chain", density="km2", geometry=True).to_pylist()[1]
    assert shapely.from_wkb(found["geometry"]).equals(shapely.box(10, 50, 13, 51))
    assert found["density"] == pytest.approx(2 / square_km(10, 50, 13, 51))


def test_a_union_across_the_antimeridian():
    rings = ["179 0,-179 0,-179 1,179 1,179 0", "-179 0,-178 0,-178 1,-179 1,-179 0"]
    zones = pa.table({"k": [1, 1], "wkt": [f"SRID=4326;POLYGON(({ring}))" for ring in rings]})
    found = rf.count(
        {"lon": [180.0], "lat": [0.5]}, zones, per="k", density="km2", antimeridian="short"
    )
    assert found["density"].to_pylist() == [pytest.approx(1 / square_km(0, 0, 3, 1))]


def test_density_is_by_the_area_on_the_ground():
    zones = pa.table({"wkt": [ZONES["wkt"][0].as_py(), None]})
    found = rf.count(POINTS, zones, density="ha")["density"].to_pylist()
    assert found == [pytest.approx(2 / square_km(*BOXES[0]) / 100), None]


def test_a_unit_of_area_says_that_bare_coordinates_are_degrees():
    with pytest.warns(rf.Note, match="read as longitude and latitude"):
        found = rf.count({"x": [10.5], "y": [50.5]}, [shapely.box(*BOXES[0])], density="km2")
    assert found["density"].to_pylist() == [pytest.approx(1 / square_km(*BOXES[0]))]


@pytest.mark.parametrize(
    ("zones", "options", "message"),
    [
        (ZONES, {"per": "chian"}, "chain"),
        (ZONES, {"per": "chain", "fields": "size"}, "Keep one"),
        (ZONES, {"density": "km"}, "km2"),
        (["POINT (1000 1000)"], {"density": "ha", "max_distance": 5}, "with an area"),
        ([shapely.box(900, 900, 1100, 1100)], {"density": "ha"}, "zones_crs"),
    ],
)
def test_refusals(zones, options, message):
    points = POINTS if zones is ZONES else {"x": [1000.0], "y": [1000.0]}
    with pytest.raises(rf.InputError, match=message):
        rf.count(points, zones, **options)
