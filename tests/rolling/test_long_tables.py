"""Each group of a long table gets the bits that it gets alone, in whatever order its rows lie."""

import sys

import numpy as np
import polars as pl
import pytest
from helpers import assert_same_bits, run_python
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw
from leastwise._native import core

ASSETS = 70  # enough for groups to count as short
OPTIONS = [
    {},
    {"stats": "all"},
    {"stats": ["r2", "beta_se"], "min_obs": 12},
    {"window": None, "stats": ["sigma"]},
    {"halflife": 5},
    {"window": "20d", "halflife": "7d", "stats": ["resid_oos"]},
    {"window": "2mo", "at": "1mo", "stats": ["nobs", "resid_oos"]},
    {"window": "15bd", "at": "1w", "gap": 2, "stats": ["fitted"]},
    {"gap": 1},
    {"gap": 3, "stats": ["fitted", "resid", "nobs"]},
    {"gap": 500},
    {"gap": "4d", "stats": ["r2"]},
    {"gap": "4d", "window": "20d", "stats": ["resid"]},
    {"gap": 2, "window": "20d"},
    {"cov": "HC1", "stats": ["beta_se"], "gap": 1},
    {"ridge": 1.0, "intercept": False},
    {"method": "qr", "gap": 1, "stats": ["fitted"]},
]


def make_table(rng, targets, regressors):
    """Lives of 1 to 90 rows, with halts and missing values."""
    lives = np.r_[1, 2, rng.integers(1, 90, ASSETS - 2)]
    asset = np.repeat(rng.permutation(ASSETS), lives)
    steps = [rng.choice([1, 1, 1, 3, 40], life, p=[0.3, 0.3, 0.2, 0.19, 0.01]) for life in lives]
    days = np.concatenate([rng.integers(60) + step.cumsum() for step in steps])
    y = rng.normal(size=(len(asset), targets))
    y[rng.random(y.shape) < 0.03] = np.nan
    x = rng.normal(size=(len(asset), regressors)).astype("f4" if regressors == 2 else "f8")
    return y, x, asset, days.astype("datetime64[D]")


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(
    ("targets", "regressors", "layout"), [(1, 1, "C"), (3, 2, "F"), (9, 1, "C"), (9, 2, "F")]
)
def test_groups_get_what_they_get_alone(options, targets, regressors, layout, rng):
    y, x, asset, date = make_table(rng, targets, regressors)
    weights = rng.uniform(1, 2, y.shape) if layout == "F" else None
    options = {"window": 12, "min_obs": 5} | options

    def fit(rows, **keys):
        some = None if weights is None else weights[rows]
        arrays = np.asarray(y[rows], order=layout), x[rows]
        frame = lw.rolling_ols(*arrays, weights=some, time=date[rows], **options, **keys).to_frame()
        frame = frame.drop(columns=["group", "time"], errors="ignore").reset_index()
        return frame.assign(row=rows[frame["row"]]).to_numpy(float)

    def in_order(table):
        return table[np.lexsort([table[:, 1], table[:, 0]])]

    alone = in_order(np.concatenate([fit(np.flatnonzero(asset == key)) for key in range(ASSETS)]))
    for rows in np.arange(len(y)), np.argsort(date, kind="stable"), rng.permutation(len(y)):
        assert_array_equal(in_order(fit(rows, by=asset[rows])), alone)


@pytest.mark.parametrize("options", [{}, {"gap": 2, "stats": ["fitted"]}, {"gap": "3i"}], ids=str)
def test_long_columns_of_many_targets_move_too(options, rng):
    y, x = np.asfortranarray(rng.normal(size=(9000, 11))), rng.normal(size=9000)
    keys = {"by": rng.integers(50, size=9000), "time": rng.integers(500, size=9000)}
    core.take_paths()
    moved = lw.rolling_ols(y, x, 12, **keys, **options)
    assert core.take_paths()["moved rows"]
    assert_same_bits(moved, lw.rolling_ols(np.ascontiguousarray(y), x, 12, **keys, **options))


@pytest.mark.parametrize("options", [{}, {"gap": 1}, {"gap": "3d", "stats": ["fitted"]}], ids=str)
@pytest.mark.parametrize("targets", [1, 9])
def test_a_problem_may_have_only_the_order_of_its_rows(targets, options, rng, monkeypatch):
    """As it has in the tasks of a lazy fit that 0.3.0 saved."""
    y, x, _, date = make_table(rng, targets, 1)
    options = {"by": rng.integers(9, size=len(y)), "time": date} | options
    expected, rolling = lw.rolling_ols(y, x, 12, min_obs=5, **options), core.rolling

    def with_order_alone(problem, *rest):
        grouping = problem.timeline.grouping
        grouping = grouping._replace(order=grouping.rows_at(np.arange(len(y))), positions=None)
        timeline = problem.timeline._replace(grouping=grouping)
        return rolling(problem._replace(timeline=timeline), *rest)

    monkeypatch.setattr(core, "rolling", with_order_alone)
    assert_same_bits(lw.rolling_ols(y, x, 12, min_obs=5, **options), expected)


def test_regressors_of_each_target_move_with_their_rows(rng):
    y, x, asset, date = make_table(rng, 3, 1)
    own, rows = rng.normal(size=y.shape), rng.permutation(len(y))
    for X in {"shared": x[:, 0], "own": own}, np.stack([own, own**2], axis=2):
        moved = {key: X[key][rows] for key in X} if isinstance(X, dict) else X[rows]
        found = lw.rolling_ols(y[rows], moved, 12, min_obs=5, by=asset[rows], time=date[rows])
        assert_array_equal(found.beta, lw.rolling_ols(y, X, 12, min_obs=5, by=asset).beta[rows])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_table_agrees_with_polars(threads, rng):
    asset = np.repeat(np.arange(900), rng.integers(20, 700, 900))
    y, x = rng.normal(size=(2, len(asset)))
    table = pl.DataFrame({"id": asset, "y": y, "x": x})
    table = table.with_columns(date=pl.int_range(pl.len()).over("id").cast(pl.Date)).sort("date")
    beta = pl.rolling_cov("y", "x", window_size=60) / pl.col("x").rolling_var(60)
    columns = table["y"], table["x"]
    found = lw.rolling_beta(
        *columns, 60, by=table["id"], time=table["date"], gap=1, threads=threads
    )
    assert_allclose(found, table.select(beta.shift().over("id")).to_series(), atol=1e-11)


@pytest.mark.slow
@pytest.mark.without_core  # the sanitizers keep freed memory
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "arguments",
    [
        "20",
        "20, gap=1",
        "'3mo', min_obs=9, at='1mo'",
        "'30d', min_obs=9, gap='3d', stats=['fitted']",
    ],
)
@pytest.mark.parametrize("order", ["np.arange(rows)", "rng.permutation(rows)"])
def test_a_call_adds_at_most_twice_its_inputs_and_results(order, arguments):
    code = f"""if True:
        import re, numpy as np, leastwise as lw
        def kilobytes(name):
            return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
        rng, rows = np.random.default_rng(0), 4_000_000
        days, ids = np.divmod({order}, 2000)
        days, (y, x) = days.astype("M8[D]"), rng.normal(size=(2, rows))
        open("/proc/self/clear_refs", "w").write("5")
        before = kilobytes("VmRSS")
        fit = lw.rolling_ols(y, x, {arguments}, by=ids, time=days)
        results = sum(array.nbytes for array in fit._raw.arrays.values())
        print((kilobytes("VmHWM") - before) * 1024 / (4 * y.nbytes + results))
    """
    assert float(run_python(code)) < 2
