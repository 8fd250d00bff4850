"""singular="drop" is the fit of the earliest independent columns, or within bounds, a best fit."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import COVARIANCES, assert_close
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear, nnls

import leastwise
from leastwise import Status

KEPT = [0, 2, 5]


def dependent(rng, rows=80):
    a, b, c = rng.normal(size=(3, rows))
    X = np.c_[a, np.full(rows, 3.0), 1e-3 * b, 1e5 * (a - b), 0 * a, c, a + c + 1]
    return a + b + c + rng.normal(size=rows), X


@pytest.mark.parametrize(
    "errors", [*COVARIANCES, {"cov": "cluster", "clusters": np.arange(80) % 9}]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": 1 + np.arange(80) % 3},
        {"by": np.arange(80) % 2},
        {"absorb": np.arange(80) % 4},
    ],
    ids=["plain", "weights", "by", "absorb"],
)
def test_it_is_the_fit_without_the_later_columns(lw, rng, errors, options):
    y, X = dependent(rng)
    y[4] = np.nan
    fit = lw.ols(y, X, singular="drop", **errors, **options)
    right = lw.ols(y, X[:, KEPT], **errors, **options)
    assert np.all(fit.status == Status.SINGULAR)
    for name, otherwise in ("beta", 0), ("beta_se", np.nan), ("beta_t", np.nan):
        assert_allclose(getattr(fit, name)[..., KEPT], getattr(right, name), rtol=1e-9)
        assert_array_equal(np.delete(getattr(fit, name), KEPT, -1), otherwise)
    for name in "alpha", "alpha_se", "rank", "r2", "sigma", "fitted":
        assert_allclose(getattr(fit, name), getattr(right, name), rtol=1e-9, err_msg=name)
    assert_allclose(fit.test().pvalue, right.test().pvalue, rtol=1e-7)


def test_tests_and_predictions_against_statsmodels(lw, rng):
    y, X = dependent(rng)
    fit, right = lw.ols(y, X, singular="drop"), sm.OLS(y, sm.add_constant(X[:, KEPT])).fit()
    new = rng.normal(size=(3, 7))
    predicted = right.get_prediction(sm.add_constant(new[:, KEPT]))
    assert_allclose(fit.predict_interval(new), predicted.conf_int())
    assert_allclose(fit.pvalues()[[0, 1, 3, 6]], right.pvalues)
    assert np.isnan(fit.pvalues()[[2, 4, 5, 7]]).all()
    assert_allclose(fit.test(np.eye(8)[1]).pvalue, right.pvalues[1])
    of_dropped = fit.test(np.eye(8)[1] + np.eye(8)[4])
    assert np.isnan([of_dropped.se, of_dropped.pvalue]).all()
    assert f"F(3, 76) {right.fvalue:.6g}" in fit.summary()
    assert "leverage" not in fit.summary()


def test_the_last_dummy_goes(lw, rng):
    level = np.arange(60) % 4
    y = rng.normal(size=60)
    fit = lw.ols(y, np.eye(4)[level], singular="drop")
    means = np.bincount(level, y) / 15
    assert_allclose(np.r_[fit.alpha, fit.beta], np.r_[means[3], means - means[3]])


def test_beside_constraints_and_at_full_rank(lw, rng):
    y, X = dependent(rng)
    fit = lw.ols(y, X[:, [0, 5, 2, 2]], constraints=([1, 1, 0, 0], 1), singular="drop")
    right = lw.ols(y, X[:, [0, 5, 2]], constraints=([1, 1, 0], 1))
    assert_allclose(fit.beta, np.r_[right.beta, 0])
    assert_allclose(fit.beta_se, np.r_[right.beta_se, np.nan])
    assert_close(lw.ols(y, X[:, KEPT], singular="drop"), lw.ols(y, X[:, KEPT]), 0)


@pytest.mark.parametrize(("rows", "columns"), [(200, 8), (200, 60), (32, 60), (100, 600)])
def test_spectra_against_nnls(rng, rows, columns):
    X = 0.1 + np.exp(-((np.linspace(0, 1, rows)[:, None] - rng.random(columns)) ** 2) / 0.02)
    Y = X @ rng.dirichlet(np.full(columns, 2 / columns), 5).T + rng.normal(0, 0.01, (rows, 5))
    fit = leastwise.ols(Y, X, intercept=False, bounds=(0, None), singular="drop")
    right = np.array([nnls(X, y, maxiter=9999)[0] for y in Y.T])
    assert_allclose(fit.fitted, X @ right.T, atol=1e-9)
    assert_array_equal(fit.beta == 0, right == 0)
    assert_array_equal(fit.status, Status.OK)


@pytest.mark.parametrize("seed", range(40))
def test_any_bounds_give_a_best_fit_and_say_whether_it_is_the_only_one(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(4, 16), rng.integers(3, 12)
    X, weights = rng.normal(size=(rows, columns)), rng.uniform(0.5, 2, rows)
    X[:, -1] = X[:, 0] if seed % 3 == 0 else X[:, -1]
    y = rng.normal(size=rows) if seed % 4 else X[:, :2].sum(axis=1) / 4
    low, high = [(0, np.inf), (0, 0.5), (-0.2, 0.3), (0.1, 1), (-np.inf, 0)][seed % 5]
    options = {"weights": weights, "intercept": seed % 2 == 0, "bounds": (low, high)}
    fit = leastwise.ols(y, X, singular="drop", **options)
    assert ((low <= fit.beta) & (fit.beta <= high)).all()
    assert_allclose(fit.fitted, fit.alpha + X @ fit.beta, atol=1e-12)

    table = np.c_[X, y]
    table = table - options["intercept"] * np.average(table, axis=0, weights=weights)
    table = table * np.sqrt(weights)[:, None]
    best = lsq_linear(table[:, :-1], table[:, -1], (low, high), "bvls", tol=1e-14)
    assert fit.sse == pytest.approx(2 * best.cost, abs=1e-12)
    reference = leastwise.reference.ols(y, X, singular="drop", **options)
    assert (fit.status, fit.rank) == (reference.status, reference.rank)
    assert_allclose(fit.fitted, reference.fitted, atol=1e-9)
