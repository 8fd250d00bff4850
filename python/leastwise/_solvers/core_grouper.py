"""The passes over all rows, on the compiled core.

The core tells keys apart by their bits. What they mean is their library's to say: which are null,
which are equal all the same, and how they sort. It is asked about one row of each.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._groups import Calendar, Grouping, Groups, Lag, Numbers, null_rows, sortable_codes
from .._labels import Labels
from .._native import core
from .._types import Array, Indices

_LONGEST = 2**64 - 1  # the most ticks that two times can be apart


class Runs(NamedTuple):
    """Neighbouring rows with one key, and a code that is equal where the keys' bits are."""

    starts: Indices | None  # the first row of each, then the number of rows; None for each row
    codes: Array
    first_rows: Indices  # of each code
    need_comparing: bool  # whether keys with different codes may be equal, or not sortable


class DayTable(NamedTuple):
    """A calendar's count for every day from the first on."""

    counts: Array
    first_day: int
    ticks_per_day: int


class CoreGrouper(NamedTuple):
    threads: int | Callable[[], int]

    def group_rows(self, keys: Labels, name: str, in_key_order: bool) -> Groups:
        runs, groups = self._number_codes(keys, name, in_key_order)
        has_nulls = groups.min() < 0
        if has_nulls:
            groups[groups < 0] = groups.max() + 1
        grouping = Grouping(**core.sort_rows(runs, groups, self.threads))
        if in_key_order and grouping.positions is not None:
            grouping = grouping._replace(order=core.invert(grouping.positions, self.threads))
        if not has_nulls:
            return Groups(keys, grouping)
        singles = np.arange(grouping.edges[-2], len(keys) + 1, dtype=np.int64)
        grouping = grouping._replace(edges=np.concatenate([grouping.edges[:-2], singles]))
        return Groups(keys, grouping, keyless=self.rows_at(grouping, singles[:-1]))

    def number_rows(self, keys: Labels, name: str, out: Indices | None = None) -> Numbers:
        runs, numbers = self._number_codes(keys, name, in_key_order=False)
        # Backwards, so that the first code of a number is written last. Nulls go to the spare end.
        first_rows = np.empty(numbers.max() + 2, np.int64)
        first_rows[numbers[::-1]] = runs.first_rows[::-1]
        of_rows = np.empty(len(keys), np.int64) if out is None else out
        core.numbers_of_rows(runs, numbers, of_rows, self.threads)
        return Numbers(of_rows=of_rows, first_rows=first_rows[:-1])

    def _number_codes(self, keys: Labels, name: str, in_key_order: bool) -> tuple[Runs, Indices]:
        """The runs; and for each code a number that counts from 0, or -1 for a null."""
        runs = Runs(**core.number_keys(keys.identities(), len(keys), self.threads))
        distinct = keys.take(runs.first_rows)

        def number(known: Labels) -> Indices:
            if len(known) == 0 or not (in_key_order or runs.need_comparing):
                return np.arange(len(known), dtype=np.int64)
            ranks = _dense_ranks(sortable_codes(known, name))
            return ranks if in_key_order else _by_first_appearance(ranks)

        if (nulls := null_rows(distinct)) is None:
            return runs, number(distinct)
        numbers = np.full(len(distinct), -1, np.int64)
        keyed = np.delete(np.arange(len(distinct)), nulls)
        numbers[keyed] = number(distinct.take(keyed))
        return runs, numbers

    def sort_by_time(self, grouping: Grouping, ticks: Array) -> Grouping:
        moved = core.sort_by_time(grouping, ticks, self.threads)
        if moved["order"] is None:
            return grouping
        return grouping._replace(order=moved["order"], positions=moved["positions"])

    def make_clock(
        self, grouping: Grouping, ticks: Array, calendar: Calendar | None, stands_still: bool
    ) -> Array:
        table = None
        if calendar is not None and len(ticks) > 0:
            per_day = calendar.ticks_per_day
            ends = ticks
            if grouping.is_in_order and not stands_still:  # so a group's ends are its extremes
                ends = ticks[np.concatenate([grouping.edges[:-1], grouping.edges[1:] - 1])]
            first, last = int(ends.min()) // per_day, int(ends.max()) // per_day
            # A long table repeats its dates, and a look-up is far faster than the calendar.
            if last - first < len(ticks):
                counts = calendar.of_days(np.arange(first, last + 1, dtype=np.int64))
                table = DayTable(counts=_narrowed(counts), first_day=first, ticks_per_day=per_day)
            else:
                ticks = calendar.of_days(ticks.astype(np.int64) // per_day)
        may_change = not grouping.is_in_order or (stands_still and len(ticks) > 1)
        if table is None and not may_change:
            return ticks
        return core.make_clock(grouping, ticks, table, stands_still, self.threads)

    def period_ends(self, grouping: Grouping, clock: Indices, length: int, origin: int) -> Indices:
        return core.period_ends(grouping, clock, length, origin, self.threads)

    def long_steps(
        self, grouping: Grouping, clock: Indices, length: int, spares_even: bool
    ) -> Indices:
        return core.long_steps(grouping, clock, min(length, _LONGEST), spares_even, self.threads)

    def find_sources(
        self, grouping: Grouping, clock: Indices | None, lag: Lag, halts: Indices
    ) -> Indices:
        length = min(lag.length, _LONGEST)
        return core.sources(grouping, clock, length, lag.counts_times, halts, self.threads)

    def rows_at(self, grouping: Grouping, positions: Indices) -> Indices:
        if len(positions) == 0:
            return positions
        if grouping.order is not None or grouping.positions is None:
            return grouping.rows_at(positions)
        return core.rows_at(grouping.positions, positions, self.threads)

    def rank(self, values: Indices, limit: int) -> Indices:
        return core.rank(values, limit)


def _narrowed(counts: Indices) -> Array:
    """Ascending counts, in as few bits as the core can read."""
    largest = max(-int(counts[0]), int(counts[-1]))
    return counts.astype(np.int16 if largest < 2**15 else np.int32 if largest < 2**31 else np.int64)


def _dense_ranks(levels: list[Array]) -> Indices:
    """Numbers that count from 0 in the order of those codes, by the first level first."""
    ranks = _ranks_of(levels[0])
    for level in levels[1:]:
        inner = _ranks_of(level)
        ranks = _ranks_of(ranks * (inner.max() + 1) + inner)
    return ranks


def _by_first_appearance(ranks: Indices) -> Indices:
    """Other numbers for them, so that groups that lie together need not move."""
    if ranks.max() + 1 == len(ranks):
        return np.arange(len(ranks), dtype=np.int64)
    return _ranks_of(np.unique(ranks, return_index=True)[1])[ranks]


def _ranks_of(codes: Array) -> Indices:
    if (codes[1:] > codes[:-1]).all():
        return np.arange(len(codes), dtype=np.int64)
    return np.unique(codes, return_inverse=True)[1].astype(np.int64, copy=False)
