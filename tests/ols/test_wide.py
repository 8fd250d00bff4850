"""Single fits with more columns than rows: under bounds, and under a ridge."""

from fractions import Fraction

import numpy as np
import pytest
from exact import digits
from helpers import assert_close, assert_same_bits, paths_of, pick
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize
from sklearn.linear_model import Ridge

import leastwise
from leastwise import Status


@pytest.mark.parametrize("noise", [0, 1])
def test_a_spectrum_is_that_of_nnls(lw, rng, noise):
    A = abs(rng.normal(size=(30, 45)))
    b = A[:, :3] @ [1, 2, 3] + noise * rng.normal(size=30)
    fit = lw.ols(b, A, intercept=False, bounds=(0, None))
    expected = optimize.nnls(A, b)[0]
    assert fit.status == Status.OK
    assert_allclose(fit.beta, expected, atol=1e-12)
    assert_allclose(fit.predict(A[::-1] ** 2), A[::-1] ** 2 @ expected)


@pytest.mark.parametrize("columns", [1, 4, 9, 10])
def test_few_columns_start_free_and_end_as_in_scipy(rng, columns):
    """With the intercept, the last is one too many to start so."""
    X = 0.1 * rng.normal(size=(40, columns)) + rng.normal(size=(40, 1))
    Y = X @ rng.normal(size=(columns, 20)) + 0.1 * rng.normal(size=(40, 20))
    low, high = np.resize([0, -0.5, 0.25, -np.inf], columns), np.resize([np.inf, 1, 1], columns)
    paths = paths_of(lambda: leastwise.ols(Y, X, bounds=(low, high)))
    assert ("all columns free at first" in paths) == (columns < 10)
    for y, found in zip(Y.T, leastwise.ols(Y, X, bounds=(low, high)).beta, strict=True):
        peer = optimize.lsq_linear(X - X.mean(axis=0), y - y.mean(), (low, high), "bvls", 1e-14)
        assert_allclose(found, peer.x, atol=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_a_slope_is_given_exactly_where_all_best_fits_agree(lw, seed):
    """Linear programs find each slope's range over the fits that have the same fitted values."""
    rng = np.random.default_rng(seed)
    rows, size = rng.integers(2, 8), rng.integers(4, 11)
    X = rng.integers(-2 * (seed % 2), 6, (rows, size)).astype(float)
    X[:, -1] = X[:, 0] if seed % 5 == 0 else X[:, -1]
    y = X @ (rng.random(size) < 0.3) + rng.choice([0, 3]) * rng.normal(size=rows)
    intercept, high = bool(rng.integers(2)), [None, 1, 0.4][seed % 3]
    ones = np.ones((int(seed % 4 == 0), size))
    units, weights = 10.0 ** rng.integers(-3, 4, size), rng.uniform(0.5, 2, rows)
    options = {"constraints": (ones * units, 1)} if len(ones) else {}
    options |= {"bounds": (np.zeros(size), high and high / units), "intercept": intercept}
    fit = lw.ols(y, X * units, weights=weights, **options)

    design = np.c_[np.full(rows, float(intercept)), X]
    equalities = np.r_[design, np.c_[ones[:, :1] * 0, ones]], np.r_[fit.fitted, ones[:, 0]]
    bounds = [(None, None) if intercept else (0, 0)] + [(0, high)] * size

    def least(costs, *given):
        found = optimize.linprog(costs, None, None, *given, bounds)
        assert found.status in (0, 3)
        return -np.inf if found.status == 3 else found.fun

    for slope, row in zip(fit.beta * units, np.eye(size + 1)[1:], strict=True):
        low, top = least(row, *equalities), -least(-row, *equalities)
        assert_allclose(slope, low if top - low < 1e-6 else np.nan, atol=1e-6)
    assert fit.status == (Status.SINGULAR if np.isnan(fit.beta).any() else Status.OK)
    if high:  # no feasible step lowers the squares
        pull = (weights * fit.resid) @ design
        pull[0] = 0
        best = -least(-pull, equalities[0][rows:], ones[:, 0])
        assert best < (weights * fit.resid) @ fit.fitted + 1e-7


def test_targets_and_groups_are_each_judged_alone(rng):
    A = abs(rng.normal(size=(24, 20)))
    Y, by = np.c_[A[:, 0], A.sum(axis=1), -A[:, 1], A[:, 2:].sum(axis=1)], np.arange(24) % 2
    options = {"intercept": False, "bounds": (0, None)}
    fit = leastwise.ols(Y, A, by=by, **options)
    assert_array_equal(fit.status, [[Status.OK, Status.SINGULAR] * 2] * 2)
    for group, target in np.ndindex(2, 4):
        alone = leastwise.ols(Y[by == group, target], A[by == group], **options)
        assert_array_equal(fit.beta[group, target], alone.beta)
    assert_array_equal(np.isnan(fit.predict(A[:1] ** 2, by=[0])), [[False, True] * 2])


@pytest.mark.parametrize("intercept", [True, False])
def test_a_wide_ridge_is_that_of_scikit_learn(rng, intercept):
    X, Y, weights = rng.normal(3, 1, (30, 400)), rng.normal(size=(30, 3)), rng.random(30)
    Y[4, 1], weights[7] = np.nan, 0
    fit = leastwise.ols(Y, X, ridge=50, weights=weights, intercept=intercept)
    for target, y in enumerate(Y.T):
        used = np.isfinite(y)
        peer = Ridge(50, fit_intercept=intercept).fit(X[used], y[used], weights[used])
        assert_allclose(fit.beta[target], peer.coef_, atol=1e-14)
        assert_allclose(fit.fitted[:, target], peer.predict(X), atol=1e-12)
        assert_allclose(fit.predict(X**2)[:, target], peer.predict(X**2), atol=1e-11)
        alone = leastwise.ols(y, X, ridge=50, weights=weights, intercept=intercept)
        assert_same_bits(alone, pick(fit, target), ["alpha", "beta", "r2"])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("is_constrained", [True, False])
def test_a_wide_ridge_has_the_references_statistics(rng, intercept, is_constrained):
    X, y, ridge = rng.normal(size=(12, 110)), rng.normal(size=12), rng.uniform(20, 50, 110)
    ridge[:2] = 0
    options = {"ridge": ridge, "weights": rng.random(12), "intercept": intercept}
    options |= {"constraints": ([np.ones(110), np.eye(110)[5]], [1, 2])} if is_constrained else {}
    found, expected = (lw.ols(y, X, **options) for lw in (leastwise, leastwise.reference))
    for name in "status", "alpha", "beta", "resid", "leverage", "rank", "sse", "r2", "nobs":
        assert_allclose(getattr(found, name), getattr(expected, name), 1e-9, 1e-11, err_msg=name)


def exact_wide_ridge(y, X, ridge):
    y, X = (np.vectorize(Fraction, otypes="O")(part) for part in (y, X))
    X, y = X - X.mean(axis=0), y - y.mean()
    table = np.c_[X @ X.T + Fraction(ridge) * np.eye(len(y), dtype=int), y]
    for i in range(len(y)):
        table[i] /= table[i, i]
        table -= np.outer(table[:, i] * (np.arange(len(y)) != i), table[i])
    return (X.T @ table[:, -1]).astype(float)


@pytest.mark.parametrize("ridge", [1e-12, 1e-4, 1, 1e12])
@pytest.mark.parametrize("kind", ["plain", "prices", "graded", "repeated row", "one huge column"])
def test_digits_of_a_wide_ridge(rng, kind, ridge):
    X, y = rng.normal(size=(7, 120)), rng.normal(size=7)
    if kind == "prices":
        X, y = X + 1e6, y + 1e6
    elif kind == "repeated row":
        X[1] = X[0]
    elif kind != "plain":
        X *= np.logspace(-6, 6, 120) if kind == "graded" else np.r_[1e12, np.ones(119)]
    fit = leastwise.ols(y, X, ridge=ridge)
    assert digits(fit.beta, exact_wide_ridge(y, X, ridge)) >= 14


def assert_best_with_a_fixed_sum(fit, X, low, high, weights=1, ridge=0):
    """Karush, Kuhn and Tucker: no slope that may rise pulls harder than one that may fall."""
    pulls = (weights * fit.resid.T) @ X - ridge * fit.beta
    rising = np.where(fit.beta < high, pulls, -np.inf).max(axis=-1)
    falling = np.where(fit.beta > low, pulls, np.inf).min(axis=-1)
    assert (rising - falling < 1e-9 * abs(pulls).max(axis=-1)).all()
    assert_allclose(fit.beta.sum(axis=-1), 1, rtol=1e-14)
    assert ((low <= fit.beta) & (fit.beta <= high)).all()


@pytest.mark.parametrize("shape", [(30, 400), (300, 40)])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("high", "ridge"), [(np.inf, 0), (0.125, 0), (np.inf, 3)])
def test_a_synthetic_control_works_on_its_free_columns(rng, shape, intercept, high, ridge):
    X, weights = rng.normal(size=shape), rng.uniform(0.5, 2, shape[0])
    Y = X[:, :3] + 2 * rng.normal(size=(shape[0], 3))
    options = {"bounds": (0, high), "constraints": (np.ones(shape[1]), 1), "ridge": ridge}
    options |= {"intercept": intercept, "weights": weights}
    assert "bounds on all columns" not in paths_of(lambda: leastwise.ols(Y, X, **options))
    fit = leastwise.ols(Y, X, **options)
    assert_array_equal(fit.status, Status.OK)
    assert_best_with_a_fixed_sum(fit, X, 0, high, weights, ridge)
    stacked = np.r_[np.c_[np.full(shape[0], intercept), X], [np.r_[0, np.ones(shape[1])]]]
    expected = shape[1] + intercept if ridge else np.linalg.matrix_rank(stacked)
    assert_array_equal(fit.rank, expected - 1)


