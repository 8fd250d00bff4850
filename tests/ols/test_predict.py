"""`predict` gives a value only where the fit determines one."""

import numpy as np
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from random_cases import Case, seeds

import leastwise


@seeds
def test_predict_on_the_fits_own_rows_is_fitted_or_nan(lw, seed):
    case = Case(seed)
    case.X *= 10.0 ** case.rng.integers(-6, 7, case.X.shape[1])
    singular = "nan" if "bounds" in case.options else case.choose("nan", "min_norm")
    fit = case.fit(lw.ols, singular=singular)
    found = fit.predict(case.X, by=case.by)
    assert np.isfinite(found).mean() > 0.9
    atol = 1e-7 * np.nanmax(abs(fit.fitted))
    assert_allclose(np.where(np.isnan(found), fit.fitted, found), fit.fitted, rtol=0, atol=atol)


def test_predict_knows_each_groups_and_each_targets_dependence(lw, rng):
    X, by = np.eye(4)[[0, 1, 2, 0, 1, 2, 0, 1, 1, 2, 3, 3]], np.repeat([0, 1], 6)
    Y = np.c_[X @ [1, 2, 3, 4], X @ [5, 6, 7, 8], X @ [1, 2, 3, 4]]
    Y[[2, 5], 1] = nan
    fit = lw.ols(np.tile(Y, 3), X, intercept=False, by=by)
    expected = np.tile([[3, nan, 3], [nan] * 3, [4, 8, 4]], 3)
    assert_allclose(fit.predict(np.eye(4)[[2, 3, 3]], by=[0, 0, 1]), expected)


def test_rows_in_packs_are_as_they_are_alone(rng):
    X = rng.normal(size=(50, 2)) + 1e6
    fit, curve = leastwise.ols(rng.normal(size=(50, 3)), X), leastwise.fit_polynomial(*X.T, 4)
    X[7, 0] = np.inf
    assert_array_equal(fit.predict(X), [fit.predict(row) for row in X])
    assert_array_equal(curve(X[:, 0]), [curve(x) for x in X[:, 0]])
