"""How a solver's planes map to the axes that users see."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._containers import Axis, Labels, unused_name
from .._fields import FIELDS
from .._inputs.legend import Legend
from .._inputs.options import Options
from .._inputs.problem import Problem
from .._types import Array, Indices, Planes

SingleSolver = Callable[[Problem, Sequence[str]], Planes]
BOUNDS = Axis(Labels.of(["lower", "upper"]), role="bound")
_SQUARES = [field.name for field in FIELDS.values() if field.is_square]


@dataclasses.dataclass(slots=True)
class Outcome:
    """All that a `Fit` knows."""

    planes: Planes
    legend: Legend
    options: Options
    only_x: Array | None = None  # for plot: the regressor of a single fit that has just one
    solve_again: Callable[[], Planes] | None = None  # with the squares that were left out
    is_weighted: bool = False

    def squares(self) -> Planes:
        """`coef_cov`, and whichever of its factors the fit has."""
        if self.solve_again is not None:
            self.planes, self.solve_again = self.solve_again(), None
        return {name: self.planes[name] for name in _SQUARES if name in self.planes}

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

    def inner_axes(self, name: str) -> list[Axis]:
        legend, field = self.legend, FIELDS[name]
        if field.per_regressor and legend.has_regressors:
            return [Axis(legend.regressor_names, legend.regressors.dims, role="regressor")]
        roles = ("coefficient", "other") if field.per_pair else ()
        return [Axis(self.coefficient_names, role=role) for role in roles]

    def shape(self, name: str) -> Any:
        """One of the solver's results, as users get it."""
        by_row = FIELDS[name].per_row and not self.is_rolling
        return arrange(self.planes[name], self.legend, self.inner_axes(name), by_row)


def fit_once(solve: SingleSolver, problem: Problem, legend: Legend) -> Outcome:
    """Where `coef_cov` would be larger than the data, the data is kept instead until it is read."""
    panel, (_, targets, regressors) = problem.panel, legend.sizes
    squares = (len(problem.timeline.grouping.edges) - 1) * targets * (regressors + 1) ** 2
    waits = squares > 2**16 and squares > sum(part.size for part in panel if part is not None)
    options = problem.options
    outcome = Outcome(solve(problem, options.ols_fields(not waits)), legend, options)
    outcome.is_weighted = panel.weights is not None
    if waits and not options.without_df:
        kept = copy.deepcopy(problem)
        outcome.solve_again = functools.partial(solve, kept, options.ols_fields(True))
    if regressors == 1 and legend.fits == "whole":
        outcome.only_x = np.array(panel.x[:, :, 0])
    return outcome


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
