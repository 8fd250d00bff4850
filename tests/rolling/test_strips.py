"""Whole panels go in strips, and `at` goes row by row. Neither order may change a bit."""

import numpy as np
import pytest
from helpers import assert_same_bits, market, pick, results
from numpy.testing import assert_allclose

import leastwise as lw

CLASSICAL = ["nobs", "sigma", "r2", "r2_adj", "alpha_t", "beta_se", "fitted", "resid"]


def assert_same_as_row_by_row(Y, X, window, **options):
    rows = np.arange(1, len(Y))
    whole = lw.rolling_ols(Y, X, window, **options)
    assert_same_bits(pick(whole, rows), lw.rolling_ols(Y, X, window, at=rows, **options))
    return whole


def assert_fresh_fit(fit, Y, X, window, row, target):
    rows = np.arange(max(0, row + 1 - window), row + 1)
    rows = rows[np.isfinite(Y[rows, target])]
    expected = np.linalg.lstsq(np.c_[np.ones(len(rows)), X[rows]], Y[rows, target], rcond=None)[0]
    assert_allclose([fit.alpha[row, target], *fit.beta[row, target]], expected, rtol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("window", [32, 33, 257, 600])
@pytest.mark.parametrize("gaps", [0, 0.0002, 0.05])
@pytest.mark.parametrize(("regressors", "stats"), [(1, []), (3, []), (6, []), (2, CLASSICAL)])
def test_any_height_of_window(window, gaps, regressors, stats):
    Y, X = market(1300, 131, regressors, gaps)
    fit = assert_same_as_row_by_row(Y, X, window, min_obs=20, stats=stats)
    for row, target in (25, 0), (window, 77), (1299, 130):
        assert_fresh_fit(fit, Y, X, window, row, target)


# Uneven steps, and a pause that empties every window.
TIMES = np.cumsum(1 + np.arange(700) ** 2 % 5 + 500 * (np.arange(700) == 400))
WINDOWS = {
    "rows": {"window": 70},
    "time": {"window": "200i", "time": TIMES},
    "expanding": {"window": None},
    "decay": {"window": 70, "halflife": 30},
    "decay in time": {"window": "200i", "halflife": "90i", "time": TIMES},
    "expanding decay": {"window": None, "halflife": "90i", "time": TIMES},
}
MODELS = {
    "plain": {},
    "forecasts": {"stats": ["resid_oos", *CLASSICAL]},
    "ridge": {"ridge": [1e-3, 0]},
    "constraint": {"constraints": ([1, 1], 1)},
    "both, weighted": {
        "ridge": 1e-3,
        "constraints": ([1, 1], 1),
        "weights": 1 + np.arange(700) % 3,
        "stats": ["r2", "sse", "rank", "corr", "resid_oos"],
    },
}


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("targets", "gaps"), [(2, 0.05), (19, 0), (19, 0.05)])
def test_every_option_in_strips(window, model, targets, gaps):
    Y, X = market(700, targets, 2, gaps)
    X[100:200, 0] = 0.5  # whose windows leave the strip
    options = WINDOWS[window] | MODELS[model] | {"min_obs": 5}
    fit = assert_same_as_row_by_row(Y, X, **options)
    rows = [30, 333, 399, 420, 699]
    refitted = lw.rolling_ols(Y, X, at=rows, method="qr", **options)
    for name, expected in results(refitted).items():
        assert_allclose(getattr(fit, name)[rows], expected, 1e-8, 1e-12, err_msg=name)


@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize("regressors", [4, 5])
def test_doubtful_and_extreme_rows_within_a_strip(gaps, regressors):
    Y, X = market(900, 45, regressors, gaps)
    X[300:420, 1], Y[610, 9], Y[700, 20], Y[801, 44] = 0.5, 1e50, np.inf, 1e200
    weights = np.where(np.arange(900) % 97 == 0, 5.0, 1.0)
    fit = assert_same_as_row_by_row(Y, X, 70, min_obs=20, weights=weights, stats=CLASSICAL)
    assert (fit.status[400] == lw.Status.SINGULAR).all()
    assert fit.status[850, 43:].tolist() == [lw.Status.OK, lw.Status.OUT_OF_RANGE]


@pytest.mark.parametrize("value", [np.inf, 1e200, 1e-200, 1e50, 1e-50])
@pytest.mark.parametrize("is_stale", [False, True])
@pytest.mark.parametrize(("row", "target"), [(3, 0), (290, 17), (399, 44), (899, 31)])
def test_y_is_checked_where_many_gaps_skip_its_scan(value, is_stale, row, target):
    Y, X = market(900, 45, 1, 0.1)
    Y[row, target] = value
    if is_stale:
        X[150:430] = 0.5
    fit = assert_same_as_row_by_row(Y, X, 100, min_obs=2, stats=["sigma"], threads=1)
    is_refused = value in (1e200, 1e-200)
    assert (fit.status[row, target] == lw.Status.OUT_OF_RANGE) == is_refused
    assert (fit.status == lw.Status.OUT_OF_RANGE).sum() == is_refused * min(100, 900 - row)


def test_y_is_read_in_place_from_any_rows():
    Y, X = market(500, 45, 1, 0.02)
    expected = lw.rolling_ols(np.asfortranarray(Y), X, 60, min_obs=30)
    padded = np.full((1000, 50), np.inf)
    padded[::2, 2:47] = Y
    unaligned = np.frombuffer(b"1" + Y.tobytes(), offset=1).reshape(Y.shape)
    for view in Y, padded[::2, 2:47], unaligned, Y[::-1].copy()[::-1]:
        assert_same_bits(lw.rolling_ols(view, X, 60, min_obs=30), expected)


@pytest.mark.parametrize("options", [{}, {"halflife": 20}, {"intercept": False, "stats": ["r2"]}])
def test_results_that_bypass_the_cache(options):
    Y, X = market(1100, 1024, 1, 0.0001)
    X[500:700] = 0.01
    fit = lw.rolling_ols(Y, X, 100, min_obs=50, **options)
    part = lw.rolling_ols(Y[:, -201:], X, 100, min_obs=50, **options)
    assert_same_bits(pick(fit, np.s_[:, -201:]), part)
