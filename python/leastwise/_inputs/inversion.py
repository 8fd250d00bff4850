"""The arguments of `pinv`, checked as NumPy checks them, and its result shaped as NumPy's."""

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from .._adapters import has_own_arithmetic
from .._types import Array, Data
from .system import check_finite, read_matrix, wrap_of

numpy_pinv: Any = np.linalg.pinv  # bound now, because users put our pinv in its place
DEFAULT_RCOND = 1e-15


class Absent(enum.Enum):
    """The default of `rtol`, for which None has a meaning of its own."""

    RTOL = enum.auto()

    def __repr__(self) -> str:
        return "<no value>"


class Inversion(NamedTuple):
    a: Array  # (..., m, n)
    rcond: Array  # it broadcasts against the stack axes
    is_hermitian: bool
    wrap: Any  # gives the result the subclass of a

    def finite(self) -> Array:
        """`a`, which it refuses unless it is finite."""
        check_finite(self.a)
        return self.a

    def shape(self, inverses: Array) -> Array:
        """The result from a solver's, which may be flat pairs of float64."""
        *stack, m, n = self.a.shape
        if inverses.ndim == 1:
            inverses = inverses.view(complex if self.a.dtype.kind == "c" else float)
            inverses = inverses.reshape([*stack, n, m])
        inverses = inverses.astype(self.a.dtype, copy=False)
        return inverses if self.wrap is None else self.wrap(inverses)


def read_inversion(a: Data, rcond: Any, hermitian: object, rtol: Any) -> Inversion:
    if rcond is not None and rtol is not Absent.RTOL:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    wrap, a = wrap_of(a), read_matrix("a", a)
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. a must be at least two-dimensional")
    if hermitian and a.size and a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"with hermitian=True, a must be square, not {a.shape[-2:]}")
    name, given = ("rcond", rcond) if rtol is Absent.RTOL else ("rtol", rtol)
    if given is None:
        of_dtype = max(a.shape[-2:]) * np.finfo(a.dtype).eps
        given = DEFAULT_RCOND if name == "rcond" else of_dtype
    cutoff = np.asarray(given)
    if cutoff.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a number or an array of them, not {given!r:.60}")
    return Inversion(a=a, rcond=cutoff, is_hermitian=bool(hermitian), wrap=wrap)


def leave_inverse_to_numpy(a: Data, rcond: Any, hermitian: object, rtol: Any) -> Array | None:
    """NumPy's result if `a` has its own arithmetic, as an array with units has."""
    if type(a) is np.ndarray or not has_own_arithmetic(a):
        return None
    given = {"rcond": rcond} if rcond is not None else {}
    if rtol is not Absent.RTOL:
        given["rtol"] = rtol
    inverse: Array = numpy_pinv(a, hermitian=hermitian, **given)
    return inverse
