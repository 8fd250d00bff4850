"""A half-life over all rows so far, on one series. Times are for one row."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import OURS, case, table, with_libraries

HALFLIFE, MIN_OBS = 100, 5
PANDAS, WELFORD, SCREAMER = "pandas ewm", "Welford in Numba", "screamer"


def two_series(rows):
    """Also the last slope, from weighted sums about the means."""
    y, x = np.random.default_rng(0).normal(size=(2, rows))
    weights = 0.5 ** (np.arange(rows)[::-1] / HALFLIFE)
    covariance = np.cov(y, x, aweights=weights)
    return y, x, covariance[0, 1] / covariance[1, 1]


def by_pandas(y, x):
    decay = {"halflife": HALFLIFE, "min_periods": MIN_OBS}
    return y.ewm(**decay).cov(x) / x.ewm(**decay).var()


def prepare(library, y, x, threads):
    if library == PANDAS:
        return partial(by_pandas, y, x)
    if library == WELFORD:
        pytest.importorskip("numba")
        from .rivals.welford import welford_betas

        return partial(welford_betas, y, x, 0.5 ** (1 / HALFLIFE))
    if library == SCREAMER:
        return partial(pytest.importorskip("screamer").EwBeta(halflife=HALFLIFE), y, x)
    return partial(lw.rolling_beta, y, x, None, min_obs=MIN_OBS, halflife=HALFLIFE, threads=threads)


def against(rival, title, rows, threads=None, at_least=None):
    entry = case(title, rows, rival == PANDAS, threads, against=[rival], at_least=at_least)
    return with_libraries([OURS, rival], entry)


@table("Half-lives on one series")
@pytest.mark.parametrize(
    ("library", "rows", "in_pandas", "threads"),
    [
        *against(PANDAS, "500 rows in pandas", 500),
        *against(PANDAS, "2,520 rows in pandas", 2520, at_least=3),
        *against(PANDAS, "50,000 rows in pandas", 50_000, at_least=3),
        *against(WELFORD, "1,000,000 rows", 1_000_000, at_least=0.5),
        *against(WELFORD, "2,520 rows", 2520),
        *against(SCREAMER, "5,000,000 rows, one thread", 5_000_000, threads=1, at_least=1),
        *against(SCREAMER, "1,000,000 rows, one thread", 1_000_000, threads=1, at_least=1),
        *against(SCREAMER, "2,520 rows, one thread", 2520, threads=1),
    ],
)
def test_halflife(measure, shared, library, rows, in_pandas, threads):
    y, x, last_slope = shared(two_series, rows)
    if in_pandas:
        y, x = map(pytest.importorskip("pandas").Series, (y, x))
    call = prepare(library, y, x, threads)
    assert_allclose(np.asarray(call())[-1], last_slope, rtol=1e-8)
    measure(call, rows, "row")