@pytest.mark.parametrize("seed", range(8))
def test_many_bounded_columns_with_constraints_gaps_and_groups(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(24, 25)) * 10.0 ** rng.integers(-2, 3, 25)
    y = np.where(rng.random(24) < 0.1, np.nan, 100 * rng.normal(size=24))
    X[3, 20] = np.nan
    A = np.array([np.ones(25), np.arange(25) % 2])
    options = {"bounds": (0, 1), "constraints": (A, [1, 0.3]), "by": np.arange(24) % 2}
    assert_close(leastwise.ols(y, X, **options), leastwise.reference.ols(y, X, **options), 1e-7)


@pytest.mark.parametrize(("regressors", "low", "high"), [(20, 0, 0.2), (20, -0.1, 0.4), (30, 0, 1)])
@pytest.mark.parametrize("seed", range(4))
def test_a_corner_where_every_slope_is_at_a_bound_is_left_for_a_better(regressors, low, high, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(size=(3, regressors)), 100 * rng.normal(size=(3, 300))
    Y = Y[:, np.linalg.norm(Y, axis=0) > 30]  # too far off for an exact fit
    options = {"bounds": (low, high), "constraints": (np.ones(regressors), 1)}
    fit = leastwise.ols(Y, X, intercept=False, **options)
    assert_array_equal(fit.status, Status.OK)
    assert_best_with_a_fixed_sum(fit, X, low, high)


def test_many_bounded_columns_beside_effects_are_those_of_nnls(rng):
    A, level = abs(rng.normal(size=(40, 200))), np.arange(40) % 4
    b = A[:, :3] @ [1, 2, 3] + 5.0 * level
    A[0], b[0] = 9, -50  # so that no slopes fit exactly
    within = [values - np.eye(4)[level] @ np.eye(4)[level].T @ values / 10 for values in (A, b)]
    options = {"absorb": level, "bounds": (0, None)}
    assert "bounds on all columns" not in paths_of(lambda: leastwise.ols(b, A, **options))
    fit = leastwise.ols(b, A, **options)
    assert_allclose(fit.beta, optimize.nnls(*within)[0], atol=1e-10)
    assert (fit.status, fit.rank) == (Status.OK, 40)
