"""Rows sorted into groups, and what a solver must find out about them."""

import functools
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ._labels import Labels
from ._types import Array, Indices


class Grouping(NamedTuple):
    """A *position* counts rows in sorted order.

    Where the two differ, a single fit needs `order` and a rolling one `positions`. Each is the
    other's inverse, and may be None while it is not needed. The methods then take a slow pass.
    """

    order: Indices | None  # the row at each position
    edges: Indices  # each group's first position, then the number of rows
    positions: Indices | None = None  # of each row

    @property
    def is_in_order(self) -> bool:
        return self.order is None and self.positions is None

    def sort(self, values: Array) -> Array:
        if self.positions is not None:
            return placed(values, self.positions)
        return values if self.order is None else values[self.order]

    def rows_at(self, positions: Indices) -> Indices:
        order = self.order
        if order is None and self.positions is not None:
            order = self.sort(np.arange(len(self.positions), dtype=np.int64))
        return positions if order is None else order[positions]

    def first_row_among(self, positions: Indices) -> int:
        """For messages, which must not depend on the order of the groups."""
        return int(self.rows_at(positions).min())

    def steps_where(
        self, compare: Callable[[Array, Array], Array], sorted_values: Array
    ) -> Indices:
        """The positions whose value compares so with the one before it in its group."""
        holds = compare(sorted_values[1:], sorted_values[:-1])
        holds[self.edges[1:-1] - 1] = False
        return np.flatnonzero(holds) + 1

    def group_of_rows(self, rows: int) -> Indices:
        """-1 for the rows beyond the last edge."""
        groups = np.arange(len(self.edges), dtype=np.int64)
        groups[-1] = -1
        by_position = groups.repeat(np.diff(self.edges, append=rows))
        if self.positions is not None:
            return by_position[self.positions]
        return by_position if self.order is None else placed(by_position, self.order)

    def without(self, keyless: Indices | None) -> "Grouping":
        """Less the groups of those rows; see `Groups`."""
        return self if keyless is None else self._replace(edges=self.edges[: -len(keyless)])


def placed(values: Array, places: Indices) -> Array:
    """With each value at its place. The places are a permutation."""
    moved = np.empty_like(values)
    moved[places] = values
    return moved


@functools.lru_cache(maxsize=16)
def one_group(rows: int) -> Grouping:
    return Grouping(order=None, edges=np.array([0, rows], np.int64))


class Groups(NamedTuple):
    """What `by` makes of the rows. Rows keep their order within each group."""

    keys: Labels | None  # of each row
    grouping: Grouping
    # The rows whose key is null, if any is. They come last, each as a group of its own.
    keyless: Indices | None = None


class Numbers(NamedTuple):
    """Distinct keys, numbered from 0 in any order."""

    of_rows: Indices  # -1 for a null
    first_rows: Indices  # of each number


class Calendar(NamedTuple):
    """Months or business days."""

    of_days: Callable[[Indices], Indices]  # finds the number of that of each day since 1970
    ticks_per_day: int


class Lag(NamedTuple):
    """How much older than its row a fit must be."""

    length: int
    counts_times: bool  # the distinct ones, and not ticks


class Grouper(Protocol):
    """A solver's passes over all rows. Ticks go by row, and clocks by position.

    Keys have at least one row, and `name` is their argument's, for messages.
    """

    def group_rows(self, keys: Labels, name: str, in_key_order: bool) -> Groups:
        """Groups `in_key_order` are for single fits. Others come in any order."""

    def number_rows(self, keys: Labels, name: str, out: Indices | None = None) -> Numbers:
        """Any `out` is contiguous, and becomes `of_rows`."""

    def sort_by_time(self, grouping: Grouping, ticks: Array) -> Grouping:
        """The same object, if no row has to move. Rows of one time keep their order."""

    def make_clock(
        self, grouping: Grouping, ticks: Array, calendar: Calendar | None, stands_still: bool
    ) -> Array:
        """In 16, 32 or 64 bits.

        If it `stands_still`, it waits wherever a group's ticks go back until they catch up.
        Otherwise each group's first and last ticks are its extremes, if there is a calendar.
        """

    def period_ends(self, grouping: Grouping, clock: Indices, length: int, origin: int) -> Indices:
        """The positions after which their group ends, or enters another period.

        Periods have `length` ticks, and one starts at `origin`. This clock may go back.
        """

    def long_steps(
        self, grouping: Grouping, clock: Indices, length: int, spares_even: bool
    ) -> Indices:
        """The positions that are `length` or more after the one before them in their group.

        It `spares_even` steps of just that length, unless a shorter one has come since the last
        long one.
        """

    def find_sources(
        self, grouping: Grouping, clock: Indices | None, lag: Lag, halts: Indices
    ) -> Indices:
        """For each position, the last one of its group that is old enough.

        It is -1 where there is none, or where one of the positions in `halts` comes after it and
        not after the row. Without a clock each row has a time of its own.
        """

    def rows_at(self, grouping: Grouping, positions: Indices) -> Indices:
        """As the grouping's own method, for positions that ascend."""

    def rank(self, values: Indices, limit: int) -> Indices:
        """The place of each, were they sorted. They are distinct, from 0 to below `limit`."""


def sortable_codes(keys: Labels, name: str) -> list[Array]:
    """For each level of keys that hold no null, numbers that sort as it does."""
    try:
        return [level.codes() for level in keys.levels]
    except TypeError as error:
        raise TypeError(f"the keys in {name} must be sortable: {error}") from None


def null_rows(keys: Labels) -> Indices | None:
    return np.flatnonzero(nulls) if (nulls := keys.nulls()).any() else None
