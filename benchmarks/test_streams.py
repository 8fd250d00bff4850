"""RollingStream. Times are for one update of one target."""

import itertools
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import leastwise as lw

from .cases import OURS, case, libraries, one_case, table
from .rivals.rolling import leastwise
from .workloads import MIN_OBS, WINDOW, checked_call, market

TABLE = "Cross-sections and streams"
TICKS, TICK_WINDOW = 600, 60


def ticks():
    """Pairs of y and x as Python's floats, and the slope in their last window."""
    y, X = market(1, rows=TICKS, targets=1)
    rows = list(zip(y[:, 0].tolist(), X[:, 0].tolist(), strict=True))
    return rows, np.polyfit(X[-TICK_WINDOW:, 0], y[-TICK_WINDOW:, 0], 1)[0]


def timestamps():
    """Rising times. They are made in batches, so that little of the time is theirs."""
    pd = pytest.importorskip("pandas")
    days = pd.date_range("2000", "2200")
    batches = (pd.date_range(day, periods=TICKS, freq="s") for day in days)
    return itertools.chain.from_iterable(batches)


def feed_with_times(stream, rows, times):
    for (y, x), time in zip(rows, times, strict=False):
        fit = stream.update(y, x, time=time)
    return fit


def refit(design, target):
    """Once a tick, since the best of single calls would dodge the noise that a loop meets."""
    for _ in range(TICKS):
        np.linalg.lstsq(design, target)


@table(TABLE, against=["NumPy lstsq"])
@libraries(OURS, "NumPy lstsq")
@pytest.mark.parametrize(
    "clock",
    [
        case("stream of one target", itertools.count, at_least=5),
        case("stream of one target, with Timestamps", timestamps),
    ],
)
def test_one_target(measure, shared, library, clock):
    rows, last_slope = shared(ticks)
    if library == OURS:
        call = partial(feed_with_times, lw.RollingStream(TICK_WINDOW), rows, clock())
        assert_allclose(call().beta, last_slope)
    else:
        y, x = np.array(rows[:TICK_WINDOW]).T.copy()
        call = partial(refit, np.column_stack([np.ones(TICK_WINDOW), x]), y)
    measure(call, TICKS, "update")


@table(TABLE, against=["batch"])
@libraries(OURS, "batch")
@one_case("stream of 5,000 targets", at_most=5)
def test_many_targets(measure, shared, library):
    targets = 5000
    y, X = shared(market, 3, gaps=True, rows=10 * WINDOW, targets=targets)
    if library == "batch":
        measure(checked_call(leastwise, y, X), y.size, "window")
        return

    stream = lw.RollingStream(WINDOW, min_obs=MIN_OBS)
    stream.extend(y[: 2 * WINDOW], X[: 2 * WINDOW])
    rows = itertools.cycle(zip(y, X, strict=True))

    def block_of_updates():
        for row in itertools.islice(rows, WINDOW):
            stream.update(*row)

    measure(block_of_updates, WINDOW * targets, "window")


def feed(update, rows):
    for y, x in rows:
        latest = update(y, x)
    return latest


@table("screamer, on one thread", against=["screamer"])
@libraries(OURS, "screamer")
@one_case("a tick of one target")
def test_tick(measure, shared, library):
    rows, last_slope = shared(ticks)
    if library == OURS:
        call = partial(feed, lw.RollingStream(TICK_WINDOW).update, rows)
        assert_allclose(call().beta, last_slope)
    else:
        screamer = pytest.importorskip("screamer")
        call = partial(feed, screamer.RollingBeta(TICK_WINDOW), rows)
        assert_allclose(float(call()), last_slope)
    measure(call, TICKS, "update")
