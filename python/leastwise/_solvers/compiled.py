"""The solver on the compiled core."""

from collections.abc import Sequence

import numpy as np

from .._clocks.halts import slots_after_halts
from .._inputs.options import Options
from .._inputs.problem import Problem
from .._inputs.restrictions import Restrictions
from .._native import core, default_threads
from .._types import Array, Arrays, Indices
from . import SolveAgain
from .core_estimates import CoreEstimates, core_fields
from .core_grouper import CoreGrouper
from .later import parts_for_later, solve_without


class Compiled:
    def grouper(self, threads: int | None) -> CoreGrouper:
        return CoreGrouper(threads or default_threads)

    def check_feasible(self, restrictions: Restrictions) -> None:
        core.check_feasible(restrictions)

    def rolling(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        threads = problem.options.threads
        try:
            arrays = core.rolling(problem, fields, threads or default_threads)
        except MemoryError as error:
            advice = "ask for fewer stats, report fewer rows with at=, or fit"
            raise _too_large(problem, advice) from error
        if "resid_oos" in arrays:
            slots = slots_after_halts(problem.timeline, self.grouper(threads))
            arrays["resid_oos"][:, slots] = np.nan
        return arrays

    def ols(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        try:
            return core.ols(problem, fields, problem.options.threads or default_threads)
        except MemoryError as error:
            raise _too_large(
                problem, "ask for fewer stats, use fewer regressors, or fit"
            ) from error

    def ols_in_full(self, problem: Problem) -> tuple[Arrays, SolveAgain | None]:
        if later := parts_for_later(problem):
            return solve_without(self, problem, later)
        shared = problem.options.ols_fields("fits", "rows", "matrices")
        own = self.own_fields(problem.options, "fits", "matrices")
        return self.ols(problem, shared + own), None

    def own_fields(self, options: Options, *parts: str) -> tuple[str, ...]:
        has_powers = options.degree is not None
        has_df = options.without_df is None
        if not options.can_test:
            parts = tuple(part for part in parts if part != "matrices")
        return core_fields(parts, has_powers, options.cov, options.singular, has_df)

    def predict(
        self, fit: Arrays, x: Array, groups: Indices | None, options: Options, with_errors: bool
    ) -> Array:
        names: tuple[str, ...] = "solution", "shift", "null_start", "null_table"
        if with_errors:  # the core finds them if it is given the matrices
            names += self.own_fields(options, "matrices")
        own = {name: fit[name] for name in names if name in fit}
        if options.singular == "min_norm" and not with_errors:
            # One solution has been chosen, so every row has a value.
            own["null_start"] = 0 * own["null_start"]
        return core.predict(own, x, groups, options.threads or default_threads)

    def estimates(self, fit: Arrays, options: Options) -> CoreEstimates:
        return CoreEstimates(arrays=fit, options=options)


COMPILED = Compiled()


def _too_large(problem: Problem, advice: str) -> MemoryError:
    rows, targets, regressors = problem.panel.sizes
    return MemoryError(
        f"the results for {rows:,} rows, {targets:,} targets and {regressors:,} regressors do not "
        f"fit in memory: {advice} some of y's columns at a time, as a Dask array does"
    )
