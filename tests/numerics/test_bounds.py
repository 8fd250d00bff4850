"""Bounds in each solver, against SciPy and optimality."""

import itertools

import numpy as np
import pytest
from helpers import from_each_solver, market
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize

import leastwise
from leastwise import Status


def test_bounds_that_read_two_ways(lw, rng):
    X = rng.normal(size=(50, 2))
    y = X @ [9, -9]
    for bounds in ((-1, 1), (0, 2)), ((None, 1), (0, None)), ((0, None), (1, 2)):
        with pytest.raises(ValueError, match="bounds"):
            lw.ols(y, X, bounds=bounds)
    with pytest.raises(ValueError, match=r"\(\[-1, 1\], \[0, 2\]\) if.*\(\[-1, 0\], \[1, 2\]\)"):
        lw.RollingStream(9, bounds=((-1, 1), (0, 2)))
    assert lw.ols(y, X, bounds=([-1, 1], [0, 2])).beta.tolist() == [0, 1]
    assert lw.ols(y, X, bounds=((0, 0), (1, 1))).beta.tolist() == [1, 0]
    assert lw.ols(y, X, bounds=((0, 1), (1, 2))).beta.tolist() == [1, 1]


@pytest.mark.parametrize("regressors", [1, 3, 8, 25])
@pytest.mark.parametrize("closeness", [1, 1e-3])
def test_bounds_equal_those_of_scipy(rng, regressors, closeness):
    Y, X = market(90, 9, regressors, gaps=0.05)
    X = X[:, :1] + closeness * X
    low, high = rng.choice([-np.inf, 0, 0.5], regressors), rng.choice([1, np.inf], regressors)
    fit = leastwise.rolling_ols(Y, X, 60, min_obs=40, bounds=(low, high), at=[70, 89])
    for (place, end), target in itertools.product(enumerate([70, 89]), range(9)):
        y, x = Y[end - 59 : end + 1, target], X[end - 59 : end + 1]
        y, x = y[np.isfinite(y)], x[np.isfinite(y)]
        peer = optimize.lsq_linear(
            x - x.mean(0), y - y.mean(), (low, high), "bvls", 1e-16, max_iter=999
        )
        for beta in fit.beta[place, target], leastwise.ols(y, x, bounds=(low, high)).beta:
            assert_allclose(beta, peer.x, rtol=1e-8, atol=1e-9)
            assert_array_equal((beta == high) * 1 - (beta == low), peer.active_mask)


