"""An argument as numbers and labels, whatever its library; and how to find that one's adapter."""

import functools
import importlib
import math
import pkgutil
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._clocks.times import NANOSECONDS
from .._fields import Field
from .._labels import Labels
from .._types import Array, Data, Indices

if TYPE_CHECKING:
    from .numpy import Adapter

# Stands in `Axis.dims` for an axis of separate variables, which has no name of its own.
VARIABLES = "__variables__"
_ADAPTERS = {module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])}


class Axis(NamedTuple):
    labels: Labels | None = None
    dims: tuple[Hashable, ...] = ()  # the named dimensions that it spans, if its library has any
    others: tuple[Labels, ...] = ()  # further coordinates along it
    role: str = ""  # in results: "row", "group", "target", "regressor", "coefficient" and so on
    picks: Indices | None = None  # in results: the input rows that are left, if not all

    @property
    def levels(self) -> Sequence[Labels]:
        return () if self.labels is None else self.labels.levels


UNLABELLED = Axis()


class Grid(dict[Hashable, tuple[int, Labels | None]]):
    """The size and the labels of each named dimension that holds targets.

    Every cell is a target, unless the grid is *ragged*. Then each variable has only the cells of
    its own dimensions, and the targets run through one variable after another.
    """

    ragged: Sequence[tuple[Hashable, ...]] = ()  # the dimensions of each variable

    def places(self) -> dict[Hashable, Indices]:
        """Each target's place along each dimension, or -1 if it lacks that one."""
        parts = []
        for number, dims in enumerate(self.ragged or [tuple(self)]):
            shape = [self[dim][0] for dim in dims]
            cells = np.indices(shape).reshape(len(dims), math.prod(shape))
            lacking = np.full(cells.shape[1], -1)
            known = {VARIABLES: np.full_like(lacking, number)} | dict(zip(dims, cells, strict=True))
            parts.append([known.get(dim, lacking) for dim in self])
        return dict(zip(self, np.concatenate(parts, axis=1), strict=True))


class Dates(NamedTuple):
    """What a regressor of days was made from."""

    family: str  # as in Time
    origin: int = 0  # the time that it counts from, in nanoseconds since 1970

    @property
    def origin_days(self) -> float:
        return self.origin / NANOSECONDS["d"]


class LabelledArray(NamedTuple):
    values: Array  # float32 or float64, with NaN for what is missing. Dask's stay lazy
    axes: tuple[Axis, ...]
    adapter: "Adapter"  # what results return in
    name: Hashable = None
    scalars: tuple[Any, ...] = ()  # labels of the whole, such as the date of one row
    dates: Dates | None = None  # where the values are days
    grid: Grid | None = None  # if it is ragged. The last axis then holds its targets
    # Of a frame whose columns had to be joined in float64: the places of those that were float32.
    float32_columns: tuple[int, ...] = ()

    @property
    def has_float32(self) -> bool:
        return self.values.dtype.char == "f" or len(self.float32_columns) > 0


class Column(NamedTuple):
    """An argument that is one column of any dtype."""

    labels: Labels
    refill: Callable[[Array], Any]  # the same argument with these numbers in their place


class VectorPair(NamedTuple):
    """Two series whose rows are known to match, and to be in order of time."""

    y: Array
    x: Array
    rows: Axis = UNLABELLED
    name: Hashable = None  # y's


class OpenedRow(NamedTuple):
    """An argument of a stream's update, without the labels of its columns."""

    values: Any  # as NumPy or Python holds them
    name: Hashable = None


# It gives None for a row that has other labels than the one that it was made for.
RowOpener = Callable[[Data], OpenedRow | None]


class Columns(NamedTuple):
    """The results of a call on expressions: for each row, or for each group of an aggregation."""

    numbers: dict[str, Array]  # by their column's name
    rows: Indices | None = None  # ascending, if only these have any, and the others are null
    groups: Indices | None = None  # if they are of the groups of `by`: each row's, or -1 for null
    is_nan: Array | None = None  # where a single number is NaN, if that is known without a look


class Deferred(NamedTuple):
    """A call on expressions."""

    inputs: dict[str, Data]  # expressions or names of columns, by the argument's name
    fields: Sequence[Field] | None  # None for one number
    # From the inputs' data, in order; and if those are of several groups of the query, the first
    # row of each and then the number of rows.
    evaluate: Callable[[Sequence[Data], Indices | None], Columns]
    joins_groups: bool  # whether it can take several groups at once
    is_aggregation: bool
    takes_several_y: bool  # and then gives a column for each


def find_float32(dtypes: Iterable[np.dtype[Any]]) -> tuple[int, ...]:
    """The places of those that are no finer than float32."""
    return tuple(place for place, dtype in enumerate(dtypes) if dtype.char in "ef")


def split_outer(values: Array, axes: Sequence[Axis]) -> tuple[int, list[Axis], Array]:
    """For frames, which have two axes: the axis to peel off, those left, and the parts.

    Targets stay innermost, so that picking a regressor leaves a frame like y.
    """
    outer = 2 if axes[1].role == "target" else 1
    return outer, [*axes[:outer], *axes[outer + 1 :]], np.moveaxis(values, outer, 0)


def adapter_of(data: object) -> "Adapter":
    kind: Any = data.__class__  # not type(), so that a proxy counts as what it wraps
    return _adapter_of_type(kind)


@functools.lru_cache(maxsize=128)
def _adapter_of_type(data_type: type) -> "Adapter":
    # From the base up, since one library may extend another's class, as xarray's CFTimeIndex does.
    packages = (kind.__module__.partition(".")[0] for kind in reversed(data_type.__mro__))
    library = next((name for name in packages if name in _ADAPTERS and name[0] != "_"), "numpy")
    adapter: Adapter = importlib.import_module(f".{library}", "leastwise._adapters").ADAPTER
    return adapter
