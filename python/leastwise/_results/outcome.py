"""How a solver's planes map to the axes that users see."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._containers import Axis, Labels, unused_name
from .._fields import FIELDS
from .._inputs.legend import Legend
from .._inputs.options import Options
from .._inputs.problem import Problem
from .._types import Array, Indices, Planes


@dataclasses.dataclass(slots=True)
class Outcome:
    """All that a `Fit` knows."""

    planes: Planes
    legend: Legend
    options: Options
    only_x: Array | None = None  # for plot: the regressor of a single fit that has just one

    @property
    def is_rolling(self) -> bool:
        return self.legend.fits in ("row", "latest")

    @property
    def rows(self) -> Indices:
        picks = self.legend.rows.picks
        return np.arange(self.legend.sizes[0]) if picks is None else picks

    def target_title(self, target: int) -> str:
        """A bare number would say nothing."""
        is_numbered = self.legend.targets is not None and self.legend.targets.labels is None
        return f"y{target}" if is_numbered else str(self.legend.target_names[target])

    @property
    def coefficient_names(self) -> Labels:
        names = self.legend.regressor_names.items()
        return Labels.of([unused_name("intercept", names)] * self.options.intercept + names)

    def shape(self, name: str) -> Any:
        """One of the solver's results, as users get it."""
        legend, field, inner = self.legend, FIELDS[name], []
        if field.per_regressor and legend.has_regressors:
            inner = [Axis(legend.regressor_names, legend.regressors.dims, role="regressor")]
        elif field.per_pair:
            inner = [Axis(self.coefficient_names, role=role) for role in ("coefficient", "other")]
        return arrange(self.planes[name], legend, inner, field.per_row and not self.is_rolling)


def single_outcome(planes: Planes, problem: Problem, legend: Legend) -> Outcome:
    x = problem.panel.x
    only_x = np.array(x[:, :, 0]) if x.shape[2] == 1 and legend.fits == "whole" else None
    return Outcome(planes, legend, problem.options, only_x)


def arrange(planes: Array, legend: Legend, inner: Sequence[Axis] = (), by_row: bool = False) -> Any:
    """Label planes that run over the axes `inner`."""
    axes = []
    if by_row or legend.fits == "row":
        labels, dims, _, _, picks = legend.rows
        if picks is not None:
            labels = Labels(picks) if labels is None else labels.take(picks)
        axes.append(Axis(labels, dims, (), "row", picks))
    elif legend.fits == "group":
        axes.append(Axis(legend.by, role="group"))
    shape = [planes.shape[1]] * len(axes)
    if legend.targets is not None:
        axes.append(Axis(legend.targets.labels, legend.targets.dims, (), "target"))
        shape.append(planes.shape[2])
    for axis in inner:
        shape.append(len(axis.labels or ()))
    values = planes.transpose(1, 2, 0).reshape(shape)
    return legend.container.write(values, [*axes, *inner], legend.name)