def best_by_enumeration(y, X, A, b, low, high):
    """The least SSE of the fits that keep to everything, over each choice of bounds to hold."""
    best, size = np.inf, X.shape[1]
    for values in itertools.product([np.nan, low, high], repeat=size):
        held = ~np.isnan(values)
        rows, sides = np.r_[A, np.eye(size)[held]], np.r_[b, np.array(values)[held]]
        start, free = np.linalg.pinv(rows) @ sides, linalg.null_space(rows)
        beta = start
        if free.size:
            beta = start + free @ linalg.pinv(X @ free, atol=1e-10) @ (y - X @ start)
        if (
            abs(rows @ beta - sides).max() < 1e-10
            and (abs(beta - beta.clip(low, high)) < 1e-10).all()
        ):
            best = min(best, ((y - X @ beta) ** 2).sum())
    return best


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(48))
def test_bounds_at_corners_and_on_singular_data(lw, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(12, 4)).round(seed % 2)
    X[:, 3] = [X[:, 3], X[:, 0], 0, X[:, 1] - X[:, 2]][seed // 2 % 4]
    y = X @ rng.choice([-3, 0, 0.5, 1, 5], 4) + rng.normal(size=12) * (seed % 3 > 0)
    A = [np.ones((1, 4)), np.array([[1, 1, 0, 0], [0, 0, 1, 1]]), np.eye(4)[:0]][seed // 16]
    high = [1, 0.5, 0.5, 1 / 3][seed % 4] if len(A) == 1 else 1
    options = {"bounds": (0, high), "constraints": (A, 1), "intercept": False}
    least = best_by_enumeration(y, X, np.r_[A, np.zeros((1, 4))], [1] * len(A) + [0], 0, high)
    for fit in from_each_solver(lw, y, X, **options):
        assert_allclose(fit["sse"], least, rtol=1e-10, atol=1e-18)
        if fit["status"] == Status.OK:
            assert_allclose(A @ fit["beta"], 1, rtol=1e-14)
            assert 0 <= fit["beta"].min() <= fit["beta"].max() <= high


@pytest.mark.parametrize("seed", range(60))
def test_bounds_under_constraints_that_leave_little_room(seed):
    """No direction that keeps to everything may lead downhill."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(20, 7)), rng.normal(size=20)
    A = np.r_[np.ones((1, 7)), rng.integers(0, 2, (2, 7))]
    b = A @ rng.choice([0, 0, 1 / 3, 1 / 6], 7)
    for fit in from_each_solver(leastwise, y, X, bounds=(0, 1 / 3), constraints=(A, b)):
        assert_allclose(A @ fit["beta"], b, atol=1e-14)
        gradient = X.T @ (fit["alpha"] + X @ fit["beta"] - y)
        lowest = optimize.linprog(gradient, A_eq=A, b_eq=b, bounds=(0, 1 / 3)).fun
        assert gradient @ fit["beta"] <= lowest + 1e-10


def test_a_corner_is_exact():
    Y, X = market(80, 9, 4)
    options = {"bounds": (0, 1 / 3), "constraints": (np.ones(4), 1)}
    Y = X[:, :3].sum(axis=1, keepdims=True) * 50 + Y / 100
    for beta in (
        leastwise.rolling_ols(Y, X, 60, **options).beta[59:],
        leastwise.ols(Y, X, **options).beta,
    ):
        assert (beta == [1 / 3, 1 / 3, 1 / 3, 0]).all()


def test_bounds_count_on_dependent_columns(lw, rng):
    x, other = rng.normal(size=(2, 40))
    y = 5 * x + 0.5 * other + 0.1 * rng.normal(size=40)
    peer = np.polyfit(other, y - 2 * x, 1)
    *windows, single = from_each_solver(lw, y, np.c_[x, other, x], bounds=(-1, 1))
    assert single["status"] == Status.OK
    assert_allclose([single["alpha"], *single["beta"]], [peer[1], 1, peer[0], 1], rtol=1e-12)
    for fit in windows:
        assert fit["status"] == Status.SINGULAR
        assert_allclose(
            [fit["alpha"], *fit["beta"]], [peer[1], np.nan, peer[0], np.nan], rtol=1e-12
        )


@pytest.mark.parametrize("constraints", [None, ([1, -1, 0, 0, 0, 0, 0], 0)])
@pytest.mark.parametrize(
    ("closeness", "level", "mix"),
    [(1e-8, 0, [1, 0]), (1e-9, 0, [0.3, 0.7]), (1e-9, 1e6, [1, 0]), (1, 1e8, [0.3, 0.7])],
)
def test_close_columns_and_levels_hide_no_dependence(lw, rng, closeness, level, mix, constraints):
    """The last column mixes the two before it, so only bounds on all three can identify them."""
    bounds = ([-1] * 4 + [0] * 3, [2] * 4 + [np.inf] * 3)
    for _ in range(8):
        close = rng.normal(size=(30, 1)) + closeness * rng.normal(size=(30, 4))
        pair = level + rng.normal(size=(30, 2))
        X = np.c_[close, pair, pair @ mix]
        rest = close @ [0.5, 0.5, 0.2, 0.9] + 1e-4 * rng.normal(size=30)
        rising = lw.ols(rest + pair @ [3, 3], X, bounds=bounds, constraints=constraints)
        assert rising.status == Status.SINGULAR
        assert np.isnan(rising.beta[[4, 6]]).all()
        falling = lw.ols(rest - pair @ [3, 3], X, bounds=bounds, constraints=constraints)
        assert falling.status == Status.OK
        assert_array_equal(falling.beta[4:], 0)


@pytest.mark.parametrize("level", [1e2, 1e6])
@pytest.mark.parametrize("singular", ["nan", "drop"])
def test_the_levels_that_effects_absorb_hide_no_dependence(lw, rng, level, singular):
    for _ in range(8):
        firm = rng.integers(4, size=40)
        pair = level * firm[:, None] + 0.01 * rng.normal(size=(40, 2))
        X, y = np.c_[pair, pair @ [0.3, 0.7]], pair @ [3, 3] + 1e-4 * rng.normal(size=40)
        fit = lw.ols(y, X, absorb=firm, bounds=(0, None), singular=singular)
        assert fit.status == Status.SINGULAR


@pytest.mark.parametrize(("level", "dtype"), [(0, np.float32), (1e4, float), (1e6, float)])
def test_bounds_identify_one_dependence_beside_another(lw, rng, level, dtype):
    for _ in range(8):
        free, held = level + rng.normal(size=(40, 2)), rng.normal(size=(40, 2))
        X = np.c_[free, free @ [0.3, 0.7], held, held @ [0.3, 0.7]].astype(dtype)
        y = free @ [3, 3] - held @ [1, 1] + 0.1 * rng.normal(size=40)
        assert_array_equal(lw.ols(y, X, bounds=(0, None)).beta, [np.nan] * 3 + [0] * 3)


@pytest.mark.parametrize("seed", [256, 551, 659, 802, 958, 1296, 2183, 2336])
def test_a_slope_is_nan_where_a_linear_program_can_move_it(lw, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (rng.integers(2, 9), 6)).astype(float)
    X[:, rng.integers(6)] = rng.choice([0, 1])
    X[:, 0] = X[:, 1] * rng.choice([1, -1])
    y, intercept = rng.integers(-3, 4, len(X)), bool(seed % 2)
    centred = X - intercept * X.mean(axis=0)
    fitted = centred @ optimize.lsq_linear(centred, y, (0, 99), "bvls", tol=1e-14).x

    def least(costs):
        return optimize.linprog(costs, A_eq=centred, b_eq=fitted, bounds=(0, 99)).fun

    can_move = [-least(-unit) - least(unit) > 1e-6 for unit in np.eye(6)]
    fit = lw.ols(y, X, intercept=intercept, bounds=(0, None))
    assert_array_equal(np.isnan(fit.beta), can_move)


def test_bounds_tell_nearly_equal_columns_apart(rng):
    for _ in range(20):
        X = rng.normal(size=(50, 1)) + 1e-6 * rng.normal(size=(50, 4))
        slopes = rng.permutation([1e-3, 0.2, 0.9, 0.999])
        for fit in from_each_solver(leastwise, X @ slopes, X, bounds=(0, 1)):
            assert_allclose(fit["beta"], slopes, atol=1e-8)
