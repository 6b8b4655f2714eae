import gzip
import json

import geopandas
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import ringfence as rf
from tests.formats.layer_samples import DATA, save

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

HOLED = shapely.box(0, 0, 4, 4).difference(shapely.box(1, 1, 2, 2))
SHAPES = [HOLED, None, shapely.MultiPolygon([shapely.box(5, 0, 6, 1), shapely.box(7, 0, 8, 1)])]
POINTS, ANSWERS = [(3, 3), (1.5, 1.5), (7.5, 0.5)], [0, -1, 2]
CODES = ["001", "NA", "c"]
FORMS = {
    "wkt": shapely.to_wkt,
    "lower case with z": lambda shape: f" {shapely.force_3d(shape).wkt.lower()}",
    "wkb": shapely.to_wkb,
    "hex": lambda shape: shapely.to_wkb(shape, hex=True, byte_order=0),
    "bytea": lambda shape: "\\x" + shape.wkb.hex(),
    "geojson": shapely.to_geojson,
}


def columns(form="wkt"):
    centers = [shape and shape.centroid.wkt for shape in SHAPES]
    return {"code": CODES, "center": centers, "outline": [s and FORMS[form](s) for s in SHAPES]}


def check(zones):
    assert zones.lookup(POINTS).tolist() == ANSWERS
    assert zones.attributes.column_names == ["code", "center"]
    assert zones.attributes["code"].to_pylist() == CODES


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("frame", [pa.table, pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_any_frame_with_a_column_of_geometry(frame, form):
    check(rf.Zones(frame(columns(form))))
    check(rf.read_zones(frame(columns(form))))


@pytest.mark.parametrize("form", ["wkt", "wkb", "hex"])
@pytest.mark.parametrize("sequence", [list, pa.array, pl.Series])
def test_a_column_alone(form, sequence):
    assert rf.Zones(sequence(columns(form)["outline"])).lookup(POINTS).tolist() == ANSWERS


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.parquet", "a.json"])
def test_any_file_of_such_a_table(tmp_path, name):
    frame, path = pd.DataFrame(columns()), tmp_path / name
    if name == "a.xlsx":
        book = openpyxl.Workbook()
        for row in [list(frame), *zip(*columns().values(), strict=True)]:
            book.active.append(row)
        book.save(path)
    elif name == "a.json":
        frame.to_json(path, orient="records")
    else:
        (frame.to_parquet if name == "a.parquet" else frame.to_csv)(path, index=False)
    with pytest.warns(rf.Note, match="declares no CRS, and was taken for WGS 84"):
        check(rf.read_zones(path))


def test_a_cell_may_be_very_long(tmp_path):
    disc = shapely.Point(0, 0).buffer(1, quad_segs=20_000)
    pd.DataFrame({"wkt": [disc.wkt] * 2, "n": [1, 2]}).to_csv(tmp_path / "a.csv", index=False)
    assert len(rf.read_zones(tmp_path / "a.csv").outlines.vertices) == 2 * len(disc.exterior.coords)


def test_an_srid_is_a_crs():
    zones = rf.read_zones(DATA / "ewkb.csv")
    assert (zones.crs.to_epsg(), zones.lookup(-73.85, 40.75)) == (4326, 1)
    assert rf.Zones([f"SRID=3857;{HOLED}"]).crs.to_epsg() == 3857
    with pytest.raises(rf.InputError, match="mixes the CRSs EPSG:3857 and EPSG:4326"):
        rf.Zones([f"SRID=3857;{HOLED}", f"SRID=4326;{HOLED}"])


def test_parquets_own_geometry_type():
    zones = rf.read_zones(DATA / "duck_z_NONE.parquet")
    assert (zones.lookup(8, 1), zones.crs.to_epsg(), zones.attributes.column_names) == (
        0,
        4326,
        ["id"],
    )


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
def test_geoarrow_brings_its_crs(encoding):
    frame = geopandas.GeoDataFrame(geometry=SHAPES, crs=3857)
    zones = rf.Zones(pa.table(frame.to_arrow(geometry_encoding=encoding)))
    assert (zones.lookup(POINTS).tolist(), zones.crs.to_epsg()) == (ANSWERS, 3857)


def test_a_named_index_and_shapely_cells_are_read():
    frame = pd.DataFrame(columns() | {"outline": SHAPES}).set_index("code")
    check(rf.Zones(frame))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"a": [HOLED.wkt, HOLED.wkt[:30]]}, r"feature 1 has a damaged geometry: 'POLYGON \(\("),
        ({"a": [HOLED.wkt], "b": [HOLED.wkt]}, r"several columns hold geometry \('a', 'b'\)"),
        ({"a": ["GEOMETRYCOLLECTION (" * 65 + HOLED.wkt + ")" * 65]}, "limit of 64"),
        ({"a": [b"\1\7\0\0\0\1\0\0\0" * 65 + HOLED.wkb]}, "limit of 64"),
        ({"a": ["010700000001000000" * 65 + HOLED.wkb_hex]}, "limit of 64"),
        ({"a": ["text"]}, "among 'a', no column holds WKT or WKB"),
        ({"lon": [None], "lat": [2.0]}, "no row has usable coordinates"),
        ({"a": ["CURVEPOLYGON (CIRCULARSTRING (0 0, 2 0, 0 0))"]}, "curved edges"),
    ],
)
def test_tables_that_are_refused(cells, cause):
    with pytest.raises(rf.InputError, match=cause):
        rf.read_zones(pa.table(cells))


