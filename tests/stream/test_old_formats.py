"""Streams saved in each earlier format open and go on. The files are never rewritten."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import saved_streams
from helpers import SAVED, assert_close, assert_same_bits, pick, reopened
from live_data import DAYS, NAMES, NEW_YORK
from numpy.testing import assert_allclose, assert_array_equal
from peers import f_test

import leastwise

SAVED_ROWS = 300  # more than a stream keeps, so the first rows are only in its factors
OPTIONS = {"min_obs": 5, "halflife": 100, "stats": ["beta_se"]}
ROWS = np.arange(60)


@pytest.mark.parametrize("release", ["0.4.0"])
def test_the_streams_that_a_release_saved_go_on(release):
    streams = pickle.loads((SAVED / f"streams_of_{release}.pickle").read_bytes())
    assert len(streams) >= 6
    y, X, weights = saved_streams.Y, saved_streams.X, saved_streams.WEIGHTS
    later = slice(saved_streams.SAVED_ROWS, None)
    for name, stream in streams.items():
        settings = saved_streams.SETTINGS[name] | {"min_obs": saved_streams.MIN_OBS}
        assert stream.last_time == y.index[later.start - 1]
        batch = leastwise.rolling_ols(y, X, weights=weights, at=later, **settings)
        assert (batch.status == leastwise.Status.OK).all(axis=None)
        assert_close(stream.extend(y[later], X[later], weights[later]), batch)


def rows_of(version):
    """For format 4, float32 shares that add up to 1, and a fill value in one target."""
    steps = np.arange(SAVED_ROWS + 20)
    Y = np.c_[steps * 7 % 11, steps * 5 % 13] / 8
    X = np.c_[steps % 7, steps % 5, steps % 3] / 10
    if version == 4:
        X[:, 1] = 1 - X[:, 0]
        X[9, 2], Y[9] = 1e20, [1e20, np.nan]
        X = X.astype(np.float32)
    return Y, X


@pytest.mark.parametrize("version", [3, 4])
def test_an_expanding_stream_goes_on(version):
    path = SAVED / f"stream_format_{version}_expanding.pickle"
    stream, (Y, X) = pickle.loads(path.read_bytes()), rows_of(version)
    later = stream.extend(Y[SAVED_ROWS:], X[SAVED_ROWS:].astype(np.float64))
    statuses = (
        [leastwise.Status.OUT_OF_RANGE, leastwise.Status.SINGULAR]
        if version == 4
        else leastwise.Status.OK
    )
    assert_array_equal(later.status, np.broadcast_to(statuses, later.status.shape))
    batch = leastwise.rolling_ols(Y, X, None, **OPTIONS)
    assert_allclose(later.beta, batch.beta[SAVED_ROWS:], 1e-9)
    assert_allclose(later.beta_se, batch.beta_se[SAVED_ROWS:], 1e-9)


def long_rows():
    steps = np.arange(9300)
    return np.c_[steps * 7 % 11, steps * 5 % 13] / 8 + 3, np.c_[steps % 7 + 1, steps % 5] / 10


LONG_OPTIONS = {"min_obs": 5, "halflife": 4000, "intercept": False, "stats": ["r2", "resid_oos"]}


@pytest.mark.parametrize("version", [4, 5])
def test_an_expanding_stream_with_earlier_stretches_goes_on(version):
    """The file took the first 9,000 rows."""
    stream = pickle.loads((SAVED / f"stream_format_{version}_long.pickle").read_bytes())
    Y, X = long_rows()
    stream.reindex([1, 0])
    later = reopened(stream).extend(Y[9000:, ::-1], X[9000:])
    batch = leastwise.rolling_ols(Y[:, ::-1], X, None, at=range(9000, 9300), **LONG_OPTIONS)
    assert_close(later, batch, 1e-11)


def test_an_expanding_stream_saved_in_format_2_learns_of_its_constant():
    """The file took the first 40 rows, and has only the factor without an intercept."""
    y, X = 5 + np.cos(0.3 * ROWS), np.c_[np.ones(60), np.sin(0.7 * ROWS)]
    path = SAVED / "stream_format_2_constant.pickle"
    stream = pickle.loads(path.read_bytes())
    stream.extend(y[40:59], X[40:59])
    fit = pickle.loads(pickle.dumps(stream)).update(y[59], X[59])
    assert_allclose(fit.test()[2:], f_test(y, X[:, 1:]))


def saved_rows():
    rows = np.arange(100.0)[:, None]
    days = pd.date_range("2024-01-01", periods=100, tz="Europe/Paris")
    X = pd.DataFrame(np.sin(rows * [0.7, 1.9]), days, ["mkt", "smb"])
    Y = pd.DataFrame(np.cos(rows * [0.3, 1.1, 2.3]), days, ["a", "b", "c"])
    return Y.mask(rows % [7, 11, 13] == 3), X


FORMAT_2 = {
    "min_obs": 10,
    "halflife": "30d",
    "intercept": False,
    "stats": ["r2", "resid_oos"],
    "ridge": [0.5, 0],
    "bounds": (-0.1, None),
}


@pytest.mark.parametrize(("name", "window"), [("window", "24d"), ("expanding", None)])
def test_a_stream_saved_in_format_2_opens(name, window):
    """These files took the first 80 of the rows, and then 10. They must never be rewritten."""
    (Y, X), stream = (
        saved_rows(),
        pickle.loads((SAVED / f"stream_format_2_{name}.pickle").read_bytes()),
    )
    assert stream.last_time == Y.index[89]
    if window:
        Y.iloc[85] = 0.5
        stream.revise(Y.index[85], Y.iloc[85], X.iloc[85])
    stream.reindex(["c", "a"])
    expected = leastwise.rolling_ols(Y[["c", "a"]], X, window, at=range(90, 100), **FORMAT_2)
    assert_close(stream.extend(Y[["c", "a"]][90:], X[90:]), expected, 1e-12)


@pytest.mark.parametrize(("name", "window"), [("window", 24), ("expanding", None)])
def test_a_stream_from_format_1_learns_times_and_targets(name, window):
    (Y, X), stream = (
        saved_rows(),
        pickle.loads((SAVED / f"stream_format_1_{name}.pickle").read_bytes()),
    )
    assert stream.last_time is None
    with pytest.raises(ValueError, match="no row" if window else "expanding"):
        stream.revise(Y.index[89], Y.iloc[89], X.iloc[89])
    stream.reindex(["c", "new"])
    Y = Y.assign(new=Y["a"][90:])[["c", "new"]]
    options = {"min_obs": 10, "halflife": 30, "intercept": False, "stats": ["r2", "resid_oos"]}
    expected = leastwise.rolling_ols(Y, X, window, at=range(90, 100), **options)
    assert_close(reopened(stream).extend(Y[90:], X[90:]), expected, 1e-12)
    stream.update(Y.iloc[90], X.iloc[90])
    assert stream.last_time == Y.index[90]


def test_a_stream_of_old_dates_saved_in_format_2_goes_on():
    """The file took the first 30 rows. It counts X from 1970, and its targets are Periods."""
    days = pd.date_range("1850-01-01", periods=40, tz=NEW_YORK)
    Y = pd.DataFrame(np.cos(np.arange(40)[:, None] * [0.3, 1.1]), days, NAMES["periods"])
    stream = pickle.loads((SAVED / "stream_format_2_dates.pickle").read_bytes())
    assert stream.last_time == days[29]
    stream.reindex(Y.columns)
    expected = leastwise.rolling_ols(
        Y, days, "10d", min_obs=3, stats=["alpha_se"], at=range(30, 40)
    )
    assert_close(stream.extend(Y[30:], days[30:]), expected, 1e-9)
    with pytest.raises(TypeError, match="has had dates with a zone"):
        reopened(stream).update(Y.iloc[0].to_numpy(), DAYS[0], time=days[-1] + pd.Timedelta("1D"))


def test_a_pooled_stream_saved_in_format_2_goes_on():
    """The file took the first 60 rows, and kept too few to correct the last one's resid_oos."""
    rows, time = np.arange(80.0), np.r_[np.arange(55) // 5, 11, [12] * 4, 13 + np.arange(20) // 5]
    # On AVX-512, NumPy 1.24's own sine rounds otherwise than the one that made the file.
    y, x = np.vectorize(math.cos)(0.3 * rows), np.vectorize(math.sin)(0.7 * rows)
    options = {"min_obs": 3, "stats": ["resid_oos"]}
    saved = (SAVED / "stream_format_2_pooled.pickle").read_bytes()
    batch = leastwise.rolling_ols(y, x, "3i", time=time, **options)
    stream = pickle.loads(saved)
    corrected = stream.revise(11, y[55], x[55])
    assert_allclose(corrected.beta, batch.beta[59])
    assert np.isnan(corrected.resid_oos)
    assert_same_bits(stream.extend(y[60:], x[60:], time=time[60:]), pick(batch, slice(60, None)))


def test_a_stream_saved_in_format_3_opens():
    """The file took the first 60 rows, of which the last 3 share a time. Never rewrite it."""
    hours = np.r_[np.arange(55) // 5, 11, 12, [13] * 3, 14 + np.arange(20) // 5] * 12
    time = pd.Timestamp("2024-03-26", tz="Europe/Paris") + pd.to_timedelta(hours, "h")
    y, x = np.cos(0.3 * np.arange(80)), pd.date_range("2020-01-01", periods=80, freq="us")
    options = {"min_obs": 3, "stats": ["resid_oos", "alpha_se"]}
    stream = pickle.loads((SAVED / "stream_format_3.pickle").read_bytes())
    y[56] = 0.25
    batch = leastwise.rolling_ols(y, x, "2d", time=time, **options)
    assert_allclose(stream.revise(time[56], y[56], x[56]).resid_oos, batch.resid_oos[59])
    later = stream.extend(y[60:], x[60:], time=time[60:].tz_convert("UTC"))
    for name in "alpha", "beta", "resid_oos", "alpha_se":
        assert_allclose(getattr(later, name), getattr(batch, name)[60:], 1e-9)


@pytest.mark.parametrize("name", ["window", "expanding"])
def test_a_stream_saved_in_format_1_opens(name):
    """These files hold streams of the first 90 of these rows. They must never be rewritten."""
    rows = np.arange(100.0)[:, None]
    X = pd.DataFrame(np.sin(rows * [0.7, 1.9]), columns=["mkt", "smb"])
    Y = pd.DataFrame(np.cos(rows * [0.3, 1.1, 2.3]), columns=["a", "b", "c"]).mask(
        rows % [7, 11, 13] == 3
    )
    options = {"min_obs": 10, "halflife": 30, "intercept": False, "stats": ["r2", "resid_oos"]}
    window = 24 if name == "window" else None
    stream = pickle.loads((SAVED / f"stream_format_1_{name}.pickle").read_bytes())
    expected = leastwise.rolling_ols(Y, X, window, at=range(90, 100), **options)
    assert_close(stream.extend(Y[90:], X[90:]), expected, 1e-12)
    with pytest.raises(ValueError, match="columns of y"):
        stream.extend(Y[["c", "b", "a"]], X)
