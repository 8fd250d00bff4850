"""What other data or another window cost, over the standard workload. Times are for one window."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import ORDINARY, OURS, case, libraries, one_case, table
from .rivals.rolling import leastwise
from .workloads import MIN_OBS, ROWS, TARGETS, WINDOW, checked_call, label, market

pytestmark = [table("Cost of variations", against=[ORDINARY]), libraries(OURS, ORDINARY)]


def one_and_three_regressors(name, at_most=None):
    cases = [case(f"{name}, {label(k)}", k, at_most=at_most) for k in (1, 3)]
    return pytest.mark.parametrize("regressors", cases)


@one_and_three_regressors("assets that list and delist", at_most=1.5)
def test_listings(measure, shared, library, regressors):
    """Every asset lists and delists, at rows drawn evenly from the whole sample."""
    y, X = shared(market, regressors)
    if library == OURS:
        first, last = np.sort(np.random.default_rng(1).integers(ROWS, size=(2, TARGETS)), axis=0)
        rows = np.arange(ROWS)[:, None]
        y = np.where((first <= rows) & (rows <= last), y, np.nan)
    measure(checked_call(leastwise, y, X), y.size, "window")


@one_and_three_regressors("window 2,520 against 21", at_most=1.5)
def test_long_window(measure, shared, library, regressors):
    y, X = shared(market, regressors)
    window = 2520 if library == OURS else 21
    measure(checked_call(leastwise, y, X, window), y.size, "window")


@one_and_three_regressors("window 21 against 2,520", at_most=1.5)
def test_short_window(measure, shared, library, regressors):
    y, X = shared(market, regressors)
    window = 21 if library == OURS else 2520
    measure(checked_call(leastwise, y, X, window), y.size, "window")


@one_and_three_regressors("2,048 targets against 2,304", at_most=1.5)
def test_power_of_two(measure, shared, library, regressors):
    y, X = shared(market, regressors)
    if library == OURS:
        y = y[:, :2048].copy()
    measure(checked_call(leastwise, y, X), y.size, "window")


@one_and_three_regressors("a regressor stale in half of the windows", at_most=3)
def test_stale_regressor(measure, shared, library, regressors):
    y, X = shared(market, regressors)
    if library == OURS:
        X = X.copy()
        X[np.arange(ROWS) % 1260 < 630 + WINDOW - 1, 0] = 0.01
    measure(checked_call(leastwise, y, X), y.size, "window")


@one_and_three_regressors("with beta_se and r2", at_most=2.5)
def test_statistics(measure, shared, library, regressors):
    y, X = shared(market, regressors)
    options = {"stats": ["beta_se", "r2"]} if library == OURS else {}
    measure(checked_call(leastwise, y, X, **options), y.size, "window")


@one_and_three_regressors("float32 input")
def test_float32(measure, shared, library, regressors):
    y, X = shared(market, regressors)
    if library == OURS:
        y = y.astype(np.float32)
    measure(checked_call(leastwise, y, X), y.size, "window")


def fit_frames(y, X):
    fit = lw.rolling_ols(y, X, WINDOW, min_obs=MIN_OBS)
    return fit.alpha, fit.beta


@one_and_three_regressors("a pandas frame against its array", at_most=1.2)
def test_pandas_frame(measure, shared, library, regressors):
    pd = pytest.importorskip("pandas")
    y, X = shared(market, regressors)
    y = np.asfortranarray(y)
    if library == OURS:
        dates = pd.bdate_range("2000-01-03", periods=ROWS)
        call = partial(fit_frames, pd.DataFrame(y, dates), pd.DataFrame(X, dates))
    else:
        call = checked_call(leastwise, y, X)
    measure(call, y.size, "window")


@one_case("with beta_se and r2, K = 1, gaps", at_most=2)
def test_statistics_with_gaps(measure, shared, library):
    y, X = shared(market, 1, gaps=True)
    options = {"stats": ["beta_se", "r2"]} if library == OURS else {}
    measure(checked_call(leastwise, y, X, **options), y.size, "window")


@one_case("the last window by at, against its rows alone, K = 1", at_most=1.25)
def test_last_window(measure, shared, library):
    y, X = shared(market, 1)
    expected = lw.reference.rolling_ols(y[:, :2], X, WINDOW, min_obs=MIN_OBS, at=[-1]).beta
    if library == ORDINARY:
        y, X = y[-WINDOW:], X[-WINDOW:]
    call = partial(lw.rolling_ols, y, X, WINDOW, min_obs=MIN_OBS, at=[-1])
    assert_allclose(call().beta[:, :2], expected)
    measure(call, TARGETS, "window")


@pytest.mark.parametrize(
    "larger",
    [
        case("ten times the rows, K = 1", {"rows": 10 * ROWS}, at_most=1.2),
        case("ten times the targets, K = 1", {"targets": 10 * TARGETS}, at_most=1.2),
    ],
)
def test_tenfold(measure, shared, library, larger):
    """A ratio of 1.2 for one window is 12 times the time."""
    shape = larger if library == OURS else {}
    y, X = shared(market, 1, **shape)
    measure(checked_call(leastwise, y, X), y.size, "window")
