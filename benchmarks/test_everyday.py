"""What everyday options and containers cost, over the plainest call that does the same work."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import leastwise as lw

from .cases import ORDINARY, OURS, case, libraries, one_case, table
from .workloads import MIN_OBS, WINDOW, market

pd = pytest.importorskip("pandas")

pytestmark = [table("Everyday options", against=[ORDINARY]), libraries(OURS, ORDINARY)]

ROWS, TARGETS = 2520, 2000
TICKS, TICK_TARGETS, TICK_WINDOW = 600, 10, 63


def frame_with_gaps(regressors):
    y, X = market(regressors, gaps=True, rows=ROWS, targets=TARGETS)
    return pd.DataFrame(y, pd.bdate_range("2000", periods=ROWS)).rename(columns=str), X


@pytest.mark.parametrize(
    ("regressors", "changed", "usual"),
    [
        case('a window of "12mo"', 1, {"window": "12mo"}, {}, at_most=1.4),
        case("a half-life, expanding", 1, {"window": None, "halflife": 60}, {}, at_most=1.6),
        case("a half-life in the window", 1, {"halflife": 60}, {}),
        case("a half-life of 0.2 rows in the window", 1, {"halflife": 0.2}, {}, at_most=1.5),
        case(
            "resid_oos against resid",
            1,
            {"stats": ["resid_oos"]},
            {"stats": ["resid"]},
            at_most=1.3,
        ),
        case("a ridge, K = 3", 3, {"ridge": 1e-3}, {}, at_most=1.8),
        case("slopes that sum to one, K = 3", 3, {"constraints": ([1, 1, 1], 1)}, {}, at_most=2),
    ],
)
def test_options(measure, shared, library, regressors, changed, usual):
    y, X = shared(frame_with_gaps, regressors)
    options = {"window": WINDOW, "min_obs": MIN_OBS} | (changed if library == OURS else usual)
    expected = lw.reference.rolling_ols(y[["0"]], X, at=[-1], **options).beta
    assert_allclose(lw.rolling_ols(y, X, **options).beta.iloc[-1:, ::TARGETS], expected, rtol=1e-8)
    measure(lambda: lw.rolling_ols(y, X, **options).beta, y.size, "window")


def in_arrow_dtypes(frame):
    pytest.importorskip("pyarrow")
    return frame.astype("double[pyarrow]")


def in_polars(frame):
    pytest.importorskip("pyarrow")
    return pytest.importorskip("polars").from_pandas(frame)


def in_dataset(frame):
    variables = {name: ("time", column.to_numpy(copy=True)) for name, column in frame.items()}
    return pytest.importorskip("xarray").Dataset(variables)


@pytest.mark.parametrize(
    "convert",
    [
        case("nullable pandas", lambda frame: frame.astype("Float64"), at_most=2.5),
        case("pandas with Arrow's dtypes", in_arrow_dtypes),
        case("a Polars frame", in_polars, at_most=2.5),
        case("a Dataset", in_dataset),
    ],
)
def test_containers(measure, shared, library, convert):
    frame, X = shared(frame_with_gaps, 1)
    y = convert(frame) if library == OURS else frame
    fit = partial(lw.rolling_ols, X=X[:, 0], window=WINDOW, min_obs=MIN_OBS)
    assert_array_equal(np.asarray(fit(y).beta["7"], float), fit(frame["7"]).beta)
    measure(lambda: fit(y).beta, frame.size, "window")


@one_case("conf_int() against its fit, K = 3", at_most=2)
def test_intervals(measure, shared, library):
    stats = pytest.importorskip("scipy.stats")
    y, X = shared(market, 3, gaps=True, rows=ROWS, targets=400)
    needed = ["alpha_se", "beta_se", "df_resid"]
    call = partial(lw.rolling_ols, y, X, WINDOW, min_obs=MIN_OBS, stats=needed)
    fit = call()
    expected = stats.t.interval(0.95, fit.df_resid[-1], fit.alpha[-1], fit.alpha_se[-1])
    assert_allclose(fit.conf_int()[-1, :, 0].T, expected, rtol=1e-8)
    measure(fit.conf_int if library == OURS else call, y.size, "window")


@pytest.mark.parametrize(
    ("window", "form", "weights"),
    [
        case('a tick under "90d"', "90d", np.array, None, at_most=2),
        case('a tick under "63bd"', "63bd", np.array, None, at_most=2),
        case("a tick of a list", TICK_WINDOW, np.ndarray.tolist, None, at_most=2),
        case("a tick with a weight", TICK_WINDOW, np.array, 2.0, at_most=2),
        case("a tick of a pandas row", TICK_WINDOW, pd.Series, None, at_most=2),
    ],
)
def test_ticks(measure, shared, library, window, form, weights):
    y, X = shared(market, 1, rows=TICKS, targets=TICK_TARGETS)
    days, names = pd.bdate_range("2000", periods=TICKS), pd.Index(list("abcdefghij"))
    label = partial(pd.Series, index=names, copy=False)
    finish = label if form is pd.Series and library == ORDINARY else lambda beta: beta
    if library == ORDINARY:
        window, form, weights = TICK_WINDOW, np.array, None
    ticks = list(
        zip(map(label if form is pd.Series else form, y), X[:, 0].tolist(), days, strict=True)
    )

    def feed():
        stream = lw.RollingStream(window, min_obs=20)
        for y_row, x_row, day in ticks:
            beta = finish(stream.update(y_row, x_row, weights, time=day).beta)
        return beta

    expected = lw.reference.rolling_ols(y, X[:, 0], window, min_obs=20, time=days, at=[-1])
    assert_allclose(feed(), expected.beta[0], rtol=1e-8)
    measure(feed, TICKS, "update")
