"""ridge, constraints and bounds in single fits."""

import numpy as np
import pytest
from exact import exact_restricted
from helpers import market
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls

import leastwise
from leastwise import Status

SUM = (np.ones(3), 1)


@pytest.mark.parametrize(
    ("columns", "pair"),
    [(25, pair) for pair in [(19, 22), (18, 21), (3, 20), (10, 11), (0, 24)]]
    + [(60, pair) for pair in [(42, 56), (44, 52), (52, 58)]],
)
def test_a_decay_spectrum_is_scipys(columns, pair):
    pytest.importorskip("scipy", "1.15")  # just before that, nnls took the normal equations
    X = np.exp(-np.arange(10.0, 330, 10)[:, None] / np.geomspace(10, 2000, columns))
    y = X[:, pair].sum(axis=1).round(6)
    fit = leastwise.ols(y, X, intercept=False, bounds=(0, None))
    slopes, residual_norm = nnls(X, y, maxiter=10_000)
    assert fit.status == Status.OK
    assert np.linalg.norm(y - X @ fit.beta) <= (1 + 1e-7) * residual_norm
    assert_allclose(fit.beta, slopes, atol=1e-3)


def test_constraints_for_each_group(lw):
    Y, X = market(40, 2, 3)
    by, A = np.arange(40) % 2, np.array([[[1, 1, 1], [0, 0, 0]], [[1, 0, 2], [0, 1, 0]]])
    b = np.array([[1, 0], [2, 3]])
    fit = lw.ols(Y, X, by=by, constraints=(A, b))
    for group in 0, 1:
        alone = lw.ols(Y[by == group], X[by == group], constraints=(A[group], b[group]))
        assert_array_equal(fit.beta_se[group], alone.beta_se)
    assert_array_equal(fit.df_resid, [[17, 17], [18, 18]])


def test_ols_with_weights_of_any_range(rng):
    X, y = rng.normal(size=(12, 3)), rng.normal(size=12)
    weights = np.r_[1, 1, np.full(10, 1e-20)]
    for options in {"constraints": SUM}, {"ridge": 1e-20}:
        found = leastwise.ols(y, X, weights=weights, **options).beta
        assert_allclose(found, exact_restricted(y, X, weights, **options), rtol=1e-13)


def test_refusals_of_ols():
    Y, X = market(12, 2, 3)
    by, A = np.arange(12) % 2, np.array([[[1, 1, 1]], [[0, 0, 0]]])
    with pytest.raises(ValueError, match="contradict each other in the group at position 1"):
        leastwise.ols(Y, X, by=by, constraints=(A, 1))
    with pytest.raises(ValueError, match="constraints is for 2 groups, but by has 3"):
        leastwise.ols(Y, X, by=np.arange(12) % 3, constraints=(A, 0))
    with pytest.raises(ValueError, match=r"min_norm.*bounds"):
        leastwise.ols(Y, X, singular="min_norm", bounds=(0, 1))


def test_none_is_no_limit_for_one_slope_too(lw):
    X = np.random.default_rng(0).normal(size=(30, 3))
    bounds = [0, None, None], (None, None, 1)
    assert_allclose(lw.ols(X @ [5, -5, 1], X, bounds=bounds).beta, [5, -5, 1])
    assert lw.ols(X @ [-5, -5, 5], X, bounds=bounds).beta[[0, 2]].tolist() == [0, 1]


def test_slopes_all_held_at_zero_can_fit_worse_than_a_constant(lw):
    fit = lw.ols([-1, -2, -3, -6], np.eye(2)[[0, 0, 1, 1]], intercept=False, bounds=(0, None))
    assert fit.r2 == pytest.approx(1 - 50 / 14)
