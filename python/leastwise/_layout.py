"""How a solver's planes map to the axes that users see."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._labels import Axis, Labels
from ._results import ROW_STATISTICS, SLOPE_RESULTS
from ._timeline import NO_KEYS, RowKeys
from ._types import Array, Data, Indices


@dataclass
class Layout:
    labels: Labels
    # What there is a fit for: each "row", each "group", the "whole" sample, or the "latest" row.
    kind: str
    rows: int
    targets: int
    regressors: int
    intercept: bool
    kept: Indices | None = None
    keys: RowKeys = NO_KEYS
    groups: Data = None

    @property
    def is_rolling(self) -> bool:
        return self.kind in ("row", "latest")

    @property
    def positions(self) -> Indices:
        return np.arange(self.rows) if self.kept is None else self.kept

    @property
    def target_names(self) -> Any:
        return self.labels.targets(self.targets)

    def target_name(self, target: int) -> str:
        """For titles, where a bare number would say nothing."""
        names = self.target_names
        return f"y{target}" if isinstance(names, range) else str(names[target])

    @property
    def regressor_names(self) -> Any:
        return self.labels.regressors(self.regressors)

    @property
    def coefficient_names(self) -> list[Any]:
        return ["intercept"] * self.intercept + list(self.regressor_names)

    @property
    def row_labels(self) -> Any:
        index = self.labels.index
        if index is None:
            return range(self.rows) if self.kept is None else self.kept
        return index if self.kept is None else index[self.kept]

    def belongs_to_rows(self, name: str) -> bool:
        """Whether a result of `ols` has a value for each row, where the rest have one a fit."""
        return not self.is_rolling and name in ROW_STATISTICS

    def shape(self, name: str, planes: Array) -> Any:
        """One of a solver's results, as users get it."""
        inner = []
        if name in SLOPE_RESULTS and self.labels.has_regressors:
            inner = [Axis("regressor", self.regressor_names)]
        elif name == "coef_cov":
            inner = [Axis(role, self.coefficient_names) for role in ("coefficient", "other")]
        return self.arrange(planes, inner, "row" if self.belongs_to_rows(name) else self.kind)

    def arrange(self, planes: Array, inner: list[Axis], kind: str) -> Any:
        """Label planes that run over the axes `inner`."""
        axes = []
        if kind == "row" and self.labels.template is not None:
            axes.append(Axis("row", slice(None) if self.kept is None else self.kept))
        elif kind == "row":
            axes.append(Axis("row", self.row_labels))
        elif kind == "group":
            axes.append(Axis("group", self.groups))
        shape = [planes.shape[1]] * len(axes)
        if self.labels.has_targets:
            axes.append(Axis("target", self.target_names))
            shape.append(self.targets)
        shape += [len(axis.labels) for axis in inner]
        return self.labels.put_on(planes.transpose(1, 2, 0).reshape(shape), axes + inner)
