"""Many targets: shared factors, layouts, and results that are found when they are read."""

import pickle

import numpy as np
import pytest
from helpers import assert_same_bits, market, pick, results
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

import leastwise


def test_targets_with_the_same_gaps_share_a_factor_and_not_a_result(lw):
    Y, X = market(40, 6)
    Y[3, 2:4] = Y[:, 4] = nan
    whole = lw.ols(Y, X)
    for n in range(6):
        assert_array_equal(whole.leverage[:, n], lw.ols(Y[:, n], X).leverage)
        assert_array_equal(whole.beta_se[n], lw.ols(Y[:, n], X).beta_se)


@pytest.mark.parametrize("errors", [{}, {"cov": "HC1"}, {"cov": "HAC", "hac_lags": 2}])
def test_a_covariance_larger_than_the_data_is_found_when_it_is_read(lw, errors):
    Y, X = market(60, 90, 30, gaps=0.002)
    alone = [lw.ols(Y[:, n], X, **errors) for n in (0, 89)]
    fit = lw.ols(Y, X, **errors)
    saved = pickle.dumps(fit)
    Y[:], X[:] = 0, 0
    assert len(saved) < 90 * 31**2 * 8 / 2
    for copy in fit, pickle.loads(saved):
        assert_allclose(copy.beta_se[[0, 89]], [one.beta_se for one in alone], rtol=1e-13)
        assert_array_equal(copy.coef_cov[[0, 89]], [one.coef_cov for one in alone])


def test_neighbouring_targets_in_any_layout():
    Y, X = market(21, 70, gaps=0.1)
    by = np.arange(21) % 2
    for y in Y, Y[:, ::-1], Y[::-1].astype(np.float32), np.broadcast_to(Y[:, :1], Y.shape):
        assert_same_bits(
            leastwise.ols(y, X, by=by), leastwise.ols(np.array(y, float, order="F"), X, by=by)
        )


@pytest.mark.parametrize("by", [None, np.arange(300) % 2])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_rows_of_a_large_fit_are_found_when_they_are_read(by, dtype):
    Y, X = market(300, 4000)
    Y[:, ::3], Y[:, 100:900], Y[::7, 1::50] = np.nan, np.nan, np.inf
    Y, some = Y.astype(dtype), [0, 1, 2, 3, 500, 2000, 2001, 3998, 3999]
    fit, expected = leastwise.ols(Y, X, by=by, threads=3), leastwise.ols(Y[:, some], X, by=by)
    assert "resid" not in fit._raw.arrays
    Y[:], X[:] = 0, 0
    found = results(pickle.loads(pickle.dumps(fit)))
    for name, values in pick(expected, ...).items():
        axis = int(by is not None or name in ("fitted", "resid", "leverage"))
        assert_array_equal(found[name].take(some, axis), values, name)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intercept": False},
        {"cov": "known", "weights": 1 + np.arange(80) % 3},
        {"by": np.arange(80) % 2},
        {"constraints": (np.ones(30), 1)},
        {"singular": "min_norm"},
    ],
    ids=str,
)
def test_targets_with_one_design_share_its_root_in_tests_and_intervals(options):
    Y, X = market(80, 200, 30)
    Y[:, 5], X[9] = nan, nan
    X[:, 29] = X[:, 28] if "singular" in options else 1 if "intercept" in options else X[:, 29]
    fit, few = leastwise.ols(Y, X, **options), leastwise.ols(Y[:, :7], X, **options)
    contrasts = np.eye(few.coef_cov.shape[-1])[[1, 2, -1]]
    for R in contrasts[0], contrasts[:2], contrasts, *[None] * ("constraints" not in options):
        for found, expected in zip(fit.test(R), few.test(R), strict=True):
            assert_allclose(found.take(range(7), int("by" in options)), expected, rtol=1e-10)
    assert "root" not in fit._raw.arrays
    new = {"X": X[:12], "by": options["by"][:12]} if "by" in options else {"X": X[:12]}
    assert_allclose(fit.predict_interval(**new)[:, :7], few.predict_interval(**new), rtol=1e-10)
    assert ("root" in fit._raw.arrays) == ("singular" in options)
    Y[3, 0] = nan
    gapped, alone = leastwise.ols(Y, X, **options), leastwise.ols(Y[:, 0], X, **options)
    assert_allclose(gapped.test(contrasts[0]).se[..., 0], alone.test(contrasts[0]).se)
