"""Masks, units, nulls and wide integers reach the fit, or are refused."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from helpers import assert_same_bits
from numpy.testing import assert_allclose, assert_array_equal
from samples import HOLE, T, WithUnit

import leastwise


class Variable:
    """As netCDF4's."""

    def __init__(self, values, mask):
        self.values = np.ma.array(np.where(mask, -999, values), mask=mask)

    def __array__(self, dtype=None, copy=None):
        return self.values


def test_a_mask_that_an_array_method_returns(lw):
    y = Variable(2 * T, HOLE)
    assert (lw.ols(y, T).nobs, lw.ols(2 * T, Variable(T, HOLE)).nobs) == (11, 11)
    assert_allclose(lw.rolling_beta(y, T, 4, min_obs=3)[3:], 2)
    assert lw.ols([1, 2], [Variable([1, 2], [False, True]), [3, 4]], ridge=1).nobs == 1
    assert_array_equal(np.isnan(lw.ols(2 * T, T).predict(Variable(T, HOLE))), HOLE)
    assert np.isnan(lw.lstsq(T[:, None], y)[0]).all()
    with pytest.raises(ValueError, match="by is null in row 5"):
        lw.ols(T, T, by=Variable(T // 6, HOLE))
    with pytest.raises(ValueError, match="masked"):
        leastwise.scipy.lstsq(T[:, None], y)


def test_an_array_with_its_own_arithmetic_is_refused(lw):
    special, fit = T.view(WithUnit), lw.ols(T, T)
    for call in [
        lambda: lw.ols(special, T),
        lambda: lw.ols(T, {"x": special}),
        lambda: lw.ols(T[:2], [special, special]),
        lambda: lw.ols(T, T, weights=special),
        lambda: lw.rolling_beta(T, special, 3),
        lambda: lw.rolling_beta(T, T, 3, time=special),
        lambda: lw.fit_polynomial(T, T, 1)(special),
        lambda: lw.RollingStream(3).update(special, 1.0),
        lambda: fit.predict(special),
    ]:
        with pytest.raises(TypeError, match="WithUnit, whose units or mask"):
            call()
    assert_allclose(lw.ols(T[:2], [da.ones(1), da.zeros(1)]).beta, [-1])


def test_such_an_array_is_refused_inside_xarray_too(lw):
    wrapped = xr.DataArray(T.view(WithUnit))
    if not isinstance(wrapped.data, WithUnit):
        pytest.skip("this xarray makes it a plain array itself")
    with pytest.raises(TypeError, match="WithUnit, whose units or mask"):
        lw.ols(wrapped, T)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("hold", [pa.array, lambda keys: keys.dictionary_encode(), pl.from_arrow])
def test_wide_integers_beside_a_null(hold, dtype):
    keys = hold(pa.array(2**62 + np.arange(12, dtype=dtype) % 3, mask=HOLE))
    y = pd.Series(np.where(HOLE, np.nan, T))
    assert list(leastwise.ols(y, T, by=keys).groups) == [2**62, 2**62 + 1, 2**62 + 2]
    assert leastwise.ols(T, T**2, absorb=keys).rank == 4
    groups = leastwise.rolling_ols(y, T, 2, by=keys).to_frame()["group"]
    assert (groups[4], pd.isna(groups[5])) == (2**62 + 1, True)


def test_one_weight_for_all_rows(lw):
    y, each = T**2, np.full(12, 4.0)
    for one in 4, np.float32(4), xr.DataArray(4.0):
        assert_same_bits(
            lw.ols(y, T, weights=one, cov="known"), lw.ols(y, T, weights=each, cov="known")
        )
    rolling = lw.rolling_ols(y, T, 5, weights=each, stats="all")
    assert_same_bits(lw.rolling_ols(y, T, 5, weights=4, stats="all"), rolling)
    assert_allclose(
        lw.rolling_ols(da.from_array(y), T, 5, weights=4, stats=["sse"]).sse, rolling.sse
    )
    assert_allclose(lw.RollingStream(5, stats=["sse"]).extend(y, T, 4).sse, rolling.sse)
    assert_allclose(lw.fit_polynomial(T, y, 1, weights=4, cov="known").params_se[1], 0.5 / 143**0.5)
    assert_allclose(lw.lstsq(T[:, None], y, weights=4)[1], 4 * lw.lstsq(T[:, None], y)[1])
    query = lw.ols(pl.col("y"), "x", weights=4).struct["sse"]
    assert_allclose(pl.DataFrame({"y": y, "x": T}).select(query).item(), 4 * lw.ols(y, T).sse)
    with pytest.raises(ValueError, match="weights must be finite and not negative"):
        lw.ols(y, T, weights=-1)
