from datetime import date, datetime, time

import pytest
import shapely

import ringfence as rf

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")
SQUARE = [shapely.box(10, 40, 14, 44)]
PLACES = {"lon": [11] * 4, "lat": [41] * 4}
TIMES = {"time": [0, 1, 2, 3]}


@pytest.mark.parametrize(
    ("columns", "name", "tracks"),
    [
        ({"id": [1, 2, 3, 4], "uid": [7, 7, 8, 8]}, "uid", 2),
        ({"id": [1, 2, 3, 4], "bike_id": [7, 7, 8, 8]}, "bike_id", 2),
        ({"track_id": [1, 2, 3, 4], "user": [7, 7, 8, 8]}, "user", 2),
        ({"VesselName": list("aabb"), "MMSI": [7, 7, 8, 8]}, "VesselName", 2),
        ({"VesselName": ["", "", "", "b"], "MMSI": [6, 7, 8, 8]}, "MMSI", 3),
        ({"vehicle": [None] * 4, "id": [7, 7, 8, 8]}, "id", 2),
        ({"id": [1, 2, 3, 4], "speed": [5, 5, 6, 6]}, "zone_index", 1),
    ],
)
def test_the_id_is_chosen_by_its_name_and_its_values(columns, name, tracks):
    found = rf.visits(columns | TIMES | PLACES, SQUARE)
    assert (found.column_names[0], len(found)) == (name, tracks)
    assert len(set(columns) & set(found.column_names)) <= 1


def test_the_vehicles_of_a_snapshot_are_not_joined():
    with pytest.warns(rf.InputWarning, match="Every track has one fix"):
        assert len(rf.visits({"id": [1, 2, 3, 4], "time": [5] * 4} | PLACES, SQUARE)) == 4


def test_an_id_that_only_begins_like_row_numbers_is_refused(monkeypatch):
    monkeypatch.setattr("ringfence.jobs.visits.columns.BATCH_ROWS", 2)
    table = {"id": [1, 2, 3, 4] * 2, "time": list(range(8)), "lon": [11] * 8, "lat": [41] * 8}
    with pytest.raises(rf.InputError, match="later it repeats"):
        rf.visits(table, SQUARE)


def test_ids_that_differ_are_refused_however_late(batches):
    table = {"vehicle": [1] * 8, "device": [1] * 7 + [2], "time": list(range(8))}
    with pytest.raises(rf.InputError, match="could be any of 'vehicle', 'device'"):
        rf.visits(table | {"lon": [11] * 8, "lat": [41] * 8}, SQUARE)


@pytest.mark.parametrize(
    "names", [("Date", "Time"), ("date", "LocalTime"), ("obs_date", "obs_time")]
)
@pytest.mark.parametrize(
    ("day", "clocks"),
    [
        ("2024-03-01", ["00:30", "6:00:00", "09:59:00", "10:01 AM"]),
        (20240301, [30, 600, 959, 1001]),
        ("1 Mar 2024", ["003000", "060000", "095900.0", "100100"]),
        (date(2024, 3, 1), [time(0, 30), time(6), time(9, 59), time(10, 1)]),
        (datetime(2024, 3, 1), [f"1899-12-30 {at}" for at in ("00:30", "06:00", "09:59", "10:01")]),
    ],
)
def test_a_date_beside_a_time_of_day(names, day, clocks):
    table = {names[0]: [day] * 4, names[1]: clocks} | PLACES
    (stay,) = rf.visits(table, SQUARE).to_pylist()
    assert (stay["enter"], stay["seconds"]) == (datetime(2024, 3, 1, 0, 30), 34_260)
    for name in names:
        hours = rf.count(table, SQUARE, by=f"{name}:hour_of_day")[f"{name}_hour_of_day"]
        assert hours.to_pylist() == [0, 6, 9, 10]


def test_numbers_beside_a_date_that_are_no_times_of_day():
    table = {"date": ["2024-03-01"] * 4} | PLACES
    since_1970 = {"time": [1709288430 + n for n in range(4)]}
    assert rf.visits(table | since_1970, SQUARE)["seconds"].to_pylist() == [3]
    with pytest.raises(rf.InputError, match="not clearly times of day"):
        rf.visits(table | {"time": [36000, 36070, 36080, 36090]}, SQUARE)


def test_a_date_is_not_taken_alone_beside_what_may_be_its_clock():
    table = {"id": [1] * 4, "date": ["2024-03-01"] * 4, "ping_time": ["08:00"] * 3 + ["08:01"]}
    with pytest.raises(rf.InputError, match="time='date,ping_time'"):
        rf.visits(table | PLACES, SQUARE)
    assert rf.visits(table | PLACES, SQUARE, time="date,ping_time")["seconds"].to_pylist() == [60]
