from datetime import date, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely

import ringfence as rf

pytestmark = pytest.mark.filterwarnings("ignore::ringfence.Note")
SQUARE = [shapely.box(0, 0, 4, 4)]


def counts(cells, period, **options):
    table = {"x": [1] * len(cells), "y": [1] * len(cells), "t": cells}
    found = rf.count(table, SQUARE, by=f"t:{period}", **options).to_pydict()
    return dict(zip(found[f"t_{period}"], found["count"], strict=True))


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata"])
def test_periods_in_a_time_zone_agree_with_pandas(zone):
    seconds = np.random.default_rng(0).integers(1.5e9, 1.7e9, 2000)
    utc = pd.Series(pd.to_datetime(seconds, unit="s", utc=True))
    local = utc.dt.tz_convert(zone).dt
    periods = {
        "day": local.date,
        "week": local.strftime("%G-W%V"),
        "month": local.strftime("%Y-%m"),
        "weekday": local.dayofweek + 1,
        "hour_of_day": local.hour,
    }
    for period, labels in periods.items():
        for cells in utc, utc.astype(str), local.tz_localize(None), seconds, 1000 * seconds:
            assert counts(cells, period, time_zone=zone) == labels.value_counts().to_dict()


@pytest.mark.parametrize(
    ("cell", "finest", "label", "too_fine"),
    [
        (2019, "year", 2019, "month"),
        ("2019-08", "month", "2019-08", "week"),
        (201908, "month", "2019-08", "day"),
        (20190805, "day", date(2019, 8, 5), "hour"),
        ("2019-08-05", "weekday", 1, "hour_of_day"),
        ("2018-05-19/2018-06-02", "year", 2018, "month"),
        ("2018-05/06", "year", 2018, "month"),
        ("2019-08-05/11", "week", "2019-W32", "weekday"),
        ("2019-08-05T10:00/11:30", "day", date(2019, 8, 5), "hour"),
    ],
)
def test_a_cell_has_only_the_periods_that_hold_all_of_it(cell, finest, label, too_fine):
    assert counts([cell], finest) == {label: 1}
    with pytest.warns(rf.InputWarning, match="has no time in 1 matched row"):
        assert counts([cell], too_fine) == {None: 1}


def test_the_hour_of_day_needs_no_date():
    for cells in ["9:30", "1:05 pm"], [time(9, 30), time(13, 5)]:
        assert counts(cells, "hour_of_day") == {9: 1, 13: 1}


@pytest.mark.parametrize("cells", [[45674.25], [90, 120], [5, 70, 2019, 9000]])
def test_other_numbers_have_no_period(cells):
    with pytest.raises(rf.InputError, match=r"time_format.*excel"):
        counts(cells, "year")


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.LazyFrame])
def test_a_hull_for_each_month(convert):
    at = ["2024-01-05T12:00Z"] * 3 + ["2024-03-01T02:00Z"] * 3
    fixes = convert({"at": at, "x": [0, 2, 0, 0, 4, 0], "y": [0, 0, 2, 0, 0, 4]})
    found = rf.hull(fixes, by="at:month", time_zone="America/Lima").lazy().collect()
    assert found.select("at_month", "area").rows() == [("2024-01", 2), ("2024-02", 8)]


def test_a_time_zone_needs_a_period():
    with pytest.raises(rf.InputError, match=r"time_zone.* is for grouping by time"):
        rf.hull({"x": [1], "y": [1]}, time_zone="UTC")
