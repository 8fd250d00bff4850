"""p-values and intervals of many windows."""

import dask.array as da
import numpy as np
import pytest
from helpers import market
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import leastwise as lw

NEEDED = {"min_obs": 3, "stats": ["alpha_se", "beta_se", "df_resid"]}
KNOWN = {"cov": "known", "weights": 2.0}


@pytest.mark.parametrize("options", [{}, {"halflife": 9}, KNOWN], ids=["whole", "decay", "known"])
def test_they_are_scipys(options):
    Y, X = market(90, 7, 2, gaps=0.2)
    fit = lw.rolling_ols(Y, X, 20, **NEEDED, **options)
    values = np.dstack([fit.alpha, fit.beta])
    errors, df = np.dstack([fit.alpha_se, fit.beta_se]), fit.df_resid[..., None]
    spread = stats.norm() if options is KNOWN else stats.t(df)
    reach = spread.isf(0.05) * errors
    assert_allclose(fit.conf_int(level=0.9), np.stack([values - reach, values + reach], -1), 1e-9)
    assert_allclose(fit.pvalues(), 2 * spread.sf(abs(values / errors)), 1e-12)

    lazy = lw.rolling_ols(da.from_array(Y, (90, 4)), X, 20, **NEEDED, **options)
    for found, expected in (lazy.conf_int(), fit.conf_int()), (lazy.pvalues(), fit.pvalues()):
        assert isinstance(found, da.Array)
        assert_array_equal(found.compute(), expected)


@pytest.mark.parametrize(("gaps", "options"), [(0.1, {}), (0, {"halflife": 9})])
def test_each_distinct_quantile_is_found_once(monkeypatch, gaps, options):
    fit = lw.rolling_ols(*market(90, 50, 1, gaps), 20, **NEEDED, **options)
    sizes, quantile = [], special.stdtrit
    monkeypatch.setattr(special, "stdtrit", lambda df, p: sizes.append(df.size) or quantile(df, p))
    fit.conf_int()
    assert sum(sizes) <= 90


@pytest.mark.parametrize(("options", "unused"), [({}, "ndtr"), (KNOWN, "stdtr")])
def test_p_values_take_one_distribution(monkeypatch, options, unused):
    monkeypatch.setattr(special, unused, None)
    assert lw.rolling_ols(*market(), 20, **NEEDED, **options).pvalues().shape == (120, 11, 3)
