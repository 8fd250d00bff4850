"""One value for each place along an axis: an index, column names, a coordinate, `by` or `time`."""

import functools
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ._types import Array, Indices

NO_DATE = -(2**63)


class Labels:
    """Labels in a NumPy array. An adapter's subclass keeps them as its library does, so that they
    return with their dtype and are converted only as far as a call needs."""

    data: Any
    zone: Any = None  # a name or a tzinfo, where the dtype has one
    period: str | None = None  # the frequency, where each label is a stretch of time

    def __init__(self, data: Any, name: Hashable = None) -> None:
        self.data, self.name = data, name

    @staticmethod
    def of(items: Iterable[Any]) -> "Labels":
        return Labels(np.fromiter(items, object))

    @staticmethod
    def named(name: Hashable) -> "Labels | None":
        """The labels of a single column."""
        return None if name is None else Labels.of([name])

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, place: int) -> Any:
        item = self.data[place]
        return item.item() if isinstance(item, np.generic) and item.dtype.kind not in "mM" else item

    @property
    def kind(self) -> str:
        """NumPy's letter for the dtype. Text may be "O"."""
        return str(self.data.dtype.kind)

    @property
    def levels(self) -> Sequence["Labels"]:
        return (self,)

    def take(self, places: Indices) -> "Labels":
        return type(self)(self.data[places], self.name)

    def copy(self) -> "Labels":
        return type(self)(self.data.copy(), self.name)

    def items(self) -> list[Any]:
        return list(self.data) if self.kind in "mM" else list(self.data.tolist())

    def to_numpy(self) -> Array:
        """In NumPy. Zoned times are in UTC, and periods are their starts."""
        if np.ma.is_masked(self.data):
            return Labels.of(self.items()).to_numpy()
        return np.asarray(self.data)

    def guess_dates(self) -> Iterator[Array]:
        """Each way in which text or numbers read as dates, as numbers that are in their order.

        A null has NO_DATE, and so has a note among the dates, such as a footer or "Total".
        """
        return iter(())

    def nulls(self) -> Array:
        values, masked = np.asarray(self.data), getattr(self.data, "mask", np.False_)
        if values.dtype == object:
            return np.asarray(masked | np.fromiter(map(is_null, values), bool, len(values)))
        return np.asarray(masked | np.isnan(values) if self.kind in "fmM" else masked)

    def codes(self) -> Array:
        """Numbers that sort as the labels do. For text they count up from zero."""
        values = self.to_numpy()
        if values.dtype.kind in "biufmM":
            return values.astype(np.int64) if values.dtype.kind in "mM" else values
        items = values.tolist()
        codes = {item: code for code, item in enumerate(sorted(set(items)))}
        return np.fromiter(map(codes.__getitem__, items), np.int64, len(items))

    def identities(self) -> list[Any]:
        """Columns whose bits are all equal in two places only if the labels are, or both are null.

        Each is a NumPy array, or a table of one column of text that exports to Arrow. They are the
        stored values themselves wherever that is possible.
        """
        values = np.asarray(self.data)
        if self.kind == "T":  # NumPy keeps this text in a pool of its own
            values = values.astype(object)
        return [values, np.ma.getmask(self.data)] if np.ma.is_masked(self.data) else [values]

    def stored_days(self) -> Array | None:
        """Days since 1970, if these are dates that are stored so."""
        return None

    def is_numbered(self) -> bool:
        """Whether they only count from 0, as those that nobody chose do."""
        return self.items() == list(range(len(self)))

    def quickly_equals(self, other: "Labels") -> bool:
        """A quick test of equality, which may miss labels that are equal."""
        if type(self) is type(other) is Labels and self.kind == other.kind == "O":
            ours, theirs = self.data.tolist(), other.data.tolist()
            return set(map(type, ours + theirs)) == {str} and ours == theirs
        return (
            self.kind == other.kind != "O"
            and (self.zone is None, self.period) == (other.zone is None, other.period)
            and not (self.nulls().any() or other.nulls().any())
            and np.array_equal(self.to_numpy(), other.to_numpy())
        )

    @staticmethod
    def join(levels: Sequence["Labels"]) -> Any:
        """Several levels as one object of this library."""
        return np.fromiter(zip(*(level.items() for level in levels), strict=True), object)


class Levels(Labels):
    """Labels with several parts: a frame of keys, or the cells of a grid."""

    kind = "O"

    def __init__(self, levels: Sequence[Labels]) -> None:
        self._levels, self.name = levels, None

    @functools.cached_property
    def data(self) -> Any:
        return self.levels[0].join(self.levels)

    @property
    def levels(self) -> Sequence[Labels]:
        return self._levels

    def __len__(self) -> int:
        return len(self.levels[0])

    def __getitem__(self, place: int) -> Any:
        return tuple(level[place] for level in self.levels)

    def take(self, places: Indices) -> Labels:
        return Levels([level.take(places) for level in self.levels])

    def copy(self) -> Labels:
        return Levels([level.copy() for level in self.levels])

    def items(self) -> list[Any]:
        return list(Labels.join(self.levels))

    def nulls(self) -> Array:
        return functools.reduce(np.logical_or, (level.nulls() for level in self.levels))

    def identities(self) -> list[Any]:
        return [column for level in self.levels for column in level.identities()]

    def quickly_equals(self, other: Labels) -> bool:
        return len(self.levels) == len(other.levels) and all(
            ours.quickly_equals(theirs)
            for ours, theirs in zip(self.levels, other.levels, strict=True)
        )


class Stretches(Labels):
    """The number of each row's group, where groups are known to follow each other."""

    kind = "i"

    def __init__(self, edges: Indices) -> None:
        """`edges` has each group's first row, then the number of rows. No group is empty."""
        self.edges, self.name = edges, None

    @functools.cached_property
    def data(self) -> Any:
        return np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))

    def __len__(self) -> int:
        return int(self.edges[-1])

    def take(self, places: Indices) -> Labels:
        return Labels(self.edges.searchsorted(places, "right") - 1)

    def copy(self) -> Labels:
        return self


def is_null(item: object) -> bool:
    if item is None or type(item).__name__ in ("NAType", "MaskedConstant"):
        return True
    return bool(item != item)


def unused_name(name: Hashable, taken: Collection[Any]) -> Hashable:
    """On a clash the name that was there stays, and this one gets a trailing underscore."""
    while name in taken:
        name = f"{name}_"
    return name
