import json
import subprocess
import sys
import zipfile

import geopandas
import numpy as np
import pyarrow as pa
import pyogrio
import pytest
import shapely

import ringfence as rf
from ringfence.core.ragged import to_shapely

HOLED = shapely.box(0, 0, 4, 4).difference(shapely.box(1, 1, 2, 2))
PAIR = shapely.MultiPolygon([shapely.box(5, 0, 6, 1), shapely.box(7, 0, 8, 1)])
FIELDS = {"code": ["001", "NA"], "label": ["동쪽", "2020/01/02"]}
POINTS, ANSWERS = [(3, 3), (1.5, 1.5), (7.5, 0.5)], [0, -1, 1]


def write(path, geometries=(HOLED, PAIR), fields=FIELDS, crs=4326, **options):
    frame = geopandas.GeoDataFrame(fields, geometry=list(geometries), crs=crs)
    options |= {"driver": "LIBKML"} if path.suffix == ".kml" else {}
    (frame.to_parquet if path.suffix == ".parquet" else frame.to_file)(path, **options)
    return path


def zipped(path, files, folder=""):
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            archive.write(file, folder + file.name)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("zones.geojson", {}),
        ("zones.geojsonl", {}),
        ("zones.shp", {}),
        ("zones.gpkg", {}),
        ("zones.sqlite", {"driver": "SQLite"}),
        ("zones.fgb", {"SPATIAL_INDEX": "NO"}),
        ("zones.gdb", {"driver": "OpenFileGDB", "promote_to_multi": True}),
        ("zones.gml", {}),
        ("zones.gml", {"FORMAT": "GML2"}),
        ("zones.kml", {}),
        ("zones.tab", {"ENCODING": "UTF-8"}),
        ("zones.parquet", {"write_covering_bbox": True}),
        ("zones.parquet", {"geometry_encoding": "geoarrow"}),
    ],
)
def test_each_format_gives_the_same_zones_and_text(tmp_path, name, options):
    path = write(tmp_path / name, **options)
    before = set(tmp_path.iterdir())
    zones = rf.read_zones(path)
    assert zones.lookup(POINTS).tolist() == ANSWERS
    fields = zones.attributes.to_pydict()
    assert {name: fields[name] for name in fields.keys() - {"id", "fid", "gml_id"}} == FIELDS
    assert zones.geographic
    assert zones.crs.is_geographic
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.parquet", "a.geojson"])
def test_a_projected_crs_is_kept_and_can_be_replaced(tmp_path, name):
    path = write(tmp_path / name, crs=5179, fields={})
    zones = rf.read_zones(path)
    assert (zones.crs.to_epsg(), zones.geographic, len(zones.attributes)) == (5179, False, 2)
    assert rf.read_zones(path, crs="EPSG:4326").geographic


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.parquet", "a.geojson"])
def test_a_file_with_no_crs_is_judged_by_its_range(tmp_path, name):
    path = write(tmp_path / name, [shapely.box(0, 0, 200, 50)], {}, None)
    with pytest.raises(rf.InputError, match=f"{name}: zone 0 .*antimeridian="):
        rf.read_zones(path)
    for geographic in False, "declared":
        zones = rf.read_zones(path, geographic=geographic)
        assert (zones.lookup(100, 25), zones.crs) == (0, None)
    assert not rf.read_zones(write(path, [shapely.box(0, 0, 640, 480)], {}, None)).geographic


@pytest.mark.parametrize("name", ["a.gpkg", "a.parquet", "a.geojson"])
def test_other_geometry_keeps_its_zone_number(tmp_path, name):
    nested = shapely.GeometryCollection([shapely.Point(0, 0), shapely.GeometryCollection([PAIR])])
    geometries = [shapely.Point(3, 3), None, shapely.force_3d(HOLED), nested, HOLED.boundary]
    zones = rf.read_zones(write(tmp_path / name, geometries, {"n": range(5)}))
    assert (len(zones), zones.non_polygons) == (5, 3)
    assert zones.lookup(POINTS).tolist() == [2, -1, 3]
    assert rf.read_zones(write(tmp_path / name, geometries[:2], {})).lookup(3, 3) == 0
    with pytest.raises(rf.InputError, match=f"{name}: it has no polygons, lines or points"):
        rf.read_zones(write(tmp_path / name, [None], {"n": [0]}))


