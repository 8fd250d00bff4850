"""The shape and the labels of a call's results. The solver never sees them."""

import functools
from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from .._adapters import Adapter, Axis, Dates, Grid
from .._labels import Labels

# What there is a fit for: each row, each group, the whole sample, or a stream's latest row.
Fits = Literal["row", "group", "whole", "latest"]


@functools.lru_cache(maxsize=16)
def _default_names(count: int) -> Labels:
    return Labels.of(f"x{j}" for j in range(count))


class Schema(NamedTuple):
    adapter: Adapter
    name: Hashable  # y's
    sizes: tuple[int, int, int]  # of rows, targets and regressors
    rows: Axis
    targets: Axis | None  # None where y, and so every result, has no such axis
    regressors: Axis
    has_regressors: bool  # whether beta has an axis of them
    # The names that any argument gave to the columns of y and X, which later rows must match.
    y_names: Labels | None
    x_names: Labels | None
    grid: Grid
    dates: Dates | None  # if X was dates
    is_lazy: bool
    fits: Fits
    by: Labels | None = None  # of each row, or of each fit if those are groups
    time: Labels | None = None
    float32_regressors: tuple[int, ...] = ()  # the places of those that came so

    @property
    def x_origin(self) -> float:
        """The day since 1970 from which solvers get a regressor of dates."""
        return 0.0 if self.dates is None else self.dates.origin_days

    @property
    def target_names(self) -> Labels:
        if self.targets is None:
            return Labels.of(["y" if self.name is None else self.name])
        labels = self.targets.labels
        return Labels(np.arange(self.sizes[1])) if labels is None else labels

    @property
    def regressor_names(self) -> Labels:
        if self.regressors.labels is not None:
            return self.regressors.labels
        return _default_names(self.sizes[2]) if self.has_regressors else Labels.of(["x"])

    def detached(self) -> "Schema":
        """With copies of what the user may later change in place. An index is immutable."""
        adapter, by, time = self.adapter.copy(), self.by, self.time
        if adapter is self.adapter and by is None and time is None:
            return self
        return self._replace(adapter=adapter, by=by and by.copy(), time=time and time.copy())
