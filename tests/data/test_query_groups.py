"""Under `over` and `agg` one fit serves many groups, and each gets what it would get alone."""

import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import leastwise as lw
from leastwise._native import core

ENGINES, ASSETS = ["in-memory", "streaming"], 200
Y, X, DATE = pl.col("y"), pl.col("x"), pl.col("date")
ROLLING = {"window": 8, "min_obs": 4, "time": "date"}
SOME_DAYS = [datetime.date(1970, 1, 9), datetime.date(1970, 1, 21)]

JOINED = {
    "beta": lw.rolling_beta(Y, X, **ROLLING),
    "a struct": lw.rolling_ols(Y, ["x", "z"], stats="all", weights="w", **ROLLING),
    "no regressors": lw.rolling_ols(Y, None, **ROLLING),
    "a mapping": lw.rolling_ols(Y, {"a": X, "b": X**2}, **ROLLING),
    "by within": lw.rolling_beta(Y, X, by="kind", **ROLLING),
    "a gap": lw.rolling_ols(Y, X, "9d", min_obs=3, time="date", gap=1, stats=["fitted"]),
    "a period": lw.rolling_ols(Y, X, at="1w", **ROLLING),
    "dates": lw.rolling_beta(Y, X, at=SOME_DAYS, **ROLLING),
    "positions": lw.rolling_ols(Y, X, at=[-1, 0, -1], **ROLLING),
    "a mask": lw.rolling_beta(Y, X, at=X > 0, **ROLLING),
    "a literal": lw.rolling_beta(Y, X, weights=pl.lit(2.0), **ROLLING),
    "an aggregate": lw.rolling_beta(Y, X, weights=pl.col("w").max(), **ROLLING),
    "arguments of the group": lw.rolling_beta(Y - Y.max(), X.shift(), 8, min_obs=4),
    "float32": lw.rolling_beta(Y, X.cast(pl.Float32), **ROLLING),
    "a later step": lw.rolling_beta(Y, X, **ROLLING).shift() * X,
    "a field": lw.rolling_ols(Y, X, **ROLLING).struct["alpha"],
    "residuals": lw.residuals(Y, ["x", "z"]),
    "several residuals": lw.residuals(pl.col("y", "z"), X, absorb="kind"),
    "ols by": lw.ols(Y, X, by="kind"),
}
AGGREGATIONS = {
    "ols": lw.ols(Y, ["x", "z"], weights="w"),
    "a mean": lw.ols(Y, None),
    "clusters": lw.ols(Y, X, cov="cluster", clusters=["kind", "date"]),
    "effects": lw.ols(Y, X, absorb="kind"),
    "HAC": lw.ols(Y, X, cov="HAC", hac_lags=2, time="date"),
    "HAC with ties": lw.ols(Y, X, cov="HAC", hac_lags=2, time=DATE.clip(upper_bound=SOME_DAYS[1])),
    "bounds": lw.ols(Y, ["x", "z"], bounds=(0, 1), constraints=([1, 1], 1)),
    "empty groups": lw.ols(Y.filter(X > 1), X.filter(X > 1)),
    "empty lists": lw.rolling_ols(Y.filter(X > 1), X.filter(X > 1), 2),
    "only empty lists": lw.rolling_beta(Y.filter(X > 9), X.filter(X > 9), 2),
}
ONE_BY_ONE = {
    "a trend on dates": lw.rolling_beta(Y, DATE, **ROLLING),
    "a slice": lw.rolling_beta(Y, X, at=slice(-2, None), **ROLLING),
    "dates of the group": lw.rolling_beta(Y, X, at=DATE.max(), **ROLLING),
}
ALL = JOINED | AGGREGATIONS | ONE_BY_ONE


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    lives = np.r_[1, 2, rng.integers(1, 30, ASSETS - 2)]
    asset = np.repeat(np.arange(ASSETS), lives)
    y, x, z = rng.normal(size=(3, len(asset)))
    y[rng.random(len(y)) < 0.05] = np.nan
    columns = {"id": asset, "y": y, "x": x, "z": z, "w": 1 + rng.random(len(y))}
    made = pl.DataFrame(columns | {"kind": rng.choice(["a", "b"], len(y))}, nan_to_null=True)
    made = made.with_columns(date=pl.int_range(pl.len()).over("id").cast(pl.Date))
    made = made.sample(fraction=1, shuffle=True, seed=0).with_row_index()
    return pl.concat([made[:1000], made[1000:]], rechunk=False)


