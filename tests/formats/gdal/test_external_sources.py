"""A file's content must not lead to another file or to a server: here, one on the loopback."""

import contextlib
import json
import sqlite3
import zipfile

import geopandas
import pyogrio
import pytest
import shapely

import ringfence as rf
from ringfence.coordinates.resolve import ReadOptions
from ringfence.formats.dataset import open_points
from ringfence.formats.paths import find_files

SQUARE = '{"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [4, 4], [0, 0]]]%s}'
GML = """<c:FeatureCollection xmlns:c="http://example.org/c" xmlns:gml="http://www.opengis.net/gml"
 xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:schemaLocation="http://example.org/c
 URL/?SERVICE=WFS&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=c:z">
<gml:featureMember><c:z><c:code>001</c:code><c:more xlink:href="URL/more.gml#a"/><c:shape>
<gml:Polygon srsName="EPSG:4326"><gml:outerBoundaryIs><gml:LinearRing>
<gml:coordinates>0,0 4,0 4,4 0,0</gml:coordinates>
</gml:LinearRing></gml:outerBoundaryIs></gml:Polygon>
</c:shape></c:z></gml:featureMember></c:FeatureCollection>"""


def stream(path):
    options = ReadOptions(cells_only=not str(path).endswith("gdalg.json"))
    with open_points(find_files(str(path)), options, root=str(path)) as source:
        return sum(len(piece.load().table) for piece in source.pieces(100, None))


readers = pytest.mark.parametrize("read", [lambda path: len(rf.read_zones(path)), stream])


@pytest.fixture
def other(tmp_path):
    path = tmp_path / "other.geojson"
    path.write_text(SQUARE % "")
    return path


def vrt(source):
    layer = f'<OGRVRTLayer name="other"><SrcDataSource>{source}</SrcDataSource></OGRVRTLayer>'
    return f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>"


@readers
@pytest.mark.parametrize("suffix", [".vrt", ".geojson", ".shp", ".gpkg", ".kml", ".gml", ".dxf"])
@pytest.mark.parametrize("in_zip", [False, True])
def test_a_virtual_layer_is_refused_under_any_name(tmp_path, other, read, suffix, in_zip):
    path = tmp_path / f"map{suffix}"
    path.write_text(vrt(other))
    if in_zip:
        with zipfile.ZipFile(tmp_path / "map.zip", "w") as archive:
            archive.write(path, path.name)
        path = tmp_path / "map.zip"
    with pytest.raises(rf.InputError, match=path.name):
        read(path)


def test_gdal_alone_does_follow_such_files(tmp_path, other, listener):
    (tmp_path / "map.kml").write_text(vrt(other))
    assert pyogrio.read_info(tmp_path / "map.kml")["driver"] == "OGR_VRT"
    link = {"type": "link", "properties": {"href": listener.url}}
    other.write_text(SQUARE % f', "crs": {json.dumps(link)}')
    with contextlib.suppress(RuntimeError):
        pyogrio.read_info(other)
    assert listener.requests


@readers
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gml", "<OGRWFSDataSource><URL>ADDRESS</URL></OGRWFSDataSource>"),
        (
            "a.gdalg.json",
            '{"type": "gdal_streamed_alg", "command_line": "gdal vector pipeline ! read ADDRESS"}',
        ),
        ("a.tab", '!table\n!version 300\nOpen Table "ADDRESS" Hide\nCreate View a As\n'),
        ("a.gml", GML.replace("EPSG:4326", "ADDRESS").replace("URL", "ADDRESS")),
        ("a.json", SQUARE % ', "crs": {"type": "link", "properties": {"href": "ADDRESS"}}'),
        ("a.json", SQUARE % r', "\u0063rs" : {"type": "URL", "properties": {"url": "ADDRESS"}}'),
    ],
)
def test_other_pointers_are_refused(tmp_path, listener, read, name, text):
    (tmp_path / name).write_text(text.replace("ADDRESS", listener.url))
    with pytest.raises(rf.InputError, match=name):
        read(tmp_path / name)
    assert not listener.requests


@readers
def test_esri_json_follows_no_link(tmp_path, listener, read):
    link = {"crs": {"type": "link", "properties": {"href": listener.url}}}
    feature = {"attributes": {"n": 1}, "geometry": {"x": 1, "y": 2} | link} | link
    reply = {"geometryType": "esriGeometryPoint", "features": [feature]}
    (tmp_path / "a.json").write_text(json.dumps(reply))
    assert read(tmp_path / "a.json") == 1
    (tmp_path / "a.json").write_text(json.dumps(reply | link))
    with pytest.raises(rf.InputError, match="link"):
        read(tmp_path / "a.json")
    assert not listener.requests


def test_a_linked_crs_can_be_replaced(other, listener):
    other.write_text(SQUARE % f', "crs": {{"properties": {{"href": "{listener.url}"}}}}')
    assert rf.read_zones(other, crs="EPSG:3857").crs.to_epsg() == 3857


@readers
def test_schemas_links_and_styles_are_not_fetched(tmp_path, listener, read):
    (tmp_path / "a.gml").write_text(GML.replace("URL", listener.url))
    (tmp_path / "a.xsd").write_text(
        '<schema xmlns="http://www.w3.org/2001/XMLSchema">'
        f'<include schemaLocation="{listener.url}/more.xsd"/></schema>'
    )
    (tmp_path / "a.kml").write_text(
        f"""<kml xmlns="http://www.opengis.net/kml/2.2"><Document>
        <NetworkLink><Link><href>{listener.url}/more.kml</href></Link></NetworkLink>
        <Placemark><styleUrl>{listener.url}/styles.kml#a</styleUrl><Polygon><outerBoundaryIs>
        <LinearRing><coordinates>0,0 4,0 4,4 0,0</coordinates></LinearRing>
        </outerBoundaryIs></Polygon></Placemark></Document></kml>"""
    )
    assert read(tmp_path / "a.gml") == read(tmp_path / "a.kml") == 1
    assert not listener.requests
    assert pyogrio.get_gdal_config_option("GML_FIELDTYPES") is None


def test_a_crs_named_by_its_address_is_not_fetched(other, listener):
    other.write_text(
        SQUARE % f', "crs": {{"type": "name", "properties": {{"name": "{listener.url}"}}}}'
    )
    assert stream(other) == 1
    with pytest.raises(rf.InputError, match="not a known CRS"):
        rf.read_zones(other)
    assert not listener.requests


@readers
def test_a_virtual_table_in_a_geopackage_is_refused(tmp_path, other, read):
    path = tmp_path / "a.gpkg"
    geopandas.GeoSeries([shapely.box(0, 0, 1, 1)], crs=4326).to_file(path, layer="my virtual map")
    assert read(path) == 1
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA writable_schema = ON")
        table = f"CREATE VIRTUAL TABLE t USING VirtualOGR('{other}')"
        database.execute("INSERT INTO sqlite_master VALUES ('table', 't', 't', 0, ?)", [table])
    with pytest.raises(rf.InputError, match="another data source"):
        read(path)


@readers
@pytest.mark.parametrize("form", ["/vsicurl/{}/a.shp", "WFS:{}", "GeoJSON:{}/a.geojson"])
def test_an_address_is_not_handed_to_gdal(listener, read, form):
    with pytest.raises(rf.InputError, match="not a local file"):
        read(form.format(listener.url))
    assert not listener.requests
