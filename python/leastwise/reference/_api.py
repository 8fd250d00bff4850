"""The public functions on the NumPy solver. Saved reference streams name this module."""

from __future__ import annotations

from .. import _curves, _ols, _rolling, _stream
from .._inputs.inversion import Absent, leave_inverse_to_numpy, read_inversion
from .._inputs.system import Solution, leave_to_numpy, read_system
from .._solvers.choice import Function, on_solver
from .._types import Array, Data, MethodName, Numbers
from ._lstsq import invert, solve_systems
from ._solver import Reference, Refits

_SOLVER = Reference()


def _on_reference(public: Function) -> Function:
    function = on_solver(public, _SOLVER)
    function.__module__ = __name__  # where pickle looks for it
    return function


rolling_ols = _on_reference(_rolling.rolling_ols)
rolling_beta = _on_reference(_rolling.rolling_beta)
ols = _on_reference(_ols.ols)
residuals = _on_reference(_ols.residuals)
fit_polynomial = _on_reference(_curves.fit_polynomial)
fit_exponential = _on_reference(_curves.fit_exponential)
fit_power_law = _on_reference(_curves.fit_power_law)


def lstsq(
    a: Data,
    b: Data,
    rcond: float | None = None,
    *,
    weights: Data = None,
    method: MethodName = "auto",
    threads: int | None = None,
) -> Solution:
    """`leastwise.lstsq`, by NumPy's SVD."""
    if solution := leave_to_numpy(a, b, rcond, weights, method):
        return solution
    system = read_system(a, b, rcond, weights, method, threads)
    return system.shape(*solve_systems(system))


def pinv(
    a: Data,
    rcond: Numbers | None = None,
    hermitian: bool = False,
    *,
    rtol: Numbers | Absent | None = Absent.RTOL,
) -> Array:
    """`leastwise.pinv`, by NumPy's SVD."""
    inverse = leave_inverse_to_numpy(a, rcond, hermitian, rtol)
    return invert(read_inversion(a, rcond, hermitian, rtol)) if inverse is None else inverse


class RollingStream(_stream.RollingStream):
    """`leastwise.RollingStream`, which keeps the window's rows and refits them."""

    _solver, _start_factors = _SOLVER, Refits
