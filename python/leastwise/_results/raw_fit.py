"""How a solver's arrays map to the axes that users see."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._adapters import Axis
from .._fields import FIELDS
from .._inputs.options import Options, why_missing
from .._inputs.problem import Problem
from .._inputs.schema import Schema
from .._labels import Labels, unused_name
from .._solvers import Solver
from .._solvers.chunks import Chunked
from .._types import Array, Arrays, Indices

BOUNDS = Axis(Labels.of(["lower", "upper"]), role="bound")
_INFERRED_FROM = {"alpha", "beta", "alpha_se", "beta_se", "coef_cov", "df_resid"}


@dataclasses.dataclass(slots=True)
class RawFit:
    """A solver's results, with what is needed to label them. `Fit` is their public face."""

    arrays: Arrays
    schema: Schema
    options: Options
    # The rest is for single fits.
    solver: Solver | None = None
    edges: Indices | None = None  # of the groups, as in Grouping
    is_weighted: bool = False
    only_x: Array | None = None  # for plot: the regressor of one fit that has just one
    solve_again: Callable[[Sequence[str]], Arrays] | None = None  # for the fields left out

    def part(self, name: str) -> Arrays:
        """The arrays of one `Field.part` of a single fit."""
        fields = self.options.ols_fields(name)
        if (solve := self.solve_again) and fields and fields[0] not in self.arrays:
            solved = solve(fields)
            self.arrays = self.arrays | {field: solved[field] for field in fields}
            if self.arrays.keys() >= {*self.options.ols_fields("rows", "matrices")}:
                self.solve_again = None
        return {field: self.arrays[field] for field in fields if field in self.arrays}

    def has(self, name: str) -> bool:
        return name in self.arrays or name in self.part(FIELDS[name].part)

    def require(self, *names: str) -> None:
        """Raises AttributeError unless the fit has those fields."""
        if all(map(self.has, names)):
            return
        field = FIELDS[names[0]]
        if field.needs_df and (cause := self.options.without_df):
            raise AttributeError(why_missing(field.name, cause))
        if field.name == "leverage" and self.options.absorbed_keys:
            raise AttributeError("a fit with two keys in absorb has no leverage")
        if not self.is_rolling:
            raise AttributeError(f"only a rolling fit has {field.name}")
        if not field.of_rolling:
            raise AttributeError(f"only a fit from ols has {field.name}")
        other = "" if field.reads_rows else ", or stats='all'"
        raise AttributeError(
            f"this fit lacks {', '.join(names)}: ask with stats={list(names)}{other}"
        )

    def array(self, name: str) -> Array:
        self.has(name)
        return self.arrays[name]

    @property
    def is_rolling(self) -> bool:
        return self.schema.fits in ("row", "latest")

    @property
    def rows(self) -> Indices:
        picks = self.schema.rows.picks
        return np.arange(self.schema.sizes[0], dtype=np.int64) if picks is None else picks

    def target_title(self, target: int) -> str:
        """A bare number would say nothing."""
        is_numbered = self.schema.targets is not None and self.schema.targets.labels is None
        return f"y{target}" if is_numbered else str(self.schema.target_names[target])

    @property
    def coefficient_names(self) -> Labels:
        names = self.schema.regressor_names.items()
        return Labels.of([unused_name("intercept", names)] * self.options.intercept + names)

    def inner_axes(self, name: str) -> list[Axis]:
        schema, field = self.schema, FIELDS[name]
        if field.extent == "regressors" and schema.has_regressors:
            return [Axis(schema.regressor_names, schema.regressors.dims, role="regressor")]
        roles = ("coefficient", "other") if field.extent == "coefficient_pairs" else ()
        return [Axis(self.coefficient_names, role=role) for role in roles]

    def shape(self, name: str) -> Any:
        """One of the solver's results, as users get it."""
        by_row = FIELDS[name].per_row and not self.is_rolling
        array = self.arrays[name].copy() if self._is_read_again(name) else self.arrays[name]
        return arrange(array, self.schema, self.inner_axes(name), by_row)

    def _is_read_again(self, name: str) -> bool:
        """By tests and intervals, which must not see what the user does to a result in place."""
        if not self.is_rolling:
            return not FIELDS[name].per_row
        return "df_resid" in self.arrays and name in _INFERRED_FROM


