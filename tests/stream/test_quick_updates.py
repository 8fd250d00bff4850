"""Updates that skip the checks give what checked ones do, and leave any odd row to the checks."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import RESULTS, assert_same_bits, market, pick, reopened

import leastwise as lw
from leastwise._native import core

ROWS, NAMES = 90, ["a", "b", "c"]
DAYS = pd.bdate_range("2024-02-20", periods=ROWS)
# Through the night when New York's clocks go back, and with a halt.
HOURS = pd.date_range("2024-11-02 12:00", periods=ROWS, freq="25min", tz="America/New_York")
HOURS = HOURS + pd.to_timedelta(50 * (np.arange(ROWS) > 70), "D")
TIMES = {
    "Timestamps": list(DAYS),
    "dates": list(DAYS.date),
    "datetime64": list(DAYS.to_numpy()),
    "zoned": list(HOURS),
    "zoned datetimes": list(HOURS.to_pydatetime()),
}
HOLIDAYS = pd.offsets.CustomBusinessDay(9, holidays=["2024-03-29", "2024-11-04"])


def feed(stream, calls):
    """The fits, and how many of them skipped the checks."""
    fits, quick = [], 0
    for arguments, time in calls:
        core.take_paths()
        fits.append(stream.update(*arguments, time=time))
        quick += core.take_paths()["quick updates"]
    return fits, quick


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize(
    ("window", "halflife"),
    [
        ("9d", None),
        ("200h", "3d"),
        ("1mo", None),
        ("6bd", "1mo"),
        (HOLIDAYS, None),
        (None, "4bd"),
        (9, "30h"),
    ],
    ids=str,
)
def test_every_clock(window, halflife, times):
    (Y, X), times = market(ROWS, 3, 1, 0.05), TIMES[times]
    options = {"min_obs": 2, "halflife": halflife, "stats": ["nobs", "resid_oos"]}
    stream = lw.RollingStream(window, **options)
    fits, quick = feed(stream, zip(zip(Y, X, strict=True), times, strict=True))
    assert quick >= ROWS - 5  # all but the first, and those that are a window after the last
    batch = lw.rolling_ols(Y, X, window, time=pd.DatetimeIndex(times).as_unit("ns"), **options)
    for row, fit in enumerate(fits):
        assert_same_bits(fit, pick(batch, row))
    assert stream.last_time == reopened(stream).last_time == times[-1]


@pytest.mark.parametrize("kind", [int, np.int64])
def test_a_clock_of_integers(kind):
    (Y, X), times = market(ROWS, 3, 1), np.arange(ROWS) ** 2 // 9 + np.arange(ROWS)
    stream = lw.RollingStream("60i", min_obs=2, halflife="20i")
    fits, quick = feed(stream, zip(zip(Y, X, strict=True), map(kind, times), strict=True))
    assert quick == ROWS - 1
    batch = lw.rolling_ols(Y, X, "60i", min_obs=2, halflife="20i", time=times)
    assert_same_bits(fits[-1], pick(batch, -1))


def test_the_zone_of_the_first_rows_outlasts_quick_updates():
    Y, X = market(ROWS, 3, 1)
    stream = lw.RollingStream("1bd", min_obs=2, stats=["nobs"])
    feed(stream, zip(zip(Y[:9], X[:9], strict=True), HOURS[:9], strict=True))
    later = stream.extend(Y[9:], X[9:], time=HOURS[9:].tz_convert("Asia/Tokyo"))
    batch = lw.rolling_ols(Y, X, "1bd", min_obs=2, stats=["nobs"], time=HOURS)
    assert_same_bits(later, pick(batch, np.s_[9:]))


def series(values, names, name=None):
    return pd.Series(values, list(names), name=name)


# Each gives y_row, x_row and weights, from NumPy's and the row's date.
FORMS = {
    "lists": lambda y, x, w, day: (y.tolist(), x.tolist(), w.tolist()),
    "tuples with None": lambda y, x, w, day: (
        tuple(None if np.isnan(v) else v for v in y),
        tuple(x),
    ),
    "whole numbers": lambda y, x, w, day: (y, [int(1000 * v) for v in x], 2),
    "one weight": lambda y, x, w, day: (y, x, w[0]),
    "weights at times": lambda y, x, w, day: (y, x, w[0] if day.day % 2 else None),
    "float32 weights": lambda y, x, w, day: (y, x, w.astype(np.float32)),
    "no regressors": lambda y, x, w, day: (y, None),
    "a dict": lambda y, x, w, day: (y, {"mkt": x[0], "smb": x[1]}),
    "a series": lambda y, x, w, day: (series(y, NAMES), x),
    "a nullable series": lambda y, x, w, day: (series(y, NAMES).astype("Float64"), x),
    "numbered series": lambda y, x, w, day: (series(y, NAMES, day.day), x[0]),
    "dated series": lambda y, x, w, day: (
        series(y, NAMES, day),
        series(x, "uv", day),
        series(w, NAMES, day),
    ),
    "dated regressors": lambda y, x, w, day: (y[0], series(x, "uv", day)),
    "Polars": lambda y, x, w, day: (
        pl.DataFrame(y[None], NAMES, nan_to_null=True),
        pl.DataFrame(x[None], ["u", "v"], orient="row"),
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("gives_time", [False, True])
def test_every_form_of_row(rng, form, gives_time):
    Y, X = market(30, 3, 2, 0.1)
    weights = np.where(rng.random(Y.shape) < 0.1, np.nan, rng.integers(0, 4, Y.shape))
    rows = map(FORMS[form], Y, X, weights, DAYS)
    calls = list(zip(rows, DAYS if gives_time else [None] * 30, strict=False))
    stream, checked = (lw.RollingStream(12, min_obs=4, stats=["beta_se"]) for _ in range(2))
    fits, quick = feed(stream, calls)
    assert quick == 29

    for fit, (arguments, time) in zip(fits, calls, strict=True):
        checked = reopened(checked)  # whose first update is checked
        expected = checked.update(*arguments, time=time)
        assert_same_bits(fit, expected)
        for name in RESULTS:
            assert repr(getattr(fit, name, None)) == repr(getattr(expected, name, None))
    assert stream.last_time == checked.last_time


Y_ROW, X_ROW, NEXT = series([1.0, 2, 3], NAMES), series([1.0, 2], "uv"), DAYS[9]


@pytest.mark.parametrize(
    ("arguments", "time", "message"),
    [
        ((Y_ROW, X_ROW, -1.0), NEXT, "weights"),
        ((Y_ROW, X_ROW, [1, np.inf, 1]), NEXT, "weights"),
        ((Y_ROW, X_ROW, [1.0, 2]), NEXT, "weights"),
        ((Y_ROW[::-1], X_ROW), NEXT, "columns of y"),
        ((Y_ROW, X_ROW[::-1]), NEXT, "columns of X"),
        ((Y_ROW.rename(NEXT), X_ROW.rename(DAYS[10])), None, "date"),
        ((Y_ROW.rename(NEXT), X_ROW), DAYS[10], "date"),
        ((Y_ROW.rename("2024-03-01"), X_ROW), DAYS[10], "date"),
        ((Y_ROW, X_ROW), None, "needs time"),
        ((Y_ROW, X_ROW), DAYS[2], "not after"),
        ((Y_ROW, X_ROW), NEXT.tz_localize("UTC"), "with a zone"),
        ((Y_ROW, X_ROW), datetime.timedelta(3), "timedeltas"),
        ((Y_ROW, X_ROW), 10**18 * 4, "integers"),
    ],
)
def test_a_bad_row_is_still_refused(arguments, time, message):
    stream = lw.RollingStream("9d", min_obs=3)
    assert feed(stream, [((Y_ROW, X_ROW, [1.0, 1, 1]), day) for day in DAYS[:3]])[1] == 2
    with pytest.raises((TypeError, ValueError), match=message):
        stream.update(*arguments, time=time)
    assert stream.last_time == DAYS[2]


@pytest.mark.parametrize(
    "row", [[1.0, "2", 3.0], [1.0, 2j, 3.0], [1.0, 2.0], [[1.0, 2.0, 3.0]] * 3]
)
def test_a_bad_list_is_still_refused(row):
    stream = lw.RollingStream(5)
    assert feed(stream, [(([1.0, 2, 3], 1.0), None)] * 3)[1] == 2
    with pytest.raises((TypeError, ValueError), match=r"y_row|targets"):
        stream.update(row, 1.0)


def test_each_result_has_the_library_of_its_own_row():
    stream = lw.RollingStream(5)
    rows = [Y_ROW, Y_ROW, Y_ROW.to_numpy(), Y_ROW.to_numpy(), Y_ROW]
    assert [type(stream.update(row, 1.0).beta) for row in rows] == list(map(type, rows))
