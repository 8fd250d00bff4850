"""How a solver's arrays map to the axes that users see."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._adapters import Axis
from .._fields import FIELDS
from .._groups import Grouper
from .._inputs.options import Options, why_missing
from .._inputs.problem import Problem
from .._inputs.schema import Schema
from .._labels import Labels, unused_name
from .._solvers import Estimates, SolveAgain, Solver, fields_of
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
    solve_again: SolveAgain | None = None  # for the fields left out

    def fields(self, *parts: str) -> tuple[str, ...]:
        """Those of a single fit, in the parts that `Field.part` names."""
        assert self.solver is not None
        return fields_of(self.solver, self.options, *parts)

    def find_part(self, name: str) -> None:
        """Solves for one `Field.part`, if it was left for later."""
        solve = self.solve_again
        if solve is None:
            return
        fields = self.fields(name)
        if not fields or fields[0] in self.arrays:
            return
        solved = solve(fields)
        self.arrays = self.arrays | {field: solved[field] for field in fields}
        if self.arrays.keys() >= {*self.fields("rows", "matrices")}:
            self.solve_again = None

    def grouper(self) -> Grouper:
        assert self.solver is not None
        return self.solver.grouper(self.options.threads)

    def estimates(self) -> Estimates:
        assert self.solver is not None
        return self.solver.estimates(self.arrays, self.options)

    def has(self, name: str) -> bool:
        if name not in self.arrays:
            self.find_part(FIELDS[name].part)
        return name in self.arrays

    def will_have(self, name: str) -> bool:
        """As `has`, but it leaves what is for later until then."""
        if name in self.arrays:
            return True
        return self.solve_again is not None and name in self.fields(FIELDS[name].part)

    def require(self, *names: str) -> None:
        """Raises AttributeError unless the fit has those fields."""
        if all(map(self.will_have, names)):
            return
        field = FIELDS[names[0]]
        if field.needs_df and (cause := self.options.without_df):
            raise AttributeError(why_missing(field.name, cause))
        if field.name == "r2_within" and not self.options.absorbed_keys:
            raise AttributeError("only a fit from ols with absorb has r2_within")
        if field.name == "leverage" and self.options.absorbed_keys == 2:
            raise AttributeError("a fit with two keys in absorb has no leverage")
        if not (self.is_rolling or field.of_ols):
            raise AttributeError(f"only a rolling fit has {field.name}")
        if self.is_rolling and not field.of_rolling:
            raise AttributeError(f"only a fit from ols has {field.name}")
        other = "" if field.reads_rows and self.is_rolling else ", or stats='all'"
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
        array = self.array(name).copy() if self._is_read_again(name) else self.array(name)
        return arrange(array, self.schema, self.inner_axes(name), by_row)

    def _is_read_again(self, name: str) -> bool:
        """By tests and intervals, which must not see what the user does to a result in place."""
        if not self.is_rolling:
            return not FIELDS[name].per_row
        return "df_resid" in self.arrays and name in _INFERRED_FROM


def fit_once(solver: Solver, problem: Problem, schema: Schema) -> RawFit:
    solver = Chunked(solver) if schema.is_lazy else solver
    arrays, solve_again = solver.ols_in_full(problem)
    is_line = schema.sizes[2] == 1 and schema.fits == "whole" and problem.absorbed is None
    is_line &= "resid" in problem.options.ols_fields("rows")  # or it cannot be plotted
    return RawFit(
        arrays,
        schema,
        problem.options,
        solver=solver,
        edges=problem.timeline.grouping.edges,
        is_weighted=problem.panel.weights is not None,
        only_x=problem.panel.regressor(0).copy() if is_line else None,
        solve_again=solve_again,
    )


def arrange(array: Array, schema: Schema, inner: Sequence[Axis] = (), by_row: bool = False) -> Any:
    """Label a solver's array, whose first axis runs over the axes `inner`."""
    axes = []
    if by_row or schema.fits == "row":
        labels, picks = schema.rows.labels, schema.rows.picks
        if picks is not None:
            labels = Labels(picks) if labels is None else labels.take(picks)
        axes.append(Axis(labels=labels, dims=schema.rows.dims, role="row", picks=picks))
    elif schema.fits == "group":
        axes.append(Axis(schema.by, role="group"))
    shape = [array.shape[1]] * len(axes)
    if schema.targets is not None:
        axes.append(Axis(schema.targets.labels, schema.targets.dims, role="target"))
        shape.append(array.shape[2])
    for axis in inner:
        shape.append(len(axis.labels or ()))
    values = array.transpose(1, 2, 0).reshape(shape)
    return schema.adapter.write(values, [*axes, *inner], schema.name)
