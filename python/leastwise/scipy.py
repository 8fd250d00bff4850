"""The drop-in for ``scipy.linalg.lstsq``. It needs no SciPy."""

import math
from typing import Any

import numpy as np

from ._adapters import adapter_of
from ._inputs.system import find_cutoff, read_system
from ._scipy_conventions import as_residues, working_type
from ._solvers.dense import solve_small, solve_systems
from ._types import Array, Data

__all__ = ["lstsq"]

_Solution = tuple[Array, Any, Any, Any]


def lstsq(
    a: Data,
    b: Data,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> _Solution:
    """Find the minimum-norm ``x`` that minimises ``|a @ x - b|``, as ``scipy.linalg.lstsq`` does.

    Parameters
    ----------
    a : array, (..., m, n)
        A matrix, or a batch of them.
    b : array, (m,) or (..., m, k)
        With two or more axes it is matrices. Batch axes broadcast.
    cond : float, optional
        Singular values up to this share of the largest count as zero. The default is the epsilon
        of the result's dtype.
    overwrite_a, overwrite_b : bool
        Inputs are never modified, whatever these say.
    check_finite : bool, default True
        Whether NaN or infinity in ``b`` is an error. In ``a`` it always is.
    lapack_driver : {"gelsd", "gelsy", "gelss"}, optional
        All solve alike. As in SciPy, ``"gelsy"`` gives no ``residues`` and None for ``s``. It is
        the fastest for a matrix of full rank that is nearly square.

    Returns
    -------
    x : ndarray
        The solutions.
    residues : float or ndarray
        Sums of squared residuals. Empty unless ``m > n``. Where the rank is below ``n`` they are
        empty for one matrix, and NaN in a batch.
    rank : int or ndarray
        The rank of ``a``.
    s : ndarray or None
        Its singular values, descending.

    Raises
    ------
    ValueError
        If the shapes do not fit, or the input is not finite.

    Examples
    --------
    >>> from leastwise.scipy import lstsq
    >>> x, residues, rank, s = lstsq([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    >>> x, rank
    (array([1., 2.]), 2)
    """
    a, b = _read("a", a), _read("b", b)
    if a.ndim < 2 or b.ndim < 1:
        raise ValueError(f"a should be 2D and b at least 1D, not {a.ndim}D and {b.ndim}D")
    (m, n), is_vector = a.shape[-2:], b.ndim == 1
    if m != (rows := b.shape[0 if is_vector else -2]):
        raise ValueError(
            f"Shape mismatch: a and b should have the same number of rows ({m} != {rows})."
        )
    batch = () if a.ndim == 2 >= b.ndim else np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if m == 0 or n == 0:
        if check_finite:
            _check_finite(a, b)
        return _solve_empty(a, b, batch)
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise ValueError(f'LAPACK driver "{lapack_driver}" is not found')

    dtype, epsilon = working_type(a.dtype, b.dtype)
    if not a.dtype is b.dtype is dtype:
        # Without the view, a longdouble of eight bytes would stay one.
        a, b = a.astype(dtype, copy=False).view(dtype), b.astype(dtype, copy=False).view(dtype)
    if batch:
        a = np.broadcast_to(a, (*batch, m, n))
        b = b if is_vector else np.broadcast_to(b, batch + b.shape[-2:])
    cutoff = find_cutoff(cond, epsilon, epsilon)
    has_values = lapack_driver != "gelsy"
    # Input that is not finite shows in the result, so the rest needs no pass to look for it.
    try:
        x, sums, rank, values = solve_small(a, b, cutoff, has_values) or solve_systems(
            read_system(a, b, cutoff, None, "auto", None), has_values
        )
    except np.linalg.LinAlgError:
        if check_finite:
            _check_finite(a, b)
        raise
    if check_finite and not math.isfinite(abs(x.sum())):
        _check_finite(a, b)

    residues = as_residues(sums, rank, a, b, dtype, has_values)
    s = values if has_values else np.full(batch, None)[()]
    return x, residues, rank.astype(np.intp) if batch else int(rank), s


def _read(name: str, data: Data) -> Array:
    values = data if type(data) is np.ndarray else adapter_of(data).read_array(name, data)
    if type(values) is not np.ndarray:
        if np.ma.is_masked(values):
            raise ValueError(f"masked arrays are not supported, and {name} has masked entries")
        values = np.asarray(values)
    if values.dtype.kind not in "biufc":
        raise ValueError(
            f"{name} must be a dense array of numbers: sparse matrices, object arrays and "
            f"{values.dtype} are not supported"
        )
    return values


def _check_finite(a: Array, b: Array) -> None:
    for name, values in ("a", a), ("b", b):
        if not np.isfinite(values).all():
            raise ValueError(f"array must not contain infs or NaNs, but {name} does") from None


def _solve_empty(a: Array, b: Array, batch: tuple[int, ...]) -> _Solution:
    n, sides = a.shape[-1], b.shape[-1:] * (b.ndim > 1)
    x, nothing = np.zeros((*batch, n, *sides), np.common_type(a, b)), np.empty((*batch, 0))
    residues = np.linalg.norm(b, axis=-min(2, b.ndim)) ** 2 if n == 0 else nothing
    if batch and n == 0:
        residues = np.broadcast_to(residues, batch + sides).copy()
    return x, residues, np.zeros(batch, np.intp) if batch else 0, nothing
