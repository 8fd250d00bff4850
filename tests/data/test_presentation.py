"""repr, summary() and plot()."""

import pickle
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_bits, market
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import leastwise

MARKET, FUND = (
    pd.Series([-2.0, -1, 0, 1, 2], name="<mkt>"),
    pd.Series([-1.0, 0, 0, 2, 4], name="$a$"),
)
ROWS = np.arange(60)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_repr_counts_fits_by_status():
    fit = leastwise.rolling_ols(*market(120), 20)
    assert repr(fit) == "<Fit: 120 rows, 11 targets, 2 regressors; 1,111 OK, 209 TOO_FEW>"


def test_repr_of_a_single_fit_shows_its_coefficients():
    assert repr(leastwise.ols(FUND, MARKET)) == "<Fit of $a$: intercept=1, <mkt>=1.2; OK>"
    assert repr(leastwise.ols(*market(30, 1, 10))).endswith(", and 3 more; OK>")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "F(1, 3) 27 that all slopes are zero, p-value 0.01385"),
        ({"weights": [1, 2, 3, 4, 5]}, "5 weighted rows"),
        ({"intercept": False}, "uncentred R2 0.6857"),
        ({"cov": "HAC", "hac_lags": 2}, "HAC errors with 2 lags"),
        ({"cov": "cluster", "clusters": [[1, 1, 2, 2, 3], [0, 1, 0, 1, 0]]}, "3 and 2 clusters"),
    ],
)
def test_summary_says_how_the_fit_was_made(options, words):
    assert words in leastwise.ols(FUND, MARKET, **options).summary()


@pytest.mark.parametrize(
    ("keys", "ticks"),
    [
        (["$a$", "b"], [r"\$a\$", "b"]),
        ([3, 7000], ["3", "7000"]),
        ([False, True], ["False", "True"]),
        ([("a", 1), ("a", 2)], ["a, 1", "a, 2"]),
    ],
)
@pytest.mark.without_core
def test_plot_of_categories(keys, ticks):
    fit = leastwise.ols(*market(20, 1), by=keys * 10)
    ax = fit.plot(regressor="alpha")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ticks
    assert (ax.lines[0].get_linestyle(), ax.get_ylabel()) == ("None", "alpha")
    assert_array_equal(ax.lines[0].get_ydata(), fit.alpha[:, 0])
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 1], fit.conf_int()[:, 0, 0])
    ax.figure.canvas.draw()


def test_a_fit_pickles():
    fit = leastwise.ols(FUND, MARKET)
    assert_same_bits(pickle.loads(pickle.dumps(fit)), fit)


def test_summary():
    summary = leastwise.ols(FUND, MARKET).summary()
    row = next(line for line in summary.splitlines() if line.startswith("<mkt>"))
    assert row.split() == ["<mkt>", "1.2", "0.23094", "5.196", "0.0138", "0.465046", "1.93495"]
    assert repr(summary) == str(summary)
    assert "<th>&lt;mkt&gt;</th>" in summary._repr_html_()
    assert "<mkt>" not in summary._repr_html_()
    assert "not identified" in leastwise.ols(FUND, MARKET * 0).summary()
    assert "12 more fits" in leastwise.ols(*market(20), by=np.arange(20) % 2).summary()
    with pytest.raises(TypeError, match="ols"):
        leastwise.rolling_ols(FUND, MARKET, 3).summary()


@pytest.mark.without_core
def test_plot_of_one_regressor():
    ax = leastwise.ols(FUND, MARKET).plot()
    assert_allclose(ax.lines[0].get_ydata(), 1 + 1.2 * MARKET)
    assert_allclose(ax.collections[1].get_offsets(), np.c_[MARKET, FUND], atol=1e-15)
    assert ax.lines[0].get_zorder() > ax.collections[1].get_zorder()  # or many points hide it
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("<mkt>", r"\$a\$")
    ax.figure.canvas.draw()


