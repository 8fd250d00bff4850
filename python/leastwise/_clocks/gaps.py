"""Which earlier row's fit each row reports under `gap`."""

import math

import numpy as np

from .._groups import Grouping, Lag
from .._types import Array, Indices
from .clocks import Clocks
from .halts import are_apart, find_halts, find_long_steps, idle_ticks
from .times import NANOSECONDS, Time
from .windows import Span, Timeline, Windows, require_time

_MEAN_MONTH = 2_629_746 * NANOSECONDS["s"]  # stands in where a calendar is not NumPy's


def find_sources(gap: int | Span, clocks: Clocks, windows: Windows, timeline: Timeline) -> Indices:
    """For each position, the last one of its group that is at least `gap` older.

    It is -1 where there is none, or where that one is from before a halt.
    """
    grouping, grouper = clocks.grouping, clocks.grouper
    if not isinstance(gap, Span):
        ticks = None if clocks.time is None else clocks.ticks()
        lag = Lag(length=gap, counts_times=True)
        return grouper.find_sources(grouping, ticks, lag, find_halts(timeline, grouper))

    measure = clocks.measure_with_time_of_day if gap.unit == "bd" else clocks.measure
    clock, length = measure("gap", gap)
    if gap.unit == "mo":
        _check_one_time_a_month(gap, clocks, clock)
    lag = Lag(length=math.ceil(length), counts_times=False)
    sources = grouper.find_sources(grouping, clock, lag, halts=np.empty(0, np.int64))
    if len(steps := find_long_steps(timeline, grouper)) > 0:
        precedes_step = np.zeros(len(sources), bool)
        precedes_step[steps - 1] = True
        doubtful = np.flatnonzero(precedes_step[sources])  # -1 reads the last, which precedes none
        rows = grouping.rows_at(np.stack([sources[doubtful], doubtful], axis=1).ravel())
        sources[doubtful[_have_run_out(clocks, rows, gap, windows)]] = -1
    return sources


def _check_one_time_a_month(gap: Span, clocks: Clocks, months: Indices) -> None:
    """Otherwise the first day of a month would count as a month after the day before."""
    grouping = clocks.grouping
    in_same_month = grouping.steps_where(np.equal, months)
    if len(in_same_month) == 0:
        return
    ticks = clocks.ticks()
    in_same_month = in_same_month[ticks[in_same_month] != ticks[in_same_month - 1]]
    if len(in_same_month) > 0:
        count, row = gap.length, grouping.first_row_among(in_same_month)
        raise ValueError(
            f"gap={gap.text!r} needs one time a month, but row {row} has a second in its month, "
            "so a row could get a fit that is only a day old. If y looks ahead, give how far in "
            f"rows or days, as in gap='{31 * count}d'. To refit once a month, sort the rows by "
            f"date and pass gap={count}, with the months as time: dates.dt.to_period('M') in "
            "pandas, or dates.dt.truncate('1mo') in Polars"
        )


def _have_run_out(clocks: Clocks, pairs: Indices, gap: Span, windows: Windows) -> Array:
    """Whether a source is too old for the window that ends `gap` before its row.

    `pairs` has the row of each source, and then the row that would report its fit.
    """
    has_run_out = np.zeros(len(pairs) // 2, bool)
    if len(pairs) == 0:
        return has_run_out
    moved = _with_later_ones_moved_back(require_time("gap", clocks.time).take(pairs), gap)
    each_pair = Grouping(order=None, edges=np.arange(0, len(pairs) + 1, 2, dtype=np.int64))
    lengths = Clocks(moved, each_pair, clocks.grouper).timeline(windows)
    if lengths.clock is not None and lengths.window is not None:
        has_run_out |= are_apart(lengths.clock[::2], lengths.clock[1::2], lengths.window)
    if (clock := lengths.decay_clock) is not None and lengths.halflife is not None:
        has_run_out |= are_apart(clock[::2], clock[1::2], idle_ticks(lengths.halflife))
    return has_run_out


def _with_later_ones_moved_back(pairs: Time, gap: Span) -> Time:
    if gap.unit == "ns":
        pairs = pairs.in_unit(math.gcd(gap.length, pairs.tick)) or pairs
    wall = pairs.wall() if pairs.wall else pairs.ticks
    shifts, months = np.zeros_like(wall), None
    shifts[1::2] = _ticks_of(gap, wall[1::2], pairs)
    if pairs.calendar is not None and pairs.months is not None:
        months = pairs.months - shifts // (_MEAN_MONTH // pairs.tick)
    moved = pairs._replace(ticks=pairs.ticks - shifts, months=months)
    return moved if pairs.wall is None else moved._replace(wall=lambda: wall - shifts)


def _ticks_of(gap: Span, ends: Indices, time: Time) -> Array:
    """How long the gap is that ends at each of those readings of the wall clock."""
    if not gap.is_by_calendar:
        ticks = -(-gap.length // time.tick)
        return np.array(ticks, np.uint64).view(np.int64)  # which wraps as the subtraction does
    if time.calendar is not None:
        return np.array(gap.length * _MEAN_MONTH // time.tick)
    per_day = NANOSECONDS["d"] // time.tick
    days = (ends // per_day).astype("datetime64[D]")
    if gap.unit == "bd":
        holidays = np.array(gap.holidays, "datetime64[D]")
        earlier = np.busday_offset(days, -gap.length, "backward", gap.weekmask, holidays)
    else:
        months = days.astype("datetime64[M]")
        earlier_months = months - np.timedelta64(gap.length, "M")
        last_days = earlier_months + np.timedelta64(1, "M") - np.timedelta64(1, "D")
        earlier = np.minimum(earlier_months + (days - months), last_days)
    return np.asarray((days - earlier).astype(np.int64) * per_day)
