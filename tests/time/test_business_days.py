"""Windows, half-lives and periods that count business days."""

import cftime
import numpy as np
import pandas as pd
import pytest
from calendars import OFFSETS, times
from numpy.testing import assert_allclose, assert_array_equal

import leastwise


def numbers(time, offset):
    """Of each time's business day, by pandas."""
    calendar = pd.date_range("1969-11-01", "1970-03-01", freq=offset.base)
    return calendar.searchsorted(time.tz_localize(None).normalize(), "right")


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("offset", OFFSETS, ids=["weekdays", "custom"])
def test_they_count_as_pandas_does(lw, rng, offset, zone):
    time, (y, x) = times(rng, zone), rng.normal(size=(2, 80))
    options = {"min_obs": 2, "stats": ["nobs"]}
    for name in "window", "halflife":
        found = lw.rolling_ols(y, x, **{"window": 9, name: offset}, time=time, **options)
        days = numbers(time, offset)
        expected = lw.rolling_ols(y, x, **{"window": 9, name: "4i"}, time=days, **options)
        assert_array_equal(found.nobs, expected.nobs)
        assert_allclose(found.beta, expected.beta, rtol=1e-9)
    ends = lw.rolling_ols(y, x, 9, time=time, at=offset.base).rows
    assert_array_equal(ends, np.flatnonzero(np.diff(days, append=999)))


@pytest.mark.parametrize("hour", [0, 16])
@pytest.mark.parametrize("offset", OFFSETS, ids=["weekdays", "custom"])
def test_a_gap_on_daily_rows_counts_whole_days(lw, rng, offset, hour):
    time, (y, x) = times(rng).normalize() + pd.Timedelta(hours=hour), rng.normal(size=(2, 80))
    found = lw.rolling_beta(y, x, 9, time=time, gap=offset)
    expected = lw.rolling_beta(y, x, 9, time=numbers(time, offset), gap="4i")
    assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("offset", OFFSETS, ids=["weekdays", "custom"])
def test_a_gap_counts_the_time_of_day(lw, rng, offset, zone):
    """Or a morning would get the fit of an evening whose y has not ended."""
    hours = pd.date_range("1969-12-10", "1970-01-30", freq="5h", tz=zone)
    time = hours[[offset.is_on_offset(hour) for hour in hours]]
    y, x = rng.normal(size=(2, len(time)))
    sources = time.searchsorted([hour - offset for hour in time], "right") - 1
    expected = np.where(sources < 0, np.nan, lw.rolling_beta(y, x, 9, time=time)[sources])

    rows = rng.permutation(2 * len(time)) // 2  # two groups of the same rows, shuffled
    second = pd.Index(rows).duplicated()
    found = lw.rolling_beta(y[rows], x[rows], 9, time=time[rows], by=second, gap=offset)
    assert_allclose(found, expected[rows], rtol=1e-9)


def test_a_gap_on_monday_morning_skips_the_weekend(lw, rng):
    time = pd.date_range("2024-03-04", "2024-03-11 09:00", freq="h")
    y, x = rng.normal(size=(2, len(time)))
    friday_morning = time.get_loc("2024-03-08 09:00")
    found = lw.rolling_beta(y, x, 9, time=time, gap="1bd")[-1]
    assert_allclose(
        found, np.polyfit(*np.c_[x, y][friday_morning - 8 : friday_morning + 1].T, 1)[0]
    )


def test_text_means_monday_to_friday(rng):
    time, (y, x) = times(rng), rng.normal(size=(2, 80))
    one, *others = (
        leastwise.rolling_beta(y, x, window, min_obs=2, time=time)
        for window in ("4bd", "4B", OFFSETS[0])
    )
    assert_array_equal([one, one], others)


@pytest.mark.parametrize(
    ("window", "time", "message"),
    [
        ("3bd", [1, 2], "needs a time of datetimes"),
        ("3bd", [cftime.Datetime360Day(2000, 2, day) for day in (29, 30)], "business days"),
        (pd.offsets.CustomBusinessDay(0), ["2024-01-01", "2024-01-02"], "must be positive"),
        (pd.offsets.BusinessHour(3), ["2024-01-01", "2024-01-02"], "not a whole number"),
    ],
)
def test_what_is_refused(window, time, message):
    with pytest.raises(ValueError, match=message):
        leastwise.rolling_beta([1, 2], [3, 4], window, min_obs=2, time=time)
