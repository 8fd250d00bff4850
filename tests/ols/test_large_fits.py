"""One large fit, which goes by blocks of rows on all threads, with no copy of its design."""

import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import assert_same_bits, paths_of, results, run_python
from numpy.testing import assert_allclose

import leastwise as lw

ROWS = 70_001


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 4)) + np.array([0, 0, 50, 0])
    y = X.sum(axis=1) + rng.normal(size=ROWS) * (1 + abs(X[:, 0]))
    weights = rng.uniform(0.5, 2, ROWS)
    y[:300], X[rng.integers(ROWS, size=99), 1], weights[-300:] = np.nan, np.nan, 0
    return y, X, weights


KEYS = np.c_[np.arange(ROWS) // 700, np.arange(ROWS) * 7919 % 61]
SPARSE = np.c_[np.arange(ROWS) // 3, np.arange(ROWS) * 7919 % 20_011]
COVARIANCES = {
    "classical": ({}, {}),
    "HC1": ({"cov": "HC1"}, {}),
    "HAC": ({"cov": "HAC", "hac_lags": 5}, {"maxlags": 5}),
    "one key": ({"cov": "cluster", "clusters": KEYS[:, 1]}, {"groups": KEYS[:, 1]}),
    "two keys": ({"cov": "cluster", "clusters": KEYS}, {"groups": KEYS}),
    "sparse pairs": ({"cov": "cluster", "clusters": SPARSE}, {"groups": SPARSE}),
}


@pytest.mark.parametrize(("options", "theirs"), COVARIANCES.values(), ids=COVARIANCES)
def test_against_statsmodels(data, options, theirs):
    y, X, weights = data
    fit = lw.ols(y, X, weights=weights, **options)
    used = np.isfinite(y + X.sum(axis=1)) & (weights > 0)
    theirs = {name: value[used] if name == "groups" else value for name, value in theirs.items()}
    model = sm.WLS(y[used], sm.add_constant(X[used]), weights[used])
    right = model.fit(cov_type=options.get("cov", "nonrobust"), cov_kwds=theirs or None)
    assert_allclose(fit.beta, right.params[1:], rtol=1e-10)
    assert_allclose(fit.coef_cov, right.cov_params(), rtol=1e-7)
    assert_allclose([fit.nobs, fit.r2, fit.sse], [right.nobs, right.rsquared, right.ssr])
    assert_allclose(fit.resid[used], right.resid, atol=1e-9)
    assert_allclose(fit.fitted[~used], fit.alpha + X[~used] @ fit.beta)
    assert np.nansum(fit.leverage) == pytest.approx(5)


@pytest.mark.parametrize(
    "options",
    [
        {"cov": "HC3"},
        COVARIANCES["two keys"][0],
        {"bounds": (0, 1)},
        {"ridge": 9},
        {"intercept": False},
    ],
)
def test_neither_a_copy_nor_threads_nor_the_layout_changes_a_bit(data, options):
    y, X, weights = data
    alone = lw.ols(y, X, weights=weights, threads=3, **options)
    assert_same_bits(lw.ols(y, np.asfortranarray(X), weights=weights, threads=1, **options), alone)
    for targets in 2, 4:  # four share a copy of the design
        whole = results(lw.ols(np.c_[(y,) * targets], X, weights=weights, **options))
        by_row = "fitted", "resid", "leverage"
        assert_same_bits(alone, {name: whole[name].take(1, int(name in by_row)) for name in whole})


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_values_are_scaled(data, scale):
    y, X, _ = data
    assert_allclose(lw.ols(y * scale, X * scale).beta_se, lw.ols(y, X).beta_se, rtol=1e-12)


@pytest.mark.parametrize("columns", [47, 48, 101])
def test_a_wide_sandwich(rng, columns):
    y, X = rng.normal(size=700), rng.normal(size=(700, columns))
    fit, right = lw.ols(y, X, cov="HC3"), sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC3")
    assert_allclose(fit.coef_cov, right.cov_params(), rtol=1e-8, atol=1e-16)
    assert_allclose(fit.leverage, right.get_influence().hat_matrix_diag)


@pytest.mark.without_core  # sanitizers keep memory that was freed
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's peak of memory")
def test_memory_does_not_grow_with_the_rows():
    added = run_python("""
        import numpy as np, leastwise as lw
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        table = np.random.default_rng(0).normal(size=(2_000_000, 4))
        before = peak()
        lw.ols(table[:, 0], table[:, 1:], cov="HC3", stats=["beta_se", "r2"], threads=2)
        print((peak() - before) * 1024 / table.nbytes)
    """)
    assert float(added) < 0.1


@pytest.mark.parametrize("has_late_gap", [False, True])
@pytest.mark.parametrize("repeats", [1, 2])
def test_effects_of_a_nearly_full_panel_on_threads(rng, has_late_gap, repeats):
    """Threads link the levels before they know of a gap. The firms' means go by hand."""
    firm, date = np.divmod(np.flatnonzero(rng.random(90_000) < 0.8).repeat(repeats), 30)
    y, x = rng.normal(size=(2, len(firm))) + np.sin(firm) + np.cos(date)
    y[-1000] = np.nan if has_late_gap else y[-1000]
    options = {"absorb": [firm, date], "cov": "cluster", "clusters": firm}
    assert "links in a table" in paths_of(lambda: lw.ols(y, x, threads=3, **options))
    fit = lw.ols(y, x, threads=3, **options)
    assert_same_bits(fit, lw.ols(y, x, threads=1, **options))
    table = pd.DataFrame(np.c_[y, x, np.eye(30)[date, 1:]])[np.isfinite(y)]
    within = (table - table.groupby(firm[np.isfinite(y)]).transform("mean")).to_numpy()
    right = sm.OLS(within[:, 0], within[:, 1:]).fit()
    assert_allclose([fit.beta, fit.sse], [right.params[0], right.ssr], rtol=1e-11)
