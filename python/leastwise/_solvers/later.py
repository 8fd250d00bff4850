"""Large results that are found only when they are read."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._fields import Status
from .._inputs.options import is_sandwich
from .._inputs.problem import Problem
from .._types import Arrays, Indices
from . import SolveAgain, Solver, fields_of


def parts_for_later(problem: Problem) -> set[str]:
    """Results that are large, and larger than the data, which is kept in their place."""
    if problem.options.ols_stats is not None:  # then all that was named will be read
        return set()
    panel = problem.panel
    y, x, weights = panel.y, panel.x, panel.weights
    regressors = x.shape[2] if problem.options.degree is None else problem.options.degree
    squares = (len(problem.timeline.grouping.edges) - 1) * y.shape[1] * (regressors + 1) ** 2
    if (squares <= 2**16 and y.size <= 2**20) or problem.absorbed is not None:
        return set()
    data = y.size + x.size + (0 if weights is None else weights.size)
    is_worth_it = {
        "matrices": squares > max(2**16, data) and not problem.options.without_df,
        "rows": y.size > max(2**20, data / 1.5),
    }
    return {part for part, holds in is_worth_it.items() if holds}


def solve_without(solver: Solver, problem: Problem, later: set[str]) -> tuple[Arrays, SolveAgain]:
    """On the core: every field but those of the parts `later`, and a way to find those."""
    now = sorted({"rows", "matrices"} - later)
    arrays = solver.ols(problem, fields_of(solver, problem.options, "fits", "copy", *now))
    # The core's threads copy y as they read it.
    panel = problem.panel
    kept = copy.deepcopy(problem._replace(panel=panel._replace(y=panel.y[:0])))
    kept = kept._replace(panel=kept.panel._replace(y=arrays.pop("kept_y")[0]))
    places = arrays.pop("kept_place")[0, 0]
    return arrays, _KeptProblem(solver=solver, problem=kept, places=places)


def shared_matrices(solve_again: SolveAgain | None, arrays: Arrays) -> Arrays | None:
    """The core's own "matrices" for a noise of 1, as of one target, if they are those of all.

    `arrays` are the fields that were found at once.
    """
    if not isinstance(solve_again, _KeptProblem):
        return None
    solver, problem = solve_again.solver, solve_again.problem
    panel, options = problem.panel, problem.options
    shares_weights = panel.weights is None or panel.weights.shape[1] == 1
    if is_sandwich(options.cov) or panel.x.shape[1] != 1 or not shares_weights:
        return None
    without_gaps = problem._replace(
        panel=panel._replace(y=np.zeros((len(panel.y), 1))), options=options._replace(cov="known")
    )
    shared = solver.ols(without_gaps, ("nobs", *solver.own_fields(options, "matrices")))
    nobs, status = shared.pop("nobs"), shared.pop("status")
    is_alike = (arrays["nobs"] == nobs) & (arrays["status"] == status)
    has_no_fit = np.isin(arrays["status"], [Status.TOO_FEW, Status.OUT_OF_RANGE])
    return shared if (is_alike | has_no_fit).all() else None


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
