import contextlib
import gc
import os
import sqlite3
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pyarrow as pa
import pyogrio
import pytest
import shapely

import ringfence as rf
from ringfence.formats.gdal.safety import calling_gdal
from tests.formats.layer_samples import DATA, read_points, save

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

BOX = shapely.box(0, 0, 1, 1)


@pytest.mark.parametrize("name", ["hole_cw", "hole_ccw", "hole_multi_rfc"])
def test_a_shapefile_has_its_holes_however_they_wind(name):
    zones = rf.read_zones(DATA / "shapefiles" / f"{name}.shp")
    assert zones.lookup([(5, 5), (2, 2)]).tolist() == [-1, 0]
    assert shapely.geometry.shape(zones[0]).is_valid


def test_sound_files_are_not_called_damaged(tmp_path):
    assert rf.read_zones(DATA / "shapefiles" / "deleted.shp").attributes["name"].to_pylist() == [
        "z0",
        "z2",
    ]
    assert len(rf.read_zones(DATA / "mac_gdb.zip")) == 1
    path = save(tmp_path / "a.gpkg", [BOX])
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE gpkg_ogr_contents SET feature_count = 5")
    assert len(rf.read_zones(path)) == 1


def test_a_primary_key_is_a_field_unless_it_only_counts_the_rows(tmp_path):
    assert read_points(DATA / "pk.gpkg")[0]["site_id"].to_pylist() == [77, 501]
    assert rf.read_zones(DATA / "pkz.gpkg").attributes["site_id"].to_pylist() == [77, 501]
    for name, keys, kept in ("a", [1, 2], {}), ("b", [1, 3], {"fid": [1, 3]}):
        path = save(tmp_path / f"{name}.gpkg", [BOX, BOX], {"fid": keys})
        assert rf.read_zones(path).attributes.to_pydict() == kept


def test_a_track_keeps_its_offsets_and_empty_layers_are_no_choice():
    times = read_points(DATA / "dst.gpx")[0]["time"].to_pylist()
    assert times == ["2024-11-03T01:50:00-04:00", "2024-11-03T01:10:00-05:00"]


@pytest.mark.parametrize("suffix", ["gpkg", "fgb"])
@pytest.mark.parametrize(("offset", "zone"), [("", None), ("Z", "UTC"), ("+09:00", "+09:00")])
def test_times_that_share_an_offset_are_timestamps_in_it(tmp_path, suffix, offset, zone):
    times = [f"9999-01-02T03:04:05.678{offset}", f"1500-01-02T03:04:05{offset}", None]
    field = pa.field("at", pa.string(), metadata={"GDAL:OGR:type": "DateTime"})
    schema = pa.schema([field, ("shape", pa.binary())])
    table = pa.table([times, [shapely.Point(0, 0).wkb] * 3], schema=schema)
    options = {"geometry_name": "shape", "geometry_type": "Point", "crs": "EPSG:4326"}
    pyogrio.write_arrow(table, tmp_path / f"a.{suffix}", **options)
    column = read_points(tmp_path / f"a.{suffix}")[0]["at"]
    assert column.type == pa.timestamp("ms", zone)
    assert set(column.to_pylist()) == {time and datetime.fromisoformat(time) for time in times}


def shapefile(folder, names, encoding, cpg, field="name"):
    path = save(folder / "a.shp", [BOX] * len(names), {field: names}, encoding=encoding)
    path.with_suffix(".cpg").unlink()
    if cpg:
        path.with_suffix(".cpg").write_text(cpg)
    return path


@pytest.mark.parametrize(
    ("names", "encoding", "cpg"),
    [
        (["강남구", None, "똠방각하"], "CP949", "EUC-KR"),
        (["Москва"], "CP1251", "ANSI 1251\r\n"),
        (["Łódź"], "ISO-8859-2", "88592"),
        (["Cœur d\u2019Alene"], "CP1252", "ISO-8859-1"),
        (["Mérida"], "UTF-8", "1252"),
        (["Mérida"], "UTF-8", None),
    ],
)
@pytest.mark.filterwarnings("error::ringfence.InputWarning")
def test_a_cpg_names_the_encoding_unless_the_text_is_utf8(tmp_path, names, encoding, cpg):
    field = names[0][:3]
    zones = rf.read_zones(shapefile(tmp_path, names, encoding, cpg, field))
    assert zones.attributes.to_pydict() == {field: names}


def with_language_byte(path, byte):
    table = path.with_suffix(".dbf").read_bytes()
    path.with_suffix(".dbf").write_bytes(table[:29] + bytes([byte]) + table[30:])
    return path


@pytest.mark.parametrize(
    ("name", "encoding", "cpg", "byte"),
    [
        ("Győr", "CP1250", None, 0xC8),
        ("Muğla", "CP1254", None, 0xCA),
        ("Århus", "CP850", None, 0x02),
        ("Cœur d\u2019Alene", "CP1252", None, 0x57),
        ("São Benedito", "CP1252", None, 0x57),
        ("Győr", "CP1250", "1250", 0x03),
        ("Győr", "UTF-8", None, 0xC8),
    ],
)
@pytest.mark.filterwarnings("error::ringfence.InputWarning")
def test_the_language_byte_decides_where_there_is_no_cpg(tmp_path, name, encoding, cpg, byte):
    path = with_language_byte(shapefile(tmp_path, [name], encoding, cpg), byte)
    assert rf.read_zones(path).attributes["name"].to_pylist() == [name]


