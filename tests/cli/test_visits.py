import pytest

TRACKS = """Vehicle ID,Timestamp,lon,lat
007,2024-03-01T10:12:00Z,11,45
007,2024-03-01T10:00:00Z,-1,45
b,2024-03-01T10:00:00Z,1,41
b,soon,1,41
,2024-03-01T10:00:00Z,1,41
"""


def test_each_stay_is_a_row(run, write):
    done = run("visits", write("t.csv", TRACKS), "zones.geojson", "--fields", "name")
    assert done.out.splitlines() == [
        "Vehicle ID,zone_index,name,enter,leave,seconds,points,entered,left",
        "007,0,big,2024-03-01 10:01:00.000000Z,2024-03-01 10:11:00.000000Z,600,0,true,true",
        "007,1,small,2024-03-01 10:05:00.000000Z,2024-03-01 10:07:00.000000Z,120,0,true,true",
        "b,0,big,2024-03-01 10:00:00.000000Z,2024-03-01 10:00:00.000000Z,0,1,false,false",
    ]
    for words in "3 visits", "1 row with no readable time", "1 row with no track id":
        assert words in done.err


def test_a_date_and_a_time_in_two_columns(run, write):
    write("t.csv", "date,time,lon,lat\n13/03/2024,23:59:30,1,41\n14/03/2024,00:00:30,2,41\n")
    assert run("visits t.csv zones.geojson").column("seconds") == ["60"]


def test_a_table_with_no_rows(run, write):
    assert run("visits", write("t.csv", "id,time,lon,lat\n"), "zones.geojson").rows == []


@pytest.mark.parametrize(
    ("header", "time", "options", "words"),
    [
        ("id,time", "01/02/2024 10:00", "", ["either way round", "--time-format"]),
        ("id,when", "5", "", ["'when'", "--time"]),
        ("lorry,time", "5", "", ["'lorry'", "--id none"]),
        ("id,time", "5", "--id ID2", ["no column 'ID2'"]),
        ("id,time", "5", "--max-gap 5m", ["--max-gap", "min, h, d"]),
        ("id,time", "5", "--margin 5s", ["--margin", "km"]),
        ("id,time", "5", "--margin 5m --points-crs none", ["--margin 5m has a unit"]),
    ],
)
def test_mistakes_are_named(run, write, header, time, options, words):
    write("t.csv", f"{header},lon,lat\na,{time},1,41\n")
    assert run(f"visits t.csv zones.geojson {options}").refused(*words)


@pytest.mark.parametrize(
    ("folder", "tracks", "options", "seconds"),
    [
        ("track-per-file", "rides/*.gpx", "", [300]),
        ("gpx-segments", "trip.gpx", "", []),
        ("unset-clock-fix", "fixes.csv", "", [1000]),
        ("date-and-hhmm", "storms.csv", "", [36000]),
        ("date-without-its-clock", "fixes.csv", "", [2000]),
        ("prefixed-date-and-time", "collar.csv", "", [6000]),
        ("excel-serial-time", "fixes.csv", "--time-format excel", [9000]),
        ("id-and-name-columns", "tracks.csv", "", [3000]),
    ],
)
def test_tracks_as_people_have_them(run, shared, monkeypatch, folder, tracks, options, seconds):
    monkeypatch.chdir(shared / "cases" / "reports" / folder)
    found = run(f"visits {tracks} zones.geojson {options}").column("seconds")
    assert list(map(float, found)) == seconds


def test_with_no_id_each_file_is_a_track(run, write):
    write("rides/a.csv", "time,lon,lat,speed\n0,1,41,3\n20,2,41,3\n")
    write("rides/b.csv", "time,lon,lat,speed\n10,1,41,3\n40,2,41,3\n")
    done = run("visits rides/*.csv zones.geojson")
    assert [name[-5:] for name in done.column("file")] == ["a.csv", "b.csv"]
    assert done.column("seconds") == ["20", "30"]
    assert run("visits rides/*.csv zones.geojson --id none").column("seconds") == ["40"]


def test_a_line_with_no_times_is_no_track(run, write):
    line = {"type": "LineString", "coordinates": [[1, 41], [2, 41]]}
    write("t.geojson", [{"type": "Feature", "properties": {"time": 5}, "geometry": line}])
    done = run("visits t.geojson zones.geojson")
    assert done.refused("time for each vertex")
    assert "before ZONES" not in done.err


def test_rows_with_no_id_are_not_said_to_be_far_from_the_zones(run, write):
    write("t.csv", "id,time,lon,lat\n,0,1,41\n,20,2,41\n")
    done = run("visits t.csv zones.geojson --id id")
    assert "2 rows" in done.err
    assert "bounding box" not in done.err
