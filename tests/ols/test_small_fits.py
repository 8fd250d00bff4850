"""Small fits, which go in the lanes: each is right, and depends on no other."""

import numpy as np
import pytest
import statsmodels.api as sm
from exact import exact_fit, exact_robust_errors, worst_digits
from helpers import assert_close, assert_same_bits, paths_of, results
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw

BY_ROW = ["fitted", "resid", "leverage"]


def uneven_groups(seed):
    """Ordinary groups beside ones that must leave the lanes, or that are too long for them."""
    rng = np.random.default_rng(seed)
    sizes = rng.permutation(np.r_[1, 2, 900, rng.integers(3, 100, 20)])
    group = np.arange(len(sizes)).repeat(sizes)
    X = rng.normal(size=(len(group), rng.choice([1, 2, 3, 5, 11]))) + rng.choice([0, 1e4])
    y = X.sum(axis=1) + rng.normal(size=len(group))
    X[group == 3, -1] = 2
    X[group == 4] *= 1e100
    y[group == 5] = 7
    y[group == 6] = np.nan
    X[group == 7, 0] = np.arange(sizes[7]) == 0
    y[rng.random(len(y)) < 0.1] = np.nan
    X[rng.random(X.shape) < 0.01] = np.inf
    weights = rng.choice([0, 1, 2.5, 1e6], len(y)) if seed % 2 else None
    order = rng.permutation(len(y)) if seed % 3 == 0 else slice(None)
    return y[order], X[order], group[order], None if weights is None else weights[order]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("cov", ["classical", "HC1", "HC3", "HAC", "HAC on times", "cluster"])
def test_a_group_has_the_bits_that_it_has_alone(seed, cov):
    y, X, group, weights = uneven_groups(seed)
    options = {"cov": cov.split()[0], "intercept": seed % 4 != 1}
    if "HAC" in cov:
        options["hac_lags"] = seed
    keys = np.random.default_rng(seed).integers(40, size=len(y))
    name_of_keys = {"HAC on times": "time", "cluster": "clusters"}.get(cov)
    by_row = {name_of_keys: keys} if name_of_keys else {}
    if weights is not None:
        by_row["weights"] = weights
    whole = results(lw.ols(y, X, by=group, **by_row, **options))
    for key in range(group.max() + 1):
        rows = group == key
        own = {name: values[rows] for name, values in by_row.items()}
        expected = {name: whole[name][rows if name in BY_ROW else key] for name in whole}
        assert_same_bits(lw.ols(y[rows], X[rows], **own, **options), expected)


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize("own_x", [False, True])
def test_a_target_has_the_bits_that_it_has_alone(rng, gaps, own_x):
    Y = np.where(rng.random((70, 27)) < gaps, np.nan, rng.normal(size=(70, 27)))
    X = rng.normal(size=(70, 27 if own_x else 1, 3))
    whole = results(lw.ols(Y, X if own_x else X[:, 0], cov="HC2"))
    for n in range(27):
        expected = {name: whole[name].take(n, int(name in BY_ROW)) for name in whole}
        assert_same_bits(lw.ols(Y[:, n], X[:, n * own_x], cov="HC2"), expected)


@pytest.mark.parametrize("cov", ["classical", "HC0", "HC1", "HC2", "HC3"])
@pytest.mark.parametrize("columns", ["intercept", "ones", "neither"])
def test_groups_against_statsmodels(rng, cov, columns):
    group = np.arange(10).repeat(rng.integers(9, 70, 10))
    X, (y, weights) = rng.normal(size=(len(group), 3)), rng.uniform(0.1, 3, (2, len(group)))
    design = X if columns == "neither" else sm.add_constant(X)
    given = X if columns == "intercept" else design
    fit = lw.ols(y, given, intercept=columns == "intercept", weights=weights, by=group, cov=cov)
    for key in range(10):
        rows = group == key
        right = sm.WLS(y[rows], design[rows], weights[rows])
        right = right.fit(cov_type="nonrobust" if cov == "classical" else cov)
        assert_allclose(fit.beta[key, -3:], right.params[-3:], rtol=1e-10)
        assert_allclose(fit.coef_cov[key], right.cov_params(), rtol=1e-9)
        assert_allclose([fit.r2[key], fit.r2_adj[key]], [right.rsquared, right.rsquared_adj])
        assert_allclose(fit.test().statistic[key], np.ravel(right.fvalue)[0])
        assert_allclose(fit.resid[rows], right.resid, atol=1e-13)
        units = right.model.wexog / np.linalg.norm(right.model.wexog, axis=0)
        assert_allclose(fit.condition_number[key], np.linalg.cond(units), rtol=1e-12)


