"""The drop-in for numpy.linalg.lstsq."""

from ._inputs.system import Solution, leave_to_numpy, read_system
from ._native import core
from ._solvers.dense import solve_systems
from ._types import Data, MethodName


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
        epsilon times ``max(m, n)``, and a value outside (0, 1) is half of epsilon.
    weights : float or array, (m,) or (..., m), optional
        These multiply squared residuals. Zero or NaN leaves a row out.
    method : {"auto", "qr", "svd"}
        ``"qr"`` needs full rank, and ``"svd"`` does not; both run on Eigen. ``"auto"`` chooses by
        the rank, and hands large problems that are nearly square to NumPy.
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

    See Also
    --------
    scipy.lstsq : SciPy's interface.
    pinv : The matrix that gives the solution for any ``b``.
    patch : Reaches the calls inside other libraries too.
    ols : An intercept, statistics, and more digits.

    Examples
    --------
    >>> from leastwise import lstsq
    >>> x, residuals, rank, s = lstsq([[1, 0], [1, 1], [1, 2]], [1, 3, 5])
    >>> x
    array([1., 2.])
    """
    if solution := core.small_lstsq(a, b, rcond, weights, method, threads):
        return solution
    if solution := leave_to_numpy(a, b, rcond, weights, method):
        return solution
    return solve_systems(read_system(a, b, rcond, weights, method, threads))