def fit_once(solver: Solver, problem: Problem, schema: Schema) -> RawFit:
    (panel, timeline, options, *_), solve_again = problem, None
    solver = Chunked(solver) if schema.is_lazy else solver
    if schema.is_lazy or not (later := _parts_for_later(problem, schema.sizes[2])):
        arrays = solver.ols(problem, options.ols_fields("fits", "rows", "matrices"))
    else:
        now = sorted({"rows", "matrices"} - later)
        arrays = solver.ols(problem, options.ols_fields("fits", "copy", *now))
        # The solver's threads copy y as they read it.
        kept = copy.deepcopy(problem._replace(panel=panel._replace(y=panel.y[:0])))
        kept = kept._replace(panel=kept.panel._replace(y=arrays.pop("kept_y")[0]))
        solve_again = _KeptProblem(solver, kept, arrays.pop("kept_place")[0, 0])
    is_line = schema.sizes[2] == 1 and schema.fits == "whole" and problem.absorbed is None
    only_x = panel.regressor(0).copy() if is_line else None
    edges, is_weighted = timeline.grouping.edges, panel.weights is not None
    return RawFit(arrays, schema, options, solver, edges, is_weighted, only_x, solve_again)


@dataclasses.dataclass
class _KeptProblem:
    """Solves for more fields. Each target is at its place in y, or has -1 if it is all missing."""

    solver: Solver
    problem: Problem
    places: Indices

    def __call__(self, fields: Sequence[str]) -> Arrays:
        return self.solver.ols(self._whole(), fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (self.solver.ols, self._whole())  # less what was never written

    def _whole(self) -> Problem:
        panel = self.problem.panel
        if (self.places == np.arange(len(self.places))).all():
            return self.problem
        y = panel.y.T[self.places].T
        y[:, self.places < 0] = np.nan
        return self.problem._replace(panel=panel._replace(y=y))


def _parts_for_later(problem: Problem, regressors: int) -> set[str]:
    """Results that are large, and larger than the data, which is kept in their place."""
    y, x, weights = problem.panel
    squares = (len(problem.timeline.grouping.edges) - 1) * y.shape[1] * (regressors + 1) ** 2
    if (squares <= 2**16 and y.size <= 2**20) or problem.absorbed is not None:
        return set()
    data = y.size + x.size + (0 if weights is None else weights.size)
    is_worth_it = {
        "matrices": squares > max(2**16, data) and not problem.options.without_df,
        "rows": y.size > max(2**20, data / 1.5),
    }
    return {part for part, holds in is_worth_it.items() if holds}


def arrange(array: Array, schema: Schema, inner: Sequence[Axis] = (), by_row: bool = False) -> Any:
    """Label a solver's array, whose first axis runs over the axes `inner`."""
    axes = []
    if by_row or schema.fits == "row":
        labels, dims, _, _, picks = schema.rows
        if picks is not None:
            labels = Labels(picks) if labels is None else labels.take(picks)
        axes.append(Axis(labels, dims, (), "row", picks))
    elif schema.fits == "group":
        axes.append(Axis(schema.by, role="group"))
    shape = [array.shape[1]] * len(axes)
    if schema.targets is not None:
        axes.append(Axis(schema.targets.labels, schema.targets.dims, (), "target"))
        shape.append(array.shape[2])
    for axis in inner:
        shape.append(len(axis.labels or ()))
    values = array.transpose(1, 2, 0).reshape(shape)
    return schema.adapter.write(values, [*axes, *inner], schema.name)
