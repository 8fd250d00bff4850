"""Frames of many columns, in each library's nullable types."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from helpers import assert_same_bits, market
from numpy.testing import assert_array_equal

import leastwise as lw

KINDS = {
    "nullable": ["Float64", "Float32", "Int64", "UInt8", "boolean"],
    "Arrow": [
        "double[pyarrow]",
        "float[pyarrow]",
        "int64[pyarrow]",
        "uint8[pyarrow]",
        "bool[pyarrow]",
    ],
    "mixed": ["float64", "Float32", "int64[pyarrow]", "UInt8", "boolean"],
}


def whole_numbers(rng):
    values = rng.integers(0, [99, 99, 99, 99, 2], (60, 5)).astype(float)
    return np.where(rng.random(values.shape) < 0.05, np.nan, values)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.table])
def test_nulls_are_gaps_and_float32_is_remembered(rng, kind, convert):
    values, x = whole_numbers(rng), rng.normal(size=60)
    frame = pd.DataFrame(values, columns=list("abcde")).astype("Float64")
    frame = frame.astype(dict(zip(frame, KINDS[kind], strict=True)))
    before, data = frame.copy(), convert(frame)
    assert_same_bits(
        lw.rolling_ols(data, x, 20, min_obs=5), lw.rolling_ols(values, x, 20, min_obs=5)
    )
    assert lw.rolling_ols(x, data, 30, min_obs=9)._raw.options.float32_regressors == (1,)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("kind", KINDS)
def test_no_column_becomes_a_series(monkeypatch, rng, kind):
    frame = pd.DataFrame(whole_numbers(rng)).astype("Float64").astype(dict(enumerate(KINDS[kind])))
    monkeypatch.setattr(pd.DataFrame, "items", None)
    if kind == "nullable":
        monkeypatch.setattr(pd.DataFrame, "to_numpy", None)
    assert lw.rolling_ols(frame, np.arange(60), 20).beta.shape == (60, 5)


def test_a_polars_result_of_several_bands():
    Y, X = market(500, 200, 1, gaps=0.02)
    found = lw.rolling_beta(pl.DataFrame(Y), X[:, 0], 50, min_obs=45)
    expected = lw.rolling_beta(Y, X[:, 0], 50, min_obs=45)
    assert_array_equal(found.to_numpy(), expected)
    assert_array_equal(found.null_count().row(0), np.isnan(expected).sum(axis=0))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_nulls_of_a_long_polars_series(dtype):
    y, x = (values[:, 0].astype(dtype) for values in market(60_000, 1, 1, gaps=0.02))
    found = lw.rolling_beta(pl.Series(x), pl.Series(y, nan_to_null=True), 50, min_obs=45)
    assert_array_equal(found.to_numpy(), lw.rolling_beta(x, y, 50, min_obs=45))


def test_a_dataset_makes_no_array_for_each_variable(monkeypatch):
    """Each would take a pass over all variables."""
    (Y, X), made = market(30, 50, 1), []
    coords = {"time": pd.date_range("2020", periods=30), "source": "test"}
    data = xr.Dataset({f"v{j}": ("time", Y[:, j]) for j in range(50)}, coords)
    x, begin = xr.DataArray(X[:, 0], dims="time"), xr.DataArray.__init__
    with monkeypatch.context() as patch:
        patch.setattr(xr.DataArray, "__init__", lambda *a, **k: made.append(begin(*a, **k)))
        found = lw.rolling_beta(data, x, 10)
    assert len(made) < 50
    expected = lw.rolling_beta(Y, X[:, 0], 10)
    xr.testing.assert_identical(found, data.copy(data=dict(zip(data, expected.T, strict=True))))
