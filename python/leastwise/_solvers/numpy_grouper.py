"""Groups and clocks, by sorting and by a look at one group after another.

The reference uses it, and so do plots, which must work without the core.
"""

import itertools

import numpy as np

from .._groups import Calendar, Grouping, Groups, Lag, Numbers, sortable_codes
from .._labels import Labels
from .._types import Array, Indices


class NumpyGrouper:
    """Python's integers keep ticks from overflowing."""

    def group_rows(self, keys: Labels, name: str, in_key_order: bool) -> Groups:
        is_null = np.broadcast_to(keys.nulls(), len(keys))
        keyed, keyless = np.flatnonzero(~is_null), np.flatnonzero(is_null)
        starts_group = np.ones(len(keys), bool)
        if len(keyed) > 0:
            levels = sortable_codes(keys.take(keyed), name)
            order = np.lexsort(levels[::-1])
            keyed = keyed[order]
            changes = [codes[order][1:] != codes[order][:-1] for codes in levels]
            starts_group[1 : len(keyed)] = np.any(changes, axis=0)
        edges = np.append(np.flatnonzero(starts_group), len(keys))
        grouping = _in_order(np.concatenate([keyed, keyless]), edges)
        return Groups(keys, grouping, keyless if len(keyless) > 0 else None)

    def number_rows(self, keys: Labels, name: str, out: Indices | None = None) -> Numbers:
        groups = self.group_rows(keys, name, in_key_order=True)
        grouping = groups.grouping.without(groups.keyless)
        of_rows = np.empty(len(keys), np.int64) if out is None else out
        of_rows[:] = grouping.group_of_rows(len(keys))
        return Numbers(
            of_rows=of_rows,
            first_rows=grouping.rows_at(grouping.edges[:-1]),
        )

    def sort_by_time(self, grouping: Grouping, ticks: Array) -> Grouping:
        order = np.lexsort([ticks, grouping.group_of_rows(len(ticks))])
        is_same = np.array_equal(order, grouping.rows_at(np.arange(len(ticks))))
        return grouping if is_same else _in_order(order, grouping.edges)

    def make_clock(
        self, grouping: Grouping, ticks: Array, calendar: Calendar | None, stands_still: bool
    ) -> Indices:
        clock = grouping.sort(ticks).astype(np.int64)
        if calendar is not None:
            clock = calendar.of_days(clock // calendar.ticks_per_day)
        if stands_still:
            for begin, end in _bounds(grouping):
                clock[begin:end] = np.maximum.accumulate(clock[begin:end])
        return clock

    def period_ends(self, grouping: Grouping, clock: Indices, length: int, origin: int) -> Indices:
        periods = [(tick - origin) // length for tick in clock.tolist()]
        ends = [
            position
            for begin, end in _bounds(grouping)
            for position in range(begin, end)
            if position + 1 == end or periods[position + 1] != periods[position]
        ]
        return np.array(ends, np.int64)

    def long_steps(
        self, grouping: Grouping, clock: Indices, length: int, spares_even: bool
    ) -> Indices:
        ticks, found = clock.tolist(), []
        for begin, end in _bounds(grouping):
            last_step = length  # of those that are not 0
            for position in range(begin + 1, end):
                step = ticks[position] - ticks[position - 1]
                is_spared = spares_even and step == length <= last_step
                if step >= length and not is_spared:
                    found.append(position)
                last_step = step or last_step
        return np.array(found, np.int64)

    def find_sources(
        self, grouping: Grouping, clock: Indices | None, lag: Lag, halts: Indices
    ) -> Indices:
        positions = np.arange(grouping.edges[-1], dtype=np.int64)
        sources = np.empty_like(positions)
        for begin, end in _bounds(grouping):
            times = (positions if clock is None else clock)[begin:end]
            if lag.counts_times:
                times = np.unique(times, return_inverse=True)[1]
            times = times.astype(object)
            old_enough = np.searchsorted(times, times - lag.length, "right")
            sources[begin:end] = np.where(old_enough > 0, begin + old_enough - 1, -1)
        halts_passed = np.searchsorted(halts, positions, "right")
        return np.where(halts_passed[sources] == halts_passed, sources, -1)

    def rows_at(self, grouping: Grouping, positions: Indices) -> Indices:
        return grouping.rows_at(positions)

    def rank(self, values: Indices, limit: int) -> Indices:
        return np.argsort(np.argsort(values))


def _bounds(grouping: Grouping) -> list[tuple[int, int]]:
    """The first position and the end of each group."""
    return list(itertools.pairwise(grouping.edges.tolist()))


def _in_order(order: Indices, edges: Indices) -> Grouping:
    if np.array_equal(order, np.arange(len(order))):
        return Grouping(order=None, edges=edges)
    return Grouping(order=order, edges=edges, positions=np.argsort(order))