def test_layers_are_listed_only_when_several_have_polygons(tmp_path):
    path = write(tmp_path / "map.gpkg", layer="parks")
    write(path, [shapely.Point(0, 0), PAIR.boundary], {}, layer="marks")
    assert len(rf.read_zones(path)) == 2
    write(path, [PAIR], {}, layer="lakes")
    with pytest.raises(rf.InputError, match="layer= from 'parks', 'lakes'"):
        rf.read_zones(path)
    assert len(rf.read_zones(path, layer="lakes")) == 1
    with pytest.raises(rf.InputError, match=r"no layer 'ponds'.*'marks'"):
        rf.read_zones(path, layer="ponds")


def test_maps_are_found_in_folders_and_zips(tmp_path):
    folder = tmp_path / "wow! really?"
    folder.mkdir()
    write(tmp_path / "zones.shp")
    for file in list(tmp_path.glob("zones.*")):
        file.rename(folder / file.name)
    (folder / "notes.json").write_text("[]")
    (folder / "._zones.shp").write_text("a Mac's resource fork")
    archive = zipped(tmp_path / "all.zip", list(folder.iterdir()), "deep/down/")
    for path in folder, folder / "zones.shp", archive:
        assert rf.read_zones(path).attributes.to_pydict() == FIELDS
    for inner, outer in ("doc.kml", "a.kmz"), ("a.geojson", "a.zip"), ("a.gpkg", "b.zip"):
        path = zipped(tmp_path / outer, [write(tmp_path / inner)])
        assert rf.read_zones(path).lookup(POINTS).tolist() == ANSWERS


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.95])
@pytest.mark.parametrize(
    "suffix", ["geojson", "shp", "dbf", "shx", "gpkg", "fgb", "kml", "gml", "parquet", "zip"]
)
def test_a_cut_off_file_is_refused_by_name(tmp_path, suffix, share):
    name = f"a.{suffix}"
    boxes = [shapely.box(n / 9, 0, n / 9 + 1, 1) for n in range(500)]
    whole = "a.shp" if name in ("a.dbf", "a.shx", "a.zip") else name
    path = write(tmp_path / whole, boxes, {"n": range(500)})
    if name == "a.zip":
        path = zipped(tmp_path / name, list(tmp_path.iterdir()))
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * share)])
    with pytest.raises(rf.InputError, match=f"{path.name}.*(cut off|differ|empty)"):
        rf.read_zones(path)


def test_missing_and_unknown_files_are_named(tmp_path):
    with pytest.raises(rf.InputError, match=r"gone\.shp: no such file"):
        rf.read_zones(tmp_path / "gone.shp")
    write(tmp_path / "a.shp").with_suffix(".shx").unlink()
    with pytest.raises(rf.InputError, match=r"\.shx file is missing"):
        rf.read_zones(tmp_path / "a.shp")
    with pytest.raises(rf.InputError, match="only a part of a Shapefile"):
        rf.read_zones(tmp_path / "a.dbf")


def test_arcs_become_straight_edges(tmp_path):
    ring = np.array([[-1, 0], [1, 0], [-1, 0]], "<f8").tobytes()
    disc = b"\x01\x0a\0\0\0\x01\0\0\0" + b"\x01\x08\0\0\0\x03\0\0\0" + ring
    table = pa.table({"name": ["pond"], "shape": [disc]})
    options = {"geometry_name": "shape", "geometry_type": "Unknown", "crs": "EPSG:4326"}
    pyogrio.write_arrow(table, tmp_path / "a.gpkg", **options)
    zones = rf.read_zones(tmp_path / "a.gpkg")
    assert zones.lookup([(0.7, 0.7), (0.72, 0.72)]).tolist() == [0, -1]
    assert zones.attributes.to_pydict() == {"name": ["pond"]}


def kml(path, hole="1,1 2,1 2,2", fields=()):
    def rings(*texts):
        return "".join(f"<LinearRing><coordinates>{t}</coordinates></LinearRing>" for t in texts)

    data = "".join(f'<Data name="{name}"><value>own</value></Data>' for name in fields)
    path.write_text(
        '<kml xmlns="http://www.opengis.net/kml/2.2"><Placemark><name>park</name>'
        f"<ExtendedData>{data}</ExtendedData><Polygon>"
        f"<outerBoundaryIs>{rings('0,0 9,0 9,9 0,9')}</outerBoundaryIs>\n"
        f"<innerBoundaryIs>{rings(hole, '5,5 6,5 6,6')}</innerBoundaryIs>"
        "</Polygon></Placemark></kml>"
    )
    return path