@pytest.mark.parametrize("kind", ["HAC", "hac-groupsum", "cluster"])
@pytest.mark.parametrize("lags", [0, 3, 30])
def test_sums_over_rows_in_groups_with_gaps_against_statsmodels(rng, kind, lags):
    group = np.arange(11).repeat(rng.integers(25, 70, 11))
    X, y = rng.normal(size=(len(group), 2)), rng.normal(size=len(group))
    y[rng.random(len(y)) < 0.15] = np.nan
    keys = rng.integers(12, size=len(y))
    options = {
        "HAC": {"cov": "HAC", "hac_lags": lags},
        "hac-groupsum": {"cov": "HAC", "hac_lags": min(lags, 5), "time": keys},
        "cluster": {"cov": "cluster", "clusters": keys},
    }[kind]
    paths = paths_of(lambda: lw.ols(y, X, by=group, **options))
    assert "fits in lanes" in paths
    assert "fits that leave the lanes" not in paths
    fit = lw.ols(y, X, by=group, **options)
    for key in range(11):
        rows = (group == key) & np.isfinite(y)
        codes = np.unique(keys[rows], return_inverse=True)[1]
        keywords = {
            "HAC": {"maxlags": lags},
            "hac-groupsum": {"maxlags": min(lags, 5), "time": codes, "use_correction": False},
            "cluster": {"groups": codes},
        }[kind]
        right = sm.OLS(y[rows], sm.add_constant(X[rows])).fit(cov_type=kind, cov_kwds=keywords)
        assert_allclose(fit.coef_cov[key], right.cov_params(), rtol=1e-9)
        assert_allclose(fit.test([0, 1, -1]).se[key], right.t_test([0, 1, -1]).sd[0, 0])


@pytest.mark.parametrize(("level", "alpha"), [(0, 0), (1e5, 1)])
def test_the_lanes_refine_to_the_last_digit(rng, level, alpha):
    """At that level double-double resolves alpha to 3e-20, so one near 0 has no last digit."""
    X = rng.uniform(1, 3, (40, 1)) ** np.arange(1, 5) + level
    noise = rng.normal(size=(40, 9)) * np.geomspace(1e-12, 1e4, 9)
    Y = (alpha + X @ [1, -2, 3, 0.5])[:, None] + noise
    fit = lw.ols(Y, X)
    for n in range(9):
        exact = exact_fit(Y[:, n], X)
        assert worst_digits(np.r_[fit.alpha[n], fit.beta[n]], exact.coefficients) >= 15.5
        assert_allclose(fit.sigma[n], exact.sigma, rtol=1e-14)


@pytest.mark.parametrize("rows", [40, 1000])
def test_a_robust_error_keeps_its_digits_beside_far_noisier_rows(rng, rows):
    """The intercept is the mean of the quiet rows, so its variance cancels in the meat."""
    is_loud = np.arange(rows) % 2 * 1.0
    y = rng.normal(size=rows) * 1e6**is_loud
    fit = lw.ols(y, is_loud, cov="HC0")
    exact = exact_robust_errors(y, is_loud[:, None], "HC0")
    assert_allclose([fit.alpha_se, fit.beta_se], exact, rtol=1e-9)


def test_rows_outside_the_fit_are_predicted(rng):
    Y, X = rng.normal(size=(30, 9)) + 1e6, rng.normal(size=(30, 2))
    weights = np.arange(30) % 7
    Y[3], Y[7], X[5] = np.nan, 1e20, np.nan
    fit = lw.ols(Y, X, weights=weights)
    assert_close(fit, lw.reference.ols(Y, X, weights=weights), 1e-8)
    assert_array_equal(fit.fitted[[3, 7]], fit.predict(X[[3, 7]]))
