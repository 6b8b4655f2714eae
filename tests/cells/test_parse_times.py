import pickle
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest

from ringfence.cells.times import choose_time_reader
from ringfence.errors import InputError


def read(cells, time_format=None):
    cells = pa.chunked_array([cells])
    return pickle.loads(pickle.dumps(choose_time_reader(cells, time_format))).read(cells)


@pytest.mark.parametrize("dirty", [False, True])
@pytest.mark.parametrize(
    ("cell", "time_format", "wall", "minutes_ahead"),
    [
        ("2024-03-01", None, "2024-03-01", None),
        ("2024-03-01 10:20:30.25", None, "2024-03-01T10:20:30.25", None),
        ("2024-03-01T10:20:30.123456789Z", None, "2024-03-01T10:20:30.123456", 0),
        ("2024-03-01T10:20:30Z", None, "2024-03-01T10:20:30", 0),
        ("2024-03-01T00:20:30+05:30", None, "2024-03-01T00:20:30", 330),
        ("2024-03-01T23:20-0330", None, "2024-03-01T23:20", -210),
        ("2024-03-01 23:20:00-08", None, "2024-03-01T23:20", -480),
        (" 2024/3/1 9:05:00 UTC", None, "2024-03-01T09:05", 0),
        ("20240301T102030Z", None, "2024-03-01T10:20:30", 0),
        ("13.03.2024 10:20", None, "2024-03-13T10:20", None),
        ("3/13/2024 12:20:00 AM", None, "2024-03-13T00:20", None),
        ("March 1, 2024 1:20 pm", None, "2024-03-01T13:20", None),
        ("01/03/24 10h20", "%d/%m/%y %Hh%M", "2024-03-01T10:20", None),
        ("4/17/24 3:40", None, "2024-04-17T03:40", None),
        ("17.04.69", None, "1969-04-17", None),
        ("17-Apr-24 03:40", None, "2024-04-17T03:40", None),
        ("20240301 1020", None, "2024-03-01T10:20", None),
        ("20240301102030", None, "2024-03-01T10:20:30", None),
        ("45674.3125", "excel", "2025-01-17T07:30", None),
        ("1709288430500", None, "2024-03-01T10:20:30.5", None),
        ("1709288430500001", None, "2024-03-01T10:20:30.500001", None),
        ("1709288430500000000", None, "2024-03-01T10:20:30.5", None),
        ("10:20:30", "%T", "1970-01-01T10:20:30", None),
        ("1709288430.5", None, "2024-03-01T10:20:30.5", None),
        ("1709288430500", "ms", "2024-03-01T10:20:30.5", None),
    ],
)
def test_text(cell, time_format, wall, minutes_ahead, dirty):
    times = read([cell, None, *["n/a", "", "2024-02-30"] * dirty], time_format)
    assert times.wall[0] == np.datetime64(wall)
    assert times.wall[0] - times.instants[0] == np.timedelta64(minutes_ahead or 0, "m")
    assert times.zoned[0] == (minutes_ahead is not None)
    assert np.isnat(times.wall[1:]).all()
    assert np.isnat(times.instants[1:]).all()


def test_a_two_digit_year_may_come_first():
    assert read(["13/05/24", "14/05/24"]).wall[1] == np.datetime64("2024-05-14")
    with pytest.raises(InputError, match="%y/%m/%d"):
        read(["24/05/13", "24/05/14"])


def test_later_numbers_must_be_in_the_unit_of_the_first():
    reader = choose_time_reader(pa.array([1709288430500]))
    assert reader.read(pa.array([-86_400_000])).wall[0] == np.datetime64("1969-12-31")
    with pytest.raises(InputError, match="begin in ms, but 1709288430 looks like s"):
        reader.read(pa.array([1709288430]))


def test_typed_columns():
    paris = pa.array([datetime(2024, 7, 1, 23, tzinfo=UTC)], pa.timestamp("ns", "Europe/Paris"))
    assert read(paris).wall[0] == np.datetime64("2024-07-02T01")
    assert read(paris).instants[0] == np.datetime64("2024-07-01T23")
    assert read([date(2024, 7, 1)]).wall[0] == np.datetime64("2024-07-01")
    assert read([90, None]).wall.tolist() == [datetime(1970, 1, 1, 0, 1, 30), None]


@pytest.mark.parametrize(
    ("cell", "time_format", "message"),
    [
        ("01/03/2024 10:20", None, "either way round. Give time_format='%d/%m/%Y %H:%M' or"),
        (50_000_000_000_000, None, "unit there: s, ms"),
        (2024030110, None, "Give time_format='%Y%m%d%H' or time_format='s'"),
        (202403011020, None, "Give time_format='%Y%m%d%H%M' or time_format='ms'"),
        (45674.25, None, "Excel's days"),
        ("24-05-13", None, "day and year could be either way round"),
        ("4/5/24", None, "day and month could be either way round"),
        ("noon", None, "has 'noon', which is neither"),
        ("2024-03-01", "%d/%m/%Y", "does not fit time_format="),
        ("2024-03-01", "YYYY-MM-DD", "these codes"),
        ("2024-03-01", "%Y-%m-%m", "at most once"),
        (True, None, "holds bool"),
    ],
)
def test_refusals(cell, time_format, message):
    with pytest.raises(InputError, match=message):
        read([cell], time_format)
