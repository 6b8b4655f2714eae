import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import shapely

import ringfence as rf

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")
SQUARE = [shapely.box(10, 40, 14, 44)]
NIGHTS = [
    ("Europe/Berlin", "2024-10-26 22:00"),
    ("Europe/Berlin", "2024-03-30 22:00"),
    ("America/New_York", "2024-11-03 03:00"),
    ("America/New_York", "2024-03-10 04:00"),
    ("Australia/Sydney", "2024-04-06 13:00"),
]


def night(zone, start, step="10min"):
    """Two vans that go in and out for six hours: with zoned times, and as their clocks read."""
    times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta("6h"), freq=step, tz="UTC")
    lon = np.random.default_rng(0).uniform(8, 16, 2 * len(times))
    zoned = pd.DataFrame({"van": ["a", "b"] * len(times), "time": times.repeat(2), "lon": lon})
    zoned = zoned.assign(lat=41, time=zoned["time"].dt.tz_convert(zone))
    return zoned, zoned.assign(time=zoned["time"].dt.tz_localize(None))


@pytest.mark.parametrize(("zone", "start"), [*NIGHTS, ("America/Sao_Paulo", "2018-02-17 23:00")])
@pytest.mark.parametrize("step", ["10min", "1h"])
@pytest.mark.parametrize("way", [1, -1])
def test_local_times_give_the_stays_of_their_instants(zone, start, step, way, batches):
    zoned, local = (frame[::way] for frame in night(zone, start, step))
    found = rf.visits(local, SQUARE, time_zone=zone)
    pd.testing.assert_frame_equal(found, rf.visits(zoned, SQUARE))
    assert len(found) > 1


def test_the_repeated_hour_may_span_partitions():
    zoned, local = night(*NIGHTS[0])
    found = rf.visits(dd.from_pandas(local, npartitions=9), SQUARE, time_zone="Europe/Berlin")
    assert found.compute().to_dict("records") == rf.visits(zoned, SQUARE).to_dict("records")


def test_a_repeated_hour_in_no_telling_order_is_refused():
    _, local = night(*NIGHTS[0])
    for rows in local.sort_values("time"), local.sample(frac=1, random_state=0), local[:28]:
        with pytest.raises(rf.InputError, match=r"02:.0:00 occurs twice .* of track '[ab]'"):
            rf.visits(rows, SQUARE, time_zone="Europe/Berlin")


@pytest.mark.parametrize(("zone", "start"), NIGHTS)
@pytest.mark.parametrize("step", ["1min", "1h"])
def test_a_clock_change_with_no_zone_is_told_in_any_order(zone, start, step):
    zoned, local = night(zone, start, step)
    for rows in local, local[::-1], local.sort_values("time"), local.sample(frac=1, random_state=0):
        with pytest.warns(rf.InputWarning, match="summer time"):
            rf.visits(rows, SQUARE)
    steady = zoned.assign(time=local["time"][0] + (zoned["time"] - zoned["time"][0]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        rf.visits(steady, SQUARE)


def visit(times, **options):
    table = {"time": times, "lon": [11] * len(times), "lat": [41] * len(times)}
    return rf.visits(table, SQUARE, **options)["seconds"].to_pylist()


def test_two_minutes_across_the_spring_change():
    times = ["2024-03-31 01:59:00", "2024-03-31 03:01:00"]
    assert visit(times, time_zone="Europe/Berlin") == [120]
    assert visit([times[0], "2024-03-31T01:01Z"], time_zone="Europe/Berlin") == [120]
    with pytest.warns(rf.InputWarning, match="skip an hour early on 2024-03-31"):
        assert visit(times) == [3720]
    with pytest.raises(rf.InputError, match=r"row 1 .* which clocks in Europe/London skipped"):
        visit(times, time_zone="Europe/London")
    with pytest.raises(rf.InputError, match="Did you mean Europe/Berlin"):
        visit(times, time_zone="berlin")


@pytest.mark.parametrize("unset", ["1970-01-01T00:00:12+01:00", "1980-01-06T00:00:00Z"])
def test_an_unset_clock_makes_no_stay_of_decades(unset, batches):
    with pytest.warns(rf.Note, match="1 row with an unset clock"):
        assert visit(["2024-05-01T08:00Z", unset, "2024-05-01T08:01Z"]) == [60]


def test_a_track_of_1980_keeps_its_first_day():
    assert visit(["1980-01-06", "1980-01-07", "1990-01-01"]) == [3648 * 86400]
