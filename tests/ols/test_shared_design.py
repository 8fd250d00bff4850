"""Many targets on one design that is not small. They go in the lanes, and get their own bits."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import assert_same_bits, paths_of, results
from numpy.testing import assert_allclose

import leastwise as lw

PATH = "targets in lanes on one design"
BY_ROW = ["fitted", "resid", "leverage"]
TARGETS = 43


def mixed_targets(rng, rows, regressors):
    """Ordinary targets, beside ones that need more steps or that must leave the lanes."""
    X = rng.normal(size=(rows, regressors)) + rng.choice([0, 1e3])
    Y = rng.normal(size=(rows, TARGETS)) + X.sum(axis=1, keepdims=True)
    Y[5], X[8, 0] = np.nan, np.nan
    Y[:, 1] = X[:, -1] * 3
    Y[:, 3] = 7
    Y[:, 4] = np.nan
    Y[:, 9] *= 1e100
    Y[:, 11] += 1e9
    Y[::9, 12] = np.inf
    Y[5, 17] = 1
    Y[0, 24:32] = np.nan
    return Y, X


def assert_each_is_as_alone(Y, X, **options):
    assert PATH in paths_of(lambda: lw.ols(Y, X, **options))
    whole = results(lw.ols(Y, X, threads=3, **options))
    for n in range(Y.shape[1]):
        axes = {name: int(name in BY_ROW or "by" in options) for name in whole}
        expected = {name: whole[name].take(n, axes[name]) for name in whole}
        assert_same_bits(lw.ols(Y[:, n], X, **options), expected)


@pytest.mark.parametrize(("rows", "regressors"), [(33, 14), (801, 1), (300, 29), (130, 50)])
@pytest.mark.parametrize("option", ["none", "intercept", "ones", "weights", "known", "by"])
def test_a_target_has_the_bits_that_it_has_alone(rng, rows, regressors, option):
    rows *= 2 if option == "by" else 1
    Y, X = mixed_targets(rng, rows, regressors)
    if option == "ones":
        X[:, 0] = 1
    options = {
        "intercept": {"intercept": False},
        "ones": {"intercept": False},
        "weights": {"weights": rng.choice([0, 0.3, 1, 7, 90], rows)},
        "known": {"weights": rng.uniform(1, 2, rows), "cov": "known"},
        "by": {"by": np.arange(rows) % 2},
    }
    assert_each_is_as_alone(Y, X, **options.get(option, {}))


def test_so_it_has_on_a_design_of_several_slabs(rng):
    assert_each_is_as_alone(*mixed_targets(rng, 14_001, 9))


@pytest.mark.parametrize("convert", [np.asfortranarray, np.float32, lambda Y: Y[:, ::-1]])
def test_so_it_has_in_any_layout(rng, convert):
    assert_each_is_as_alone(convert(rng.normal(size=(90, TARGETS))), rng.normal(size=(90, 20)))


def test_so_it_has_on_dates(rng):
    days = np.datetime64("2001-02-03") + np.arange(900)
    assert_each_is_as_alone(rng.normal(size=(900, TARGETS)), days)


@pytest.mark.parametrize("fault", ["singular", "huge", "wide weights", "too few"])
def test_a_design_that_is_not_ordinary_goes_the_other_way(rng, fault):
    Y, X = rng.normal(size=(60, TARGETS)), rng.normal(size=(60, 15))
    X[:, 3] = X[:, 2] if fault == "singular" else X[:, 3] * (1e200 if fault == "huge" else 1)
    options = {
        "weights": np.geomspace(1, 1e-9, 60) if fault == "wide weights" else None,
        "min_obs": 61 if fault == "too few" else None,
    }
    assert PATH not in paths_of(lambda: lw.ols(Y, X, **options))
    found = {n: v.take(40, int(n in BY_ROW)) for n, v in results(lw.ols(Y, X, **options)).items()}
    assert_same_bits(lw.ols(Y[:, 40], X, **options), found)


def test_against_statsmodels(rng):
    Y, X, weights = rng.normal(size=(300, TARGETS)), rng.normal(size=(300, 19)), rng.random(300) + 1
    fit = lw.ols(Y, X, weights=weights)
    for n in 0, 21, TARGETS - 1:
        right = sm.WLS(Y[:, n], sm.add_constant(X), weights).fit()
        assert_allclose(fit.beta[n], right.params[1:], rtol=1e-10)
        assert_allclose(fit.coef_cov[n], right.cov_params(), rtol=1e-9)
        assert_allclose([fit.r2[n], fit.r2_adj[n]], [right.rsquared, right.rsquared_adj])
        assert_allclose(fit.resid[:, n], right.resid, atol=1e-13)
