"""The arguments of `lstsq`, checked as NumPy checks them, and its results shaped as NumPy's."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from .._adapters import adapter_of, has_own_arithmetic
from .._checks import check_weights
from .._types import Array, Data
from .options import Options
from .weights import spread_weights

Solution = tuple[Array, Array, Any, Array]
_DEFAULT = Options()
numpy_lstsq = np.linalg.lstsq  # bound now, because users put our lstsq in its place
EPSILON = float(np.finfo(np.float64).eps)
_SOLVED_AS_THEY_ARE = frozenset(np.dtype(letter) for letter in "fdFD")


class System(NamedTuple):
    """All arrays have the same stack axes. `a` and `b` are both real or both complex."""

    a: Array  # (..., m, n)
    b: Array  # (..., m, k)
    root_weights: Array | None  # (..., m); zero leaves a row out
    rcond: float
    options: Options
    b_is_vectors: bool
    is_single: bool
    wrap: Any  # gives results the subclass of b

    def weighted(self) -> tuple[Array, Array]:
        """`a` and `b` in double precision with the weights applied. Refuses a non-finite `a`."""
        dtype = complex if self.a.dtype.kind == "c" else float
        a, b = np.asarray(self.a, dtype), np.asarray(self.b, dtype)
        if self.root_weights is not None:
            roots = self.root_weights[..., None]
            with np.errstate(invalid="ignore"):
                a, b = (roots * np.where(roots > 0, part, 0) for part in (a, b))
        check_finite(a)
        return a, b

    def shape(self, x: Array, residuals: Array, rank: Array, values: Array) -> Solution:
        """Results from a solver's double-precision ones, whose axes may be flattened."""
        *stack, m, n = self.a.shape
        sides = [] if self.b_is_vectors else [self.b.shape[-1]]
        x = x.view(np.complex128) if x.dtype.kind != self.a.dtype.kind else x
        x, values = x.reshape([*stack, n, *sides]), values.reshape([*stack, min(m, n)])
        rank = rank.view(np.intc)  # on Windows, int32 may be a C long
        if stack:
            rank, residuals = rank.reshape(stack), residuals.reshape(stack + sides)
        else:
            rank = rank[0]
            residuals = residuals.ravel() if rank == n and m > n else np.empty(0)
        if self.is_single:
            x = x.astype(np.complex64 if x.dtype.kind == "c" else np.float32)
            residuals, values = residuals.astype(np.float32), values.astype(np.float32)
        if self.wrap is not None and not stack:
            x, residuals = self.wrap(x), self.wrap(residuals)
        return x, residuals, rank, values


def read_system(
    a: Data, b: Data, rcond: object, weights: Data, method: str, threads: int | None
) -> System:
    wrap = wrap_of(b)
    a, b = read_matrix("a", a), read_matrix("b", b)
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. a must be at least two-dimensional")
    b_is_vectors = b.ndim in (1, a.ndim - 1)
    if b.ndim == 0 or (a.ndim == 2 and b.ndim > 2):
        raise LinAlgError(f"{b.ndim}-dimensional array given. b must be a vector or a matrix")
    b = b[..., None] if b_is_vectors else b
    m, n = a.shape[-2:]
    if b.shape[-2] != m:
        raise LinAlgError(f"Incompatible dimensions: a has {m} rows and b has {b.shape[-2]}")

    is_single = a.dtype.char in "fF" and b.dtype.char in "fF"
    if a.dtype.kind != b.dtype.kind:
        a, b = (part.astype(np.result_type(part, np.complex64), copy=False) for part in (a, b))
    roots = None if weights is None else _read_root_weights(weights, m, a.ndim > 2)
    if a.ndim > 2:
        a, b, roots = _broadcast(a, b, roots)

    if rcond is not None and not isinstance(rcond, (numbers.Real, np.ndarray)):
        raise TypeError(f"rcond must be a number or None, not {rcond!r}")
    cutoff = find_cutoff(rcond, EPSILON * max(m, n), EPSILON)
    options = _DEFAULT
    if method != "auto" or threads is not None:
        options = Options(method=method, threads=threads).checked()
    return System(
        a=a,
        b=b,
        root_weights=roots,
        rcond=cutoff,
        options=options,
        b_is_vectors=b_is_vectors,
        is_single=is_single,
        wrap=wrap,
    )


