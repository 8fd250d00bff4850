"""A stream that is saved and opened has lost nothing."""

import copy
import datetime as dt
import inspect
import io
import pickle

import cftime
import numpy as np
import pandas as pd
import pytest
from calendars import OFFSETS, times
from helpers import assert_same_bits, market, pick, reopened
from live_data import NEW_YORK
from numpy.testing import assert_array_equal
from random_cases import ROWS, Case, seeds
from samples import shares_and_more

import leastwise
from leastwise import Status

TIMES = {
    "int": [3, np.int32(4), 2**62],
    "date": [dt.date(1500, 1, day) for day in (1, 2, 3)],
    "text": ["2024-01-01", "2024-01-02", "2024-01-02 09:30"],
    "units": [
        np.datetime64("2024-01"),
        dt.date(2024, 1, 2),
        np.datetime64("2024-01-02T00:00:00.000000001"),
    ],
    "nanoseconds": [pd.Timestamp(10**18 + tick, tz="Asia/Tokyo") for tick in range(3)],
    "folds": [
        dt.datetime(2024, 11, 3, 1, *minutes, tzinfo=NEW_YORK, fold=fold)
        for minutes, fold in (((0,), 0), ((40,), 0), ((20,), 1))
    ],
    "offsets": [pd.Timestamp(f"2024-01-0{day} 10:00+05:30") for day in (1, 2, 3)],
    "periods": list(pd.period_range("2024-01", periods=3, freq="M")),
    "cftime": [cftime.Datetime360Day(2300, 2, day) for day in (28, 29, 30)],
    "elapsed": [dt.timedelta(1), np.timedelta64(2, "D"), pd.Timedelta(days=3, nanoseconds=1)],
}


@pytest.mark.parametrize("offset", OFFSETS, ids=["weekdays", "custom"])
def test_a_saved_stream_keeps_its_calendar(rng, offset):
    time, (y, x) = times(rng, "America/New_York"), rng.normal(size=(2, 80))
    options = {"window": offset, "halflife": offset, "min_obs": 2}
    stream, found = leastwise.RollingStream(**options), []
    for row in range(80):
        stream = pickle.loads(pickle.dumps(stream))
        found.append(stream.update(y[row], x[row], time=time[row]).beta)
    assert_array_equal(found, leastwise.rolling_beta(y, x, time=time, **options))
    assert "'4bd'" in repr(stream)
    assert b"leastwise" not in stream.__getstate__()["payload"]


@pytest.mark.parametrize("window", [40, None])
def test_a_stream_remembers_float32(rng, window):
    shares, _, y = shares_and_more(rng)
    batch = leastwise.rolling_ols(y, shares, window, min_obs=10, stats=["sse"])
    stream = leastwise.RollingStream(window, min_obs=10, stats=["sse"])
    for row in range(200):
        # The first rows look like float64, and so do some later ones.
        x_row = shares[row].astype(float) if row < 3 or row > 150 else shares[row]
        assert_same_bits(stream.update(y[row], x_row), pick(batch, row), ["beta", "sse"])
        if row % 80 == 79:
            stream = pickle.loads(pickle.dumps(stream))
    assert_array_equal(batch.status[9:], Status.SINGULAR)


def test_a_saved_stream_keeps_every_argument():
    arguments = {"window": 7, "min_obs": 4, "intercept": False, "halflife": 3.0, "threads": 2}
    arguments |= {"stats": ("r2",), "ridge": [1.0, 2.0], "constraints": ([[1.0, 1.0]], [1.0])}
    arguments["bounds"] = [-5.0, -6.0], [5.0, 6.0]
    assert arguments.keys() == inspect.signature(leastwise.RollingStream).parameters.keys()
    state = leastwise.RollingStream(**arguments).__getstate__()
    assert pickle.loads(state["payload"])["settings"] == arguments


