"""Halts: stretches without rows, across which no fit may serve a later row.

A long table has no rows while an asset is not traded. If it had empty ones, its window would run
out of usable rows, or they would be over ten half-lives old.
"""

import math

import numpy as np

from .._groups import Grouper
from .._types import Array, Indices
from .windows import Timeline

IDLE_HALFLIVES = 10  # a window whose newest row is older has too few rows


def idle_ticks(halflife: float) -> int:
    """The least age at which a row is too old to make a fit."""
    return math.floor(IDLE_HALFLIVES * halflife) + 1


def are_apart(earlier: Indices, later: Indices, ticks: int) -> Array:
    """Whether each later tick is so many or more after the earlier one."""
    # Unsigned, since times more than 292 years apart overflow in nanoseconds.
    distances = later.astype(np.uint64) - earlier.astype(np.uint64)
    return np.asarray((distances >= np.uint64(min(ticks, 2**64 - 1))) & (later > earlier))


def find_long_steps(timeline: Timeline, grouper: Grouper, spares_even: bool = False) -> Indices:
    """The positions that are a window or more after the one before, or ten half-lives."""
    grouping, steps = timeline.grouping, np.empty(0, np.int64)
    if timeline.clock is not None and timeline.window is not None:
        steps = grouper.long_steps(grouping, timeline.clock, timeline.window, spares_even)
    if timeline.decay_clock is not None and timeline.halflife is not None:
        idle = idle_ticks(timeline.halflife)
        steps = np.union1d(steps, grouper.long_steps(grouping, timeline.decay_clock, idle, False))
    return steps


def find_halts(timeline: Timeline, grouper: Grouper) -> Indices:
    """The first position after each halt, ascending.

    A halt is a long step. But where times are exactly a window apart, as months are under "1mo",
    each window is meant to hold one time, and no row is missing.
    """
    return find_long_steps(timeline, grouper, spares_even=True)


def slots_after_halts(timeline: Timeline, grouper: Grouper) -> Indices:
    """Where the results lie of the rows that have the first time after a halt."""
    positions = find_halts(timeline, grouper)
    if timeline.times is not None and len(positions) > 0:
        starts_time = np.ones(len(timeline.times), bool)
        starts_time[timeline.grouping.steps_where(np.equal, timeline.times)] = False
        numbers = np.cumsum(starts_time, dtype=np.int64)
        positions = np.flatnonzero(np.isin(numbers, numbers[positions]))
    if timeline.kept is None or timeline.slots is None:
        return grouper.rows_at(timeline.grouping, positions)
    return np.asarray(timeline.slots[np.isin(timeline.kept, positions)])