def find_cutoff(rcond: Any, default: float, epsilon: float) -> float:
    """The share of the largest singular value up to which the others count as zero."""
    cutoff = default if rcond is None else rcond
    if 0 < cutoff < 1:
        return float(cutoff)
    return epsilon / 2  # LAPACK's machine precision


def leave_to_numpy(a: Data, b: Data, rcond: Any, weights: Data, method: str) -> Solution | None:
    """NumPy's solution if `a` or `b` has its own arithmetic, as an array with units has."""
    if type(a) is type(b) is np.ndarray or not (has_own_arithmetic(a) or has_own_arithmetic(b)):
        return None
    if weights is not None or method != "auto":
        raise TypeError(
            "a or b has units or a mask of its own, so NumPy must solve it, which takes neither "
            "weights nor method. To use those, pass plain numbers, with NaN for what is masked"
        )
    return numpy_lstsq(a, b, rcond)


def check_finite(a: Array) -> None:
    if not np.isfinite(a).all():
        raise LinAlgError("a must be finite, but holds NaN or infinity")


def wrap_of(data: Data) -> Any:
    """What gives a result its subclass of ndarray, or None. A masked array counts as plain."""
    is_subclass = type(data) is not np.ndarray and isinstance(data, np.ndarray)
    return data.__array_wrap__ if is_subclass and not isinstance(data, np.ma.MaskedArray) else None


def read_matrix(name: str, data: Data) -> Array:
    if type(data) is np.ndarray and data.dtype in _SOLVED_AS_THEY_ARE:
        return data
    values = data if type(data) is np.ndarray else adapter_of(data).read_array(name, data)
    dtype = values.dtype
    # Python's integers beyond 64 bits make an array of objects.
    is_listed = dtype.kind == "O" and isinstance(data, (list, tuple))
    if dtype.kind in "biu" or (is_listed and all(isinstance(x, (int, float)) for x in values.flat)):
        values = values.astype(np.float64)
    elif dtype.char not in "fdFD":
        raise TypeError(f"array type {dtype.name} of {name} is unsupported in linalg")
    elif not dtype.isnative:
        values = values.astype(dtype.char)
    return values if type(values) is np.ndarray else np.asarray(np.ma.filled(values, np.nan))


def _read_root_weights(weights: Data, rows: int, is_stack: bool) -> Array:
    given = adapter_of(weights).read("weights", weights)
    values = np.asarray(spread_weights(given, rows).values)
    if values.shape[-1:] != (rows,) or (values.ndim > 1 and not is_stack):
        raise ValueError(f"weights must have one entry for each of {rows} rows, not {values.shape}")
    check_weights("weights", np.moveaxis(values, -1, 0))
    return np.asarray(np.sqrt(np.fmax(values, 0), dtype=np.float64))


def _broadcast(a: Array, b: Array, roots: Array | None) -> tuple[Array, Array, Array | None]:
    stacks = {"a": a.shape[:-2], "b": b.shape[:-2]}
    if roots is not None:
        stacks["weights"] = roots.shape[:-1]
    try:
        stack = np.broadcast_shapes(*stacks.values())
    except ValueError:
        raise LinAlgError(f"Incompatible dimensions: the stack axes are {stacks}") from None
    a, b = (np.broadcast_to(part, stack + part.shape[-2:]) for part in (a, b))
    return a, b, None if roots is None else np.broadcast_to(roots, stack + roots.shape[-1:])
