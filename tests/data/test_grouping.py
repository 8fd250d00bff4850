"""Keys of every kind make the groups that Python's own dictionaries and sorting do."""

import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import leastwise as lw
from leastwise._native import core

ROWS, GROUPS = 40_000, 300  # several tasks for each pass


def texts(ids):
    """Of every length around the limits of 12 and 15 bytes, and differing only at either end."""
    words = {key: f"{key % 7}{'-' * (key % 23)}{key // 7}" for key in range(GROUPS)}
    words |= {0: "", 1: "é", 2: "ā", 3: "\x01\x01", 4: "𝄞", 5: "é" * 9, 6: "é" * 8 + "e"}
    return [words[key] for key in ids.tolist()]


def copies(items):
    """Equal objects that are not the same."""
    return np.array([pickle.loads(pickle.dumps(item)) for item in items], object)


def in_chunks(values, kind):
    whole = pa.array(["spare", *values], kind)
    return pa.chunked_array([whole[1:1], whole[1:1000], whole[1000:1001], whole[1001:]])


def days(ids):
    return (ids * 3).astype("datetime64[D]")


def signed_zeros(ids):
    return np.where(np.arange(len(ids)) % 2, 1.0, -1.0) ** (ids == 0) * ids


KINDS = {
    "sparse integers": lambda ids: ids * 2**54 - 2**62,
    "unsigned": lambda ids: (ids.astype("u8") * np.uint64(2**55)) + np.uint64(2**62),
    "16 bits, strided": lambda ids: np.repeat(ids.astype("i2") - 100, 2)[::2],
    "big-endian": lambda ids: ids.astype(">i4"),
    "backwards in memory": lambda ids: ids[::-1].copy()[::-1],
    "signed zeros": signed_zeros,
    "dates": days,
    "NumPy's text": lambda ids: np.array(texts(ids)),
    "NumPy's bytes": lambda ids: ids.astype("S3"),
    "objects": lambda ids: copies(texts(ids)),
    "numbers as objects": lambda ids: np.array(
        [[int, float, decimal.Decimal][row % 3](key) for row, key in enumerate(ids.tolist())]
    ),
    "large integers": lambda ids: copies([key * 2**60 for key in ids.tolist()]),
    "dates as objects": lambda ids: pd.Series(copies(days(ids).tolist())),
    "pandas' objects": lambda ids: pd.Series(copies(texts(ids)), dtype=object),
    "pandas' text": lambda ids: pd.Series(texts(ids), dtype="string[python]"),
    "pandas' Arrow text": lambda ids: pd.Series(texts(ids), dtype="string[pyarrow]"),
    "ArrowDtype": lambda ids: pd.Series(pd.arrays.ArrowExtensionArray(in_chunks(texts(ids), None))),
    "nullable": lambda ids: pd.Series(ids + 2**60, dtype="Int64"),
    "Arrow's integers": lambda ids: pd.Series(ids, dtype="int32[pyarrow]"),
    "zoned": lambda ids: pd.Series(days(ids)).dt.tz_localize("Asia/Tokyo"),
    "periods": lambda ids: pd.Series(days(ids)).dt.to_period("D"),
    "intervals": lambda ids: pd.Series(pd.IntervalIndex.from_arrays(ids, ids + 1)),
    "categories": lambda ids: pd.Series(texts(ids), dtype="category"),
    "two levels": lambda ids: pd.MultiIndex.from_arrays([ids % 7, texts(ids // 7)]),
    "two columns": lambda ids: pl.DataFrame({"a": texts(ids % 7), "b": ids // 7}),
    "Polars' text": lambda ids: pl.Series(texts(ids)),
    "Polars' chunks": lambda ids: pl.from_arrow(in_chunks(texts(ids), None), rechunk=False),
    "Polars' binaries": lambda ids: pl.Series(texts(ids)).cast(pl.Binary),
    "Polars' categories": lambda ids: pl.Series(texts(ids), dtype=pl.Categorical),
    "Polars' decimals": lambda ids: pl.Series(ids).cast(pl.Decimal(20, 2)),
    "Polars' floats": lambda ids: pl.Series(signed_zeros(ids)),
    "Polars' dates": lambda ids: pl.Series(days(ids)),
    "Arrow's text": lambda ids: in_chunks(texts(ids), pa.string()),
    "Arrow's large text": lambda ids: in_chunks(texts(ids), pa.large_string()),
}


def as_list(keys):
    if isinstance(keys, pl.DataFrame):
        return keys.rows()
    for method in "to_pylist", "to_list", "tolist":
        if hasattr(keys, method):
            return getattr(keys, method)()


def layout(order, rng):
    ids = rng.integers(GROUPS, size=ROWS)
    if order == "ascending":
        return np.sort(ids)
    runs = rng.permutation(GROUPS)[np.sort(ids)]
    layouts = {"in runs": runs, "in two parts": np.r_[runs[::2], runs[1::2]], "shuffled": ids}
    return layouts[order]


@pytest.mark.parametrize("order", ["ascending", "in runs", "in two parts", "shuffled"])
@pytest.mark.parametrize("kind", KINDS)
def test_rows_with_equal_keys_are_one_group(kind, order, rng):
    keys = KINDS[kind](layout(order, rng))
    rows_of = {}
    for row, key in enumerate(as_list(keys)):
        rows_of.setdefault(key, []).append(row)
    assert len(rows_of) == GROUPS
    counts, y = np.empty(ROWS), np.arange(ROWS) * 1.0
    for rows in rows_of.values():
        counts[rows] = np.arange(1, len(rows) + 1)

    rolling = lw.rolling_ols(y, None, None, min_obs=1, by=keys, stats=["nobs"], threads=2)
    assert_array_equal(rolling.nobs, counts)
    fit = lw.ols(y, None, by=keys)
    assert np.asarray(fit.nobs).tolist() == [len(rows_of[key]) for key in sorted(rows_of)]
    means = [np.mean(rows_of[key]) for key in sorted(rows_of)]
    np.testing.assert_allclose(fit.alpha, means, rtol=1e-14)
    if not kind.startswith("two"):  # which would be two sets of effects
        np.testing.assert_allclose(lw.residuals(y, None, absorb=keys), fit.resid, atol=1e-8)


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
@pytest.mark.parametrize("groups", [1, 10, 30_000, 400_000])
def test_any_number_of_groups_and_threads(groups, threads, rng):
    ids, time = rng.integers(groups, size=600_000) * 7919, rng.integers(2**40, size=600_000)
    expected = pd.Series(time).groupby(ids).rank(method="first")
    options = {"by": ids, "time": time, "stats": ["nobs"], "threads": threads}
    assert_array_equal(lw.rolling_ols(ids, None, None, min_obs=1, **options).nobs, expected)


def with_nulls(values, is_null):
    return [None if null else value for value, null in zip(values, is_null, strict=True)]


NULLABLE = {
    "objects": lambda ids, null: np.array(with_nulls(texts(ids), null), object),
    "NaN among objects": lambda ids, null: np.where(null, np.nan, copies(texts(ids))),
    "NaN": lambda ids, null: np.where(null, np.where(ids % 2, np.nan, -np.nan), ids),
    "NaT": lambda ids, null: np.where(null, np.datetime64("NaT", "D"), days(ids)),
    "masked": lambda ids, null: np.ma.array(ids, mask=null),
    "nullable": lambda ids, null: pd.array(with_nulls(ids.tolist(), null), "Int64"),
    "booleans": lambda ids, null: pd.array(with_nulls((ids > 4).tolist(), null), "boolean"),
    "categories": lambda ids, null: pd.Categorical(with_nulls(texts(ids), null)),
    "pandas' text": lambda ids, null: pd.array(with_nulls(texts(ids), null), "string[pyarrow]"),
    "one of two": lambda ids, null: pd.MultiIndex.from_arrays(
        [ids % 3, with_nulls(texts(ids), null)]
    ),
    "Polars' integers": lambda ids, null: pl.Series(ids).set(pl.Series(null), None),
    "Polars' booleans": lambda ids, null: pl.Series(ids > 4).set(pl.Series(null), None),
    "Polars' text": lambda ids, null: pl.Series(texts(ids)).set(pl.Series(null), None),
    "Polars' categories": lambda ids, null: pl.Series(
        with_nulls(texts(ids), null), dtype=pl.Categorical
    ),
    "Polars' decimals": lambda ids, null: pl.Series(with_nulls(ids.tolist(), null)).cast(
        pl.Decimal(20, 2)
    ),
    "Arrow's text": lambda ids, null: in_chunks(with_nulls(texts(ids), null), pa.string()),
}


@pytest.mark.parametrize("nulls", ["scattered", "last", "all"])
@pytest.mark.parametrize("kind", NULLABLE)
def test_rows_without_a_key_are_left_out(kind, nulls, rng):
    ids, (y, x) = np.arange(1500) // 100, rng.normal(size=(2, 1500))
    share = {"scattered": rng.random(1500), "last": np.linspace(1, 0, 1500), "all": 0 * y}[nulls]
    is_null = share < 0.05
    keys, kept = NULLABLE[kind](ids, is_null), ~is_null
    with pytest.raises(ValueError, match=f"by is null in row {is_null.argmax()}"):
        lw.rolling_beta(y, x, 5, by=keys)

    y[is_null], clean = np.nan, (ids > 4 if "booleans" in kind else ids)[kept]
    for call in lambda y, x, by: lw.rolling_beta(y, x, 5, by=by, gap=1), lw.residuals:
        expected = np.full(1500, np.nan)
        expected[kept] = call(y[kept], x[kept], by=clean)
        assert_array_equal(call(y, x, by=keys), expected)


@pytest.mark.parametrize("other", [1, datetime.date(2020, 1, 1), b"a"])
def test_keys_that_cannot_be_sorted_are_refused(lw, other):
    keys = np.array(["a", "a", other, other], object)
    with pytest.raises(TypeError, match="the keys in by must be sortable"):
        lw.rolling_beta([1, 2, 3, 5], [1, 2, 4, 7], 2, by=keys)


@pytest.mark.parametrize(
    "kind", ["sparse integers", "signed zeros", "Polars' text", "pandas' Arrow text"]
)
def test_groups_that_lie_together_stay_where_they_are(kind, rng):
    keys, y = KINDS[kind](layout("in runs", rng)), rng.normal(size=ROWS)
    core.take_paths()
    lw.rolling_ols(y, None, 5, by=keys, time=np.arange(ROWS))
    paths = core.take_paths()
    assert paths["runs of keys"]
    assert not any(paths[name] for name in ("counting sort", "sort by time", "moved rows"))


def test_a_saved_fit_holds_arrows_text_as_numpys():
    fit = lw.rolling_ols([1, 2, 4], [1, 2, 3], 2, by=pa.array(["a", "a", "b"]))
    saved = pickle.dumps(fit)
    assert b"pyarrow" not in saved
    pd.testing.assert_frame_equal(pickle.loads(saved).to_frame(), fit.to_frame())
