"""`lstsq` and `pinv` on the compiled core, or on LAPACK where that is the faster."""

from collections.abc import Callable

import numpy as np

from .._inputs.inversion import Inversion, numpy_pinv
from .._inputs.system import EPSILON, Solution, System, numpy_lstsq
from .._native import core, default_threads
from .._types import Array

# A dependence leaves such a gap above its singular value; see cpp/lstsq/doubt.cpp.
_LEAST_GAP = 100


def solve_small(a: Array, b: Array, rcond: object, needs_values: bool) -> Solution | None:
    """None unless the system is small. This way always finds the singular values."""
    if needs_values or a.shape[-1] <= 16:
        return core.small_lstsq(a, b, rcond, None, "auto", None)
    return None


def solve_in_core(
    system: System,
    needs_values: bool = True,
    find_threads: Callable[[], int] = default_threads,
    insists: bool = False,
) -> Solution | None:
    """None where LAPACK is faster, unless it `insists`. Unneeded singular values may be NaN."""
    method, threads = system.options.method, system.options.threads or find_threads
    return core.lstsq(
        system.a,
        system.b,
        system.root_weights,
        system.rcond,
        method,
        threads,
        needs_values,
        insists,
    )


def solve_systems(system: System, needs_values: bool = True) -> Solution:
    solution = solve_in_core(system, needs_values)
    if solution is None:
        solution = _solve_by_lapack(system)
        if _may_hide_dependence(system, rank=solution[2][0], values=solution[3]):
            solution = solve_in_core(system, insists=True) or solution
    return system.shape(*solution)


def _solve_by_lapack(system: System) -> tuple[Array, Array, Array, Array]:
    a, b = system.weighted()
    is_missing = None if np.isfinite(b).all() else np.atleast_1d(~np.isfinite(b).all(axis=0))
    clean = b if is_missing is None else np.where(is_missing, 0, b)
    x, residuals, rank, values = numpy_lstsq(a, clean, system.rcond)
    if is_missing is not None:
        x[:, is_missing] = residuals[is_missing[: residuals.size]] = np.nan
    return x, residuals, np.array([rank], np.int32), values


def _may_hide_dependence(system: System, rank: int, values: Array) -> bool:
    """Whether LAPACK counted a singular value that may be only its rounding, below a gap."""
    rows, columns = system.a.shape
    if rows <= columns or rank < 2 or system.rcond < EPSILON**2:  # none is measured to that
        return False
    sure = np.count_nonzero(values[:rank] > rows * EPSILON * values[0])
    return bool(0 < sure < rank and values[sure - 1] > _LEAST_GAP * values[sure])


def invert_in_core(
    inversion: Inversion, find_threads: Callable[[], int] = default_threads
) -> tuple[Array, Array] | None:
    """With each rank. None for what is empty, and for the rare options that only NumPy takes."""
    a, rcond = inversion.a, inversion.rcond
    if inversion.is_hermitian or rcond.ndim > 0 or not 0 < rcond < 1 or not a.size:
        return None
    found = core.pinv(a, float(rcond), find_threads)
    return found and (inversion.shape(found[0]), found[1])


def invert(inversion: Inversion) -> Array:
    if found := invert_in_core(inversion):
        return found[0]
    return inversion.shape(numpy_pinv(inversion.finite(), inversion.rcond, inversion.is_hermitian))