@pytest.fixture
def fits(monkeypatch):
    """Grows by one for each call of the core."""
    calls = []
    for name in "rolling", "ols":
        solve = getattr(core, name)
        monkeypatch.setattr(core, name, lambda *a, solve=solve: calls.append(1) or solve(*a))
    return calls


def collect(query, engine):
    result = query.collect(engine=engine)
    assert result.schema == query.collect_schema()
    return result


@pytest.mark.parametrize("name", ALL)
def test_each_group_gets_what_it_gets_alone(table, name, fits):
    fit, groups = ALL[name], table.sort("id", maintain_order=True).partition_by("id")
    alone = [group.select(fit) for group in groups]
    is_one_value = name in AGGREGATIONS and "lists" not in name
    listed = pl.concat(part if is_one_value else part.select(pl.all().implode()) for part in alone)
    for engine in ENGINES:
        fits.clear()
        found = collect(table.lazy().group_by("id").agg(fit), engine).sort("id").drop("id")
        assert_frame_equal(found, listed, check_exact=True)
        assert (len(fits) < ASSETS / 2) == (name not in ONE_BY_ONE)
        if "lists" in name:
            continue

        fits.clear()
        parts = (
            group.select("index").join(part, how="cross")
            if is_one_value
            else group.select("index").hstack(part)
            for group, part in zip(groups, alone, strict=True)
        )
        expected = pl.concat(parts).sort("index").drop("index")
        found = collect(table.lazy().select(fit.over("id")), engine)
        assert_frame_equal(found, expected, check_exact=True)
        assert (len(fits) < ASSETS / 2) == (name not in ONE_BY_ONE)


@pytest.mark.parametrize("engine", ENGINES)
def test_order_by_orders_each_group(table, engine):
    ordered = lw.rolling_beta(Y, X, 8, min_obs=4).over("id", order_by="date")
    expected = table.select(lw.rolling_beta(Y, X, by="id", **ROLLING))
    assert_frame_equal(collect(table.lazy().select(ordered), engine), expected, check_exact=True)


def test_groups_may_overlap(table):
    one = table.filter(id=7).sort("date")
    found = one.rolling("date", period="6d").agg(lw.ols(Y, X).struct["beta_x"])["beta_x"]
    expected = lw.rolling_beta(one["y"], one["x"], "6d", min_obs=2, time=one["date"])
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["beta", "a struct", "residuals", "ols", "ols by"])
def test_a_table_without_rows(table, engine, name):
    empty = table.clear().lazy()
    assert collect(empty.select(ALL[name].over("id")), engine).height == 0
    assert collect(empty.group_by("id").agg(ALL[name]), engine).height == 0
    assert collect(empty.select(ALL[name]), engine).height == (name == "ols")


def test_a_message_counts_the_rows_of_its_own_group(table, fits):
    ordered = table.sort("id", "date")
    is_lost = (pl.col("id") == 150) & (pl.col("date").cast(int) == 2)
    broken = ordered.with_columns(date=pl.when(~is_lost).then(DATE))
    with pytest.raises(ValueError, match="time is null in row 2 of the column 'date'"):
        broken.select(JOINED["beta"].over("id"))
    assert len(fits) < 20
    with pytest.raises(ValueError, match="at holds position 1, but y has 1 rows"):
        table.select(lw.rolling_beta(Y, X, 4, at=[1]).over("id"))


def test_a_mask_is_not_spread_over_several_groups():
    table = pl.DataFrame({"id": [1, 1, 2, 2], "y": [1, 2, 4, 7], "x": [1, 2, 3, 4]})
    with pytest.raises(ValueError, match="one value for each of y's 2 rows"):
        table.select(lw.rolling_beta(Y, X, 2, at=[False, True, False, True]).over("id"))


def test_a_slope_that_is_not_identified_is_null():
    table = pl.DataFrame({"y": [1, 2, 4, 7], "x": [1, 2, 2, 3]})
    assert table.select(lw.rolling_beta(Y, X, 2))["y"].to_list() == [None, 1, None, 3]
