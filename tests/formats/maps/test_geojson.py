import json

import pytest
import shapely

import ringfence as rf
from ringfence.core.ragged import to_shapely

RING = [[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]
SQUARE = {"type": "Polygon", "coordinates": [RING]}


def feature(geometry=SQUARE, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry}


@pytest.fixture
def read(tmp_path):
    def read(document, encoding="utf-8", **options):
        if isinstance(document, list):
            document = {"type": "FeatureCollection", "features": document}
        path = tmp_path / "zones.json"
        path.write_text(json.dumps(document, ensure_ascii=False), encoding=encoding)
        return rf.read_zones(path, **options)

    return read


def test_properties_keep_their_values(read):
    fields = {
        "code": ["001", None],
        "day": ["2020/01/02", "2020-01-02T03:04:05.6+09:00"],
        "whole": [2**62, None],
        "real": [1, 2.5],
        "flag": [True, False],
    }
    texts = {
        "mixed": [1, "01"],
        "huge": [10**30, 1],
        "lossy": [2**62 + 1, 0.5],
        "nested": [["동"], {}],
    }
    rows = [{name: values[row] for name, values in (fields | texts).items()} for row in (0, 1)]
    assert read([feature(**row) for row in rows]).attributes.to_pydict() == fields | {
        "mixed": ["1", "01"],
        "huge": [str(10**30), "1"],
        "lossy": [str(2**62 + 1), "0.5"],
        "nested": ['["동"]', "{}"],
    }


def test_an_id_is_a_field_but_never_hides_a_property(read):
    assert read([feature() | {"id": 7}, feature()]).attributes.to_pydict() == {"id": [7, None]}
    assert read([feature(id="own") | {"id": 7}]).attributes.to_pydict() == {
        "feature_id": [7],
        "id": ["own"],
    }


def test_a_geometry_among_the_properties_is_no_zone(read):
    zones = read([feature(old=SQUARE)])
    assert (len(zones), json.loads(zones.attributes["old"][0].as_py())) == (1, SQUARE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_of_unicode_are_read(read, encoding):
    assert read([feature(name='[동"\\')], encoding).attributes["name"].to_pylist() == ['[동"\\']


def test_other_encodings_are_refused(read):
    with pytest.raises(rf.InputError, match="line 1 is not UTF-8"):
        read([feature(name="동")], "cp949")


@pytest.mark.parametrize("bad", [[1], [], None, ["1", "1"], [1, None], 5, [[1, 1], [2, 2]], {}])
def test_one_bad_position_in_a_hole_is_not_passed_over(read, bad):
    holed = {"type": "Polygon", "coordinates": [RING, [[1, 1], [2, 1], bad, [1, 2]]]}
    with pytest.raises(rf.InputError, match=r"zones\.json: feature 1: a ring"):
        read([feature(), feature(holed)])


def test_a_vertex_that_is_not_finite_is_named(read):
    with pytest.raises(rf.InputError, match="zone 0: ring 0, vertex 1 is not finite"):
        read({"type": "Polygon", "coordinates": [[[0, 0], [float("nan"), 1], [1, 1]]]})


def test_open_short_and_uneven_rings_are_kept(read):
    rings = [[[0, 0, 9], [4, 0], [4, 4, 9, 9]]], [[[7, 7], [8, 8]]], [[[9, 9]]], [[]]
    zones = read([{"type": "Polygon", "coordinates": each} for each in rings])
    assert zones.lookup([(3, 1), (7.5, 7.5), (9, 9)]).tolist() == [0, 1, 2]
    assert zones.non_polygons == 1


def topology(geometry, **members):
    arcs = [[[0, 0], [2, 0], [0, 2]], [[0, 0], [0, 2], [2, 0]]]
    transform = {"scale": [0.5, 2], "translate": [10, 20]}
    document = {"type": "Topology", "arcs": arcs, "transform": transform}
    return document | {"objects": {"land": geometry, "pin": {"type": "Point"}}} | members


def test_topojson_arcs_are_summed_scaled_and_reversed(read):
    zones = read(topology({"type": "Polygon", "arcs": [[0, -2]], "properties": {"code": "001"}}))
    assert zones.outlines.vertices.tolist() == [[10, 20], [11, 20], [11, 24], [10, 24], [10, 20]]
    assert zones.attributes.to_pydict() == {"code": ["001"]}


@pytest.mark.parametrize(
    ("arcs", "members", "cause"),
    [
        ([[0, 2]], {}, "feature 0: it uses arc 2, and there are 2"),
        ([[0, "1"]], {}, "uses arc 1"),
        ([0], {}, "arcs must be a list"),
        ([[0]], {"transform": {}}, "transform"),
        ([[0]], {"objects": 3}, "objects"),
    ],
)
def test_broken_topojson_is_refused(read, arcs, members, cause):
    with pytest.raises(rf.InputError, match=cause):
        read(topology({"type": "Polygon", "arcs": arcs}) | members)


def published(shared):
    return sorted((shared / "cases/public/geojson").rglob("*json"))


def test_every_valid_published_file_with_polygons_is_read_right(shared):
    paths = [path for path in published(shared) if "valid" in path.parts]
    paths = [path for path in paths if "Polygon" in path.read_text() and "empty" not in path.name]
    assert len(paths) > 10
    for path in paths:
        parts = [shapely.from_geojson(path.read_text())]
        for _ in range(3):
            parts = shapely.get_parts(parts)
        expected = shapely.get_coordinates(parts[shapely.get_dimensions(parts) == 2])
        read = shapely.get_coordinates(to_shapely(rf.read_zones(path).outlines))
        assert read.tolist() == expected.tolist(), path


def test_every_published_file_is_read_or_refused_by_name(shared):
    for path in published(shared):
        try:
            outcome = f"{path} has {len(rf.read_zones(path)[0].edges)} edges"
        except rf.InputError as error:
            outcome = str(error)
        assert outcome.startswith(str(path))