def test_kml_keeps_every_hole_of_one_inner_boundary(tmp_path):
    zones = rf.read_zones(kml(tmp_path / "a.kml"))
    assert zones.lookup([(1.8, 1.2), (5.8, 5.2), (3, 7)]).tolist() == [-1, -1, 0]


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.gml"])
def test_a_file_under_another_formats_name_is_refused(tmp_path, name):
    with pytest.raises(rf.InputError, match="that its name says"):
        rf.read_zones(kml(tmp_path / name))


def test_kml_does_not_read_a_word_as_zero(tmp_path):
    with pytest.raises(rf.InputError, match="line 2 has a coordinate that is not a number"):
        rf.read_zones(kml(tmp_path / "a.kml", hole="1,1 NA,1 2,2"))


def test_kml_fields_may_have_the_names_of_standard_ones(tmp_path):
    names = ["NAME", "id", "icon", "begin"]
    fields = rf.read_zones(kml(tmp_path / "a.kml", fields=names)).attributes.to_pylist()
    assert fields == [{"kml:Name": "park"} | dict.fromkeys(names, "own")]


def test_a_damaged_record_of_a_shapefile_is_not_an_empty_one(tmp_path):
    path = write(tmp_path / "a.shp", [HOLED, None, PAIR], {})
    assert rf.read_zones(path).non_polygons == 1
    with path.open("r+b") as file:
        file.seek(148)  # The first record's number of points.
        file.write(b"\xff\xff")
    with pytest.raises(rf.InputError, match="feature 0 has a damaged geometry"):
        rf.read_zones(path)


def test_esri_json_is_read(tmp_path):
    features = [
        {"attributes": {"code": "001"}, "geometry": {"rings": [[[0, 0], [0, 4], [4, 0], [0, 0]]]}}
    ]
    fields = [{"name": "code", "type": "esriFieldTypeString"}]
    document = {"geometryType": "esriGeometryPolygon", "fields": fields, "features": features}
    (tmp_path / "a.json").write_text(json.dumps(document))
    zones = rf.read_zones(tmp_path / "a.json")
    assert (zones.lookup(1, 1), zones.attributes.to_pydict()) == (0, {"code": ["001"]})


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        ("countries_10m.zip", None),
        ("countries_110m.geojson", None),
        ("countries_50m_unsplit.topo.json", "countries"),
        ("korea_districts.topo.json", None),
        ("korea_provinces.kml", None),
        ("nyc_boroughs.zip", None),
    ],
)
def test_real_maps_have_the_vertices_and_fields_that_geopandas_reads(shared, name, layer):
    zones = rf.read_zones(shared / "data" / name, layer=layer, geographic=False)
    frame = geopandas.read_file(shared / "data" / name, layer=layer)
    ours = shapely.get_coordinates(to_shapely(zones.outlines), return_index=True)
    theirs = shapely.get_coordinates(frame.geometry, return_index=True)
    np.testing.assert_array_equal(ours[1], theirs[1])
    np.testing.assert_allclose(ours[0], theirs[0], rtol=0, atol=1e-13)  # GDAL may fuse a * b + c.
    for field in zones.attributes.column_names[:12]:
        assert zones.attributes[field].drop_null().to_pylist() == frame[field].dropna().tolist()


def test_kml_has_only_its_own_fields(shared):
    zones = rf.read_zones(shared / "data/korea_provinces.kml")
    assert zones.attributes.column_names == ["Name", "code", "name_eng", "base_year"]


def test_kml_keeps_its_fields_whatever_drivers_gdal_has(tmp_path, monkeypatch):
    path = write(tmp_path / "a.kml", driver="LIBKML")
    monkeypatch.setattr("pyogrio.list_drivers", lambda: {"KML": "rw"})
    assert rf.read_zones(path).attributes["code"].to_pylist() == FIELDS["code"]


def test_the_command_line_reads_wgs84_without_pandas_or_pyproj(tmp_path):
    script = f"""
import sys
from ringfence.cli.process import skip_unused_imports
skip_unused_imports()
import ringfence as rf
assert len(rf.read_zones({str(write(tmp_path / "a.shp"))!r})) == 2
print([name for name in ("pandas", "geopandas", "pyproj") if name in sys.modules])
import pyproj
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[]\n", "")
