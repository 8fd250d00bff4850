"""Expanding windows, whose stretches lie side by side in the lanes where there are few series."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from exact import exact_fit
from helpers import assert_each_target_fits_as_alone, assert_same_bits, market, pick, reopened
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw

# Stretches have 120 rows up to the one that starts at 8,160, and then 248.
AROUND_FOLDS = [118, 119, 120, 121, 239, 240, 7799, 7800, 8279, 8280, 8527, 8528, 8999]
TIMES = np.cumsum(1 + np.arange(9000) ** 2 % 7)
DECAYS = [{}, {"halflife": 700}, {"halflife": "2000i", "time": TIMES}]


def relevance_at(row, halflife=None, time=None):
    if halflife is None:
        return np.ones(row + 1)
    ages = row - np.arange(row + 1) if time is None else time[row] - time[: row + 1]
    return 0.5 ** (ages / float(str(halflife).rstrip("i")))


@pytest.mark.parametrize("decay", DECAYS, ids=["even", "rows", "time"])
@pytest.mark.parametrize("regressors", [0, 1, 3, 8])
def test_each_window_is_a_weighted_fit_of_all_rows_so_far(decay, regressors):
    Y, X = market(9000, 2, regressors, gaps=0.02)
    fit = lw.rolling_ols(Y, X, None, min_obs=20, **decay)
    for row in AROUND_FOLDS:
        roots = np.sqrt(relevance_at(row, **decay)) * np.isfinite(Y[: row + 1, 1])
        design = np.c_[np.ones(row + 1), X[: row + 1]] * roots[:, None]
        expected = np.linalg.lstsq(design, np.nan_to_num(Y[: row + 1, 1]) * roots, rcond=None)[0]
        assert_allclose([fit.alpha[row, 1], *fit.beta[row, 1]], expected, 1e-9)


def test_many_regressors_have_longer_stretches():
    Y, X = market(600, 7, 64)
    alone = lw.rolling_ols(Y[:, 0], X, None, min_obs=70, at=[247, 248, 599])
    in_tiles = lw.rolling_ols(Y, X, None, min_obs=70, at=[247, 248, 599])
    assert_same_bits(alone, pick(in_tiles, np.s_[:, 0]))
    expected = np.linalg.lstsq(np.c_[np.ones(600), X], Y[:, 0], rcond=None)[0]
    assert_allclose(alone.beta[-1], expected[1:], 1e-9)


def test_a_half_life_gives_pandas_betas(rng):
    y, x = (pd.Series(values) for values in rng.normal(size=(2, 20_000)))
    expected = y.ewm(halflife=50, min_periods=5).cov(x) / x.ewm(halflife=50).var()
    assert_allclose(lw.rolling_beta(y, x, None, min_obs=5, halflife=50), expected, atol=1e-11)


def test_prices_keep_their_digits_across_folds(rng):
    x = 1e9 + rng.normal(size=400).cumsum()
    y = 2 * x + rng.normal(size=400)
    found = lw.rolling_beta(y, x, None, min_obs=5, halflife=1)
    for row in 120, 241, 399:
        weights = np.array([Fraction(1, 2 ** (row - i)) for i in range(row + 1)])
        expected = exact_fit(y[: row + 1], x[: row + 1], weights).coefficients[1]
        assert found[row] == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("decay", DECAYS, ids=["even", "rows", "time"])
@pytest.mark.parametrize(
    ("regressors", "options"),
    [
        (1, {}),
        (2, {"stats": ["resid_oos", "beta_se", "nobs"]}),
        (2, {"stats": ["r2"], "intercept": False}),
        (2, {"ridge": 1e-3, "weights": 1 + np.arange(9000) % 3}),
        (7, {}),
    ],
    ids=["lean", "statistics", "centring", "ridge", "not unrolled"],
)
def test_lanes_tiles_and_streams_have_the_same_bits(decay, regressors, options):
    Y, X = market(9000, 7, regressors, gaps=0.01)
    Y[:500, 1] = Y[3000:3400, 2] = np.nan
    options = options | decay | {"window": None, "min_obs": 10}
    in_tiles = lw.rolling_ols(Y, X, **options)
    assert_each_target_fits_as_alone(in_tiles, Y, X, **options)
    for threads in 1, 3:
        three = lw.rolling_ols(Y[:, :3], X, threads=threads, **options)
        assert_same_bits(three, pick(in_tiles, np.s_[:, :3]))
    some = lw.rolling_ols(Y[:, 0], X, at=AROUND_FOLDS[2:-1], **options)
    assert_same_bits(some, pick(in_tiles, np.s_[AROUND_FOLDS[2:-1], 0]))

    by_row = {name: options.pop(name) for name in ("time", "weights") if name in options}
    stream = lw.RollingStream(**options)
    for rows in np.split(np.arange(9000), AROUND_FOLDS):
        fit = stream.extend(Y[rows], X[rows], **{name: by_row[name][rows] for name in by_row})
        assert_same_bits(fit, pick(in_tiles, rows))
        stream = reopened(stream)


@pytest.mark.parametrize("in_turns", [False, True])
def test_long_groups_among_short_ones(rng, in_turns):
    by = np.repeat(np.arange(40), rng.permutation([1500, 700, *[9] * 38]))
    by = rng.permutation(by) if in_turns else by
    Y, X = market(len(by), 2, 1, gaps=0.02)
    options = {"min_obs": 3, "halflife": 40, "stats": ["resid_oos"]}
    fit = lw.rolling_ols(Y, X, None, by=by, **options)
    for group in range(40):
        rows = by == group
        assert_same_bits(pick(fit, rows), lw.rolling_ols(Y[rows], X[rows], None, **options))


@pytest.mark.parametrize(("column", "value"), [("x", 1e20), ("y", 1e200)])
def test_a_bad_row_reaches_all_later_stretches(rng, column, value):
    data = dict(zip("xy", rng.normal(size=(2, 3000)), strict=True))
    data[column][500] = data["y"][500] = value
    status = lw.rolling_ols(data["y"], data["x"], None, min_obs=5).status
    assert_array_equal(status[4:500], lw.Status.OK)
    assert_array_equal(status[500:], lw.Status.OUT_OF_RANGE)


def test_a_spike_is_found_though_its_stretch_holds_no_other_usable_row(rng):
    y, x = rng.normal(size=(2, 3000))
    y[360:600] = x[360:600] = np.nan
    y[500] = x[500] = 1e20
    status = lw.rolling_ols(y, x, None, min_obs=5).status
    assert_array_equal(status[500:], lw.Status.OUT_OF_RANGE)
