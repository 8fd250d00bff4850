"""The arguments that hold one value a row: `by`, `time`, `clusters`, `absorb` and `at`."""

from collections.abc import Collection, Hashable
from typing import NoReturn

import numpy as np

from .._adapters import Axis, adapter_of
from .._checks import LARGEST_COUNT
from .._clocks.times import time_rank
from .._groups import Grouper, Grouping, Groups, null_rows, one_group
from .._labels import Labels, Levels, Stretches
from .._types import Array, Data, Indices
from .agreement import Agreement
from .problem import Panel

_MOST_LISTED = 3  # a list this short, beside more rows, holds whole keys and not one for each row
# A solver may keep a table of all clusters. Pairs of keys that are sparser than this get numbered.
_MOST_PAIRS_PER_ROW = 4


class RowLabels:
    """The row labels of the arguments that have been read, which each further one must match."""

    def __init__(self, count: int, axis: Axis, other_dims: Collection[Hashable] = ()) -> None:
        self.count, self.axis, self._other_dims = count, axis, other_dims
        self._index = Agreement("index", axis.labels)
        self.panel: Panel | None = None  # absent for rows that no fit will use
        self._lacks_effect: Array | None = None  # marks the rows whose `absorb` is null, if any is

    def add(self, name: str, axis: Axis) -> None:
        """The row axis of one more argument, whose labels stand in for any that y lacks."""
        known = self.axis
        if axis.dims and axis.dims[0] in self._other_dims:
            raise ValueError(
                f"{name} lies along {axis.dims[0]!r}, but the rows along {known.dims[0]!r}"
            )
        self._index.add(name, axis.labels)
        if self._index.labels is not known.labels or (axis.others and not known.others):
            self.axis = Axis(self._index.labels, known.dims, known.others or axis.others)

    def read_time(self, data: Data) -> Labels | None:
        return None if data is None else self.checked("time", self._read_keys("time", data))

    def read_by(self, data: Data, grouper: Grouper, in_key_order: bool = False) -> Groups:
        if data is None:
            return Groups(None, one_group(self.count))
        keys = self.read_keys("by", data)
        if isinstance(keys, Stretches):
            return Groups(keys, Grouping(order=None, edges=keys.edges))
        if self.count == 0:
            return Groups(keys, Grouping(order=None, edges=np.zeros(1, np.int64)))
        groups = grouper.group_rows(keys, "by", in_key_order)
        if groups.keyless is not None:
            self._check_unused("by", keys, groups.keyless)
        return groups

    def read_clusters(self, cov: str, clusters: Data, grouper: Grouper) -> Indices | None:
        """As (way, row), each row's cluster. Two keys have a third way, by both."""
        if (cov == "cluster") != (clusters is not None):
            raise ValueError(
                "cov='cluster' needs clusters, each row's key"
                if clusters is None
                else f"clusters applies only to cov='cluster', not cov={cov!r}"
            )
        if clusters is None:
            return None
        keys = self._one_or_two_keys("clusters", clusters)
        codes = [self._as_codes("clusters", [key], grouper)[0] for key in keys]
        for key, numbers in zip(keys, codes, strict=True):
            if numbers.min(initial=0) < 0:
                keyless = np.flatnonzero(numbers < 0)
                self._check_unused("clusters", key, keyless)
                numbers[keyless] = numbers.max() + 1 + np.arange(len(keyless))
        if len(codes) == 1:
            return np.asarray(codes[0][None])
        ways = np.empty((3, self.count), np.int64)
        ways[0], ways[1], both = codes[0], codes[1], ways[2]
        np.multiply(ways[0], ways[1].max(initial=0) + 1, out=both)
        both += ways[1]
        if both.max(initial=0) > _MOST_PAIRS_PER_ROW * self.count:
            both[:] = grouper.number_rows(Labels(both), "clusters").of_rows
        return ways

    def read_absorbed(self, absorb: Data, grouper: Grouper) -> Indices | None:
        """As (key, row), each row's level. A null is -1, and leaves its row out."""
        if absorb is None:
            return None
        codes = self._as_codes("absorb", self._one_or_two_keys("absorb", absorb), grouper)
        if codes.min(initial=0) < 0:
            self._lacks_effect = np.asarray((codes < 0).any(axis=0))
        return codes

    def _as_codes(self, name: str, keys: list[Labels], grouper: Grouper) -> Indices:
        codes = np.empty((len(keys), self.count), np.int64)
        if self.count > 0:
            for key, of_rows in zip(keys, codes, strict=True):
                grouper.number_rows(key, name, out=of_rows)
        return codes

    def _one_or_two_keys(self, name: str, data: Data) -> list[Labels]:
        if isinstance(data, np.ndarray) and data.ndim == 2:
            self._check_key_count(name, data.shape[1])
            data = list(data.T)
        is_short = isinstance(data, (list, tuple)) and len(data) <= _MOST_LISTED < self.count
        keys: list[Labels] = []
        for column in data if is_short else [data]:
            if column is not None:
                labels = self._read_keys(name, column)
                self._check_count(name, labels)
                keys += labels.levels
        self._check_key_count(name, len(keys))
        return keys

    def _check_key_count(self, name: str, count: int) -> None:
        if count not in (1, 2):
            advice = ". Absorb the two with most levels, and add dummies to X for the others"
            raise ValueError(
                f"{name} must be one or two keys, each with a value for {self.count} rows, "
                f"not {count}{advice if name == 'absorb' and count > 2 else ''}"
            )

    def read_keys(self, name: str, data: Data) -> Labels:
        """One for each row. They may hold nulls."""
        keys = self._read_keys(name, data)
        self._check_count(name, keys)
        return keys

    def _check_unused(self, name: str, keys: Labels, keyless: Indices) -> None:
        """A key may be null only in a row that is left out anyway."""
        if self.panel is None:
            return
        is_used = self.panel.is_usable(keyless)
        if self._lacks_effect is not None:
            is_used &= ~self._lacks_effect[keyless]
        if is_used.any():
            self._refuse_null(name, keys, int(keyless[is_used.argmax()]))

    def _read_keys(self, name: str, data: Data) -> Labels:
        """`data` holds the keys, or names levels of the index or coordinates, or lists several."""
        if isinstance(data, Labels):
            return data
        if isinstance(data, (list, tuple)) and len(data) > 0 and any(map(_is_column, data[:9])):
            columns = [self._read_keys(name, column) for column in data]
            for column in columns:
                self._check_count(name, column)
            levels = [level for column in columns for level in column.levels]
            return Levels(levels) if len(levels) > 1 else levels[0]
        keys = self._named([data] if np.isscalar(data) else data)
        if keys is None and np.isscalar(data):
            raise ValueError(
                f"{name}={data!r} is not a level of y's index. Pass the column itself, "
                f"as in {name}=table[{data!r}]"
            )
        if keys is None:
            keys, axis = adapter_of(data).read_keys(name, data)
            known, index = self.axis.labels, axis.labels
            # A coordinate is its own index, which says nothing against one of another kind.
            if not (
                known
                and index
                and time_rank(known) != time_rank(index)
                and keys.quickly_equals(index)
            ):
                self.add(name, axis)
        return keys

    def read_picks(self, at: Data, edges: Indices | None) -> Indices | Labels:
        """The rows that positions or a mask name, or else the dates to look for.

        With the `edges` of a query's groups, positions count within each of those.
        """
        if isinstance(at, slice):
            return np.arange(*at.indices(self.count), dtype=np.intp)
        picks, axis = _read_at(at)
        if _is_mask(picks):
            self.add("the mask in at", axis)
            mask = self.checked("the mask in at", picks).to_numpy()
            if mask.dtype == bool or set(map(type, mask)) == {bool}:
                return np.flatnonzero(mask)
        if picks.nulls().any():
            raise ValueError("at holds a null: drop it")
        if len(picks) > 0 and time_rank(picks):
            return picks
        values = picks.to_numpy()
        if values.dtype.kind not in "iu" and len(values) > 0:
            raise TypeError(
                "at must be row positions, a boolean mask, dates or a period such as '1mo', "
                f"not {values.dtype}"
            )
        rows = np.minimum(values.astype(float), LARGEST_COUNT).astype(np.int64)
        edges = np.array([0, self.count]) if edges is None else edges
        count = np.diff(edges).min()
        if (outside := (rows < -count) | (rows >= count)).any():
            raise ValueError(f"at holds position {values[outside][0]}, but y has {count} rows")
        counted_from = np.where(rows < 0, edges[1:, None], edges[:-1, None])
        return np.ravel(rows + counted_from)

    def checked(self, name: str, keys: Labels) -> Labels:
        """One label a row, and no null."""
        self._check_count(name, keys)
        if (nulls := null_rows(keys)) is not None:
            self._refuse_null(name, keys, int(nulls[0]))
        return keys

    def _check_count(self, name: str, keys: Labels) -> None:
        if len(keys) != self.count:
            raise ValueError(
                f"{name} must have one value for each of y's {self.count} rows, not {len(keys)}"
            )

    def _refuse_null(self, name: str, keys: Labels, row: int) -> NoReturn:
        level = next(level for level in keys.levels if level.take(np.array([row])).nulls().any())
        label = "" if self.axis.labels is None else f" (label {self.axis.labels[row]})"
        raise ValueError(
            f"{name} is null in row {row}{label}{of_column(level)}: drop or fill such rows"
        )

    def _named(self, names: Data) -> Labels | None:
        if not isinstance(names, (list, tuple)):
            return None
        known = {level.name: level for level in (*self.axis.others, *self.axis.levels)}
        are_names = 0 < len(names) <= len(known) and all(map(np.isscalar, names))
        if not are_names or len(known.keys() & names) < len(names):
            return None
        return known[names[0]] if len(names) == 1 else Levels([known[name] for name in names])


def is_mask_or_slice(at: Data) -> bool:
    return isinstance(at, slice) or _is_mask(_read_at(at)[0])


def _read_at(at: Data) -> tuple[Labels, Axis]:
    if getattr(at, "ndim", 1) == 0:
        at = np.atleast_1d(at)
    elif isinstance(at, str) or not hasattr(at, "__len__"):
        at = [at]
    return adapter_of(at).read_keys("at", at)


def _is_mask(picks: Labels) -> bool:
    return picks.kind == "b" or (picks.kind == "O" and bool in map(type, picks.items()))


def of_column(labels: Labels) -> str:
    """For a message: which of the user's columns it is, if it has a name."""
    return "" if labels.name is None else f" of the column {labels.name!r}"


def _is_column(item: Data) -> bool:
    """Whether an item of a list is a list, an array or a series, and not one row's key."""
    return (
        isinstance(item, list) or len(getattr(item, "shape", ())) > 0 or hasattr(item, "null_count")
    )