def test_declared_great_circles_are_followed(tmp_path):
    points = [(-95, 50.5), (-95, 31)]
    assert rf.read_zones(DATA / "spherical.parquet").lookup(points).tolist() == [0, -1]
    wkb = pq.read_table(DATA / "spherical.parquet")["geometry"].combine_chunks()

    class Geography(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return b'{"crs": "OGC:CRS84", "edges": "spherical"}'

        @classmethod
        def __arrow_ext_deserialize__(cls, storage_type, serialized):
            return cls(storage_type, "geoarrow.wkb")

    table = pa.table({"shape": Geography(pa.binary(), "geoarrow.wkb").wrap_array(wkb)})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False)
    assert (
        pq.ParquetFile(tmp_path / "a.parquet").schema[0].logical_type.to_json().count("Geography")
    )
    for source in table, tmp_path / "a.parquet":
        assert rf.read_zones(source).lookup(points).tolist() == [0, -1]
    assert rf.Zones(table).lookup(points).tolist() == [0, -1]


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.parquet", "a.kml"])
def test_lines_are_rings_only_if_all_are_closed(tmp_path, name):
    lines = [
        HOLED.boundary,
        shapely.LineString([(20, 0), (29, 0), (29, 9), (20, 0)]),
        SHAPES[2].boundary,
    ]
    with pytest.warns(rf.Note, match="made from 5 closed lines"):
        zones = rf.read_zones(save(tmp_path / name, lines))
    assert zones.lookup(POINTS).tolist() == ANSWERS
    assert [shapely.geometry.shape(zones[at]).area for at in (0, 2)] == [15, 2]

    lines[1] = shapely.LineString([(0, 0), (9, 0), (9, 9), (0, 9)])
    zones = rf.read_zones(save(tmp_path / f"open_{name}", lines))
    assert zones.lookup([*POINTS, (4, 1), (9, 1)]).tolist() == [-1, -1, -1, 0, 1]


def test_topojson_has_closed_lines_and_circles_too(tmp_path):
    line = {"type": "LineString", "arcs": [0]}
    pin = {"type": "Point", "coordinates": [3, 3], "properties": {"radius": 500}}
    topology = {
        "type": "Topology",
        "arcs": [[[0, 0], [2, 0], [0, 2], [-2, -2]]],
        "transform": {"scale": [2, 2], "translate": [1, 1]},
        "objects": {"all": {"type": "GeometryCollection", "geometries": [line, pin]}},
    }
    (tmp_path / "a.json").write_text(json.dumps(topology))
    assert rf.read_zones(tmp_path / "a.json").lookup([(4, 2), (7, 7.001)]).tolist() == [0, 1]


def test_a_mapping_is_read_as_a_file_is(tmp_path):
    path = save(tmp_path / "a.geojson", [shapely.Point(0, 0), HOLED], {"n": [1, 2]}, crs=3857)
    (tmp_path / "a.geojson.gz").write_bytes(gzip.compress(path.read_bytes()))
    mapping = json.loads(path.read_text())
    for zones in rf.Zones(mapping), rf.read_zones(mapping), rf.read_zones(f"{path}.gz"):
        assert (zones.lookup(3, 3), zones.crs.to_epsg()) == (1, 3857)
        assert zones.attributes.to_pydict() == {"n": [1, 2]}
