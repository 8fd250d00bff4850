"""The core's passes over the groups give what plain loops do, on any ticks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from leastwise._groups import Calendar, Lag
from leastwise._labels import Labels
from leastwise._solvers.core_grouper import CoreGrouper
from leastwise._solvers.numpy_grouper import NumpyGrouper

CORE, PLAIN = CoreGrouper(threads=2), NumpyGrouper()
TICKS = {
    "ties": lambda rng, rows: rng.integers(-40, 40, rows),
    "32 bits": lambda rng, rows: rng.integers(-900, 9000, rows).astype("i4"),
    "all of int64": lambda rng, rows: rng.integers(-(2**63), 2**63, rows),
    "clustered": lambda rng, rows: rng.integers(5, size=rows) + 2 ** rng.integers(62, size=rows),
}


@pytest.fixture(params=[(kind, seed) for kind in TICKS for seed in range(4)], ids=str)
def table(request):
    """The ticks, the grouping that each grouper makes, and a generator."""
    kind, seed = request.param
    rng = np.random.default_rng(seed)
    rows, groups = [(1, 1), (300, 40), (2000, 3), (20_000, 2)][seed]
    ticks, keys = TICKS[kind](rng, rows), Labels(rng.integers(groups, size=rows))
    made = [each.group_rows(keys, "by", in_key_order=True).grouping for each in (CORE, PLAIN)]
    return ticks, CORE.sort_by_time(made[0], ticks), PLAIN.sort_by_time(made[1], ticks), rng


def test_the_order_and_its_inverse(table):
    ticks, ours, plain, rng = table
    every = np.arange(len(ticks))
    assert_array_equal(ours.edges, plain.edges)
    assert_array_equal(ours.rows_at(every), plain.rows_at(every))
    some = np.flatnonzero(rng.random(len(ticks)) < 0.3)
    rows = CORE.rows_at(ours._replace(order=None), some)
    assert_array_equal(rows, plain.rows_at(some))
    assert_array_equal(CORE.rank(rows, len(ticks)), PLAIN.rank(rows, len(ticks)))


def test_periods_steps_and_sources(table):
    ticks, grouping, _, rng = table
    clock = CORE.make_clock(grouping, ticks, None, stands_still=False)
    assert_array_equal(clock, grouping.sort(ticks))
    for length in 1, 2, 7, 2**61 + 1:
        assert_array_equal(*(g.period_ends(grouping, clock, length, 0) for g in (CORE, PLAIN)))
        for spares_even in False, True:
            halts = PLAIN.long_steps(grouping, clock, length, spares_even)
            assert_array_equal(CORE.long_steps(grouping, clock, length, spares_even), halts)
        lag = int(rng.integers(1, 5))
        for times, how in (
            (clock, Lag(length, False)),
            (clock, Lag(lag, True)),
            (None, Lag(lag, True)),
        ):
            for passed in halts[:0], halts[::3].copy():
                found = (g.find_sources(grouping, times, how, passed) for g in (CORE, PLAIN))
                assert_array_equal(*found)


@pytest.mark.parametrize("stands_still", [False, True])
@pytest.mark.parametrize("first_day", [-106_000, -3, 105_000])
@pytest.mark.parametrize("per_day", [1, 24, 86_400, 86_400 * 10**9])
@pytest.mark.parametrize("scale", [1, 40_000])
def test_a_calendar_at_both_sides_of_midnight(per_day, first_day, stands_still, scale, rng):
    ticks = (first_day + rng.integers(700, size=3000)) * per_day + rng.integers(-1, 2, 3000)
    grouping = CORE.group_rows(Labels(rng.integers(5, size=3000)), "by", False).grouping
    calendar = Calendar(of_days=lambda days: days * scale, ticks_per_day=per_day)
    clocks = (g.make_clock(grouping, ticks, calendar, stands_still) for g in (CORE, PLAIN))
    assert_array_equal(*clocks)
