"""Rows sorted into groups, with no Python loop over either."""

from typing import NamedTuple

import numpy as np

from ._extras import library_of
from ._types import Array, Data, Indices


class Grouping(NamedTuple):
    """A *position* counts rows in sorted order."""

    order: Indices | None  # the row at each position; None where they are equal
    edges: Indices  # each group's first position, then the number of rows

    def sort(self, values: Array) -> Array:
        return values if self.order is None else values[self.order]

    def rows_at(self, positions: Indices) -> Indices:
        return positions if self.order is None else self.order[positions]

    def positions_of(self, rows: Indices) -> Indices:
        if self.order is None:
            return rows
        positions = np.empty_like(self.order)
        positions[self.order] = np.arange(len(positions))
        return positions[rows]

    def first_descent(self, sorted_values: Array) -> int | None:
        """The first position whose value is below the one before it in its group."""
        descends = sorted_values[1:] < sorted_values[:-1]
        descends[self.edges[1:-1] - 1] = False
        return int(descends.argmax()) + 1 if descends.any() else None


def one_group(rows: int) -> Grouping:
    return Grouping(None, np.array([0, rows], np.int64))


def group_rows(keys: Data) -> Grouping:
    """Groups in the order of their keys. Rows keep their order within each."""
    if len(keys) == 0:
        return Grouping(None, np.zeros(1, np.int64))
    codes, order = _as_codes(keys), None
    if (codes[1:] < codes[:-1]).any():
        codes = _narrow(codes)
        order = np.argsort(codes, kind="stable")
        codes = codes[order]
    starts = np.flatnonzero(codes[1:] != codes[:-1]) + 1
    return Grouping(order, np.concatenate([[0], starts, [len(codes)]]))


def sort_within(grouping: Grouping, values: Indices) -> Grouping:
    """The same groups, each sorted by `values`. Ties keep their order."""
    groups = _narrow(np.arange(max(1, len(grouping.edges) - 1)))
    codes = np.repeat(groups, np.diff(grouping.edges))
    by_value = np.argsort(_narrow(grouping.sort(values)), kind="stable")
    positions = by_value[np.argsort(codes[by_value], kind="stable")]
    return Grouping(grouping.rows_at(positions), grouping.edges)


def _as_codes(keys: Data) -> Array:
    """Numbers that sort as the keys do."""
    library = library_of(keys)
    if library == "polars":
        if not (keys.dtype.is_integer() or keys.dtype.is_float() or keys.dtype.is_temporal()):
            distinct = keys.unique().sort()
            keys = keys.replace_strict(distinct, np.arange(len(distinct)))
        keys = keys.to_physical().to_numpy()
    elif library == "pandas":
        is_plain = isinstance(keys.dtype, np.dtype) and keys.dtype != object
        keys = keys.to_numpy() if is_plain else keys.factorize(sort=True)[0]
    if keys.dtype.kind in "biuf":
        return np.asarray(keys)
    if keys.dtype.kind in "mM":
        return np.asarray(keys.astype(np.int64))
    items = keys.tolist()
    try:
        codes = {key: code for code, key in enumerate(sorted(set(items)))}
    except TypeError as error:
        raise TypeError(f"the keys in by must be sortable: {error}") from None
    return np.fromiter(map(codes.__getitem__, items), np.int64, len(items))


def _narrow(codes: Array) -> Array:
    """The same order in 16 bits if that is possible, which NumPy sorts by radix."""
    limit = 2**16
    if codes.dtype.kind in "iu" and int(codes.max()) - int(least := codes.min()) < limit:
        return np.asarray(codes.astype(np.uint16) - least.astype(np.uint16))
    distinct = np.unique(codes)
    return np.searchsorted(distinct, codes).astype(np.uint16) if len(distinct) <= limit else codes
