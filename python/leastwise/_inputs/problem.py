"""A call as the user made it, and as every solver takes it."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from .._clocks.windows import Timeline, Windows
from .._labels import Stretches
from .._types import Array, Data, Indices
from .options import Options


class Request(NamedTuple):
    """The options and windows are checked. The data are as they were given, and not yet read."""

    y: Data
    x: Data
    weights: Data
    options: Options
    windows: Windows = Windows()
    time: Data = None
    by: Data = None
    dim: Hashable = None
    at: Data = None
    clusters: Data = None
    absorb: Data = None
    first_date: int | None = None  # in x, of a stream's earlier rows: nanoseconds since 1970
    paired: bool = False  # whether x is one regressor, with a column for each target if it is 2-D
    in_query: bool = False  # whether the data are a query's columns, perhaps of only one group
    # If they are of several: the first row of each, then the number of rows. None is empty.
    query_edges: Indices | None = None
    # `ridge`, `constraints` and `bounds` as given, if they must wait for the keys of `by`.
    unread_restrictions: tuple[Data, Data, Data] | None = None

    @property
    def date_origin(self) -> int | None:
        """What dates in x count from. Only an intercept or effects can take up a shift."""
        return self.first_date if self.options.intercept or self.absorb is not None else 0

    @property
    def all_keys(self) -> Data:
        """`by`, within the groups of a query."""
        if self.query_edges is None:
            return self.by
        groups = Stretches(self.query_edges)
        return groups if self.by is None else [groups, self.by]

    @property
    def x_name(self) -> str:
        return "x" if self.paired else "X"


@dataclasses.dataclass(frozen=True)
class RegressorColumns:
    """Stands for their stack as (row, target, regressor), which would repeat the shared ones."""

    columns: Sequence[Array]  # each as (row, target), or (row, 1) if it is shared

    @property
    def shape(self) -> tuple[int, ...]:
        return *np.broadcast_shapes(*(column.shape for column in self.columns)), len(self.columns)

    @property
    def size(self) -> int:
        return sum(column.size for column in self.columns)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*(column.dtype for column in self.columns))

    def __getitem__(self, rows_and_targets: Any) -> Array:
        return np.stack([full[rows_and_targets] for full in np.broadcast_arrays(*self.columns)], -1)


class Panel(NamedTuple):
    """A target axis of length one, in x or the weights, is shared by all targets."""

    y: Array  # (row, target)
    x: Array  # (row, target, regressor), or RegressorColumns in its place
    weights: Array | None = None  # (row, target)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of rows, targets and regressors."""
        return self.y.shape[0], self.y.shape[1], self.x.shape[2]

    @property
    def is_lazy(self) -> bool:
        y, x, weights = self.y, self.x, self.weights
        if isinstance(x, RegressorColumns):
            return any(Panel(y, column, weights).is_lazy for column in x.columns)
        return not (type(y) is type(x) is np.ndarray and type(weights) in (np.ndarray, NoneType))

    def each(self, change: Callable[[Array], Array]) -> "Panel":
        """With that change to each array that it has."""
        return Panel(
            y=change(self.y),
            x=change(self.x),
            weights=None if self.weights is None else change(self.weights),
        )

    def regressor(self, j: int) -> Array:
        """As (row, target)."""
        return self.x.columns[j] if isinstance(self.x, RegressorColumns) else self.x[:, :, j]

    def is_usable(self, rows: Indices) -> Array:
        """Whether any target can use each of those rows."""
        usable = np.isfinite(self.y[rows]) & np.isfinite(self.x[rows]).all(axis=2)
        usable = usable if self.weights is None else usable & (self.weights[rows] > 0)
        return np.asarray(usable.any(axis=1))


class Problem(NamedTuple):
    panel: Panel
    timeline: Timeline
    options: Options
    clusters: Indices | None = None  # as (way, row); see RowLabels.read_clusters
    absorbed: Indices | None = None  # as (key, row): the levels of the fixed effects, or -1
