"""Long tables with several regressors. Times are for one row."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import OURS, case, libraries, one_case, table
from .rivals.rolling import polars_ols_expression
from .workloads import MIN_OBS, WINDOW

TABLE = "Long tables with three regressors"
FACTORS = ["x0", "x1", "x2"]


def long_table(sorted_by, groups=5000, rows=10_000_000, has_text_keys=False):
    """Each asset trades on a run of business days, within 1,700 rows of the mean length."""
    pl = pytest.importorskip("polars")
    rng = np.random.default_rng(0)
    spread = rng.integers(-1700, 1701, groups // 2)
    lengths = rng.permutation(np.r_[spread, -spread]) + rows // groups
    span = 2000 + rows // groups
    starts = rng.integers(0, span - lengths)
    days = np.arange(rows) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    calendar = np.busday_offset("2005-01-03", np.arange(span))
    columns = {name: rng.normal(0, 0.01, span)[days] for name in FACTORS}
    columns["y"] = columns["x0"] + rng.normal(0, 0.02, rows)
    columns["date"] = calendar[days]
    columns["asset"] = np.repeat(10_000 + np.arange(groups), lengths)
    frame = pl.DataFrame(columns).sort(sorted_by, maintain_order=True)
    if has_text_keys:
        frame = frame.with_columns(pl.format("ticker {}", "asset").alias("asset"))
    return frame


def betas_by_asset(frame, window=WINDOW, **options):
    X = frame.select(FACTORS)
    return lw.rolling_ols(frame["y"], X, window, min_obs=MIN_OBS, by=frame["asset"], **options).beta


def checked_polars_ols(frame, last_betas):
    """The call of polars-ols, once its last rows have matched the frame `last_betas`."""
    query = polars_ols_expression("y", FACTORS, WINDOW, MIN_OBS).over("asset")
    coefficients = frame.select(query).to_series().struct.unnest()
    found = coefficients[-len(last_betas) :, : len(FACTORS)]
    assert_allclose(found.to_numpy(), last_betas.to_numpy(), atol=1e-6)
    return partial(frame.select, query)


@table(TABLE, against=["polars-ols"], at_least=10)
@libraries(OURS, "polars-ols")
@pytest.mark.parametrize(
    "sorted_by", [case(f"columns, sorted by {key}", key) for key in ("asset", "date")]
)
def test_rolling_by_asset(measure, shared, library, sorted_by):
    frame = shared(long_table, sorted_by)
    if library == OURS:
        call = partial(betas_by_asset, frame)
    else:
        pytest.importorskip("polars_ols")
        call = checked_polars_ols(frame, betas_by_asset(frame)[-5:])
    measure(call, len(frame), "row")


@table(TABLE, against=["252 rows"], at_most=2)
@libraries(OURS, "252 rows")
@pytest.mark.parametrize(
    "sorted_by", [case(f'"12mo" window, sorted by {key}', key) for key in ("asset", "date")]
)
def test_calendar_window(measure, shared, library, sorted_by):
    frame = shared(long_table, sorted_by)
    if library == OURS:
        call = partial(betas_by_asset, frame, "12mo", time=frame["date"])
    else:
        call = partial(betas_by_asset, frame)
    measure(call, len(frame), "row")


@table(TABLE, against=["polars-ols"])
@libraries(OURS, "polars-ols")
@pytest.mark.parametrize(
    ("sorted_by", "has_text_keys"),
    [
        case("an expression, sorted by asset", "asset", False, at_least=20),
        case("an expression, sorted by date, text keys", "date", True, at_least=10),
    ],
)
def test_expression(measure, shared, library, sorted_by, has_text_keys):
    pl = pytest.importorskip("polars")
    frame = shared(long_table, sorted_by, groups=500, rows=2_000_000, has_text_keys=has_text_keys)
    fit = lw.rolling_ols(pl.col("y"), FACTORS, WINDOW, min_obs=MIN_OBS, by="asset", time="date")
    if library == OURS:
        call = partial(frame.select, fit)
    else:
        pytest.importorskip("polars_ols")
        call = checked_polars_ols(frame, frame.select(fit.struct.field("^beta_.*$"))[-1])
    measure(call, len(frame), "row")


def cross_sections(dates, assets, regressors):
    """A frame, and the names of its regressors."""
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(dates * assets, regressors)))
    names = list(frame.columns)
    frame["y"] = rng.normal(size=len(frame))
    frame["date"] = np.repeat(np.arange(dates), assets)
    return frame, names


@table("Cross-sections and streams", against=["statsmodels"])
@libraries(OURS, "statsmodels")
@one_case("ols(by=) on 2,500 dates", at_least=10)
def test_ols_by_date(measure, shared, library):
    frame, names = shared(cross_sections, dates=2500, assets=2000, regressors=10)

    def ours():
        return lw.ols(frame["y"], frame[names], by=frame["date"]).beta

    if library == OURS:
        measure(ours, len(frame), "row")
        return

    sm = pytest.importorskip("statsmodels.api")
    first_tenth = frame[: len(frame) // 10].assign(const=1.0)

    def fit(rows):
        return sm.OLS(rows["y"].to_numpy(), rows[[*names, "const"]].to_numpy()).fit().params

    def theirs():
        return first_tenth.groupby("date").apply(fit)

    slopes = np.stack(theirs())[:, :-1]
    assert_allclose(slopes, ours()[: len(slopes)], atol=1e-12)
    measure(theirs, len(first_tenth), "row")