@pytest.mark.slow
@seeds
def test_saving_a_stream_at_any_point_changes_nothing(seed):
    case = Case(seed)
    case.by, options = None, case.rolling_options()
    if case.X.shape[1] == 1 and seed % 2:
        case.X = np.datetime64("2024-03-01", "us") + np.sort(case.rng.integers(10**9, size=ROWS))
    kept, saved = (leastwise.RollingStream(**options, **case.options) for _ in range(2))
    batch = case.fit(leastwise.rolling_ols, **options)
    cuts = np.searchsorted(case.time, np.sort(case.rng.choice(case.time, 12)))
    for rows in np.split(np.arange(ROWS), cuts):
        saved = pickle.loads(pickle.dumps(saved))
        data = case.y[rows], case.X[rows], None if case.weights is None else case.weights[rows]
        expected, found = (stream.extend(*data, time=case.time[rows]) for stream in (kept, saved))
        assert_same_bits(found, expected)
        assert_same_bits(found, pick(batch, rows))
        assert_array_equal(saved.last_time, kept.last_time)


class OnlyBuiltins(pickle.Unpickler):
    def find_class(self, module, name):
        raise AssertionError(f"{module}.{name} is not plain")


@pytest.mark.parametrize("kind", TIMES)
def test_times_and_names_of_every_kind_are_saved_as_plain_data(kind):
    names = [
        pd.Timestamp(0, tz="UTC"),
        np.int64(3),
        ("a", pd.Period("2024Q1")),
        pd.Interval(0, 1),
        "b",
    ]
    stream, row = leastwise.RollingStream(3), pd.Series(1.0, pd.Index(names, object))
    assert stream.last_time is None
    for value, time in enumerate(TIMES[kind]):
        stream.update(row * value, value, time=time)
        OnlyBuiltins(io.BytesIO(stream.__getstate__()["payload"])).load()
        assert stream.last_time == time
        stream = reopened(stream)
        assert stream.last_time == time
        with pytest.raises(ValueError, match="not after"):
            stream.update(row, 0, time=time)
    assert_array_equal(stream.revise(TIMES[kind][0], row * 2, 0).beta, 0)


@pytest.mark.parametrize(
    "time",
    [
        pd.Timestamp("1850-01-01 00:00:00.000000001", tz=NEW_YORK),
        pd.Timestamp("2020", tz=dt.timezone(-dt.timedelta(seconds=3601))),
        pd.Timestamp("2020", tz="UTC"),
        pd.Timestamp(np.datetime64("12000-01-01", "s")),
        pd.Timestamp(np.datetime64("-0500-01-01", "s")),
        dt.datetime(2024, 3, 10, 2, 30, tzinfo=NEW_YORK),
        dt.datetime(2024, 11, 3, 1, 30, fold=1, tzinfo=NEW_YORK),
        dt.datetime(9999, 12, 31, 23, tzinfo=NEW_YORK),
        cftime.DatetimeNoLeap(0, 1, 1),
        np.datetime64("12000-01-01"),
    ],
    ids=lambda time: type(time).__name__,
)
def test_any_time_that_is_taken_can_be_saved(time):
    stream = leastwise.RollingStream(3)
    stream.update(1.0, 2.0, time=time)
    found = reopened(stream).last_time
    assert (found, str(found)) == (time, str(time))


def test_a_stream_saves_cftimes_real_datetime():
    time = cftime.num2date(5, "days since 2000-01-01", only_use_cftime_datetimes=False)
    stream = leastwise.RollingStream("9d", min_obs=1)
    stream.update(1.0, 2.0, time=time)
    assert pickle.loads(pickle.dumps(stream)).last_time == time


def test_a_damaged_or_newer_state_is_refused(lw):
    stream = lw.RollingStream(5)
    stream.extend(*market(12))
    state = stream.__getstate__()
    flipped = bytearray(state["payload"])
    flipped[-40] ^= 1
    for damaged in None, {}, state | {"payload": bytes(flipped)}, state | {"payload": b""}:
        with pytest.raises(ValueError, match="damaged"):
            copy.copy(stream).__setstate__(damaged)
    with pytest.raises(ValueError, match=r"format version 99.*newer"):
        copy.copy(stream).__setstate__(state | {"format_version": 99})


@pytest.mark.parametrize("row", [0, 5])
@pytest.mark.parametrize("halflife", [None, 50])
def test_a_row_out_of_range_stays_so_in_a_saved_expanding_stream(row, halflife):
    Y, X = market(110, 3, 1)
    Y[row, 1] = 1e200
    stream = leastwise.RollingStream(None, min_obs=3, halflife=halflife)
    stream.extend(Y[:100], X[:100])
    fit = pickle.loads(pickle.dumps(stream)).extend(Y[100:], X[100:])
    assert fit.status.tolist() == [[0, leastwise.Status.OUT_OF_RANGE, 0]] * 10
