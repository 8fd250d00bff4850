"""Keys of groups and clusters as tables really hold them."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_same_bits, market
from numpy.testing import assert_allclose, assert_array_equal
from samples import HOLE, T

import leastwise

KEYS = np.arange(60, dtype=np.int64) % 3
BLANK = np.isin(np.arange(60), [0, 17, 59])
WITH_NULLS = {
    "floats": np.where(BLANK, np.nan, KEYS),
    "masked": np.ma.masked_array(KEYS, BLANK),
    "objects": [
        None if is_blank else "abc"[key] for key, is_blank in zip(KEYS, BLANK, strict=True)
    ],
    "pandas": pd.Series(KEYS, dtype="Int64").mask(BLANK),
    "categories": pd.Series(KEYS, dtype="category").mask(BLANK),
    "polars": pl.Series(KEYS).cast(pl.String).scatter([0, 17, 59], None),
    "arrow": pa.array(KEYS, pa.timestamp("s", "Asia/Tokyo"), mask=BLANK),
    "one of two": pd.DataFrame({"same": 1, "key": np.where(BLANK, np.nan, KEYS)}),
}


@pytest.fixture
def gapped():
    """Each blank row is left out for another reason."""
    (y, X), weights = market(60, 2), np.ones(60)
    y[0], X[17, 1], weights[59] = np.nan, np.inf, 0
    return y, X, weights


@pytest.mark.parametrize("by", WITH_NULLS.values(), ids=WITH_NULLS)
def test_a_null_group_in_rows_that_are_left_out(lw, gapped, by):
    y, X, weights = gapped
    for options in {}, {"cov": "HAC", "hac_lags": 2}:
        fit = lw.ols(y, X, weights=weights, by=by, **options)
        expected = lw.ols(y[~BLANK], X[~BLANK], by=KEYS[~BLANK], **options)
        assert len(fit.groups) == 3
        assert_allclose(fit.beta_se, expected.beta_se)
        assert_allclose(fit.resid[~BLANK], expected.resid)
        assert np.isnan(fit.fitted[BLANK]).all()
        assert_allclose(fit.predict(X, by=by), fit.fitted)
        assert np.isnan(fit.predict_interval(X, by=by)[BLANK]).all()
    rolled = lw.rolling_ols(y, X, 9, weights=weights, by=by, stats="all")
    expected = lw.rolling_ols(y[~BLANK], X[~BLANK], 9, by=KEYS[~BLANK], stats="all")
    assert_allclose(rolled.beta[~BLANK], expected.beta)
    assert (rolled.status[BLANK] == leastwise.Status.TOO_FEW).all()
    assert len(rolled.to_frame()) == 120
    ends = lw.rolling_ols(y, X, 9, weights=weights, by=by, time=np.arange(60), at="100i").rows
    assert ends.tolist() == [56, 57, 58]


@pytest.mark.parametrize("name", [name for name in WITH_NULLS if name != "one of two"])
def test_a_null_cluster_in_rows_that_are_left_out(lw, gapped, name):
    y, X, weights = gapped
    other = np.arange(60) % 7
    for ours, clean in (WITH_NULLS[name], KEYS), ([WITH_NULLS[name], other], [KEYS, other]):
        found, expected = (
            lw.ols(y, X, weights=weights, cov="cluster", clusters=keys) for keys in (ours, clean)
        )
        assert_allclose(found.coef_cov, expected.coef_cov)


def test_null_keys_lazily_and_in_a_query(gapped):
    y, X, weights = gapped
    by = WITH_NULLS["floats"]
    expected = leastwise.ols(y, X, weights=weights, by=by)
    assert_same_bits(leastwise.ols(da.from_array(y), X, weights=weights, by=by), expected)
    table = pl.DataFrame(X, ["p", "q"]).with_columns(y=y[:, 0], w=weights, by=by)
    alpha = leastwise.ols(pl.col("y"), ["p", "q"], weights="w", by="by").struct["alpha"]
    assert_array_equal(
        table.select(alpha)["alpha"], np.where(BLANK, np.nan, expected.alpha[KEYS, 0])
    )


def test_a_null_key_in_a_row_that_one_target_uses_is_refused(gapped):
    y, X, weights = gapped
    y[0, 1] = 1
    for name, options in ("by", {}), ("clusters", {"cov": "cluster"}):
        with pytest.raises(ValueError, match=f"{name} is null in row 0"):
            leastwise.ols(y, X, weights=weights, **{name: WITH_NULLS["floats"]}, **options)


@pytest.mark.parametrize("wrap", [pd.Series, pl.Series, pa.array, np.asarray])
def test_a_list_of_columns_is_several_keys(wrap):
    (y, X), halves = market(60, 1), np.arange(60) // 30
    by, joined = [wrap(halves), wrap(KEYS)], 3 * halves + KEYS
    fit = leastwise.ols(y, X, by=by)
    assert len(fit.groups) == 6
    assert_same_bits(fit, leastwise.ols(y, X, by=joined))
    assert_allclose(fit.predict(X, by=by), fit.fitted)
    rolled = leastwise.rolling_ols(y, X, 5, by=tuple(by))
    assert_same_bits(rolled, leastwise.rolling_ols(y, X, 5, by=joined))


def test_the_columns_of_a_list_are_checked_and_may_be_levels():
    y = pd.Series(market(60, 1)[0][:, 0], pd.Index(np.arange(60) // 30, name="half"))
    keys = pd.Series(KEYS, y.index, name="key")
    assert leastwise.ols(y, None, by=["half", keys]).alpha.index.names == ["half", "key"]
    with pytest.raises(ValueError, match="index of by differs"):
        leastwise.ols(y, None, by=[keys, keys[::-1]])
    with pytest.raises(ValueError, match="each of y's 60 rows, not 59"):
        leastwise.ols(y, None, by=[KEYS, KEYS[1:]])


def keys_with_a_null():
    letters = np.where(HOLE, None, list("abc") * 4)
    if hasattr(pa, "string_view"):  # in which Polars hands its categories over
        yield pa.table(pl.DataFrame({"k": letters.tolist()}, {"k": pl.Categorical}))
    yield pl.Series(letters.tolist(), dtype=pl.Enum(list("abc"))).to_arrow()
    for null in (
        (None, np.nan, pd.NA) if hasattr(getattr(np, "dtypes", None), "StringDType") else ()
    ):
        yield np.array(
            [letter or null for letter in letters], np.dtypes.StringDType(na_object=null)
        )


@pytest.mark.parametrize("keys", list(keys_with_a_null()))
def test_keys_from_other_libraries(keys):
    fit = leastwise.ols(np.where(HOLE, np.nan, T), None, by=keys)
    assert (list(fit.groups), list(fit.nobs)) == (list("abc"), [4, 4, 3])


def test_keys_as_lists(lw):
    fit = lw.ols([1, 2, 6], None, absorb=[["a", "a", "b"], [0, 0, 0]])
    assert_allclose(fit.resid, [-0.5, 0.5, 0], atol=1e-14)
    assert lw.ols([1, 2, 6], None, absorb=["a", "a", "b"]).rank == 2
    assert_allclose(lw.ols([1, 2, 6], None, by=[["a", "a", "b"], [0, 0, 0]]).alpha, [1.5, 6])
    clustered = lw.ols([1, 2, 6], None, cov="cluster", clusters=[[0, 1, 2], [0, 1, 2]])
    assert_allclose(clustered.alpha_se, np.std([1, 2, 6], ddof=1) / 3**0.5)
