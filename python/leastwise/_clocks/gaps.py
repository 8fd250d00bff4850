"""Which earlier row's fit each row reports under `gap`."""

import math

import numpy as np

from .._groups import Grouping
from .._types import Indices
from .times import Time
from .windows import Span, on_clock


def find_sources(gap: int | Span, time: Time | None, grouping: Grouping) -> Indices:
    """For each position, the last one of its group that is at least `gap` older, or -1."""
    if isinstance(gap, Span):
        clock, length = on_clock("gap", gap, time, grouping)
    else:
        clock = (
            np.arange(grouping.edges[-1], dtype=np.int64)
            if time is None
            else grouping.sort(time.ticks)
        )
    if len(clock) == 0:
        return clock
    # Rows that share a tick share a source, so the search is over the last row of each tick.
    is_last = np.r_[clock[1:] != clock[:-1], True]
    is_last[grouping.edges[1:] - 1] = True
    ends = np.flatnonzero(is_last)
    firsts = np.searchsorted(ends, grouping.edges)  # of each group, among the ends
    groups = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
    if isinstance(gap, Span):
        earlier = _last_before(clock[ends], math.ceil(length), groups)
    else:
        earlier = np.arange(len(ends), dtype=np.intp) - gap
    sources = np.where(earlier >= firsts[groups], ends.take(earlier, mode="clip"), -1)
    return np.repeat(sources, np.diff(ends, prepend=-1))


def _last_before(ticks: Indices, length: int, groups: Indices) -> Indices:
    """The last place of the same group that is `length` older. If none is, one before the group."""
    distinct, ranks = np.unique(ticks, return_inverse=True)
    # Unsigned, since times more than 292 years apart overflow in nanoseconds.
    ages = distinct.view(np.uint64) - distinct[:1].view(np.uint64)
    if length > int(ages[-1]):
        return np.full(len(ticks), -1)
    step = np.uint64(length)
    old_enough = np.where(ages >= step, np.searchsorted(ages, ages - step, "right"), 0)
    starts = groups * len(distinct)
    return np.searchsorted(starts + ranks, starts + old_enough[ranks]) - 1
