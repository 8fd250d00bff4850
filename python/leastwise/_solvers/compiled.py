"""The solver on the compiled core."""

import math
from collections.abc import Sequence

import numpy as np

# Bound now, because users put our lstsq in its place.
from numpy.linalg import lstsq as _lapack_lstsq

from .._inputs.problem import Problem
from .._inputs.restrictions import Restrictions
from .._inputs.system import System
from .._native import core, thread_count
from .._types import Array, Arrays, Indices


class Compiled:
    def check_feasible(self, restrictions: Restrictions) -> None:
        core.check_feasible(restrictions)

    def rolling(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        (y, x, _), options = problem.panel, problem.options
        numbers = y.size * x.shape[2] ** 2 if options.method == "auto" and x.shape[2] else math.inf
        return core.rolling(problem, fields, thread_count(options.threads, numbers))

    def ols(self, problem: Problem, fields: Sequence[str]) -> Arrays:
        is_one_fit = problem.panel.y.shape[1] == 1 and len(problem.timeline.grouping.edges) == 2
        threads = 1 if is_one_fit else thread_count(problem.options.threads)
        return core.ols(problem, fields, threads)

    def predict(self, fit: Arrays, x: Array, groups: Indices | None, threads: int | None) -> Array:
        numbers = len(x) * fit["solution"][:, :1].size / 20
        return core.predict(fit, x, groups, thread_count(threads, numbers))


COMPILED = Compiled()


def solve_systems(system: System) -> tuple[Array, Array, Array, Array]:
    solve = core.lstsq  # first, so that a missing core is an error for every shape
    if _suits_lapack(system):
        return _solve_by_lapack(system)
    threads = thread_count(system.options.threads, system.a.size + system.b.size)
    return solve(
        system.a, system.b, system.root_weights, system.rcond, system.options.method, threads
    )


def _suits_lapack(system: System) -> bool:
    """Rounded crossovers from two AVX2 cores. benchmarks/dense_cases.py times both sides."""
    if system.options.method != "auto" or system.a.ndim > 2:
        return False
    if system.rcond < 1e-60:  # the core resolves no less
        return True
    m, n = system.a.shape
    size, is_tall = int(min(m, n)), m >= 8 * n
    if system.a.dtype.kind == "c":
        return size > (128 if is_tall else 24)
    has_many_sides = system.b.shape[1] > 32
    return size > (400 if is_tall else 64 if has_many_sides else 320)


def _solve_by_lapack(system: System) -> tuple[Array, Array, Array, Array]:
    a, b = system.weighted()
    is_missing = None if np.isfinite(b).all() else np.atleast_1d(~np.isfinite(b).all(axis=0))
    clean = b if is_missing is None else np.where(is_missing, 0, b)
    x, residuals, rank, values = _lapack_lstsq(a, clean, system.rcond)
    if is_missing is not None:
        x[:, is_missing] = residuals[is_missing[: residuals.size]] = np.nan
    return x, residuals, np.array([rank], np.int32), values
