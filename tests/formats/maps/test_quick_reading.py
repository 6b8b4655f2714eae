"""The quick reader of GeoJSON gives what the careful one gives, and damage is never passed over."""

import json
import struct

import geopandas
import numpy as np
import pytest
import shapely

import ringfence as rf
from ringfence.formats.gdal import reader as gdal_reader
from ringfence.formats.json import reader as json_reader
from ringfence.formats.json.reader import lift_geojson

HOLED = shapely.box(0, 0, 4, 4).difference(shapely.box(1, 1, 2, 2))
SHAPES = [HOLED, None, shapely.MultiPolygon([shapely.box(5, 0, 6.25, 1), HOLED]), HOLED.envelope]
NUMBERS = "0 -7 1.5 -0.001 1e-7 2E+1 12.345678901234567 0.1000000000000000055511151231257827"
NO_NUMBERS = "+1 01 1. .5 - 1e 1.2.3 NaN 1e999 null"


def outcome(path):
    try:
        zones = rf.read_zones(path, geographic=False)
    except rf.InputError as error:
        return str(error)
    return [each.tolist() for each in zones.outlines], zones.attributes.to_pydict()


def assert_read_alike(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_reader, "lift_geojson", lambda *_: None)
        expected = outcome(path)
    assert outcome(path) == expected, path.read_bytes()


def save(path, shapes=SHAPES, **fields):
    fields = {"name": ['"coordinates": [', "동\\", "coordinates", ""]} | fields
    geopandas.GeoDataFrame(fields, geometry=list(shapes), crs=4326).to_file(path)
    return path


def polygon(coordinates):
    return f'{{"padding": "{" " * 32}", "coordinates": {coordinates}, "type": "Polygon"}}'


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("shapes", [SHAPES, shapely.force_3d(SHAPES, 2.5)], ids=["xy", "xyz"])
def test_geojson_of_polygons_is_lifted(tmp_path, shapes, indent):
    path = save(tmp_path / "a.geojson", shapes)
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=indent))
    assert lift_geojson(path)
    assert_read_alike(path)


def test_numbers_are_read_as_json_reads_them(tmp_path):
    ring = ",".join(f"[{x},{y}]" for x in NUMBERS.split() for y in NUMBERS.split())
    (path := tmp_path / "a.geojson").write_text(polygon(f"[[{ring}]]"))
    assert lift_geojson(path)[1].vertices[:-1].tolist() == json.loads(f"[{ring}]")


@pytest.mark.parametrize("position", [*(f"[{x},1]" for x in NO_NUMBERS.split()), "[1]", "[1,1,]"])
def test_a_bad_position_is_refused_as_ever(tmp_path, position):
    (path := tmp_path / "a.geojson").write_text(polygon(f"[[[0,0],[4,0],{position},[0,0]]]"))
    assert isinstance(outcome(path), str)
    assert_read_alike(path)


def test_damaged_geojson_is_read_alike(tmp_path):
    text = json.dumps(json.loads(save(path := tmp_path / "a.geojson").read_bytes())).encode()
    random = np.random.default_rng(0)
    for at in random.integers(len(text), size=200):
        patch = random.choice(["", "[", "]", ",", '"', "-", "7", "[[", "]]", "],["]).encode()
        path.write_bytes(text[:at] + patch + text[at + random.choice([0, 1, 1, 4, len(text)]) :])
        assert_read_alike(path)


@pytest.mark.parametrize("shapes", [SHAPES, shapely.force_3d(SHAPES)], ids=["xy", "xyz"])
def test_a_shapefile_keeps_its_parts_and_holes(tmp_path, shapes):
    zones = rf.read_zones(save(tmp_path / "a.shp", shapes), geographic=False)
    assert zones.areas.tolist() == [15, 0, 16.25, 16]


def test_a_shapefile_may_have_no_field(tmp_path):
    path = save(tmp_path / "a.shp", [HOLED] * 4)
    header = struct.pack("<4BIHH20x", 3, 99, 1, 1, 4, 33, 1)
    path.with_suffix(".dbf").write_bytes(header + b"\r" + b" " * 4)
    assert len(rf.read_zones(path)) == 4


def test_a_damaged_shapefile_is_refused_or_keeps_its_rows(tmp_path):
    path = save(tmp_path / "a.shp")
    for file, start in (path, 100), (path.with_suffix(".shx"), 100):
        whole = file.read_bytes()
        for at in [*range(start, min(start + 56, len(whole)), 4), *range(start + 3, start + 32, 4)]:
            for byte in b"\0", b"\3", b"\xff":
                file.write_bytes(whole[:at] + byte + whole[at + 1 :])
                found = outcome(path)
                assert "a.shp" in found if isinstance(found, str) else len(found[1]["name"]) == 4
        file.write_bytes(whole)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.fgb"])
def test_a_job_finds_the_fields_that_it_names(tmp_path, name):
    path = save(tmp_path / name, [HOLED] * 4, Kind=list("abcd"), rank=[4, 3, 2, 1])
    points = {"lon": [3.0], "lat": [3.0]}
    assert rf.tag(points, path, fields="RANK", where="kind=c")["rank"].to_pylist() == [2]
    assert rf.tag(points, path, fields=[]).column_names == ["lon", "lat", "zone_index"]
    with pytest.raises(rf.InputError, match="among 'name', 'Kind', 'rank'"):
        rf.tag(points, path, fields="rank,size")


@pytest.mark.parametrize(("keys", "names"), [([1, 2, 3, 4], []), ([1, 2, 3, 9], ["fid"])])
def test_the_keys_of_a_layer_too_large_to_hold_are_surveyed(tmp_path, monkeypatch, keys, names):
    monkeypatch.setattr(gdal_reader, "_HELD_BYTES", 1)
    monkeypatch.setattr(gdal_reader, "BATCH_ZONES", 2)
    zones = rf.read_zones(save(tmp_path / "a.gpkg", fid=keys))
    assert (len(zones), zones.attributes.column_names) == (4, [*names, "name"])
