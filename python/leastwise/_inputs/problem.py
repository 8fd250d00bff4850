"""A checked call in plain arrays, as every solver takes it."""

from types import NoneType
from typing import NamedTuple

import numpy as np

from .._clocks import Timeline
from .._types import Array, Indices
from .options import Options


class Panel(NamedTuple):
    """A target axis of length one, in x or the weights, is shared by all targets."""

    y: Array  # (row, target)
    x: Array  # (row, target, regressor)
    weights: Array | None = None  # (row, target)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of rows, targets and regressors."""
        return self.y.shape[0], self.y.shape[1], self.x.shape[2]

    @property
    def is_lazy(self) -> bool:
        y, x, weights = self
        return not (type(y) is type(x) is np.ndarray and type(weights) in (np.ndarray, NoneType))

    def is_usable(self, rows: Indices) -> Array:
        """Whether any target can use each of those rows."""
        usable = np.isfinite(self.y[rows]) & np.isfinite(self.x[rows]).all(axis=2)
        usable = usable if self.weights is None else usable & (self.weights[rows] > 0)
        return np.asarray(usable.any(axis=1))


class Problem(NamedTuple):
    panel: Panel
    timeline: Timeline
    options: Options
    clusters: Indices | None = None  # as (way, row); see clusters.py
