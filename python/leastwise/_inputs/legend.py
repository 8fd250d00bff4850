"""What a call's labels say of its results. The solver never sees it."""

import dataclasses
import functools
from collections.abc import Hashable
from typing import Literal

import numpy as np

from .._containers import Axis, Container, Dates, Grid
from .._labels import Labels


@functools.lru_cache(maxsize=16)
def _default_names(count: int) -> Labels:
    return Labels.of(f"x{j}" for j in range(count))


@dataclasses.dataclass(slots=True)
class Legend:
    container: Container
    name: Hashable  # y's
    sizes: tuple[int, int, int]  # of rows, targets and regressors
    rows: Axis
    targets: Axis | None  # None where y, and so every result, has no such axis
    regressors: Axis
    has_regressors: bool  # whether beta has an axis of them
    # The names that any argument gave to the columns of "y" and "X", which later rows must match.
    columns: dict[str, Labels | None]
    grid: Grid
    # What there is a fit for: each row, each group, the whole sample, or a stream's latest row.
    fits: Literal["row", "group", "whole", "latest"] = "row"
    by: Labels | None = None  # of each row, or of each fit if those are groups
    time: Labels | None = None
    dates: Dates | None = None  # as in X's record
    is_lazy: bool = False

    @property
    def x_origin(self) -> float:
        """The day since 1970 from which solvers get a regressor of dates."""
        return 0.0 if self.dates is None else self.dates.origin_days

    @property
    def target_names(self) -> Labels:
        if self.targets is None:
            return Labels.of(["y" if self.name is None else self.name])
        return (
            Labels(np.arange(self.sizes[1])) if self.targets.labels is None else self.targets.labels
        )

    @property
    def regressor_names(self) -> Labels:
        if self.regressors.labels is not None:
            return self.regressors.labels
        return _default_names(self.sizes[2]) if self.has_regressors else Labels.of(["x"])

    def detach(self) -> None:
        """Copy what the user may later change in place. An index is immutable."""
        self.container = self.container.copy()
        if self.fits == "row":
            self.by, self.time = self.by and self.by.copy(), self.time and self.time.copy()
