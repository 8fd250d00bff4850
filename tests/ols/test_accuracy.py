"""Correct digits of single fits, against exact rational arithmetic."""

import numpy as np
import pytest
from exact import exact_fit, worst_digits
from helpers import FUSES_PRODUCTS, coefficients, last_window, paths_of
from numpy.testing import assert_allclose
from statsmodels.datasets import longley

import leastwise


def test_ols_on_longley():
    data = longley.load()
    y, X = np.asarray(data.endog), np.asarray(data.exog)
    fit, exact = leastwise.ols(y, X), exact_fit(y, X)
    assert worst_digits(np.r_[fit.alpha, fit.beta], exact.coefficients) >= 15.5
    assert worst_digits(np.r_[fit.alpha_se, fit.beta_se], exact.errors) >= 13


@pytest.mark.parametrize("noise", [0, 1, 1e7])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("degree", [5, 10])
def test_ols_is_right_to_the_last_digit_on_ill_conditioned_designs(rng, degree, weighted, noise):
    X = rng.uniform(-9, -3, (80, 1)) ** np.arange(1, degree + 1)
    y = X @ rng.normal(size=degree) + 1 + noise * rng.normal(size=80)
    weights = 10 ** rng.uniform(-2, 2, 80) if weighted else None
    fit = leastwise.ols(y, X, weights=weights)
    assert worst_digits(np.r_[fit.alpha, fit.beta], exact_fit(y, X, weights).coefficients) >= 14.5


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(("light", "heavy"), [(1e-26, 1), (1e-300, 1), (1e-200, 1e250)])
def test_a_coefficient_that_only_light_rows_determine(seed, light, heavy):
    rng = np.random.default_rng(seed)
    is_light = rng.permutation(12) < 3
    # With the dummy in the heavy rows, a greater spread is singular by the rank rule.
    X = np.c_[rng.normal(size=12), ~is_light if light == 1e-26 else is_light]
    y = 1 + X @ [1, 2] + 0.1 * rng.normal(size=12)
    weights = rng.uniform(0.1, 1, 12) * np.where(is_light, light, heavy)
    exact = exact_fit(y, X, weights)
    for fit in (
        leastwise.ols(y, X, weights=weights),
        *(last_window(y, X, seed % 12, weights=weights, method=method) for method in ("qr", "svd")),
    ):
        assert_allclose(coefficients(fit), exact.coefficients, rtol=1e-14)
        assert_allclose(fit.sigma, exact.sigma, rtol=1e-14)


def test_noise_that_only_light_rows_show(rng):
    y, x = rng.normal(size=(2, 9))
    weights = np.r_[1, 1, np.full(7, 1e-100)]
    assert_allclose(leastwise.ols(y, x, weights=weights).sigma, exact_fit(y, x, weights).sigma)


@pytest.mark.parametrize("seed", range(40))
def test_a_quick_step_stands_only_where_it_keeps_every_digit(seed):
    """Levels, units, weights, noise and one slope's size each range across the step's limits."""
    rng = np.random.default_rng(seed)
    rows, regressors = rng.choice([12, 40, 800]), rng.integers(1, 4)
    X = rng.normal(size=(rows, regressors)) + rng.choice([0, 0, 1e2, 1e5])
    X *= 10.0 ** rng.integers(-8, 8, regressors)
    X[0] *= rng.choice([1, 1, 1e5])
    weights = 10 ** rng.uniform(-2, 2, rows) if seed % 2 else None
    y = X @ (1 / X.std(axis=0)) + rng.normal(size=rows) * 10.0 ** rng.integers(-14, 3)
    y -= X[:, -1] * leastwise.ols(y, X, weights=weights).beta[-1] * (1 - 0.1 ** rng.integers(12))
    fit, exact = leastwise.ols(y, X, weights=weights), exact_fit(y, X, weights)
    assert worst_digits(np.r_[fit.alpha, fit.beta], exact.coefficients) >= 15.5
    assert_allclose(fit.sigma, exact.sigma, rtol=1e-14)


@pytest.mark.parametrize(("rows", "targets"), [(50, 1), (50, 9), (3000, 1), (3000, 40)])
def test_an_ordinary_fit_takes_only_a_quick_step(rng, rows, targets):
    Y, X = rng.normal(size=(rows, targets)) + 50, rng.normal(size=(rows, 3)) + 100
    paths = paths_of(lambda: leastwise.ols(Y, X, weights=rng.uniform(1, 9, rows)))
    assert ("quick steps of refinement" in paths) == FUSES_PRODUCTS
    assert ("full steps of refinement" in paths) != FUSES_PRODUCTS