@pytest.mark.without_core
def test_plot_of_several_regressors():
    fit = leastwise.ols(*market(30))
    points = fit.plot(target=4).collections[0].get_offsets()
    assert_array_equal(points, np.c_[fit.fitted[:, 4], fit.resid[:, 4]])


@pytest.mark.without_core
def test_plot_of_a_rolling_beta():
    Y, X = market(40, 2)
    months = pd.period_range("2000-01", periods=40, freq="M")
    Y, X = pd.DataFrame(Y, months, ["a", "b"]), pd.DataFrame(X, months, ["mkt", "smb"])
    fit = leastwise.rolling_ols(Y, X, 12, stats="all")
    ax = fit.plot(target="b", regressor="smb")
    assert_array_equal(ax.lines[0].get_ydata(), fit.beta["smb"]["b"])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    beta, error = fit.beta["smb"]["b"], fit.beta_se["smb"]["b"]
    reach = stats.t.ppf(0.975, 12 - 3) * error
    assert_allclose([band.min(), band.max()], [(beta - reach).min(), (beta + reach).max()])
    ax = leastwise.rolling_ols(Y, X, 12, stats=["beta_se"]).plot(target="b", regressor="smb")
    band, reach = ax.collections[0].get_paths()[0].vertices[:, 1], stats.norm.ppf(0.975) * error
    assert_allclose([band.min(), band.max()], [(beta - reach).min(), (beta + reach).max()])
    with pytest.raises(ValueError, match="target='z'"):
        fit.plot(target="z")

    by = np.arange(40) % 2
    fit = leastwise.rolling_ols(Y["a"], X["mkt"], 8, by=by, time=-np.arange(40))
    assert_array_equal(fit.plot(group=1).lines[0].get_ydata(), fit.beta[by == 1][::-1])


@pytest.mark.without_core
def test_plot_reads_the_time_as_its_clocks_do():
    days = pd.date_range("2024-01-01", periods=5)
    for time in days.tz_localize("Asia/Tokyo"), days.strftime("%Y-%m-%d"), days.to_period("D"):
        ax = leastwise.rolling_ols(FUND, MARKET, 3, time=time, by=[(1, "a")] * 5).plot(
            group=(1, "a")
        )
        assert_array_equal(ax.lines[0].get_xdata(), days)


def test_inference_on_a_rolling_fit_names_the_statistics_that_it_needs():
    fit = leastwise.rolling_ols(FUND, MARKET, 4, stats=["beta_se"])
    with pytest.raises(AttributeError, match=r"stats=\['alpha_se', 'beta_se', 'df_resid'\]"):
        fit.conf_int()
    with pytest.raises(ValueError, match="level"):
        leastwise.ols(FUND, MARKET).conf_int(level=95)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    fit = leastwise.ols(FUND, MARKET)
    for module in "scipy.special", "matplotlib.pyplot":
        monkeypatch.setitem(sys.modules, module, None)
    for method, package in (
        (fit.pvalues, "scipy"),
        (fit.conf_int, "scipy"),
        (fit.plot, "matplotlib"),
    ):
        with pytest.raises(ImportError, match=f"pip install {package}"):
            method()
    assert "pip install scipy" in fit.summary()


def test_the_summary_counts_the_rows_left_out(lw, rng):
    y, x = rng.normal(size=(2, 60))
    assert "left out" not in lw.ols(y, x).summary()
    y[:3], x[59] = np.nan, np.inf
    assert "56 rows (4 more left out)" in lw.ols(y, x).summary()
    text = lw.ols(y, x, by=np.where(ROWS == 0, np.nan, ROWS // 30)).summary()
    for words in "27 rows (2 more left out)", "29 rows (1 more left out)", "null key: 1 row":
        assert words in text


def test_the_summary_of_no_fit_tests_nothing(monkeypatch, rng):
    fit = leastwise.ols(rng.normal(size=100), rng.normal(size=(100, 600)))
    monkeypatch.setattr("leastwise._results.summary.why_untestable", None)
    assert "fewer usable rows" in fit.summary()
    assert "coef_cov" not in fit._raw.arrays