@pytest.mark.parametrize(
    ("names", "encoding", "byte"),
    [
        (["Cœur d\u2019Alene"], "cp1252", 0),
        (["서울특별시 강남구", "부산광역시"], "cp949", 0),
        (["서울특별시 강남구", "부산광역시"], "cp949", 0x57),
        (["Московская область"], "cp1251", 0x57),
        (["Århus"], "cp1252", 0),
    ],
)
def test_any_other_encoding_is_guessed_with_a_warning(tmp_path, names, encoding, byte):
    path = with_language_byte(shapefile(tmp_path, names, encoding, None), byte)
    warning = f"{encoding}, as in '{names[0].split()[0]}'.* give encoding="
    with pytest.warns(rf.InputWarning, match=warning):
        assert rf.read_zones(path).attributes["name"].to_pylist() == names


def test_latin_text_under_the_usual_byte_is_cp1252_with_a_warning_if_in_doubt(tmp_path):
    path = with_language_byte(shapefile(tmp_path, ["Příliš žluťoučký"], "CP1250", None), 0x57)
    with pytest.warns(rf.InputWarning, match="read as cp1252, as in 'Pøíliš'"):
        rf.read_zones(path)


def test_an_encoding_can_be_given_and_a_wrong_one_is_refused(tmp_path):
    path = shapefile(tmp_path, ["Łódź"], "CP1250", "UTF-8")
    assert rf.read_zones(path, encoding="cp1250").attributes["name"].to_pylist() == ["Łódź"]
    with pytest.raises(rf.InputError, match=r"not utf-8.*zones_encoding="):
        rf.count({"lon": [0], "lat": [0]}, path)
    with pytest.raises(rf.InputError, match="encoding='rot13' is not an encoding"):
        rf.read_zones(path, encoding="rot13")


def test_a_character_cut_by_the_width_of_its_cell_spoils_no_other(tmp_path):
    table = shapefile(tmp_path, ["a" + "é" * 39 + "x", "é"], "UTF-8", None).with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(b"\xa9x", b"\xa9\xc3"))
    names = rf.read_zones(table.with_suffix(".shp")).attributes["name"].to_pylist()
    assert names == ["a" + "é" * 39 + "\ufffd", "é"]


@pytest.mark.parametrize(
    ("charset", "encoding"),
    [("Neutral", "utf-8"), ("WindowsLatin1", "cp1252"), ("Neutral", "cp1252")],
)
@pytest.mark.filterwarnings("ignore:.*was read as cp1252")
def test_mif_is_read_and_refused_when_cut_off(tmp_path, charset, encoding):
    head = f'Version 300\nCharset "{charset}"\nDelimiter ","\nColumns 1\n  name Char(20)\nData\n'
    region = "Region 1\n 4\n0 0\n4 0\n4 4\n0 0\n"
    (tmp_path / "a.mid").write_text('"Cáceres"\n"Logroño"\n', encoding=encoding)
    (path := tmp_path / "a.mif").write_text(head + 2 * region)
    assert rf.read_zones(path).attributes["name"].to_pylist() == ["Cáceres", "Logroño"]
    for rest in "", region[:-9]:
        path.write_text(head + region + rest)
        with pytest.raises(rf.InputError, match="cut off"):
            rf.read_zones(path)
    path.with_suffix(".mid").unlink()
    with pytest.raises(rf.InputError, match=r"\.mid file is missing"):
        rf.read_zones(path)


@pytest.mark.skipif(os.name == "nt", reason="GDAL's settings are shared by all threads there")
def test_other_threads_keep_their_settings_and_warnings():
    seen = []

    def look():
        seen.append(pyogrio.get_gdal_config_option("GML_FIELDTYPES"))
        warnings.warn("theirs", stacklevel=1)

    with warnings.catch_warnings(record=True, action="always") as shown:
        before = list(warnings.filters)
        with calling_gdal():
            thread = threading.Thread(target=look)
            thread.start()
            thread.join()
            seen.append(pyogrio.get_gdal_config_option("GML_FIELDTYPES"))
            warnings.warn("ours", stacklevel=1)
        assert warnings.filters == before
    assert seen == [None, "ALWAYS_STRING"]
    assert [str(warning.message) for warning in shown] == ["theirs"]


def test_the_garbage_collector_is_left_running_for_other_threads(examples, monkeypatch):
    path = examples / "countries_110m.geojson"
    assert (len(rf.read_zones(path)), gc.isenabled()) == (177, True)
    monkeypatch.delattr(gc, "disable")
    with ThreadPoolExecutor(1) as pool:
        assert len(pool.submit(rf.read_zones, path).result()) == 177


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_read_can_read():
    import signal

    inside, done = threading.Event(), threading.Event()

    def hold():
        with calling_gdal():
            inside.set()
            done.wait()

    rf.read_zones(DATA / "shapefiles" / "hole_cw.shp")
    threading.Thread(target=hold).start()
    inside.wait()
    if not (child := os.fork()):
        signal.alarm(20)
        try:
            os._exit(len(rf.read_zones(DATA / "shapefiles" / "hole_cw.shp")) + 40)
        finally:
            os._exit(1)
    done.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 41
