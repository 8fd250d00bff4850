"""The solver on the compiled core. `reference/_solver.py` has the same functions."""

import functools
import math
from collections.abc import Sequence

import numpy as np

# Bound now, because users put our lstsq in its place.
from numpy.linalg import lstsq as _lapack_lstsq

from .._fields import FIELDS
from .._inputs.problem import Problem
from .._inputs.system import System
from .._native import core, thread_count
from .._types import Array, Indices, Planes

_PER_ROW = {field.name for field in FIELDS.values() if field.per_row}
_field_set = functools.cache(core.field_set)

small_lstsq = core.small_lstsq


def ols(problem: Problem, fields: Sequence[str]) -> Planes:
    is_one_fit = problem.panel.y.shape[1] == 1 and len(problem.timeline.grouping.edges) == 2
    threads = 1 if is_one_fit else thread_count(problem.options.threads)
    planes = core.ols(problem, _field_set(tuple(fields)), threads)
    for name in _PER_ROW:
        if name in planes:
            planes[name] = planes[name].swapaxes(1, 2)
    return planes


def predict(
    planes: Planes,
    x: Array,
    groups: Indices | None,
    threads: int | None,
    squares: Planes | None = None,
) -> Array:
    """One plane, from regressors as (row, target, regressor) and each row's group. With `squares`
    there is a second, of standard errors.

    A polynomial takes x alone, and raises it to the powers itself.
    """
    needed = {
        name: planes[name] for name in ("solution", "null_records", "shift") if name in planes
    }
    threads = thread_count(threads, len(x) * planes["solution"][:, :1].size / 20)
    return core.predict(needed | (squares or {}), planes["null_start"], x, groups, threads)


def rolling(problem: Problem, fields: Sequence[str]) -> Planes:
    (y, x, _), options = problem.panel, problem.options
    numbers = y.size * x.shape[2] ** 2 if options.method == "auto" and x.shape[2] else math.inf
    return core.rolling(problem, fields, thread_count(options.threads, numbers))


def lstsq(system: System) -> tuple[Array, Array, Array, Array]:
    if _suits_lapack(system):
        return _solve_by_lapack(system)
    threads = thread_count(system.options.threads, system.a.size + system.b.size)
    arrays = system.a, system.b, system.root_weights
    return core.lstsq(*arrays, system.rcond, system.options.method, threads)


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
    spoiled = None if np.isfinite(b).all() else np.atleast_1d(~np.isfinite(b).all(axis=0))
    clean = b if spoiled is None else np.where(spoiled, 0, b)
    x, residuals, rank, values = _lapack_lstsq(a, clean, system.rcond)
    if spoiled is not None:
        x[:, spoiled] = residuals[spoiled[: residuals.size]] = np.nan
    return x, residuals, np.array([rank], np.int32), values
