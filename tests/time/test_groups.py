"""Groups, and the levels of an index as time and groups."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import leastwise


@pytest.fixture
def long(rng):
    index = pd.MultiIndex.from_product(
        [pd.date_range("2020-01-01", periods=12), ["p", "q"]], names=["date", "asset"]
    )
    return pd.DataFrame(rng.normal(size=(24, 2)), index, ["y", "x"])


def test_index_levels_serve_as_time_and_groups(lw, long):
    found = lw.rolling_beta(long["y"], long["x"], "5d", min_obs=3, by="asset")
    expected = lw.rolling_beta(long["y"].unstack(), long["x"].unstack(), 5, min_obs=3)
    pd.testing.assert_frame_equal(found.unstack(), expected)


def test_an_index_that_would_mix_or_reverse_rows_is_refused(lw, long):
    for table, options, message in (
        (long, {}, "MultiIndex.*by="),
        (long.droplevel("asset"), {}, "repeats the date 2020-01-01.*by="),
        (long[::-1], {"by": "asset"}, "row 2.*sort"),
        (long.xs("p", level="asset")[::-1], {}, "sort"),
        (
            long[:2].set_axis(pd.to_datetime(["2020-01-01", None])),
            {},
            "date index is null in row 1",
        ),
    ):
        with pytest.raises(ValueError, match=message):
            lw.rolling_beta(table["y"], table["x"], 5, **options)


KEYS = np.array([30, -4, 30, 7, -4, 7, 30, 30])
NAMES = [{-4: "a", 7: "b", 30: "c"}[key] for key in KEYS]


@pytest.mark.parametrize(
    "by",
    [
        KEYS.astype("i1") * 4,
        KEYS * 10**15,
        KEYS / 3,
        KEYS.astype("datetime64[D]"),
        NAMES,
        np.array(NAMES),
        pd.Series(NAMES),
        pd.Categorical(NAMES, ["unused", "a", "b", "c"]),
        pd.Series(KEYS, dtype="Int64"),
        pd.Series(NAMES, dtype="string[pyarrow]"),
        pd.MultiIndex.from_arrays([NAMES, KEYS]),
        pl.Series(NAMES),
        pl.Series(NAMES, dtype=pl.Categorical),
        pl.Series(KEYS).cast(pl.Date),
        pl.Series(KEYS).cast(pl.Int128),
    ],
)
def test_keys_of_any_type_sort_into_groups(by):
    fit = leastwise.ols(KEYS, np.empty((8, 0)), by=by)
    assert_allclose(fit.alpha, [-4, 7, 30])
    assert list(fit.groups) == [by[1], by[3], by[0]]


def test_more_groups_than_sixteen_bits_can_number(rng):
    by = rng.permutation(np.arange(70_000).repeat(2))
    x = rng.normal(size=len(by))
    slopes = leastwise.rolling_beta(x * by, x, 2, by=by, time=rng.permutation(len(by)))
    assert np.isfinite(slopes).sum() == 70_000
    assert_allclose(slopes[np.isfinite(slopes)], by[np.isfinite(slopes)], rtol=1e-8)


@pytest.mark.parametrize(
    "keys",
    [
        pd.Series([1, 1, None], dtype="Int64"),
        pd.Categorical(["a", "a", None]),
        pl.Series([1, 1, None]),
        pl.Series([1, 1, np.nan], strict=False),
        np.ma.array([1, 1, 1], mask=[0, 0, 1]),
    ],
)
@pytest.mark.parametrize("name", ["by", "time"])
def test_a_null_key_is_named(lw, keys, name):
    with pytest.raises(ValueError, match=f"{name} is null in row 2"):
        lw.rolling_beta([1, 2, 3], [1, 2, 4], 2, **{name: keys})


def test_empty_tables_and_no_rows_kept(lw):
    empty = {"time": np.array([], "datetime64[D]"), "by": [], "at": "1mo"}
    assert lw.rolling_ols([], [], "3mo", min_obs=2, stats="all", **empty).beta.shape == (0,)
    assert lw.rolling_ols([1, 2], [3, 5], 2, stats="all", at=[]).beta.shape == (0,)
