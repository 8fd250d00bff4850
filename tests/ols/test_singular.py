"""Single fits on dependent columns, and the minimum norm."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import COVARIANCES
from numpy import nan
from numpy.testing import assert_allclose

import leastwise
from leastwise import Status

INDUSTRIES = np.eye(3)[[0, 0, 0, 1, 1, 1, 2, 2, 2]]


def nearly_dependent(kind, rng):
    u = np.linspace(0, 1, 300)
    if kind == "averages":
        price = 100 + np.cumsum(rng.normal(size=300))
        return np.array([pd.Series(price).ewm(span=span).mean() for span in range(10, 30)]).T
    if kind == "repeat":  # of a column that has a close neighbour
        x, other = rng.normal(size=(2, 300))
        return np.c_[x, x + 1e-10 * other, x]
    return (u[:, None] * (1000 if kind == "large powers" else 1)) ** np.arange(1, 21)


@pytest.mark.parametrize("kind", ["averages", "powers", "large powers", "repeat"])
def test_minimum_norm_coefficients_give_the_fit(lw, rng, kind):
    X, y = nearly_dependent(kind, rng), np.sin(np.linspace(0, 6, 300)) + rng.normal(0, 0.1, 300)
    fit = lw.ols(y, X, singular="min_norm")
    assert fit.status == Status.SINGULAR
    # Any float64 coefficients of this size would round the fitted values so.
    rounding = 2**-52 * (abs(X) @ abs(fit.beta)).max()
    assert_allclose(fit.alpha + X @ fit.beta, fit.fitted, rtol=0, atol=4 * rounding)
    assert_allclose(fit.predict(X), fit.fitted, rtol=0, atol=4 * rounding)
    assert_allclose(fit.sse, ((y - fit.fitted) ** 2).sum())
    assert_allclose(fit.sse, lw.ols(y, X).sse, rtol=0.01)
    if kind == "repeat":
        assert_allclose(fit.beta[0], fit.beta[2], rtol=1e-6)


@pytest.mark.parametrize("unit", [1, 1e-12, 1e12])
def test_the_minimum_norm_beside_a_column_in_other_units(lw, rng, unit):
    x, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    X = np.c_[x, x[:, 0] + x[:, 1]]
    expected = np.linalg.pinv(np.c_[np.ones(50), X]) @ y
    fit = lw.ols(y, X * [1, 1, unit, 1], singular="min_norm")
    assert_allclose([fit.alpha, *fit.beta * [1, 1, unit, 1]], expected)


def test_the_dummy_trap_leaves_other_slopes_and_fitted_values(lw, rng):
    x, y = rng.normal(size=(2, 9))
    fit = lw.ols(y, np.c_[INDUSTRIES, x])
    plain = lw.ols(y, np.c_[INDUSTRIES, x], intercept=False)
    assert (fit.status, plain.status, fit.rank) == (Status.SINGULAR, Status.OK, 4)
    assert_allclose(np.r_[fit.alpha, fit.beta], [nan] * 4 + [plain.beta[3]])
    assert_allclose(fit.beta_se, [nan] * 3 + [plain.beta_se[3]])
    for name in "fitted", "sigma", "r2", "r2_adj", "leverage":
        assert_allclose(getattr(fit, name), getattr(plain, name), err_msg=name)
    rows = [[0, 1, 0, 2.5], [1, 1, 0, 2.5]]
    assert_allclose(fit.predict(rows), [plain.predict(rows)[0], nan])


@pytest.mark.filterwarnings("ignore:The design matrix is rank")
def test_min_norm_is_the_pseudo_inverse(lw, rng):
    x, y = rng.normal(size=(2, 9))
    X = np.c_[INDUSTRIES, x, 100 * x]
    fit, theirs = lw.ols(y, X, singular="min_norm"), sm.OLS(y, sm.add_constant(X)).fit()
    assert fit.status == Status.SINGULAR
    assert_allclose(np.r_[fit.alpha, fit.beta], theirs.params)
    assert_allclose(np.r_[fit.alpha_se, fit.beta_se], theirs.bse)


def test_an_empty_industry_blanks_only_its_own_return(lw):
    by = [1, 1, 2, 1, 2, 2, 1, 1, 1]
    fit = lw.ols(np.arange(9.0), INDUSTRIES, intercept=False, by=by, weights=np.arange(1, 10))
    assert_allclose(fit.beta, [[2 / 3, 3, 170 / 24], [2, 50 / 11, nan]])


@pytest.mark.parametrize("errors", [*COVARIANCES, {"cov": "cluster", "clusters": [0, 0, 1, 1, 1]}])
def test_a_zero_column_alone_has_a_fit_under_every_covariance(errors):
    y = np.arange(5.0)
    fit = leastwise.ols(y, np.zeros((5, 1)), intercept=False, singular="min_norm", **errors)
    assert (fit.status, fit.rank, fit.beta[0], fit.sse) == (Status.SINGULAR, 0, 0, 30)
