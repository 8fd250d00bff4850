"""Neutralising, fixed effects and forecasts. Times are for the whole call.

tools/memory.py runs our calls again, at a `scale` of ten.
"""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import ORDINARY, OURS, case, libraries, one_case, table
from .workloads import MIN_OBS, WINDOW, label, market

TABLE = "Panels by date"
SLOPES = ["x0", "x1", "x2"]
GAP = 21
POOLED_ASSETS = 5000


def with_effects(first, second):
    """A frame in which y and each regressor have effects of both keys."""
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"first": first, "second": second})
    for name in *SLOPES, "y":
        effects = sum(rng.normal(size=key.max() + 1)[key] for key in (first, second))
        frame[name] = effects + rng.normal(size=len(frame))
    frame["y"] += frame[SLOPES] @ [1, 2, 3]
    return frame


def dates_and_industries(scale=1):
    dates = 250 * scale
    industries = np.random.default_rng(0).integers(100, size=3000)
    return with_effects(np.arange(dates).repeat(3000), np.tile(industries, dates))


def neutralise(frame):
    return lw.residuals(frame["y"], frame[SLOPES[:2]], by=frame["first"], absorb=frame["second"])


def neutralise_with_pandas(frame):
    names = ["y", *SLOPES[:2]]
    within = frame[names] - frame.groupby(["first", "second"])[names].transform("mean")
    return lw.ols(within["y"], within[SLOPES[:2]], by=frame["first"], intercept=False).resid


@table(TABLE, against=["pandas, then ols"])
@libraries(OURS, "pandas, then ols")
@one_case("neutralising", at_least=1.5)
def test_neutralising(measure, shared, library):
    frame = shared(dates_and_industries)
    if library == OURS:
        measure(partial(neutralise, frame))
    else:
        assert_allclose(neutralise_with_pandas(frame), neutralise(frame), atol=1e-12)
        measure(partial(neutralise_with_pandas, frame))


def two_way_fit(frame):
    keys = frame[["first", "second"]]
    return lw.ols(frame["y"], frame[SLOPES], cov="cluster", absorb=keys, clusters=frame["first"])


def checked_feols(pyfixest, frame, demeaner, digits):
    """pyfixest's call, once its slopes have matched ours to so many digits."""
    formula = "y ~ x0 + x1 + x2 | first + second"
    options = {"copy_data": False, "store_data": False, "lean": True, "fixef_rm": "none"}
    call = partial(pyfixest.feols, formula, frame, {"CRV1": "first"}, demeaner=demeaner, **options)
    theirs = call()
    ours = two_way_fit(frame)
    assert_allclose(theirs.coef(), ours.beta, rtol=10.0**-digits)
    assert_allclose(theirs.se(), ours.beta_se, rtol=1e-4)
    return call


def firms_and_dates(scale=1):
    cells = np.random.default_rng(0).choice(5000 * 240 * scale, 10**6 * scale, replace=False)
    return with_effects(*np.divmod(np.sort(cells), 240))


@table(TABLE, against=["pyfixest"])
@libraries(OURS, "pyfixest")
@one_case("firm and date effects", at_least=2)
def test_firm_and_date_effects(measure, shared, library):
    frame = shared(firms_and_dates)
    if library == OURS:
        measure(partial(two_way_fit, frame))
    else:
        pyfixest = pytest.importorskip("pyfixest")
        measure(checked_feols(pyfixest, frame, pyfixest.MapDemeaner(), digits=8))


def workers_and_firms(scale=1):
    """Each worker has ten rows, and one in ten of them moves to the next firm."""
    worker = np.arange(10_000 * scale).repeat(10)
    is_mover = np.random.default_rng(0).random(10_000 * scale) < 0.1
    has_moved = is_mover[worker] & (np.arange(len(worker)) % 10 > 4)
    firm = np.minimum(worker // 20 + has_moved, 500 * scale - 1)
    return with_effects(worker, firm)


def slopes_beside_dummies(frame):
    """A direct solution: demeaned within each first key, with a column for each second key."""
    pd = pytest.importorskip("pandas")
    columns = frame[["y", *SLOPES]].join(pd.get_dummies(frame["second"], dtype=float))
    within = (columns - columns.groupby(frame["first"]).transform("mean")).to_numpy()
    return np.linalg.lstsq(within[:, 1:], within[:, 0])[0][: len(SLOPES)]


@table(TABLE, against=["pyfixest"])
@libraries(OURS, "pyfixest")
@one_case("poorly connected effects", at_least=1)
def test_poorly_connected_effects(measure, shared, library):
    frame = shared(workers_and_firms)
    if library == OURS:
        assert_allclose(two_way_fit(frame).beta, slopes_beside_dummies(frame), rtol=1e-10)
        measure(partial(two_way_fit, frame))
    else:
        pyfixest = pytest.importorskip("pyfixest")
        measure(checked_feols(pyfixest, frame, pyfixest.LsmrDemeaner(), digits=10))


def fitted(y, X, **options):
    return lw.rolling_ols(y, X, WINDOW, min_obs=MIN_OBS, stats=["fitted"], **options)


@table(TABLE, against=[ORDINARY], at_most=1.3)
@libraries(OURS, ORDINARY)
@pytest.mark.parametrize(
    ("regressors", "gaps"),
    [case(f"gap={GAP}, {label(k, gaps)}", k, gaps) for k in (1, 3) for gaps in (False, True)],
)
def test_forecasts(measure, shared, library, regressors, gaps):
    y, X = shared(market, regressors, gaps)
    options = {"gap": GAP} if library == OURS else {}
    measure(partial(fitted, y, X, **options))


def pooled(scale=1):
    """y, X and the date of each row."""
    dates = np.arange(500 * scale).repeat(POOLED_ASSETS)
    y, *columns = np.random.default_rng(0).normal(size=(4, len(dates)))
    return y, np.stack(columns, axis=1), dates


def walk_forward(y, X, dates):
    return lw.rolling_ols(y, X, "60i", min_obs=100, time=dates, gap=GAP, stats=["fitted"])


@table(TABLE, against=[ORDINARY])
@libraries(OURS, ORDINARY)
@one_case("a pooled walk-forward", at_most=3)
def test_walk_forward(measure, shared, library):
    y, X, dates = shared(pooled)
    last_rows = np.arange(POOLED_ASSETS - 1, len(dates), POOLED_ASSETS)
    fit_each_date = partial(lw.rolling_ols, y, X, "60i", min_obs=100, time=dates, at=last_rows)
    if library == OURS:
        assert_allclose(walk_forward(y, X, dates).beta[-1], fit_each_date().beta[-1 - GAP])
        measure(partial(walk_forward, y, X, dates))
    else:
        measure(fit_each_date)
