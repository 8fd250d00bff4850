"""Single fits: their values, groups, counts of rows and refusals."""

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import COVARIANCES, market, results
from numpy.testing import assert_allclose, assert_array_equal

from leastwise import Status


@pytest.mark.parametrize("errors", COVARIANCES, ids=lambda errors: errors["cov"])
def test_each_target_matches_statsmodels_on_its_own_rows(lw, rng, errors):
    Y, X = market(90, 3, gaps=0.1)
    weights, design = rng.uniform(0.5, 2, 90), sm.add_constant(X)
    fit = lw.ols(Y, X, weights=weights, **errors)
    lags = {"maxlags": errors["hac_lags"]} if "hac_lags" in errors else None
    for n, y in enumerate(Y.T):
        used = np.isfinite(y)
        model = sm.WLS(y[used], design[used], weights[used])
        theirs = model.fit(
            cov_type=errors["cov"].replace("classical", "nonrobust"), cov_kwds=lags, use_t=True
        )
        assert_allclose(fit.coef_cov[n], theirs.cov_params())
        assert_allclose(fit.pvalues()[n], theirs.pvalues)
        assert_allclose(fit.conf_int(level=0.9)[n], theirs.conf_int(0.1))
        assert_allclose([fit.r2[n], fit.r2_adj[n]], [theirs.rsquared, theirs.rsquared_adj])
        assert_allclose(fit.fitted[:, n], theirs.predict(design))
        assert_allclose(fit.resid[:, n], y - theirs.predict(design))
        assert_allclose(fit.predict(X[:4])[:, n], theirs.predict(design[:4]))
        assert_allclose(fit.leverage[used, n], np.diag(model.wexog @ model.pinv_wexog))
        assert np.isnan(fit.leverage[~used, n]).all()


@pytest.mark.parametrize("rows", [0, 2])
def test_too_few_rows(lw, rows):
    Y, X = market(rows, 1)
    fit = lw.ols(Y[:, 0], X)
    assert (fit.status, fit.nobs) == (Status.TOO_FEW, rows)
    for name in results(fit).keys() - {"status", "nobs"}:
        assert np.isnan(getattr(fit, name)).all(), name


def test_groups_are_fitted_apart_in_key_order(lw, rng):
    Y, X = market(60, 2)
    by = rng.choice(["q", "b", "m"], 60)
    fit = lw.ols(Y, X, by=by)
    assert_array_equal(fit.groups, ["b", "m", "q"])
    for number, key in enumerate(fit.groups):
        alone = lw.ols(Y[by == key], X[by == key])
        assert_allclose(fit.beta_se[number], alone.beta_se)
        assert_allclose(fit.resid[by == key], alone.resid)
    assert_allclose(fit.predict(X, by=by), fit.fitted)
    assert lw.ols(Y[:0], X[:0], by=by[:0]).beta.shape == (0, 2, 2)


def test_bad_ols_input(lw):
    Y, X = market(20)
    with pytest.raises(ValueError, match="singular must be one of"):
        lw.ols(Y, X, singular="skip")
    with pytest.raises(ValueError, match=r"X must have rows of 2 regressors.*\(3,\)"):
        lw.ols(Y, X).predict([1, 2, 3])
    with pytest.raises(ValueError, match="by=, each row's group"):
        lw.ols(Y, X, by=np.arange(20) % 2).predict(X)
    with pytest.raises(ValueError, match="by holds 5"):
        lw.ols(Y, X, by=np.arange(20) % 2).predict(X[:1], by=[5])


def test_min_obs_counts_each_fits_usable_rows(lw):
    Y, X = market(40, 5, gaps=0.2)
    by = np.arange(40) % 3
    fit = lw.ols(Y, X, by=by, min_obs=11)
    is_short = np.array([np.isfinite(Y[by == key]).sum(axis=0) < 11 for key in range(3)])
    assert 0 < is_short.sum() < is_short.size
    assert_array_equal(fit.status == Status.TOO_FEW, is_short)
    assert_array_equal(np.isnan(fit.fitted), is_short[by])
    with pytest.raises(ValueError, match="min_obs must be at least 1"):
        lw.ols(Y, X, min_obs=0)
