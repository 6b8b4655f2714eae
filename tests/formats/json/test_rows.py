import json

import pyarrow as pa
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import ringfence as rf
from ringfence.coordinates.resolve import ReadOptions
from ringfence.formats.dataset import open_points
from ringfence.formats.json import documents
from ringfence.formats.json.rows import JsonTable
from tests.formats.layer_samples import DATA, read_points

SQUARE = {"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [4, 4], [0, 0]]]}


def point(x=1, y=2, *z, **properties):
    geometry = {"type": "Point", "coordinates": [x, y, *z]}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def collection(*features, **members):
    return {"type": "FeatureCollection", "features": features, **members}


@pytest.fixture(params=[7, 2**17], ids=["in pieces", "whole"])
def file(request, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_PIECE_CHARACTERS", request.param)

    def file(*values, name="p.json", encoding="utf-8"):
        lines = (v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values)
        (tmp_path / name).write_text("\n".join(lines), encoding=encoding)
        return tmp_path / name

    return file


def test_values_and_ids_come_out_as_they_went_in():
    assert read_points(DATA / "mixed.geojson")[0].drop_columns("geometry").to_pydict() == {
        "id": [7, 9],
        "big": ["12345678901234567890", "1"],
        "m": ["9007199254740993", "1.5"],
        "b": ["true", "2"],
        "d": ["2020/01/02", "001"],
    }
    for name in "ids.geojson", "lines.geojson":
        table, points = read_points(DATA / name)
        assert (table["id"].to_pylist(), points) == ([100, 101, 102], [[1, 1], [2, 2], [3, 3]])


text = st.text(alphabet='a"\\[]{},\n동', max_size=5)
values = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | text
properties = st.dictionaries(
    st.sampled_from(["a", "id", "],"]), values | st.lists(text, max_size=2)
)


@settings(max_examples=60)
@given(st.lists(properties, min_size=1, max_size=8), st.integers(1, 400), st.integers(0, 3))
def test_points_in_pieces_have_the_fields_that_zones_have(tmp_path_factory, rows, chunk, form):
    features = [point(at, 0, **row) | {"id": at} for at, row in enumerate(rows)]
    forms = [[collection(*features, bbox=[0, 0, 9, 9])], [features], features]
    forms.append([collection(feature) for feature in features])
    path = tmp_path_factory.mktemp("json") / "p.json"
    path.write_text("\n".join(map(json.dumps, forms[form])))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_PIECE_CHARACTERS", chunk)
        table, points = read_points(path)
    zones = rf.Zones(collection(*(feature | {"geometry": SQUARE} for feature in features)))
    assert table.drop_columns("geometry").to_pydict() == zones.attributes.to_pydict()
    assert table.schema.types[:-1] == zones.attributes.schema.types
    assert points == [[at, 0] for at in range(len(rows))]


@pytest.mark.parametrize(
    "values",
    [
        [[[1, 2], [3, 4.5]]],
        [[1, 2], [3, 4.5]],
        [[["lat", "lon"], [2, 1], [4.5, 3]]],
        [[{"x": 1, "y": 2, "z": 0}, {"x": 3, "y": 4.5, "z": 0}]],
        [{"tags": ["a"], "stops": [{"lat": "2", "lng": "1"}, {"lat": 4.5, "lng": 3}], "n": 2}],
        [{"lon": 1, "lat": 2, "via": [{"a": 1}]}, {"lon": 3, "lat": 4.5, "via": [{"a": 2}]}],
        [[{"n": 1, "geometry": point()["geometry"]}, {"geometry": point(3, 4.5)["geometry"]}]],
        [{"links": [{"a": 1}], **collection(point(), point(3, 4.5)), "more": [[1], [2], [3]]}],
    ],
)
def test_each_form_gives_the_same_points(file, values):
    name = "p.jsonl" if len(values) > 1 else "p.json"
    assert read_points(file(*values, name=name))[1] == [[1, 2], [3, 4.5]]


def test_json_lines_of_records():
    assert read_points(DATA / "plain.jsonl")[1] == [[1, 2], [2, 2]]


def test_one_of_several_arrays_must_be_chosen(file):
    path = file({"bus": [[1, 2]] * 9, "tram": [[3, 4]] * 9})
    with pytest.raises(rf.InputError, match="points_layer= from 'bus', 'tram'"):
        read_points(path)
    assert read_points(path, layer="bus")[1] == [[1, 2]] * 9
    assert read_points(path, layer="tram")[1] == [[3, 4]] * 9


def test_geometry_passes_through_whatever_it_is(file):
    others = [{"type": "MultiPoint", "coordinates": [[5, 6]]}, SQUARE, None]
    features = [point(1, 2, 30), point(None, 2), *(point() | {"geometry": g} for g in others)]
    table, points = read_points(file(collection(*features)))
    assert shapely.to_wkt(shapely.from_wkb(table["geometry"].to_pylist())).tolist() == [
        "POINT Z (1 2 30)",
        None,
        "MULTIPOINT ((5 6))",
        "POLYGON ((0 0, 4 0, 4 4, 0 0))",
        None,
    ]
    assert (points[0], points[2]) == ([1, 2], [5, 6])


@pytest.mark.parametrize(("name", "line"), [("badline.geojsonl", 2), ("cutline.geojsonl", 3)])
def test_a_broken_line_is_named(file, name, line):
    with pytest.raises(rf.InputError, match=f"cut off or is not JSON: line {line}:"):
        read_points(file((DATA / name).read_text(), name=name))


def test_a_fault_deep_in_an_array_is_named_by_its_line(file):
    with pytest.raises(rf.InputError, match="line 42:"):
        read_points(file("[", *["[1, 2],"] * 40, "[1 2],", *["[1, 2],"] * 40, "[1, 2]]"))
    with pytest.raises(rf.InputError, match="cut off"):
        read_points(file("[", *["[1, 2],"] * 40))


def test_a_broken_line_is_found_without_reading_on(file, monkeypatch):
    monkeypatch.setattr(documents, "MAX_ROW_CHARACTERS", 1000)
    with pytest.raises(rf.InputError, match="line 2:"):
        read_points(file({"x": 1}, '{"x": ', *[{"x": 1}] * 50_000, name="p.jsonl"))
    with pytest.raises(rf.InputError, match="limit of 1,000 characters"):
        read_points(file({"x": "a" * 200_000}))
    with pytest.raises(rf.InputError, match="limit of 100 levels"):
        read_points(file("[" * 500))


@pytest.mark.parametrize(
    "members",
    [
        {"exceededTransferLimit": True},
        {"properties": {"exceededTransferLimit": True}},
        {"numberMatched": 9, "numberReturned": 1},
    ],
)
def test_part_of_a_reply_is_refused(file, members):
    for read in read_points, rf.read_zones:
        with pytest.raises(rf.InputError, match="only some of the features"):
            read(file(collection(point(), point(), **members)))


def test_part_of_an_esri_reply_is_refused(file):
    features = [{"attributes": {"n": 1}, "geometry": {"x": 1, "y": 2}}]
    reply = {"geometryType": "esriGeometryPoint", "features": features}
    assert read_points(file(reply | {"exceededTransferLimit": False}))[1] == [[1, 2]]
    with pytest.raises(rf.InputError, match="exceededTransferLimit"):
        read_points(file(reply | {"exceededTransferLimit": True}))


def test_a_crs_counts_wherever_it_stands(file):
    def crs_of(document):
        with open_points([str(file(document))], ReadOptions(), root="") as source:
            return source.layout.crs

    crs = {"type": "name", "properties": {"name": "EPSG:3857"}}
    own = point() | {"geometry": point()["geometry"] | {"crs": crs}}
    assert crs_of(collection(point(), point(), crs=crs)) == crs_of(own) == "EPSG:3857"
    assert (crs_of(point()), crs_of(point(640, 480))) == ("EPSG:4326", None)
    with pytest.raises(rf.InputError, match="mixes the CRSs"):
        crs_of(collection(own, crs="EPSG:4326"))


@pytest.mark.parametrize("before", ["", "a" * 2000])
def test_a_row_of_too_many_values_is_refused_but_many_rows_are_not(file, monkeypatch, before):
    monkeypatch.setattr(documents, "MAX_ROW_MARKS", 100)
    first = {"x": 1, "y": 2, "text": before}
    assert len(read_points(file([first] + [{"x": 1, "y": 2}] * 300))[1]) == 301
    with pytest.raises(rf.InputError, match="limit of 100 brackets"):
        read_points(file([first | {"a": [[]] * 40}]))


@pytest.mark.parametrize("as_features", [False, True])
def test_records_with_different_keys_keep_their_values_in_little_memory(tmp_path, as_features):
    rows = [{"x": 1, "y": 2, f"k{at}": at} for at in range(3000)]
    rows = [point() | {"properties": row} for row in rows] if as_features else rows
    (path := tmp_path / "p.json").write_text(json.dumps(rows))
    table = JsonTable()
    table.read(path, None, None)
    (narrow,), whole = table.tables({"x", "k7"}), list(table.tables())
    assert narrow.get_total_buffer_size() < 2**18
    assert max(part.get_total_buffer_size() for part in whole) < 2**23
    assert narrow["k7"].to_pylist() == [None] * 7 + [7] + [None] * 2992
    columns = pa.concat_tables(whole).columns[2:3002]
    assert [column[at].as_py() for at, column in enumerate(columns)] == list(range(3000))
    assert {column.null_count for column in columns} == {2999}


def test_encodings(file):
    document = collection(point(name="강남"))
    assert read_points(file(document, encoding="utf-16"))[0]["name"].to_pylist() == ["강남"]
    path = file(document, encoding="cp949")
    assert read_points(path, encoding="cp949")[0]["name"].to_pylist() == ["강남"]
    with pytest.raises(rf.InputError, match=r"line 1 is not UTF-8.*encoding="):
        read_points(path)


def test_topojson_rows_have_their_geometry_and_unchanged_values(file):
    members = [
        {"type": "Point", "coordinates": [1, 2], "id": 7, "properties": {"n": 2**70}},
        {"type": "LineString", "arcs": [~0], "properties": {"n": "001"}},
        {"type": "Polygon", "arcs": [[0, 1]]},
        {"type": None},
    ]
    topology = {
        "type": "Topology",
        "transform": {"scale": [2, 2], "translate": [1, 1]},
        "arcs": [[[0, 0], [2, 0], [0, 2]], [[2, 2], [-2, -2]]],
        "objects": {"all": {"type": "GeometryCollection", "geometries": members}},
    }
    table = read_points(file(topology), shapes=True)[0].to_pydict()
    assert shapely.to_wkt(shapely.from_wkb(table.pop("geometry"))).tolist() == [
        "POINT (3 5)",
        "LINESTRING (5 5, 5 1, 1 1)",
        "POLYGON ((1 1, 5 1, 5 5, 1 1))",
        None,
    ]
    assert table == {"id": [7, None, None, None], "n": [str(2**70), "001", None, None]}


def test_topojson_whose_type_comes_last_is_read_as_rows_and_as_zones(file):
    pin = {"type": "Point", "coordinates": [1, 2]}
    path = file({"arcs": [[[0, 0]] * 9000], "objects": {"pin": pin}, "type": "Topology"})
    assert read_points(path)[1] == [[1, 2]]
    assert rf.read_zones(path).lookup(1, 2) == 0
