"""The same track, as devices and services write it, has the same stays."""

import json

import pandas as pd
import pyarrow as pa
import pytest

import ringfence as rf

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")

HARBOUR = ["POLYGON ((10 55, 11 55, 11 56, 10 56, 10 55))"]
PLACES = [[9.5, 55.5], [10.25, 55.5], [10.75, 55.625], [11.5, 55.5]]
TIMES = [f"2024-06-02T09:{minute:02}:00Z" for minute in (0, 6, 12, 18)]
KML = '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2">'
PIN = "<Placemark><name>From</name><Point><coordinates>9.5,55.5</coordinates></Point></Placemark>"


def seconds(points, **options):
    return pa.table(rf.visits(points, HARBOUR, **options))["seconds"].to_pylist()


def gx_track(places=PLACES, times=TIMES):
    cells = [f"<when>{time}</when>" for time in times]
    cells += [f"<gx:coord>{x} {y} 900</gx:coord>" for x, y in places]
    return f"<gx:Track>{''.join(cells)}</gx:Track>"


def kml(*geometries):
    marks = (f"<Folder><Placemark><name>a</name>{g}</Placemark></Folder>" for g in geometries)
    return f"{KML}<Document>{PIN}{''.join(marks)}</Document></kml>"


def gpx(extra=""):
    fixes = "".join(
        f'<trkpt lat="{y}" lon="{x}"><time>{time}</time>{extra}</trkpt>'
        for (x, y), time in zip(PLACES, TIMES, strict=True)
    )
    waypoint = '<wpt lat="55.5" lon="9.5"><name>Car park</name></wpt>'
    return f'<gpx version="1.1">{waypoint}<trk><trkseg>{fixes}</trkseg></trk></gpx>'


def lines(*fields, kind="LineString", places=PLACES):
    geometry = {"type": kind, "coordinates": places}
    features = [{"type": "Feature", "properties": own, "geometry": geometry} for own in fields]
    return json.dumps({"type": "FeatureCollection", "features": features})


def records(position):
    rows = [{"time": time, **position(*xy)} for xy, time in zip(PLACES, TIMES, strict=True)]
    return json.dumps({"locations": rows})


def halves(values):
    return [values[:2], values[2:]]


@pytest.mark.parametrize(
    ("name", "text", "stays"),
    [
        ("a.kml", kml(gx_track()), [600]),
        ("a.kml", kml(gx_track(), gx_track()), [600, 600]),
        ("a.gpx", gpx(), [600]),
        ("a.geojson", lines({"coordTimes": TIMES, "time": TIMES[0]}), [600]),
        ("a.geojson", lines({"coordinateProperties": {"times": TIMES}}), [600]),
        ("a.geojson", lines(*[{"timestamps": [0, 360, 720, 1080]}] * 2), [600, 600]),
        ("a.json", records(lambda x, y: {"latE7": int(y * 1e7), "lngE7": int(x * 1e7)}), [600]),
        ("a.json", records(lambda x, y: {"latE7": y, "lngE7": x}), [600]),
        ("a.json", records(lambda x, y: {"gps": {"fix": {"lat": str(y), "lon": x}}}), [600]),
        # Nothing is made up between two segments.
        (
            "a.kml",
            kml(
                f"<gx:MultiTrack>{''.join(map(gx_track, halves(PLACES[::3] * 2), halves(TIMES)))}"
                "</gx:MultiTrack>"
            ),
            [180, 180],
        ),
        (
            "a.geojson",
            lines({"times": halves(TIMES)}, kind="MultiLineString", places=halves(PLACES[::3] * 2)),
            [180, 180],
        ),
    ],
    ids=lambda value: value if len(str(value)) < 12 else "",
)
def test_each_form_has_the_stays_of_its_fixes(tmp_path, name, text, stays):
    (tmp_path / name).write_text(text)
    assert seconds(tmp_path / name) == pytest.approx(stays)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.kml", kml(gx_track(times=TIMES[1:])), "4 positions and 3 times"),
        ("a.kml", kml(gx_track([["a", 1]] * 4)), "not numbers"),
        ("a.geojson", lines({"times": TIMES[1:]}), "4 positions and 3 times"),
        ("a.geojson", lines({"times": TIMES}, kind="MultiLineString", places=[PLACES]), "each of"),
        ("a.geojson", lines({"name": "Run"}), "no time for each vertex"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_line_needs_a_time_for_each_vertex(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(rf.InputError, match=message):
        seconds(tmp_path / name)


@pytest.mark.parametrize("pattern", ["", "*.gpx"])
def test_each_gpx_file_is_a_track_whatever_its_device_adds(tmp_path, pattern):
    (tmp_path / "ann.gpx").write_text(gpx("<extensions><power>200</power></extensions>"))
    (tmp_path / "ben.gpx").write_text(gpx())
    found = rf.visits(tmp_path / pattern, HARBOUR)
    assert found["file"].to_pylist() == ["ann.gpx", "ben.gpx"]
    assert found["seconds"].to_pylist() == pytest.approx([600, 600])


@pytest.mark.parametrize("index", [["t"], ["id", "t"], None])
def test_times_and_ids_in_a_frames_index(index):
    frame = pd.DataFrame(PLACES, columns=["lon", "lat"]).assign(id="a", t=pd.to_datetime(TIMES))
    frame = frame.set_index(index) if index else frame.set_index("t").rename_axis(None)
    before = frame.copy()
    assert seconds(frame) == pytest.approx([600])
    assert rf.count(frame, HARBOUR, by="id")["count"].tolist() == [2]
    pd.testing.assert_frame_equal(frame, before)


def test_e7_is_degrees_to_a_query_too():
    zones = rf.Zones(HARBOUR)
    table = {"latitudeE7": [555_000_000] * 2, "longitudeE7": [100_000_000, 99_999_999]}
    assert zones.lookup(table).tolist() == [0, -1]


def test_e7_that_is_only_partly_divided_is_refused():
    table = {"latE7": [555_000_000] * 1000 + [55.5], "lngE7": [105_000_000] * 1000 + [10.5]}
    with pytest.raises(rf.InputError, match="fractions later"):
        rf.count(table, HARBOUR)


def test_one_of_several_nested_positions_is_picked_by_its_path():
    trips = pa.table(
        {"from": [{"lat": 1.0, "lng": 1.0}] * 2, "to": [{"lat": 55.5, "lng": 10.5}, None]}
    )
    with pytest.raises(rf.InputError, match=r"'from\.lng' and 'from\.lat'; 'to\.lng'"):
        rf.tag(trips, HARBOUR)
    found = rf.tag(trips, HARBOUR, lon="to.lng", lat="to.lat")
    assert found["zone_index"].to_pylist() == [0, None]
    assert found["to"] == trips["to"]


def test_groups_of_gpx_tracks_are_distinct_across_files(tmp_path):
    for name in "ann.gpx", "ben.gpx":
        (tmp_path / name).write_text(gpx())
    found = rf.hull(tmp_path / "*.gpx", by="track_fid", points_layer="track_points")
    assert found["file"].to_pylist() == ["ann.gpx", "ben.gpx"]
