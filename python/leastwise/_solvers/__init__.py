"""From a problem to arrays of results.

A solver's single fits have the fields that `Options.ols_fields` names, and some of the solver's
own. Those hold what it needs to predict and test later, and no other code looks into them.
"""

from collections.abc import Callable, Sequence
from typing import Protocol

from .._groups import Grouper
from .._inputs.options import Options
from .._inputs.problem import Problem
from .._inputs.restrictions import Restrictions
from .._types import Array, Arrays, Floats, Indices
from .covariance import Combinations

SolveAgain = Callable[[Sequence[str]], Arrays]  # finds more fields of the same fits


class Estimates(Protocol):
    """What a test asks of single fits. Arrays end in the axes (group, target).

    Each row of a `matrix` is a combination of the coefficients, with a column for each.
    """

    def combine(self, matrix: Floats) -> Combinations:
        """Their covariance. Those of a polynomial are of its coefficients in u; see `slopes`."""

    def identifies(self, matrix: Floats) -> Array:
        """Whether all solutions give each one the same value. Only for singular="min_norm"."""

    def slopes(self) -> Array:
        """As they were solved for. A polynomial's are on the powers of u, a shifted x."""


class Solver(Protocol):
    """The compiled core, the NumPy reference, or either of them on Dask's chunks."""

    def grouper(self, threads: int | None) -> Grouper:
        """What sorts the rows and finds the timeline, for a problem of this solver."""

    def check_feasible(self, restrictions: Restrictions) -> None:
        """Raises ValueError if no slopes satisfy them. A fit does so too."""

    def rolling(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        """Those fields and "status", for each window that is reported."""

    def ols(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        """At least those fields and "status", for each group."""

    def ols_in_full(self, problem: Problem) -> tuple[Arrays, SolveAgain | None]:
        """Every field of `ols`. If it leaves large parts for later, also a way to find those."""

    def own_fields(self, options: Options, *parts: str) -> tuple[str, ...]:
        """The fields of `ols` that only this solver has, in the parts that `Field.part` names."""

    def predict(
        self, fit: Arrays, x: Array, groups: Indices | None, options: Options, with_errors: bool
    ) -> Array:
        """As (1, row, target), from x as (row, target, regressor) and each row's group or -1.

        Any standard errors follow the values, and need the fit's "matrices". A polynomial takes x
        alone, and not its powers. Otherwise an x with one more column has the intercept's first.
        """

    def estimates(self, fit: Arrays, options: Options) -> Estimates:
        """Of a fit that is in memory, with its "matrices"."""


def fields_of(solver: Solver, options: Options, *parts: str) -> tuple[str, ...]:
    """All fields of those parts of a single fit: the shared ones, and then the solver's own."""
    return options.ols_fields(*parts) + solver.own_fields(options, *parts)
