"""Betas on a table with a row for each asset and date, against Polars' own expressions."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import ORDINARY, OURS, case, libraries, table

pl = pytest.importorskip("polars")

TABLE = "Long tables"
Y, X = pl.col("y"), pl.col("x")


def long_table(assets, rows, order="asset", has_text_keys=False):
    """Assets live for a quarter to 1.75 times `rows` business days, and have sparse keys."""
    rng = np.random.default_rng(0)
    lives = rng.integers(rows // 4, rows * 7 // 4, assets)
    first_rows, first_days = lives.cumsum() - lives, rng.integers(2 * rows, size=assets)
    days = np.arange(lives.sum()) + np.repeat(first_days - first_rows, lives)
    keys = pl.Series(np.sort(rng.choice(250 * assets, assets, replace=False)))
    if has_text_keys:
        keys = "T" + keys.shuffle(seed=0).cast(pl.String)
    y, x = rng.normal(size=(2, len(days)))
    columns = {"asset": keys.gather(np.arange(assets).repeat(lives)), "y": y, "x": x}
    frame = pl.DataFrame(columns | {"date": np.busday_offset("1990-01-01", days)})
    if order == "shuffled":
        return frame.sample(fraction=1, shuffle=True, seed=0)
    return frame.sort("date", maintain_order=True) if order == "date" else frame


def polars_beta(window):
    return pl.rolling_cov("y", "x", window_size=window) / X.rolling_var(window)


def measure_agreeing(measure, library, calls, rows, arrange=lambda betas: betas):
    """`calls` has ours and then Polars'."""
    ours, theirs = (arrange(call().to_series()) for call in calls)
    # Polars loses digits where a few rows leave a regressor hardly any variance.
    assert np.isclose(ours, theirs, atol=1e-8, equal_nan=True).mean() > 0.999
    measure(calls[library != OURS], rows, "row")


@table(TABLE, against=["Polars"])
@libraries(OURS, "Polars")
@pytest.mark.parametrize(
    ("assets", "rows", "window", "order", "has_text_keys"),
    [
        case("by=, sorted by asset", 4000, 1000, 252, "asset", False, at_least=7),
        case("by=, sorted by date", 4000, 1000, 252, "date", False, at_least=3),
        case("by=, sorted by date, text keys", 4000, 1000, 252, "date", True, at_least=3),
        case("by=, shuffled", 4000, 1000, 252, "shuffled", False, at_least=2.5),
        case("by=, 10 assets, sorted by asset", 10, 400_000, 252, "asset", False),
        case("by=, 10 assets, sorted by date", 10, 400_000, 252, "date", False),
        case("by=, a million assets, sorted by asset", 10**6, 5, 3, "asset", False),
        case("by=, a million assets, sorted by date", 10**6, 5, 3, "date", False),
    ],
)
def test_by(measure, shared, library, assets, rows, window, order, has_text_keys):
    frame = shared(long_table, assets, rows, order, has_text_keys)
    ours = lw.rolling_beta(Y, X, window, by="asset", time="date")
    theirs = polars_beta(window).over("asset", order_by="date" if order == "shuffled" else None)
    calls = partial(frame.select, ours), partial(frame.select, theirs)
    measure_agreeing(measure, library, calls, len(frame))


@table(TABLE, against=["Polars"])
@libraries(OURS, "Polars")
@pytest.mark.parametrize(
    ("rows", "window", "order"),
    [
        case(".over(), assets of 150 rows", 150, 36, "asset", at_least=2),
        case(".over(), sorted by asset", 1000, 252, "asset"),
        case(".over(), sorted by date", 1000, 252, "date"),
    ],
)
def test_over(measure, shared, library, rows, window, order):
    frame = shared(long_table, 4000, rows, order)
    betas = lw.rolling_beta(Y, X, window), polars_beta(window)
    calls = [partial(frame.select, beta.over("asset")) for beta in betas]
    measure_agreeing(measure, library, calls, len(frame))


def betas_from_monthly_sums(frame, min_obs):
    terms = {"n": pl.len(), "x": X.sum(), "y": Y.sum(), "xx": (X * X).sum(), "xy": (X * Y).sum()}
    months = frame.lazy().group_by("asset", pl.col("date").dt.truncate("1mo")).agg(**terms)
    n, x, y, xx, xy = (pl.col(name).rolling_sum(12, min_samples=1).over("asset") for name in terms)
    beta = pl.when(n >= min_obs).then((xy - x * y / n) / (xx - x * x / n))
    return months.sort("asset", "date").select(beta).drop_nulls().collect()


@table(TABLE, against=["Polars"])
@libraries(OURS, "Polars")
@pytest.mark.parametrize(
    "order",
    [
        case("month-ends, sorted by asset", "asset", at_least=4),
        case("month-ends, sorted by date", "date", at_least=2),
    ],
)
def test_month_ends(measure, shared, library, order):
    frame = shared(long_table, 4000, 1000, order)
    ours = lw.rolling_beta(Y, X, "12mo", min_obs=120, at="1mo", by="asset", time="date")
    calls = lambda: frame.select(ours).drop_nulls(), partial(betas_from_monthly_sums, frame, 120)
    measure_agreeing(measure, library, calls, len(frame), pl.Series.sort)


def pandas_table(has_text_keys):
    pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    return long_table(10_000, 200, has_text_keys=has_text_keys).to_pandas()


@table(TABLE, against=[ORDINARY])
@libraries(OURS, ORDINARY)
@pytest.mark.parametrize(
    ("has_text_keys", "gap"),
    [case("pandas, text keys", True, 0, at_most=1.7), case("pandas, gap=1", False, 1, at_most=1.5)],
)
def test_options_in_pandas(measure, shared, library, has_text_keys, gap):
    frame = shared(pandas_table, has_text_keys and library == OURS)
    gap = gap if library == OURS else 0
    keys = {"by": frame["asset"], "time": frame["date"]}
    call = partial(lw.rolling_beta, frame["y"], frame["x"], 36, gap=gap, **keys)
    last = frame.iloc[len(frame) - gap - 36 : len(frame) - gap]
    assert_allclose(call().iloc[-1], np.polyfit(last["x"], last["y"], 1)[0])
    measure(call, len(frame), "row")
