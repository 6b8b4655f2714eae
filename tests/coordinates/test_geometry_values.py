"""Every form of a geometry value gives the same shape, wherever it is given."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

import ringfence as rf
from ringfence.cells.geometry.geometries import decode, points_of
from ringfence.cells.geometry.geometry_column import decode_points

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

HOLED = shapely.box(0, 0, 4, 4) - shapely.box(1, 1, 2, 2)
RING = [(5, 5), (6, 5), (5, 6)]


def ewkb(shape, **options):
    return shapely.to_wkb(shapely.set_srid(shape, 3857), include_srid=True, **options)


NAMING_A_CRS = {
    "ewkt": lambda shape: f"SRID=3857;{shape.wkt}",
    "ewkb": ewkb,
    "hex ewkb": lambda shape: ewkb(shape, hex=True),
    "geojson with a crs": lambda shape: shapely.to_geojson(shape)[:-1] + ',"crs":"EPSG:3857"}',
}
FORMS = NAMING_A_CRS | {
    "shapely": lambda shape: shape,
    "mapping": lambda shape: shape.__geo_interface__,
    "geojson": shapely.to_geojson,
    "wkt": lambda shape: shapely.to_wkt(shape, rounding_precision=-1),
    "loose wkt": lambda shape: f" {shapely.force_3d(shape).wkt.lower()} ".replace(" (", "\xa0("),
    "wkb": shapely.to_wkb,
    "big-endian": lambda shape: shapely.to_wkb(shape, byte_order=0),
    "iso with z": lambda shape: shapely.to_wkb(shapely.force_3d(shape), flavor="iso"),
    "hex": lambda shape: shape.wkb_hex,
    "0x": lambda shape: "0x" + shape.wkb_hex,
    "bytea": lambda shape: "\\x" + shape.wkb.hex(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_polygon_alone_in_a_list_and_in_a_table(form):
    value, crs = FORMS[form](HOLED), "EPSG:3857" if form in NAMING_A_CRS else None
    assert rf.Polygon.from_geometry(value) == rf.Polygon.from_geometry(HOLED)
    for given in (
        [value],
        [value, RING],
        {"a": value, "b": None},
        pd.DataFrame({"g": [value, None]}),
    ):
        zones = rf.Zones(given)
        assert (zones[0].area, zones.crs) == (15, crs)


@pytest.mark.parametrize("form", FORMS)
def test_points_in_a_table(form):
    shapes = [shapely.Point(3, 3), shapely.Point(1.5, 1.5)]
    frame = pd.DataFrame({"geometry": [None, *map(FORMS[form], shapes)]})
    zones = rf.Zones([HOLED], crs=3857 if form in NAMING_A_CRS else None)
    assert zones.lookup(frame).tolist() == [-1, 0, -1]
    assert rf.count(frame, zones)["count"].tolist() == [1]


@pytest.mark.parametrize("seed", range(20))
def test_the_fast_paths_for_points_agree_with_the_decoder(seed):
    random = np.random.default_rng(seed)
    points = shapely.points(random.normal(size=(30, 2)) * 10.0 ** random.integers(-30, 30, (30, 1)))
    shapes = [*points, shapely.Point(), shapely.MultiPoint(points[:1]), HOLED]
    for kind, junk in (str, "POINT (1"), (bytes, b"\1" * 21):
        forms = [form for form in FORMS.values() if isinstance(form(HOLED), kind)]
        chosen = [forms[at] for at in random.choice(len(forms), 3)]
        cells = [chosen[at % 3](shape) for at, shape in enumerate(shapes)] + [None, junk, junk[:0]]
        cells = [cells[at] for at in random.permutation(len(cells))]
        found = np.column_stack(decode_points(pa.array([junk, *cells])[1:]))
        np.testing.assert_array_equal(found, points_of(decode(cells).geometries))


def test_an_array_of_geoarrow_keeps_its_crs():
    class Wkb(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return b'{"crs": "EPSG:3857"}'

        @classmethod
        def __arrow_ext_deserialize__(cls, storage_type, serialized):
            return cls(storage_type, "geoarrow.wkb")

    cells = Wkb(pa.binary(), "geoarrow.wkb").wrap_array(pa.array([HOLED.wkb]))
    zones = rf.Zones(cells)
    assert (zones[0].area, zones.crs) == (15, "EPSG:3857")


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([f"SRID=4326;{HOLED}", RING, ewkb(HOLED)], "mixes the CRSs"),
        ([RING, HOLED.wkt[:30]], "zone 1: not WKT, WKB or GeoJSON.*ParseException"),
        ([RING, "GEOMETRYCOLLECTION (" * 65 + HOLED.wkt + ")" * 65], "limit of 64"),
        (np.array([[0, 0, 5, 5, 0.9, 1]]), r"reshape\(-1, 3, 2\).*shapely.box"),
    ],
)
def test_lists_that_are_refused(shapes, message):
    with pytest.raises(rf.InputError, match=message):
        rf.Zones(shapes)


def test_a_point_in_a_list_is_a_zone_with_no_inside():
    zones = rf.Zones([HOLED.wkt, "POINT (-1 -2)"])
    assert zones.lookup([(-1, -2), (-1, -2.5)]).tolist() == [1, -1]
