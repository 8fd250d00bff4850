"""Our solver under the installed NumPy's and SciPy's own conventions.

Each returns None to hand a call back: one that we would solve more slowly, or whose outcome
depends on the library's version, as errors and warnings do.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl

from .._inputs.inversion import DEFAULT_RCOND, Absent, read_inversion
from .._inputs.system import Solution, find_cutoff, read_system
from .._native import core, default_threads
from .._scipy_conventions import as_residues, working_type
from .._solvers.dense import invert_in_core, solve_in_core, solve_small
from .._types import Array

_NO_VALUE = np._NoValue  # NumPy's default for `rtol`


class _Sizes(NamedTuple):
    """The shorter sides up to which we are no slower than the original, even at a deficient rank.

    They are rounded from benchmarks/tools/patch_grid.py.
    """

    if_square: float
    if_oblong: float  # where the longer side is at least six times that

    def includes(self, a: Array) -> bool:
        shorter, longer = sorted(a.shape[-2:])
        return bool(shorter <= (self.if_oblong if longer >= 6 * shorter else self.if_square))


# Handing back a system of so few entries would cost more than solving it, whatever its kind.
_TINY_A, _TINY_B = 128, 400
_MOST_SIDES_IF_WIDE = 8
_LEAST_ENTRIES = 2000  # that repay Python's checks, which the core's shortest way skips
_COMPLEX_LSTSQ = _Sizes(if_square=16, if_oblong=256)
_PINV = {"f": _Sizes(if_square=256, if_oblong=math.inf), "c": _Sizes(if_square=12, if_oblong=128)}
# SciPy computes those in single precision, which is quicker.
_SINGLE_LSTSQ = {"f": _Sizes(if_square=128, if_oblong=128), "c": _Sizes(if_square=0, if_oblong=16)}
_SINGLE_PINV = {"f": _Sizes(if_square=48, if_oblong=128), "c": _Sizes(if_square=6, if_oblong=32)}


@functools.cache
def _blas_libraries() -> list[Any]:
    """`patch` has loaded NumPy's and SciPy's by the time that a call asks."""
    return list(threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers)


def _blas_threads() -> int:
    """A program that limits BLAS, as scikit-learn and joblib do, means that for its `lstsq`."""
    limits = (library.get_num_threads() for library in _blas_libraries())
    return min([default_threads(), *filter(None, limits)])


def _is_tiny(a: Array, b: Array) -> bool:
    return a.size <= _TINY_A and b.size <= _TINY_B


def _solve(a: Array, b: Array, rcond: Any, needs_values: bool = True) -> Solution | None:
    if a.ndim != 2 or not a.size or not b.size:
        return None
    rows, columns = a.shape
    if (
        rows <= columns
        and (rows == 1 or b.size > _MOST_SIDES_IF_WIDE * rows)
        and not _is_tiny(a, b)
    ):
        return None
    try:
        if solution := solve_small(a, b, rcond, needs_values):
            return solution
        is_complex = a.dtype.kind == "c" or b.dtype.kind == "c"
        if is_complex and (a.size < _LEAST_ENTRIES or not _COMPLEX_LSTSQ.includes(a)):
            return None
        system = read_system(a, b, rcond, None, "auto", None)
        solution = solve_in_core(system, needs_values, _blas_threads)
    except (TypeError, ValueError, np.linalg.LinAlgError):
        return None
    return solution and system.shape(*solution)


def solve_as_numpy(a: Any, b: Any, rcond: Any) -> Solution | None:
    """NumPy gives its results the class of `b`, and before version 2 warns of a default `rcond`."""
    if type(b) is np.ndarray or not hasattr(b, "__array_wrap__"):
        return _solve(np.asarray(a), np.asarray(b), rcond)
    if type(b) is not np.ma.MaskedArray or np.ma.is_masked(b):
        return None
    solution = _solve(np.asarray(a), np.asarray(b), rcond)
    if solution is None:
        return None
    x, residuals, rank, values = solution
    return b.__array_wrap__(x), b.__array_wrap__(residuals), rank, values


class SolveAsScipy:
    def __init__(self, lstsq: Any) -> None:
        self._lstsq = lstsq
        # From version 1.18, residues keep their shape at any rank and are of x's dtype, inputs are
        # overwritten on request, and a negative cond is an error.
        self._is_recent = lstsq(np.zeros((2, 1)), np.zeros(2))[1].size == 1

    def __call__(
        self,
        a: Any,
        b: Any,
        cond: Any,
        overwrite_a: Any,
        overwrite_b: Any,
        check_finite: Any,
        driver: Any,
    ) -> Solution | None:
        is_number = cond is None or isinstance(cond, float | int | np.floating)
        if not (_is_plain(a) and a.ndim == 2 and _is_plain(b) and is_number):
            return None
        if self._is_recent and (overwrite_a or overwrite_b or (cond is not None and not cond >= 0)):
            return None
        rows, columns = a.shape
        if driver is None:
            # Under another default driver, SciPy's results differ from version to version.
            if self._lstsq.default_lapack_driver != "gelsd":
                return None
            driver = "gelsd"
        if cond is not None and driver != "gelsd":  # the others apply it by rules of their own
            return None
        has_values = driver in ("gelsd", "gelss")
        if not has_values and driver != "gelsy":
            return None
        dtype, epsilon = working_type(a.dtype, b.dtype)
        if not _is_tiny(a, b):
            # gelsy is quick where the rank falls short, and single precision is quick at any rank.
            if not has_values and columns > min(20, rows / 8):
                return None
            if dtype.char in "fF" and not _SINGLE_LSTSQ[dtype.kind].includes(a):
                return None
        solution = _solve(a, b, find_cutoff(cond, epsilon, epsilon), has_values)
        if solution is None or not math.isfinite(abs(solution[0].sum())):
            return None
        x, sums, rank, values = solution
        residues = as_residues(sums, rank, a, b, dtype, has_values, self._is_recent)
        s: Any = values if has_values else None
        return x, residues, np.intp(rank) if self._is_recent else int(rank), s


def _invert(a: Array, rcond: Any, rtol: Any) -> tuple[Array, Array] | None:
    if a.ndim < 2 or not _PINV["c" if a.dtype.kind == "c" else "f"].includes(a):
        return None
    try:
        return invert_in_core(read_inversion(a, rcond, False, rtol), _blas_threads)
    except (TypeError, ValueError, np.linalg.LinAlgError):
        return None


def invert_as_numpy(a: Any, rcond: Any, hermitian: Any, rtol: Any = _NO_VALUE) -> Array | None:
    """NumPy gives its result the class of `a`, and has no epsilon for `rtol=None` on integers."""
    if hermitian is not False or (type(a) is not np.ndarray and hasattr(a, "__array_wrap__")):
        return None
    a = np.asarray(a)
    if rtol is _NO_VALUE:
        inverse = core.small_pinv(a, DEFAULT_RCOND if rcond is None else rcond)
        if inverse is not None:
            return inverse
    if not _is_plain(a) or (rtol is None and a.dtype.kind == "i"):
        return None
    found = _invert(a, rcond, Absent.RTOL if rtol is _NO_VALUE else rtol)
    return None if found is None else found[0]


def invert_as_scipy(a: Any, *, atol: Any, rtol: Any, return_rank: Any, check_finite: Any) -> Any:
    has_no_atol = atol is None or (isinstance(atol, float | int) and atol == 0)
    if not (_is_plain(a) and a.ndim == 2 and has_no_atol):
        return None
    if a.dtype.char in "fF" and not _SINGLE_PINV[a.dtype.kind].includes(a):
        return None
    found = _invert(a, None, rtol)
    if found is None:
        return None
    inverse, ranks = found
    return (inverse, np.intp(ranks[0])) if return_rank else inverse


def _is_plain(data: Any) -> bool:
    """SciPy solves short integers in single precision, and warns of some dtypes."""
    return type(data) is np.ndarray and data.size > 0 and data.dtype.char in "dfDFlqi"
