"""The drop-in for numpy.linalg.lstsq."""

import numpy as np

# Bound now, because users put our lstsq in its place.
from numpy.linalg import lstsq as _lapack_lstsq

from ._checks import METHODS
from ._native import core, thread_count
from ._system import Solution, System, read_system
from ._types import Array, Data, MethodName

_RANKS = tuple(np.arange(64, dtype=np.int32))
_small_lstsq = core.small_lstsq


def lstsq(
    a: Data,
    b: Data,
    rcond: float | None = None,
    *,
    weights: Data = None,
    method: MethodName = "auto",
    threads: int | None = None,
) -> Solution:
    """Find the minimum-norm ``x`` that minimises ``|a @ x - b|``, as ``numpy.linalg.lstsq`` does.

    Parameters
    ----------
    a : array, (m, n) or (..., m, n)
        A matrix, or a stack of them.
    b : array, (m,), (m, k), (..., m) or (..., m, k)
        For a stack, ``b`` is vectors if it is 1-D or has one axis fewer than ``a``, and otherwise
        matrices. Stack axes broadcast. A column that is not finite gets a NaN solution.
    rcond : float, optional
        Singular values up to this share of the largest count as zero. The default is float64's
        epsilon times ``max(m, n)``, and a value outside (0, 1) is epsilon.
    weights : array, (m,) or (..., m), optional
        These multiply squared residuals. Zero or NaN leaves a row out.
    method : {"auto", "qr", "svd"}
        ``"qr"`` needs full rank, and ``"svd"`` does not. ``"auto"`` chooses by the rank, and hands
        large problems that are far from tall to NumPy.
    threads : int, optional
        The default is as in `rolling_ols`.

    Returns
    -------
    x : ndarray
        The solutions.
    residuals : ndarray
        Sums of squared residuals. For one matrix, empty unless ``m > n`` and the rank is ``n``.
    rank : int or ndarray
        The rank of ``a``.
    s : ndarray
        Its singular values, descending.

    Raises
    ------
    numpy.linalg.LinAlgError
        If the shapes do not fit, ``a`` is not finite, or ``method="qr"`` meets a deficient rank.

    Examples
    --------
    >>> from leastwise import lstsq
    >>> x, residuals, rank, s = lstsq([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    >>> x
    array([1., 2.])
    """
    if (
        weights is None
        and method == "auto"
        and (threads is None or (type(threads) is int and threads > 0))
    ):
        solution = _small_lstsq(a, b, rcond, _RANKS)
        if solution is not None:
            return solution
    system = read_system(a, b, rcond, weights, method, threads)
    if _lapack_is_faster(system):
        return system.shape(*_solve_by_lapack(system))
    is_tiny = system.a.size + system.b.size < 2000
    threads = 1 if is_tiny else thread_count(system.threads)
    arrays = system.a, system.b, system.root_weights
    return system.shape(*core.lstsq(*arrays, system.rcond, METHODS.index(system.method), threads))


def _lapack_is_faster(system: System) -> bool:
    """Rounded crossovers from two AVX2 cores. benchmarks/dense_cases.py times both sides."""
    if system.method != "auto" or system.a.ndim > 2:
        return False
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
