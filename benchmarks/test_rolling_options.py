"""What one more argument costs, over the same call without it. Times are for one window."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import ORDINARY, OURS, case, libraries, one_case, table
from .workloads import MIN_OBS, ROWS, WINDOW, label, market

pytestmark = [table("Cost of options", against=[ORDINARY]), libraries(OURS, ORDINARY)]

ERRORS = {"stats": ["beta_se"]}
HAC_6 = {"cov": "HAC", "hac_lags": 6}
HAC_60 = {"cov": "HAC", "hac_lags": 60}
TAPER = {"window_weights": np.linspace(0.1, 1, WINDOW)}
NO_INTERCEPT = {"intercept": False}
STYLE = {"bounds": (0, 1), "constraints": (np.ones(5), 1)}


def checked_fit(y, X, options):
    """The call to time, once its results have matched the reference's in two windows."""
    options = {"window": WINDOW, "min_obs": MIN_OBS} | options
    call = partial(lw.rolling_ols, y, X, **options)
    rows = [WINDOW + 7, ROWS - 1]
    expected = lw.reference.rolling_ols(y[:, :2], X, at=rows, **options)
    fit = call()
    for name in ("beta", "beta_se", "r2", "condition_number"):
        if hasattr(expected, name):
            found = getattr(fit, name)[rows, :2]
            assert_allclose(found, getattr(expected, name), rtol=1e-7, atol=1e-14)
    return call


def option(name, regressors, gaps, added, usual=None, at_most=None):
    """Both sides get the arguments in `usual`, and only one gets those in `added`."""
    title = f"{name}, {label(regressors, gaps)}"
    return case(title, regressors, gaps, added, usual or {}, at_most=at_most)


@pytest.mark.parametrize(
    ("regressors", "gaps", "added", "usual"),
    [
        option("HC1", 1, False, {"cov": "HC1"}, ERRORS, at_most=12),
        option("HC1", 1, True, {"cov": "HC1"}, ERRORS, at_most=12),
        option("HC1", 3, False, {"cov": "HC1"}, ERRORS, at_most=12),
        option("HC1", 3, True, {"cov": "HC1"}, ERRORS, at_most=12),
        option("HC3", 1, False, {"cov": "HC3"}, ERRORS, at_most=20),
        option("HC3", 3, True, {"cov": "HC3"}, ERRORS, at_most=20),
        option("HAC, 6 lags", 1, False, HAC_6, ERRORS, at_most=30),
        option("HAC, 6 lags", 3, True, HAC_6, ERRORS, at_most=30),
        option("HAC, 60 lags", 1, False, HAC_60, ERRORS),
        option("HAC, 60 lags", 3, True, HAC_60, ERRORS),
        option("window_weights", 1, False, TAPER, at_most=25),
        option("window_weights", 1, True, TAPER),
        option("window_weights", 3, True, TAPER, at_most=80),
        option('stats="all"', 3, True, {"stats": "all"}, at_most=10),
    ],
)
def test_errors_and_weights(measure, shared, library, regressors, gaps, added, usual):
    y, X = shared(market, regressors, gaps)
    options = usual | added if library == OURS else usual
    measure(checked_fit(y, X, options), y.size, "window")


@one_case("a dependent column, K = 3, gaps", at_most=6)
def test_dependent_column(measure, shared, library):
    y, X = shared(market, 3, gaps=True)
    if library == OURS:
        X = np.column_stack([X[:, :2], X[:, 0] - 2 * X[:, 1]])
    measure(checked_fit(y, X, {}), y.size, "window")


@pytest.mark.parametrize(
    ("regressors", "gaps", "added", "usual"),
    [
        option("r2 without an intercept", 1, False, {"stats": ["r2"]}, NO_INTERCEPT, at_most=2.5),
        option("r2 without an intercept", 3, True, {"stats": ["r2"]}, NO_INTERCEPT, at_most=2.5),
        option("bounds of (0, 1) that sum to one", 5, False, STYLE, at_most=60),
        option("bounds of (0, 1) that sum to one", 5, True, STYLE, at_most=60),
        option("resid_skew", 1, False, {"stats": ["resid_skew"]}),
        option("resid_skew", 3, True, {"stats": ["resid_skew"]}),
    ],
)
def test_other_options(measure, shared, library, regressors, gaps, added, usual):
    y, X = shared(market, regressors, gaps)
    options = usual | added if library == OURS else usual
    measure(checked_fit(y, X, options), y.size, "window")
